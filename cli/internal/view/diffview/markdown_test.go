package diffview

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

func diffOf(releases int, name string, fields ...diff.Field) view.Diff {
	d := view.Diff{Package: diff.Package{Name: name}, Changed: true}
	for i := range releases {
		d.Releases = append(d.Releases, diff.Release{
			Action: diff.Upgrade, Release: events.Release{Namespace: name, Name: fmt.Sprint(i)},
			Objects: []diff.Object{{Action: diff.Change, Fields: fields}},
		})
	}
	return d
}

func TestTextStaysTextInADiff(t *testing.T) {
	d := diffOf(1, "<img>@all", diff.Field{Action: diff.Add, Path: "a\n````\n</details>\x1b[2J"})
	var comment, screen strings.Builder
	require.NoError(t, PrintMarkdown(&comment, d))
	parts := strings.Split(comment.String(), "`````")
	require.Len(t, parts, 3, "the fence is longer than any in the text")
	assert.NotContains(t, parts[0]+parts[2], "<img>")
	assert.NotContains(t, parts[0]+parts[2], "@all")
	assert.Equal(t, 1, strings.Count(parts[2], "</details>"))

	require.NoError(t, Print(&screen, d, false))
	assert.NotContains(t, screen.String()+comment.String(), "\x1b")
}

func TestMarkdownFitsInAComment(t *testing.T) {
	for releases, says := range map[int]string{3: "more lines", 1000: "There is no room for"} {
		var comment strings.Builder
		require.NoError(t, PrintMarkdown(&comment, diffOf(releases, "shop", slices.Repeat([]diff.Field{{Action: diff.Add, Path: "data.one-of-many-keys"}}, 3000/releases*3)...)))
		assert.Less(t, comment.Len(), 65_536)
		assert.Contains(t, comment.String(), says)
		assert.Equal(t, strings.Count(comment.String(), "<details>"), strings.Count(comment.String(), "```\n\n</details>"))
	}
}

func markdownOf(t *testing.T, d view.Diff) string {
	var comment strings.Builder
	require.NoError(t, PrintMarkdown(&comment, d))
	return comment.String()
}

func TestMarkdownShowsOnlyHarmlessValues(t *testing.T) {
	const container = "spec.template.spec.containers[name=web]"
	for _, tt := range []struct{ path, value, want string }{
		{"spec.replicas", `3`, `3`},
		{"spec.suspend", `true`, `true`},
		{"spec.type", `"NodePort"`, `"NodePort"`},
		{container + ".image", `"shop/web:1.3"`, `"shop/web:1.3"`},
		{container + ".resources", `{"limits": {"memory": "1Gi", "cpu": 2}}`, `{"limits": {"memory": "1Gi", "cpu": 2}}`},
		{`metadata.labels["app.kubernetes.io/version"]`, `"1.3"`, `"1.3"`},
		{container + ".env[name=A].value", `"(unknown)"`, `"(unknown)"`},
		{container, `{"name": "web", "args": ["--password", "X"], "env": [{"name": "A", "value": "X"}]}`,
			`{"name": "web", "args": ["(not shown)", "(not shown)"], "env": [{"name": "A", "value": "(not shown)"}]}`},
		{container + ".args", `["--password", "X"]`, ``},
		{container + ".env[name=image].value", `"X"`, ``},
		{`data["redis.conf"]`, `"requirepass X"`, ``},
		{"data", `{"replicas": "3", "port": "1234", "secretName": "X"}`, ``},
		{"metadata.annotations.secretName", `"X"`, ``},
		{"spec.pin", `1234`, ``},
		{"spec.replicas", `"X"`, ``},
		{"spec.type", `"X"`, ``},
		{"spec.user.name", `"X"`, ``},
		{"spec.image", `"https://hooks.example/X"`, ``},
	} {
		got := publicField(diff.Field{Path: tt.path, After: json.RawMessage(tt.value)})
		assert.Equal(t, tt.path, got.Path)
		if tt.want == "" {
			assert.Nil(t, got.After, tt.path)
		} else {
			assert.JSONEq(t, tt.want, string(got.After), tt.path)
		}
	}
}

func TestMarkdownQuotesNoCommandAndNoServer(t *testing.T) {
	d := diffOf(1, "shop", diff.Field{Action: diff.Change, Path: "data.dsn", Before: json.RawMessage(`"old-hunter2"`), After: json.RawMessage(`"hunter2"`)})
	d.Commands = []diff.Command{{Step: "db/before/1", Title: "mysql -phunter2"}}
	r := &d.Releases[0]
	r.Unknown, r.Warnings = "some objects cannot be looked at: hunter2", []string{"cannot overwrite table with hunter2"}
	r.Objects[0].Warnings = []string{`the server refuses it as the cluster stands: Invalid value: "hunter2"`, "IMMUTABLE: data cannot be changed"}
	r.Hooks = []diff.Hook{{Warnings: []string{"hunter2"}}}

	comment := markdownOf(t, d)
	assert.NotContains(t, comment, "hunter2")
	for _, kept := range []string{"~     data.dsn\n", "db/before/1", "the server refuses it", "IMMUTABLE: data cannot be changed", "4 warnings"} {
		assert.Contains(t, comment, kept)
	}
	assert.Equal(t, "mysql -phunter2", d.Commands[0].Title, "the caller's diff is as it was")
}
