package refusal

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/decklog/decklog/events/urlcred"
)

const (
	// MaxRead is how much of a server's text is worth reading.
	MaxRead = 16 << 10
	maxLine = 1000
)

// markup matches all of a web page that is not its text.
var markup = regexp.MustCompile(`(?is)<(head|script|style)\b.*?</(head|script|style)>|<[^>]*>`)

// readBody understands a registry's list of errors, the message of other JSON APIs, a proxy's web page and plain text.
func readBody(resp *http.Response) (codes []string, text string) {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, MaxRead)) // the status stands, however much of its text arrives
	var listed struct {
		Message string
		Errors  []struct {
			Code, Message string
			// Detail has no set form.
			Detail any
		}
	}
	_ = json.Unmarshal(body, &listed) // what is not of that form is shown as it is

	var messages []string
	for _, e := range listed.Errors {
		codes = append(codes, e.Code)
		message := e.Message
		if message == "" {
			message = e.Code
		}
		if e.Detail != nil && e.Detail != "" {
			message += fmt.Sprintf(" (%v)", e.Detail)
		}
		messages = append(messages, message)
	}
	switch text = strings.Join(messages, "; "); {
	case text != "":
	case listed.Message != "":
		text = listed.Message
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html"):
		text = html.UnescapeString(markup.ReplaceAllString(string(body), " "))
	default:
		text = string(body)
	}
	return codes, Line(withoutCredentials(text, resp.Request))
}

// withoutCredentials is for a server that quotes the request. Nothing else knows a token, or the password of `docker login`.
func withoutCredentials(text string, req *http.Request) string {
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	_, password, _ := req.BasicAuth()
	for _, secret := range []string{token, password} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}

// Line makes a server's text fit into a message: one line of printable characters, without the credentials of URLs.
// A long one is cut between words, since half a secret would not be recognized and masked.
func Line(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	length := 0
	for i, word := range words {
		if length += len(word) + 1; length > maxLine {
			words = append(words[:i], "...")
			break
		}
	}
	return urlcred.RedactAll(strings.Join(words, " "))
}
