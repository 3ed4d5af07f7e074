package podlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/retry"
)

// These tests script the answers of a cluster, on synctest's clock. The e2e tests use a real server, and a real kubelet.

var always = Policy{OnSuccess: true, OnFailure: true}

// script is a cluster with one pod, and the screen of whoever follows it.
type script struct {
	*Viewer
	t   *testing.T
	pod *corev1.Pod

	mu sync.Mutex
	// runs holds, for each container, the lines of each of its runs.
	runs    map[string][][]string
	printed int
	// secrets holds the one value of each Secret. refused holds the status with which requests for "log", "secrets" or a Secret are refused.
	secrets map[string]string
	refused map[string]int
	// delays holds how long a container's log takes to answer, and perLine how long each of its lines takes.
	delays   map[string]time.Duration
	perLine  time.Duration
	requests int
	shown    []string
}

func run(t *testing.T, name, spec string, test func(*script)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &script{t: t, pod: podFrom(t, "{metadata: {name: web, namespace: shop, uid: web}, spec: {"+spec+"}}"), runs: map[string][][]string{}}
			client, err := typedv1.NewForConfig(&rest.Config{Host: "http://127.0.0.1", Transport: s, QPS: -1})
			require.NoError(t, err)
			s.Viewer = &Viewer{Client: client, Redactor: &redact.Redactor{}, CannotMask: func() error { return nil }, Memory: &Memory{}, Show: s.show}
			test(s)
		})
	})
}

const oneContainer = "containers: [{name: main}]"

func (s *script) show(label, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = append(s.shown, strings.TrimPrefix(label+": "+line, "web: "))
}

// expect checks the lines that have been shown since it was last called.
func (s *script) expect(lines ...string) {
	s.t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Equal(s.t, lines, s.shown)
	s.shown = nil
}

func (s *script) pass(d time.Duration) { require.NoError(s.t, retry.Pause(s.t.Context(), d)) }

// start begins a run of a container, which prints some lines.
func (s *script) start(container string, lines ...string) {
	s.mu.Lock()
	s.runs[container] = append(s.runs[container], nil)
	s.mu.Unlock()
	s.print(container, lines...)
	s.setState(container, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
}

func (s *script) print(container string, lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := s.runs[container]
	for _, line := range lines {
		s.printed++
		runs[len(runs)-1] = append(runs[len(runs)-1], time.Unix(1, int64(s.printed)).UTC().Format(time.RFC3339Nano)+" "+line+"\n")
	}
}

func (s *script) exit(container string) {
	s.setState(container, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
}

func (s *script) setState(container string, now corev1.ContainerState) {
	status := corev1.ContainerStatus{Name: container, State: now, RestartCount: int32(len(s.runs[container]) - 1)}
	if status.RestartCount > 0 {
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{}
	}
	s.pod = s.pod.DeepCopy()
	others := slices.DeleteFunc(s.pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == container })
	s.pod.Status.ContainerStatuses = slices.Concat(others, []corev1.ContainerStatus{status})
}

// look tells a follower of the pod as it is now.
func (s *script) look(f *Follower) *Follower {
	for _, c := range containersOf(s.pod) {
		f.Follow("job", s.pod, c.Name)
	}
	return f
}

// timeToClose closes a follower, and returns how long that took on the test's clock.
func (s *script) timeToClose(f *Follower, succeeded bool) time.Duration {
	start := time.Now()
	require.NoError(s.t, f.Close(succeeded))
	return time.Since(start)
}

// RoundTrip ends each answer after the lines so far, as a kubelet does that cannot watch a log's file.
func (s *script) RoundTrip(req *http.Request) (*http.Response, error) {
	query := req.URL.Query()
	status, pieces := s.answer(path.Base(req.URL.Path), query)
	if err := retry.Pause(req.Context(), s.delays[query.Get("container")]); err != nil {
		return nil, err
	}
	body := &slowReader{ctx: req.Context(), pieces: pieces, each: s.perLine}
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
}

func (s *script) answer(name string, query url.Values) (status int, pieces []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if status := s.refused[name]; status != 0 {
		return status, nil
	}
	if name == "log" {
		runs := s.runs[query.Get("container")]
		if query.Has("previous") {
			runs = runs[:len(runs)-1]
		}
		lines := runs[len(runs)-1]
		if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
			lines = lines[max(0, len(lines)-tail):]
		}
		return http.StatusOK, slices.Clone(lines)
	}
	listed, isList := strings.CutPrefix(query.Get("fieldSelector"), "metadata.name=")
	if isList {
		name = listed
	}
	value, exists := s.secrets[name]
	if !exists {
		return http.StatusNotFound, nil
	}
	secret := corev1.Secret{Data: map[string][]byte{"value": []byte(value)}}
	var found runtime.Object = &secret
	if isList {
		found = &corev1.SecretList{Items: []corev1.Secret{secret}}
	}
	return http.StatusOK, []string{runtime.EncodeOrDie(scheme.Codecs.LegacyCodec(corev1.SchemeGroupVersion), found)}
}

