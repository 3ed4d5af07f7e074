// Package urlcred finds the credentials in URLs, and takes them out so that none reaches an event or a message.
// It does not use net/url, since passwords are often left unescaped and a malformed URL must be shown too.
package urlcred

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

var (
	scheme = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://`)
	// hostAndPort matches a text with a colon that may stand before a URL's path.
	hostAndPort = regexp.MustCompile(`:(?:\d{1,5}|\$\w+|###\w+###)[')]*$|^\[[\w:.%]+\]$|\$[({]|\{\{`)
	// likelyPassword matches what parses as a host and a path, but is more likely
	// to be credentials, as in ann:12/34@git.example.
	likelyPassword = regexp.MustCompile(`^[^./]*/[^/?@]+@[\w.-]+\.[a-zA-Z]+(?:[/:']|$)`)
	// pinned matches up to an @ that starts a git ref or a digest.
	pinned = regexp.MustCompile(`^[^@]*(?:\.git@|@sha\d+:)`)
)

// Span is where a text has a credential, in bytes.
type Span struct{ From, To int }

// FindUserinfo finds the user and password of each URL in a text, without the @ after them.
func FindUserinfo(text string) []Span {
	if !strings.Contains(text, "@") || !strings.Contains(text, "://") {
		return nil
	}
	var found []Span
	for offset, url := range urlsIn(text) {
		if host := hostStart(url); host > 1 {
			found = append(found, Span{offset, offset + host - 1})
		}
	}
	return found
}

// HasAnonymousURL reports whether a text has a URL that names a host and no user.
func HasAnonymousURL(text string) bool {
	for _, url := range urlsIn(text) {
		hasHost := url != "" && url[0] != '/' && url[0] != '\''
		if hasHost && hostStart(url) == 0 {
			return true
		}
	}
	return false
}

// urlsIn yields what follows the scheme of each URL in a text, with its offset.
func urlsIn(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		// A scheme right after another is a user whose password starts with two slashes.
		schemes := slices.DeleteFunc(findSchemes(text), func(s Span) bool { return strings.HasSuffix(text[:s.From], "://") })
		for i, match := range schemes {
			url := text[match.To:]
			if i+1 < len(schemes) {
				url = text[match.To:schemes[i+1].From]
			}
			if end := strings.IndexAny(url, " \t\r\n\""); end >= 0 {
				url = url[:end]
			}
			if !yield(match.To, url) {
				return
			}
		}
	}
}

// findSchemes finds what [scheme] matches. It works back from each "://", as the pattern would try at every letter of a log.
func findSchemes(text string) (found []Span) {
	isLetter := func(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
	for end := 0; ; {
		size := strings.Index(text[end:], "://")
		if size < 0 {
			return found
		}
		colon, start := end+size, -1
		for at := colon - 1; at >= end && (isLetter(text[at]) || strings.IndexByte("0123456789+.-", text[at]) >= 0); at-- {
			if isLetter(text[at]) {
				start = at
			}
		}
		if end = colon + len("://"); start >= 0 {
			found = append(found, Span{start, end})
		}
	}
}

// hostStart returns where the host starts in a URL that lacks its scheme.
func hostStart(url string) (start int) {
	for {
		rest := url[start:]
		authority, _, _ := strings.Cut(rest, "/")
		next := strings.Index(rest, "@")
		if next < 0 || next > len(authority) && !slashInPassword(url[:start], authority, rest) {
			return start
		}
		start += next + 1
	}
}

// slashInPassword reports whether the first slash in the rest of a URL is part
// of a password, and so does not start the path. The authority stands before it.
func slashInPassword(userinfo, authority, rest string) bool {
	switch {
	case !strings.Contains(userinfo+authority, ":"), pinned.MatchString(rest), strings.HasPrefix(authority, "localhost:"):
		return false
	case strings.Contains(authority, ":") && !hostAndPort.MatchString(authority):
		return true
	}
	return likelyPassword.MatchString(rest)
}
