package secret_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func release(name string) events.Release { return events.Release{Namespace: "ns", Name: name} }

func revision(number int) events.Revision { return events.Revision{Number: number, UID: "uid"} }

// ready returns a package with one component of each name, which has one chart of that name.
func ready(names ...string) *projector.Package {
	p := &projector.Package{
		Key:        events.Key{StateNamespace: "zarf", Package: "shop"},
		Record:     events.Record{Phase: events.PhaseReady, Reason: events.ReasonDeployed, Generation: 2},
		Definition: events.Definition{Tool: "v1", Package: map[string]json.RawMessage{"kind": []byte(`"ZarfPackageConfig"`)}},
		Head:       events.Head{Seq: 7, Hash: "abc"},
		Ledger:     "mine",
	}
	for _, name := range names {
		p.Definition.Components = append(p.Definition.Components, events.ComponentDefinition{Name: name, Spec: []byte(`{"name":"` + name + `"}`)})
		p.Components = append(p.Components, events.Component{
			Name: name, Status: events.StatusSucceeded, Generation: 2,
			Charts: []events.Chart{{Release: release(name), Name: name, Status: events.StatusSucceeded, Revision: revision(1)}},
		})
	}
	return p
}

func encode(t *testing.T, p *projector.Package) *corev1.Secret {
	t.Helper()
	s, err := secret.Encode(p)
	require.NoError(t, err)
	return s
}

func decode(t *testing.T, s *corev1.Secret) *secret.Stored {
	t.Helper()
	stored, err := secret.Decode(s)
	require.NoError(t, err)
	return stored
}

func holding(name, data string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "zarf", Name: "zarf-package-" + name},
		Data:       map[string][]byte{"data": []byte(data)},
	}
}

func TestEncodeHasZarfsShape(t *testing.T) {
	p := ready("a")
	p.Key.Override = "blue"
	p.Components[0].Charts[0].Connect = map[string]events.Connect{"ui": {Description: "The UI", URL: "/"}}
	s := encode(t, p)

	assert.Equal(t, metav1.ObjectMeta{
		Name: "zarf-package-shop-override-blue", Namespace: "zarf",
		Labels: map[string]string{"app.kubernetes.io/managed-by": "zarf", "package-deploy-info": "shop"},
	}, s.ObjectMeta)
	assert.JSONEq(t, `{
		"name": "shop", "namespaceOverride": "blue", "cliVersion": "v1", "generation": 2,
		"data": {"kind": "ZarfPackageConfig", "components": [{"name": "a"}]},
		"connectStrings": {"ui": {"description": "The UI", "url": "/"}},
		"deployedComponents": [{
			"name": "a", "status": "Succeeded", "observedGeneration": 2,
			"installedCharts": [{
				"namespace": "ns", "chartName": "a", "status": "Succeeded",
				"connectStrings": {"ui": {"description": "The UI", "url": "/"}}
			}]
		}]
	}`, string(s.Data["data"]))
}

func TestEncodeIsDeterministic(t *testing.T) {
	want := secret.Fingerprint(encode(t, ready("a", "b", "c", "d")))
	for range 20 {
		assert.Equal(t, want, secret.Fingerprint(encode(t, ready("a", "b", "c", "d"))))
	}
}

func TestEncodeRefusesWhatASecretCannotHold(t *testing.T) {
	p := ready("a")
	p.Message = strings.Repeat("x", corev1.MaxSecretSize)
	_, err := secret.Encode(p)
	assert.ErrorContains(t, err, "split the package")
}

func TestTheNoteCarriesWhatZarfHasNoFieldFor(t *testing.T) {
	p := ready("a")
	failure := &events.Failure{Reason: events.ReasonTimeout, Message: "slow", Time: noon, Since: noon}
	p.Phase, p.Manual, p.Finalized, p.Deletion = events.PhaseRemoving, []string{"do it"}, []string{"a/before/1"}, "uid"
	p.Components[0].Dropped, p.Components[0].Failure = true, failure
	p.Components[0].Charts[0] = events.Chart{
		Release: release("a"), Name: "chart", Version: "1.0", Status: events.StatusFailed,
		NoWait: true, Dropped: true, TakenOver: true, Failure: failure,
		Images: []events.RevisionImages{{Revision: events.Revision{Number: 1}, Images: []string{}}},
	}
	p.Operation = &projector.Operation{ID: "op", Kind: events.Remove, Removes: []string{"a"}}

	stored := decode(t, encode(t, p))
	assert.Equal(t, "ledger mine", stored.Writer())
	assert.Equal(t, "op", stored.Operation)
	p.Operation, p.Progress = nil, &events.Progress{Kind: events.Remove, Only: []string{"a"}}
	p.Handover = &events.Handover{Operation: "op", Kind: events.Remove, Removes: []string{"a"}}
	assert.Equal(t, *p, stored.Package)
}