type slowReader struct {
	ctx    context.Context
	pieces []string
	each   time.Duration
}

func (r *slowReader) Read(p []byte) (int, error) {
	if len(r.pieces) == 0 {
		return 0, io.EOF
	}
	if err := retry.Pause(r.ctx, r.each); err != nil {
		return 0, err
	}
	n := copy(p, r.pieces[0])
	if r.pieces[0] = r.pieces[0][n:]; r.pieces[0] == "" {
		r.pieces = r.pieces[1:]
	}
	return n, nil
}

func numbered(from, to int) (lines []string) {
	for n := from; n <= to; n++ {
		lines = append(lines, fmt.Sprint("line ", n))
	}
	return lines
}

func TestEachLineOfAHookIsShownOnce(t *testing.T) {
	run(t, "through broken streams and restarts", oneContainer, func(s *script) {
		f := s.look(s.ForHook(s.t.Context(), always))
		s.expect()
		s.start("main", "one")
		s.look(f)
		s.expect("one")
		s.print("main", "two")
		s.pass(firstPause)
		s.expect("two")

		s.print("main", "last words")
		s.start("main", "again")
		s.look(f)
		s.expect("last words", "(run 2 of the container)", "again")
		s.print("main", "done")
		assert.Zero(s.t, s.timeToClose(f, true))
		s.expect("done")
	})
	run(t, "in the order of its containers", "initContainers: [{name: setup}], "+oneContainer, func(s *script) {
		s.delays = map[string]time.Duration{"setup": orderTimeout / 2}
		for _, container := range []string{"setup", "main"} {
			s.start(container, "hello")
			s.exit(container)
		}
		s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), true)
		s.expect("web/setup: hello", "web/main: hello")
	})
	run(t, "over the tries of a step", oneContainer, func(s *script) {
		s.start("main", "one")
		s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), false)
		s.print("main", "two")
		s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), true)
		s.expect("one", "two")
	})
}

func TestALogIsHeldUntilItsOutcomeIsKnown(t *testing.T) {
	run(t, "though its pod goes", oneContainer, func(s *script) {
		s.start("main", "one")
		f := s.look(s.ForHook(s.t.Context(), Policy{OnFailure: true}))
		s.pass(time.Minute)
		s.expect()
		s.refused = map[string]int{"log": http.StatusNotFound}
		s.timeToClose(f, false)
		s.expect("one")
	})
	run(t, "by a later try", oneContainer, func(s *script) {
		s.start("main", "one")
		f := s.look(s.ForHook(s.t.Context(), Policy{OnSuccess: true}))
		s.expect()
		s.timeToClose(f, false)
		s.expect()
		s.timeToClose(s.look(s.ForHook(s.t.Context(), Policy{OnSuccess: true})), true)
		s.expect("one")
	})
}

func TestALogInTroubleBeginsWithItsTail(t *testing.T) {
	run(t, "and again after a pause", oneContainer, func(s *script) {
		s.start("main", numbered(1, 500)...)
		f := s.look(s.ForTrouble(s.t.Context()))
		s.expect(numbered(481, 500)...)
		s.print("main", numbered(501, 550)...)
		s.pass(firstPause)
		s.expect(numbered(501, 550)...)

		f.Pause(s.pod.UID, "main")
		s.expect()
		s.print("main", numbered(551, 600)...)
		s.pass(time.Minute)
		s.expect()
		s.look(f)
		s.expect(numbered(581, 600)...)
		s.timeToClose(f, false)
		s.expect()
	})
	run(t, "which may begin within a key", oneContainer, func(s *script) {
		s.start("main", "-----BEGIN PRIVATE KEY-----")
		s.print("main", slices.Repeat([]string{"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"}, 2*tailLines)...)
		s.timeToClose(s.look(s.ForTrouble(s.t.Context())), false)
		s.expect(slices.Repeat([]string{redact.Mask}, tailLines)...)
	})
}

