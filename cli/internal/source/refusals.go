package source

import (
	"regexp"
	"slices"
	"strings"
)

// refusal turns away a part of Zarf's format that decklog does not carry out.
// A key with an empty value is never refused.
type refusal struct {
	// only narrows the refusal to some of the key's values, which what describes.
	only func(text string) bool
	what string
	// instead is the way round.
	instead string
}

const (
	useValuesFiles = "put the values in a chart's valuesFiles"
	usePull        = "fetch the chart with helm pull and name it as localPath"
	useDownload    = "download the file and name it by its path"
	useKustomize   = "save the output of kubectl kustomize and list it under files"
	useRegistry    = "remove it and let the cluster pull from a registry that it can reach, or deploy with Zarf"
	useOneCommand  = "join the commands that share the value into one"
	useSource      = "Zarf writes it when it builds an archive, so remove it or give the package's source folder"
)

// refusals is every refused key, by its path as shortPath gives it.
// docs/packages.md has the same table for users.
var refusals = map[string]refusal{
	"build":                      {instead: useSource},
	"metadata.aggregateChecksum": {instead: useSource},
	"metadata.yolo":              {instead: "remove it: every deploy is a connected one"},
	"constants":                  {instead: useValuesFiles},
	"variables":                  {instead: useValuesFiles},
	"values":                     {instead: useValuesFiles},

	"components[].import":         {instead: "copy the imported component into this file"},
	"components[].only":           {instead: "make the component optional and choose it with --components"},
	"components[].group":          {instead: "make the components optional and choose one with --components"},
	"components[].files":          {instead: "copy the files into place before the deploy"},
	"components[].images":         {instead: useRegistry},
	"components[].imageArchives":  {instead: useRegistry},
	"components[].repos":          {instead: "remove it and use a git server that the cluster can reach, or deploy with Zarf"},
	"components[].dataInjections": {instead: "load the data with an init container"},
	"components[].healthChecks":   {instead: "remove it: a deploy waits for the objects of each chart and manifest"},
	"components[].stateAccess":    {instead: useValuesFiles},
	"components[].scripts":        {instead: "run the commands before or after the deploy"},

	"components[].charts[].url":                  {instead: usePull},
	"components[].charts[].repoName":             {instead: usePull},
	"components[].charts[].gitPath":              {instead: "clone the repository and name the chart's folder as localPath"},
	"components[].charts[].localPath":            {only: isURL, what: "a URL", instead: usePull},
	"components[].charts[].valuesFiles[]":        {only: isURL, what: "a URL", instead: useDownload},
	"components[].charts[].templatedValuesFiles": {instead: useValuesFiles},
	"components[].charts[].variables":            {instead: useValuesFiles},
	"components[].charts[].values":               {instead: useValuesFiles},
	"components[].charts[].schemaValidation":     {only: isFalse, what: "false", instead: "make the values fit the chart's schema, or list values.schema.json in its .helmignore"},
	"components[].charts[].serverSideApply":      serverSideApply,

	"components[].manifests[].files[]":                    {only: isURL, what: "a URL", instead: useDownload},
	"components[].manifests[].kustomizations":             {instead: useKustomize},
	"components[].manifests[].kustomizeAllowAnyDirectory": {instead: useKustomize},
	"components[].manifests[].enableKustomizePlugins":     {instead: useKustomize},
	"components[].manifests[].template":                   {instead: "move the files into a chart's templates"},
	"components[].manifests[].serverSideApply":            serverSideApply,

	"components[].actions.onCreate":                  {instead: "run the commands before the deploy"},
	"components[].actions.onDeploy":                  {instead: "run the commands before or after the deploy, or make them Helm hooks"},
	"components[].actions.onRemove.*[].setVariable":  {instead: useOneCommand},
	"components[].actions.onRemove.*[].setVariables": {instead: useOneCommand},
	"components[].actions.onRemove.*[].setValues":    {instead: useOneCommand},
	"components[].actions.onRemove.*[].template":     {instead: "write the value itself into the command"},
}

var serverSideApply = refusal{
	only:    func(text string) bool { return text != "auto" && text != "false" },
	what:    `anything but "auto" or "false"`,
	instead: "remove it: Helm 3 applies on the client's side",
}

func isFalse(text string) bool { return text == "false" }

// shortPath writes the four lists of an action set as one, since they share their rules.
var shortPath = strings.NewReplacer(".before[].", ".*[].", ".after[].", ".*[].", ".onSuccess[].", ".*[].", ".onFailure[].", ".*[].").Replace

// refuse reports each setting that refusals lists, in the order of the file.
func refuse(settings []setting) error {
	slices.SortStableFunc(settings, func(a, b setting) int { return a.line - b.line })
	var f faults
	for _, s := range settings {
		switch r, ok := refusals[shortPath(s.path)]; {
		case !ok:
		case r.only == nil:
			f.addf(s.position, "%s is not supported; %s", s.path, r.instead)
		case r.only(s.text):
			f.addf(s.position, "%s is not supported with %s; %s", s.path, r.what, r.instead)
		}
	}
	return f.err()
}

var tokenPattern = regexp.MustCompile(`###ZARF_[A-Z0-9_]+###`)

// refuseTokens reports the first of Zarf's tokens in a file. It looks in comments
// too, because to YAML a token without quotes is one.
func refuseTokens(file string, text []byte) error {
	match := tokenPattern.FindIndex(text)
	if match == nil {
		return nil
	}
	return positionOf(file, text, match[0]).errorf("the token %s is not supported; write the value in its place", text[match[0]:match[1]])
}
