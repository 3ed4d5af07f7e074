package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These tests are of a release with a history, from a new home each time. They pin
// the requests that are spared, and that what only an old revision knows is still found.

// requestsOf is [env.requestsHere] from a new home.
func (e *env) requestsOf(args ...string) func(words ...string) []string {
	return e.otherMachine().requestsHere(args...)
}

// requestsHere runs decklog, and returns the method and the URL of each of its requests that has some words.
func (e *env) requestsHere(args ...string) (with func(words ...string) []string) {
	var mu sync.Mutex
	var all []string
	e.viaProxy().intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		mu.Lock()
		defer mu.Unlock()
		line := r.Method + " " + r.URL.Path + " " + r.URL.Query().Get("labelSelector")
		if !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata") {
			line += " whole"
		}
		all = append(all, line)
		return false
	}))
	e.ok(args...)
	return func(words ...string) []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return !hasAll(line, words) })
	}
}

func TestOnlyTheDeployedRevisionIsDownloaded(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1")))
	e.redeployAsHelm("one")
	e.ok("deploy", e.shop(config("one", "3")))
	e.ok("deploy", e.shop(config("one", "4")))
	downloads := func(args ...string) []string { return e.requestsOf(args...)("GET", "owner=helm", "whole") }
	of := func(version int) []string {
		return []string{fmt.Sprintf("GET /api/v1/namespaces/%s/secrets owner=helm,name=one,version in (%d) whole", e.ns, version)}
	}
	assert.Equal(t, of(4), downloads("deploy", e.shop(config("one", "4"))), "unchanged")
	assert.Equal(t, of(4), e.requestsHere("diff", e.shop(config("one", "4")))("GET", "owner=helm", "whole"), "a diff of nothing")
	e.pointAt(e.cluster)
	assert.Equal(t, of(4), downloads("deploy", e.shop(config("one", "5"))), "an upgrade")
	assert.Equal(t, slices.Concat(of(5), of(3)), downloads("deploy", e.shop(config("one", "3"))), "a return to an old state")
	assert.Equal(t, e.uid("secret/sh.helm.release.v1.one.v3"), e.jsonpath("secret/sh.helm.release.v1.one.v6", `{.metadata.labels.decklog\.dev/repeats}`))
	assert.Equal(t, of(6), downloads("remove", "shop", "--yes"), "a removal")
	e.expectNothingLeft()
}

func TestObjectThatOnlyAnOldRevisionListsIsRemoved(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(configMap("old", "", "annotations: {helm.sh/resource-policy: keep}")+hookJob("setup", "ok", "pre-install", "hook-failed"))))
	for _, value := range []string{"2", "3", "4"} {
		e.otherMachine().ok("deploy", e.shop(config("one", value)))
	}
	assert.Equal(t, []string{"configmap/old", "configmap/one", "job.batch/setup"}, slices.Sorted(slices.Values(e.objects())))
	e.kubectl("annotate", "configmap/old", "helm.sh/resource-policy-")
	e.otherMachine().ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

// deployOldPasswords makes three revisions, the first with the password swordfish. It returns what writes the source of another.
func (e *env) deployOldPasswords() func(password, image string) string {
	withPassword := func(password, image string) string {
		chart := app("one", image)
		chart.values = "word: " + password
		return e.shop(chart)
	}
	for _, password := range []string{"swordfish", "barracuda", "stingray"} {
		e.ok("deploy", withPassword(password, "ok"))
	}
	return withPassword
}

