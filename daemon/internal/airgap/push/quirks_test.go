package push_test

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// both has two quirks. The first is asked first.
func both(first, second func(*registry) quirk) func(*registry) quirk {
	return func(g *registry) quirk {
		a, b := first(g), second(g)
		return func(w http.ResponseWriter, r *http.Request) bool { return a(w, r) || b(w, r) }
	}
}

// when has a function answer the requests that match.
func when(matches func(*http.Request) bool, answer func(g *registry, w http.ResponseWriter, r *http.Request)) func(*registry) quirk {
	return func(g *registry) quirk {
		return func(w http.ResponseWriter, r *http.Request) bool {
			if !matches(r) {
				return false
			}
			answer(g, w, r)
			return true
		}
	}
}

// once keeps a quirk to the first request that it answers.
func once(matches func(*http.Request) bool, answer func(g *registry, w http.ResponseWriter, r *http.Request)) func(*registry) quirk {
	return func(g *registry) quirk {
		var done atomic.Bool
		return when(func(r *http.Request) bool { return matches(r) && !done.Swap(true) }, answer)(g)
	}
}

func refusing(matches func(*http.Request) bool, status int, code, message string) func(*registry) quirk {
	return when(matches, func(_ *registry, w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		refuse(w, status, code, message)
	})
}

func editing(matches func(*http.Request) bool, edit func(*registry, http.Header)) func(*registry) quirk {
	return when(matches, func(g *registry, w http.ResponseWriter, r *http.Request) {
		g.edited(w, r, func(h http.Header) { edit(g, h) })
	})
}

func anything(*http.Request) bool     { return true }
func isHead(r *http.Request) bool     { return r.Method == http.MethodHead }
func isMount(r *http.Request) bool    { return r.URL.Query().Has("mount") }
func isStart(r *http.Request) bool    { return is(r, http.MethodPost, "blobs/uploads") }
func isChunk(r *http.Request) bool    { return r.Method == http.MethodPatch }
func isUpload(r *http.Request) bool   { return is(r, http.MethodPut, "blobs/uploads") }
func isDownload(r *http.Request) bool { return is(r, http.MethodGet, "blobs") }
func isTagging(r *http.Request) bool  { return is(r, http.MethodPut, "manifests") }

// isLarge matches the request that carries all of the shared layer.
func isLarge(r *http.Request) bool { return r.ContentLength > 1<<20 }

func basicLogin(want string) func(*registry) quirk {
	return when(func(r *http.Request) bool {
		_, given, _ := r.BasicAuth()
		return given != want
	}, func(_ *registry, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
	})
}

// tokens is a login by bearer tokens. Anybody gets one to pull, and only the push user one to push.
type tokens struct {
	// password is the push user's, if it is not the usual one. readOnly takes that user's right to push.
	password string
	readOnly bool
	// expired reports whether a request's token has run out by the time that its body has arrived.
	expired func(*http.Request) bool
}

func (k tokens) quirk(*registry) quirk {
	var issued atomic.Int64
	var mayPush sync.Map
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/token" {
			_, given, named := r.BasicAuth()
			if named && given != cmp.Or(k.password, password) {
				return refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "incorrect username or password")
			}
			token := fmt.Sprintf("fake-token-%d", issued.Add(1))
			mayPush.Store(token, named && !k.readOnly && strings.Contains(r.URL.RawQuery, "push"))
			_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
			return true
		}
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		challenge := bearerChallenge(r)
		switch pushes, valid := mayPush.Load(token); {
		case !valid, k.expired != nil && k.expired(r):
		case pushes == false && r.Method != http.MethodGet && r.Method != http.MethodHead:
			challenge += `,error="insufficient_scope"`
		default:
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("WWW-Authenticate", challenge)
		return refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
	}
}

func bearerChallenge(r *http.Request) string {
	return fmt.Sprintf(`Bearer realm="http://%s/token",service="test"`, r.Host)
}

// tokensThatExpireOnce takes the token of the first request that matches for too old, in all that do.
func tokensThatExpireOnce(matches func(*http.Request) bool) func(*registry) quirk {
	return func(g *registry) quirk {
		var old atomic.Value
		return tokens{expired: func(r *http.Request) bool {
			token := r.Header.Get("Authorization")
			return matches(r) && (old.CompareAndSwap(nil, token) || old.Load() == token)
		}}.quirk(g)
	}
}

// unchallenging takes the challenge out of a quirk's answers to the requests that match.
func unchallenging(matches func(*http.Request) bool, with func(*registry) quirk) func(*registry) quirk {
	return func(g *registry) quirk {
		inner := with(g)
		return func(w http.ResponseWriter, r *http.Request) bool {
			if !matches(r) {
				return inner(w, r)
			}
			return inner(httptest.NewRecorder(), r) && refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "the token has expired")
		}
	}
}

