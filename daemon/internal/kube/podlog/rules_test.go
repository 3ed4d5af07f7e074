package podlog

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func podFrom(t *testing.T, text string) *corev1.Pod {
	pod := &corev1.Pod{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), pod))
	return pod
}

// stamped puts times in the place of @1, @2 and @3.
var stamped = strings.NewReplacer("@1", "2030-01-01T00:00:00.100000000Z", "@2", "2030-01-01T00:00:00.200000000Z", "@3", "2030-01-01T00:00:01.000000000Z").Replace

func TestReadLines(t *testing.T) {
	for name, c := range map[string]struct {
		log              string
		complete, broken bool
		want             []string
	}{
		"lines lose their times":        {log: "@1 one\r\n@2 \n@2   three\n", want: []string{"one", "", "  three"}},
		"a line may lack a time":        {log: "no time\n", want: []string{"no time"}},
		"the end of a complete log":     {log: "@1 one\n@2 two", complete: true, want: []string{"one", "two"}},
		"a line that may go on":         {log: "@1 one\n@2 hunt", want: []string{"one"}},
		"a line that was cut off":       {log: "@1 one\n@2 hunt", complete: true, broken: true, want: []string{"one"}},
		"an error of the kubelet's own": {log: "@1 one\nfailed to create fsnotify watcher", complete: true, want: []string{"one"}},
		"a long line":                   {log: "@1 " + strings.Repeat("x", 3*maxLine) + "\n@2 two\n", want: []string{tooLongLine, "two"}},
	} {
		var log io.Reader = strings.NewReader(stamped(c.log))
		if c.broken {
			log = io.MultiReader(log, iotest.ErrReader(io.ErrUnexpectedEOF))
		}
		var got []string
		err := readLines(log, c.complete, func(_ position, line string) error {
			got = append(got, line)
			return nil
		})
		assert.Equal(t, c.broken, err != nil, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestALineOfTwoAnswersIsNewOnce(t *testing.T) {
	for name, c := range map[string]struct{ first, second, want string }{
		"an overlap":             {"@1 a\n@2 b\n", "@1 a\n@2 b\n@3 c\n", "abc"},
		"from a later second":    {"@1 a\n@3 b\n", "@3 b\n@3 c\n", "abc"},
		"equal lines and times":  {"@1 a\n@1 a\n", "@1 a\n@1 a\n@1 a\n", "aaa"},
		"times out of order":     {"@2 a\n@1 b\n", "@2 a\n@1 b\n@1 c\n@3 d\n", "abcd"},
		"a log that has rotated": {"@1 a\n@1 b\n", "@2 c\n", "abc"},
		"no times":               {"a\n", "a\nb\n", "ab"},
	} {
		var last position
		got := ""
		for _, answer := range []string{c.first, c.second} {
			require.NoError(t, readLines(strings.NewReader(stamped(answer)), false, func(at position, line string) error {
				if at.isAfter(last) {
					last, got = at, got+line
				}
				return nil
			}))
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestWhichLogsAreDue(t *testing.T) {
	const (
		running = "state: {running: {}}"
		ended   = "state: {terminated: {exitCode: 1}}"
		again   = ", restartCount: 2, lastState: {terminated: {exitCode: 1}}"
	)
	previous, current := request{run: 2, previous: true, ended: true}, request{run: 3, ended: true}
	for name, c := range map[string]struct {
		status             string
		read               int32
		last, paused, tail bool
		want               []request
	}{
		"one that runs is followed instead":  {status: running},
		"unless the wait is over":            {status: running, last: true, want: []request{{run: 1}}},
		"one that has ended":                 {status: ended, want: []request{{run: 1, ended: true}}},
		"only once":                          {status: ended, read: 1, last: true},
		"a run that was missed":              {status: ended + again, read: 1, want: []request{previous, current}},
		"a restart after a run that is read": {status: running + again, read: 2},
		"in back-off, the last run":          {status: "state: {waiting: {}}" + again, want: []request{current}},
		"a tail has one crash":               {status: ended + again, tail: true, want: []request{{run: 3, ended: true, tail: true}}},
		"also after a restart": {
			status: running + again, tail: true, want: []request{{run: 2, previous: true, ended: true, tail: true}, {run: 3, tail: true}},
		},
		"nothing in a pause": {status: ended, paused: true},
	} {
		now, started := stateOf(podFrom(t, "status: {initContainerStatuses: [{name: main, "+c.status+"}]}"), "main")
		assert.True(t, started, name)
		now.last, now.paused = c.last, c.paused
		assert.Equal(t, c.want, now.due(c.read, c.tail), name)
	}
	_, started := stateOf(podFrom(t, "status: {containerStatuses: [{name: main, state: {waiting: {}}}]}"), "main")
	assert.False(t, started)
}

func TestSecretsOfAPod(t *testing.T) {
	pod := podFrom(t, `spec:
  initContainers: [{name: setup, env: [{name: A, valueFrom: {secretKeyRef: {name: key, key: a}}}, {name: B, value: b}]}]
  containers: [{name: main, envFrom: [{secretRef: {name: all, optional: true}}, {secretRef: {name: key, optional: true}}, {configMapRef: {name: plain}}]}]
  imagePullSecrets: [{name: pull}]
  volumes:
    - {name: a, secret: {secretName: file}}
    - {name: b, projected: {sources: [{secret: {name: projected, optional: false}}, {configMap: {name: plain}}]}}`)
	assert.Equal(t, map[string]bool{"key": true, "all": false, "file": true, "projected": true}, secretsOf(pod))
}

func TestAFloodIsThinnedAndKeepsItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shown := make(chan string, 10)
		f := &feed{limits: limits{allowance: 2, backlog: 2, interval: time.Second}, show: func(_, line string) { shown <- line }}
		expect := func(lines ...string) {
			for _, line := range lines {
				assert.Equal(t, line, <-shown)
			}
			assert.Empty(t, shown)
		}
		for _, line := range strings.Fields("a b c d e f g") {
			f.add("", line)
		}
		expect("a", "b")
		expect("(too much output; lines left out: 3)", "f", "g")

		f.add("", "longer than the backlog")
		f.flush()
		expect("longer than the backlog")
	})
}