func TestPasswordOfAnOldRevisionIsMasked(t *testing.T) {
	e := newEnv(t)
	withPassword := e.deployOldPasswords()
	for name, c := range map[string]struct{ request, image, shown string }{
		"in a pod's log": {"/log?", "crash-loop", "| no login with [redacted]"},
		"in a refusal":   {"PATCH /api/v1/namespaces/" + e.ns + "/configmaps/one", "other", "no login with [redacted]"},
	} {
		other := e.otherMachine()
		other.viaProxy().intercept.Store(new(func(w http.ResponseWriter, r *http.Request, text string) bool {
			asked := strings.Contains(text, c.request)
			if asked && r.Method == http.MethodPatch {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusBadRequest)
				_, _ = io.WriteString(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 400, "message": "no login with swordfish"}`)
			} else if asked {
				_, _ = io.WriteString(w, "no login with swordfish\n")
			}
			return asked
		}))
		r := other.exits(1, "deploy", withPassword("mackerel", c.image), "--grace=1ms", "--on-failure=keep")
		assert.Contains(t, r.stdout+r.stderr, c.shown, name)
		assert.NotContains(t, r.stdout+r.stderr+other.export(), "swordfish", name)
	}
}

func TestUpgradeWritesOnlyWhatDiffers(t *testing.T) {
	e := newEnv(t)
	chart := func(value string) string {
		c := config("one", value)
		for i := range 12 {
			c = c.with(configMap(fmt.Sprint("same-", i), "same"))
		}
		return e.shop(c)
	}
	written := func(requests func(...string) []string) (names []string) {
		for _, line := range requests("PATCH", "/configmaps/") {
			_, name, _ := strings.Cut(strings.Fields(line)[1], "/configmaps/")
			names = append(names, name)
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	e.ok("deploy", chart("1"))
	requests := e.requestsOf("deploy", chart("2"))
	assert.Equal(t, []string{"one"}, written(requests))
	assert.Empty(t, requests("GET", "/configmaps/"), "one list reads them all")

	e.kubectl("delete", "configmap/same-1")
	e.kubectl("patch", "configmap/same-2", "-p", `{"data": {"value": "edited"}}`)
	e.kubectl("label", "configmap/same-3", "app.kubernetes.io/managed-by-")
	assert.Equal(t, []string{"one", "same-1", "same-2", "same-3"}, written(e.requestsOf("deploy", chart("3"), "--force-conflicts")))
	assert.Equal(t, "same same", e.value("same-1")+" "+e.value("same-2"))
	assert.Len(t, written(e.requestsOf("deploy", chart("3"), "--force")), 13)
}

func TestCRDsAreComparedAgainOnlyIfOneSideHasChanged(t *testing.T) {
	e := newEnv(t)
	chart := config("one", "1")
	chart.crds = widgetCRD
	e.ok("deploy", e.shop(chart))
	assert.Empty(t, e.requestsOf("deploy", e.shop(chart))("customresourcedefinitions", "whole"))

	const outdated = "the chart's crds folder has another version"
	newer := chart
	newer.crds = strings.Replace(widgetCRD, "plural: widgets", "plural: widgets, shortNames: [wi]", 1)
	assert.Contains(t, e.ok("deploy", e.shop(newer)).stderr, outdated)
	assert.Contains(t, e.ok("deploy", e.shop(newer), "--force").stderr, outdated)
	assert.Contains(t, e.ok("deploy", e.shop(newer)).stderr, outdated, "as the last revision found")

	e.kubectl("patch", "crd", e.widgets(), "--type", "merge", "-p", `{"spec": {"names": {"shortNames": ["wi"]}}}`)
	e.await("the warning to end", func() bool { return !strings.Contains(e.ok("deploy", e.shop(newer)).stderr, outdated) })
	e.ok("deploy", e.shop(newer), "--force")
	e.kubectl("delete", "crd", e.widgets())
	e.ok("deploy", e.shop(newer))
	assert.Equal(t, `["wi"]`, e.jsonpath("crd/"+e.widgets(), "{.spec.names.shortNames}"))
}

func TestTextIsWithheldWhileOldPasswordsCannotBeRead(t *testing.T) {
	e := newEnv(t)
	withPassword := e.deployOldPasswords()
	var sentLog atomic.Bool
	e.viaProxy().intercept.Store(new(func(w http.ResponseWriter, r *http.Request, text string) bool {
		isDownload := hasAll(text, []string{"GET", "/" + e.ns + "/secrets?"}) && !strings.Contains(r.Header.Get("Accept"), "Metadata")
		switch {
		case strings.Contains(text, "/log?"):
			sentLog.Store(true)
			_, _ = io.WriteString(w, "no login with swordfish\n")
		case isDownload && !strings.Contains(r.URL.Query().Get("labelSelector"), "version in (3)") && !sentLog.Load():
			http.Error(w, "only the newest", http.StatusForbidden)
		default:
			return false
		}
		return true
	}))
	r := e.try("deploy", withPassword("mackerel", "crash-loop"), "--grace=1ms", "--on-failure=keep")
	assert.Contains(t, r.stdout+r.stderr, "| (the log is withheld: cannot read the old revisions")
	assert.NotContains(t, r.stdout+r.stderr+e.export(), "swordfish")
}

func TestPasswordOfAnOldRevisionIsMaskedWhereAllGoesWell(t *testing.T) {
	e := newEnv(t)
	chart := func(password, onDeploy string) string {
		c := config("one", "1").withOnRemove(`{after: [{cmd: "cat ` + e.write("said", "swordfish barracuda") + `"}]}`)
		c.values, c.onDeploy = "word: "+password, onDeploy
		return e.shop(c)
	}
	for _, password := range []string{"swordfish", "barracuda", "stingray"} {
		e.ok("deploy", chart(password, ""))
	}

	warned := e.otherMachine()
	warned.viaProxy().intercept.Store(new(func(w http.ResponseWriter, _ *http.Request, text string) bool {
		if hasAll(text, []string{"GET", "/configmaps/one"}) {
			w.Header().Add("Warning", `299 - "it still has swordfish"`)
		}
		return false
	}))
	assert.Contains(t, warned.ok("deploy", chart("stingray", "")).stderr, "it still has [redacted]")

	trimming := chart("mackerel", `{after: [{cmd: "cat `+e.write("said", "swordfish barracuda")+`"}]}`)
	assert.Contains(t, e.otherMachine().ok("deploy", trimming, "--history-max", "1").stderr, "[redacted] [redacted]")

	for _, password := range []string{"swordfish", "barracuda", "stingray"} {
		e.ok("deploy", chart(password, ""))
	}
	assert.Contains(t, e.ok("remove", "shop", "--yes").stderr, "[redacted] [redacted]", "once the records are gone")
}

func TestOldPasswordThatNotesLookUpIsMasked(t *testing.T) {
	e := newEnv(t)
	e.write("chart/Chart.yaml", "{apiVersion: v2, name: one, version: 1.0.0}")
	e.write("chart/templates/NOTES.txt", `Log in with {{ dig "data" "value" "" (lookup "v1" "ConfigMap" "$NS" "outside") }}.`)
	install := func(password string) result {
		return e.ok("install", "one", filepath.Join(e.dir, "chart"), "-n", e.ns, "--create-namespace", "--set", "password="+password)
	}
	install("swordfish")
	e.apply(configMap("outside", "swordfish"))
	install("barracuda")
	r := install("stingray")
	assert.Contains(t, r.stdout+r.stderr, "Log in with [redacted].")

	e.write("chart/templates/NOTES.txt", "The motto is {{ .Values.motto }}.")
	r = e.ok("install", "one", filepath.Join(e.dir, "chart"), "-n", e.ns, "--set", "password=stingray,motto=swordfish")
	assert.Contains(t, r.stdout+r.stderr, "The motto is [redacted].")
}

func TestUpgradeUndoesWhatNoComparisonOfFieldsShows(t *testing.T) {
	e := newEnv(t)
	const budget = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {maxUnavailable: 1, selector: {} } }\n"
	chart := func(value string) string {
		return e.shop(config("one", value).with(configMap("same", "same") + budget))
	}
	e.ok("deploy", chart("1"))
	e.kubectl("patch", "pdb/all", "--type", "json", "-p", `[{"op": "remove", "path": "/spec/selector"}]`)
	// So a failed upgrade leaves it, whose record somebody has deleted.
	e.kubectl("patch", "configmap/same", "--field-manager", "zarf", "-p", `{"data": {"added": "by a chart"}}`)
	e.ok("deploy", chart("2"))
	assert.Equal(t, "{}", e.jsonpath("pdb/all", "{.spec.selector}"))
	assert.Equal(t, `{"value":"same"}`, e.jsonpath("configmap/same", "{.data}"))
}