func TestALogThatIsNotToBeHadHarmsNothing(t *testing.T) {
	hanging := map[string]time.Duration{"main": time.Hour}
	run(t, "a node that hangs holds up one hook", oneContainer, func(s *script) {
		s.delays = hanging
		s.start("main", "one")
		assert.Equal(s.t, drainTimeout, s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), true))
		assert.Zero(s.t, s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), true))
		s.expect()
	})
	run(t, "and no cancel", oneContainer, func(s *script) {
		s.delays = hanging
		s.start("main", "one")
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Millisecond)
		defer cancel()
		assert.Equal(s.t, time.Millisecond, s.timeToClose(s.look(s.ForHook(ctx, always)), false))
	})
	run(t, "nor a workload that has become ready", oneContainer, func(s *script) {
		s.delays = hanging
		s.start("main", "one")
		assert.Zero(s.t, s.timeToClose(s.look(s.ForTrouble(s.t.Context())), true))
	})
	run(t, "a forbidden log is asked for once", "containers: [{name: main, envFrom: [{secretRef: {name: db}}]}]", func(s *script) {
		s.refused = map[string]int{"log": http.StatusForbidden}
		s.start("main", "one")
		f := s.look(s.ForHook(s.t.Context(), always))
		s.pass(time.Minute)
		assert.Zero(s.t, s.timeToClose(f, true))
		assert.Equal(s.t, 1, s.requests)
		s.expect()
	})
	run(t, "a log too long to read in time keeps its end", oneContainer, func(s *script) {
		s.perLine = 3 * time.Millisecond
		s.start("main", numbered(1, 5000)...)
		s.exit("main")
		assert.Less(s.t, s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), true), drainTimeout+tailTimeout)
		s.expect(slices.Concat(numbered(1, 666), []string{"(the log did not arrive in time, so lines may be missing here)"}, numbered(4981, 5000))...)
	})
}

func TestALogIsMaskedOrWithheld(t *testing.T) {
	const withheld = "(the log is withheld: it may show the Secret shop/db, which "
	for name, c := range map[string]struct {
		secret, line, want string
		optional           bool
		refused            []string
	}{
		"a secret of the package": {secret: "other", line: "with barracuda", want: "with [redacted]"},
		"a value in the pod":      {secret: "other", line: "with stingray", want: "with [redacted]"},
		"a value of the Secret":   {secret: "swordfish", line: "with swordfish", want: "with [redacted]"},
		"one that overlaps":       {secret: "cudafish", line: "with barracudafish", want: "with [redacted]"},
		"one of its lines":        {secret: "the first line\nthe second line\n", line: "> the second line", want: "> [redacted]"},
		"a password in a file":    {secret: "host: db\npassword: sw0rdf1sh\n", line: "with sw0rdf1sh", want: "with [redacted]"},
		"the password of a URL":   {secret: "postgres://app:swordfish@db/shop", line: "with swordfish", want: "with [redacted]"},
		"a Secret that is listed": {secret: "swordfish", refused: []string{"db"}, line: "with swordfish", want: "with [redacted]"},
		"a forbidden Secret":      {secret: "swordfish", refused: []string{"db", "secrets"}, line: "hello", want: withheld + "you may not read)"},
		"a Secret that has gone":  {line: "hello", want: withheld + "no longer exists)"},
		"an optional one":         {optional: true, line: "hello", want: "hello"},
	} {
		spec := fmt.Sprintf("containers: [{name: main, env: [{name: API_TOKEN, value: stingray}], envFrom: [{secretRef: {name: db, optional: %t}}]}]", c.optional)
		run(t, name, spec, func(s *script) {
			s.Redactor.AddSecrets("barracuda")
			s.refused = map[string]int{}
			for _, name := range c.refused {
				s.refused[name] = http.StatusForbidden
			}
			if c.secret != "" {
				s.secrets = map[string]string{"db": c.secret}
			}
			s.start("main", c.line)
			s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), true)
			s.expect(c.want)
			assert.Equal(s.t, "swordfish", s.Redactor.Text("swordfish"), "the package's redactor learns nothing")

			f := s.ForTrouble(s.t.Context())
			f.Quote("job", s.pod, "main", "Unhealthy", c.line)
			s.timeToClose(f, false)
			s.expect("web (Unhealthy): " + c.want)
		})
	}
	run(t, "while the package's secrets are unknown", oneContainer, func(s *script) {
		s.CannotMask = func() error { return errors.New("no old revisions") }
		s.start("main", "one", "two")
		s.timeToClose(s.look(s.ForHook(s.t.Context(), always)), true)
		s.expect("(the log is withheld: no old revisions)")
	})
}