func TestTheNoteIsIgnoredOnceZarfHasWritten(t *testing.T) {
	s := encode(t, ready("a"))
	s.Data["data"] = bytes.Replace(s.Data["data"], []byte(`"generation":2`), []byte(`"generation":3`), 1)
	stored := decode(t, s)
	assert.Equal(t, "zarf", stored.Writer())
	assert.Equal(t, 3, stored.Package.Generation)
	assert.Zero(t, stored.Package.Head)
	assert.Empty(t, stored.Package.Phase)
}

func TestDecodeReadsWhatZarfWrote(t *testing.T) {
	record, err := os.ReadFile("testdata/storefront.record.json")
	require.NoError(t, err)
	stored := decode(t, holding("storefront", string(record)))
	p := &stored.Package

	assert.Equal(t, "zarf", stored.Writer())
	assert.Equal(t, "1.4.0", p.Definition.Version)
	require.Len(t, p.Releases(), 4)
	assert.Equal(t, events.Release{Namespace: "shop", Name: "shop-web"}, p.Releases()[1])
	actions, err := p.Definition.Component("web").Actions()
	require.NoError(t, err)
	assert.Equal(t, "echo deleted", actions.OnRemove.Before[0].Cmd)

	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, record))
	require.Contains(t, compact.String(), "change-me")
	assert.JSONEq(t, strings.Replace(compact.String(), `,"default":"change-me"`, "", 1), string(encode(t, p).Data["data"]),
		"all survives but the sensitive default")
}

func TestDefinitionsHoldNoURLCredentials(t *testing.T) {
	const unchanged = ""
	for url, want := range map[string]string{
		"https://ann:hunter2@git.example/repo@v1": "https://git.example/repo@v1",
		"https://tok3n@git.example":               "https://git.example",
		"https://ann:a&b<c@d@git.example":         "https://git.example",
		"https://$USER:hunter2@git.example":       "https://git.example",
		"ssh://git:hunter2@git.example":           "ssh://git.example",
		"ssh://git@git.example/repo":              unchanged,
		"https://$TOKEN@git.example":              unchanged,
		"postgres://app:${db_password}@db":        unchanged,
		"https://ci:###ZARF_VAR_TOKEN###@git":     unchanged,
		"oci://charts.example/web@sha256:abc":     unchanged,
		"https://ci:{{.Values.token}}@git":        unchanged,

		"https://git.example/f?ref=v1&private_token=hunter2": "https://git.example/f?ref=v1&private_token=REDACTED",
		"https://s3.example/f?X-Amz-Signature=a%2Fb&v=2":     "https://s3.example/f?X-Amz-Signature=REDACTED&v=2",
		"curl localhost/f?sig=hunter2; echo done":            "curl localhost/f?sig=REDACTED; echo done",
		"https://git.example/f?token=$TOKEN&key=2":           unchanged,
		"cd work &&TOKEN=none make":                          unchanged,
	} {
		if want == unchanged {
			want = url
		}
		components, err := json.Marshal([]map[string]string{{"name": "a", "url": url}})
		require.NoError(t, err)
		stored := decode(t, holding("shop", `{"name":"shop","data":{"components":`+string(components)+`}}`))
		assert.JSONEq(t, `{"name":"a","url":"`+want+`"}`, string(stored.Package.Definition.Components[0].Spec))
	}
}

func TestDecodeRefusesMangledSecrets(t *testing.T) {
	for name, data := range map[string]string{
		"empty":              "",
		"cut short":          `{"name":"sh`,
		"null":               "null",
		"another package":    `{"name":"other","data":{"components":[]}}`,
		"no definition":      `{"name":"shop"}`,
		"nameless component": `{"name":"shop","data":{"components":[{}]}}`,
		"odd variables":      `{"name":"shop","data":{"components":[],"variables":3}}`,
	} {
		_, err := secret.Decode(holding("shop", data))
		assert.ErrorIs(t, err, secret.ErrMangled, name)
	}
}

func TestOddNotes(t *testing.T) {
	s := encode(t, ready("a"))
	s.Data["decklog"] = []byte("{")
	assert.Equal(t, "zarf", decode(t, s).Writer())

	s.Data["decklog"] = []byte(`{"format":5,"head":"of another type"}`)
	_, err := secret.Decode(s)
	require.ErrorContains(t, err, "newer decklog")
	assert.NotErrorIs(t, err, secret.ErrMangled, "a mangled secret would be overwritten")
}

func TestEarlierFormatSaysTheSame(t *testing.T) {
	current := encode(t, ready("a"))
	for _, mark := range []string{`"format":1,`, `"format":2,"split":true,`} {
		old := current.DeepCopy()
		old.Data["decklog"] = []byte(strings.Replace(string(old.Data["decklog"]), `"format":4,`, mark, 1))
		require.NotEqual(t, current, old)
		assert.Equal(t, decode(t, current).Package, decode(t, old).Package, mark)
		assert.Equal(t, secret.Fingerprint(current), secret.Fingerprint(old), mark)
	}
	changed := ready("a")
	changed.Message = "changed"
	assert.NotEqual(t, secret.Fingerprint(current), secret.Fingerprint(encode(t, changed)))
}