// busy refuses the requests that match for a second from the first, and says so in a header.
func busy(matches func(*http.Request) bool, status int, say func(http.Header)) func(*registry) quirk {
	return func(*registry) quirk {
		first := sync.OnceValue(time.Now)
		return func(w http.ResponseWriter, r *http.Request) bool {
			if !matches(r) || time.Since(first()) >= time.Second {
				return false
			}
			say(w.Header())
			return refuse(w, status, "TOOMANYREQUESTS", "slow down")
		}
	}
}

func inSeconds(seconds string) func(http.Header) {
	return func(h http.Header) { h.Set("Retry-After", seconds) }
}

// asDate asks for a second's pause, by a clock that is years behind.
func asDate(h http.Header) {
	h.Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
	h.Set("Retry-After", "Mon, 01 Jan 2001 00:00:01 GMT")
}

// immutableTags refuses to write a manifest twice, even with the same content.
func immutableTags(g *registry) quirk {
	return refusing(func(r *http.Request) (exists bool) {
		g.locked(func() { exists = isTagging(r) && g.manifests[keyOf(r)] != nil })
		return exists
	}, http.StatusBadRequest, "TAG_INVALID", "the tag exists, and is immutable")(g)
}

// deniesWhatIsAbsent answers with a status where the specification has 404.
func deniesWhatIsAbsent(status int, isAbsent func(*registry, *http.Request) bool) func(*registry) quirk {
	return func(g *registry) quirk {
		return when(func(r *http.Request) (absent bool) {
			isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
			g.locked(func() { absent = isRead && endpoint.MatchString(r.URL.Path) && isAbsent(g, r) })
			return absent
		}, func(_ *registry, w http.ResponseWriter, r *http.Request) {
			w.Header().Set("WWW-Authenticate", bearerChallenge(r))
			refuse(w, status, "DENIED", "access denied")
		})(g)
	}
}

func lacksRepository(g *registry, r *http.Request) bool {
	name, _, _ := strings.Cut(keyOf(r), " ")
	return !slices.ContainsFunc(slices.Collect(maps.Keys(g.blobs)), func(key string) bool { return strings.HasPrefix(key, name+" ") })
}

func lacksManifest(g *registry, r *http.Request) bool {
	return strings.Contains(r.URL.Path, "/manifests/") && g.manifests[keyOf(r)] == nil
}

// bodyLimit is a proxy that takes only so many bytes in a request.
func bodyLimit(limit int64) func(*registry) quirk {
	return when(func(r *http.Request) bool { return r.ContentLength > limit }, func(_ *registry, w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		_, _ = io.WriteString(w, "<html><head><title>413</title></head><body><h1>Too large</h1>\r\n<hr>the proxy</body></html>")
	})
}

// minimumChunk takes no chunk below a size but a blob's last.
func minimumChunk(size int) func(*registry) quirk {
	return both(
		editing(isStart, func(_ *registry, h http.Header) { h.Set("OCI-Chunk-Min-Length", strconv.Itoa(size)) }),
		refusing(func(r *http.Request) bool {
			return isChunk(r) && r.ContentLength < int64(size) && strings.HasPrefix(r.Header.Get("Content-Range"), "0-")
		}, http.StatusBadRequest, "SIZE_INVALID", "the chunk is too small"))
}

// locating changes the location of each upload, which is a path at first.
func locating(change func(g *registry, path string) string) func(*registry) quirk {
	return editing(isStart, func(g *registry, h http.Header) {
		if path := h.Get("Location"); path != "" {
			h.Set("Location", change(g, path))
		}
	})
}

// redirecting passes some requests on, to the registry's storage or to itself.
func redirecting(matches func(*http.Request) bool, status int, elsewhere bool) func(*registry) quirk {
	return func(g *registry) quirk {
		var base string
		if elsewhere {
			base = g.storage()
		}
		return when(func(r *http.Request) bool { return matches(r) && !r.URL.Query().Has("moved") }, func(_ *registry, w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Redirect(w, r, base+r.URL.Path+"?"+r.URL.RawQuery+"&moved", status)
		})(g)
	}
}

func hangUp(_ *registry, _ http.ResponseWriter, r *http.Request) {
	_, _ = io.CopyN(io.Discard, r.Body, 1000)
	panic(http.ErrAbortHandler)
}

// loseAnswer lets a request take effect.
func loseAnswer(g *registry, _ http.ResponseWriter, r *http.Request) {
	g.serve(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// cutAnswer hangs up after some bytes of the answer.
func cutAnswer(after int) func(*registry, http.ResponseWriter, *http.Request) {
	return func(g *registry, w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		g.serve(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Next(after))
		if answer.Body.Len() > 0 {
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	}
}

// without has the registry ignore some of a request.
func without(drop func(*http.Request)) func(*registry) quirk {
	return func(*registry) quirk {
		return func(_ http.ResponseWriter, r *http.Request) bool {
			drop(r)
			return false
		}
	}
}
