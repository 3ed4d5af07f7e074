package spec

import "github.com/decklog/decklog/events"

// ChartOptions say how a chart becomes a release. The chart's loader sets them, so nothing
// after it asks what kind of source there was. The zero value is `helm upgrade --install`.
type ChartOptions struct {
	// These are the flags of `helm upgrade --install` that take effect during the deploy.
	CreateNamespace      bool
	TakeOwnership        bool
	ResetValues          bool
	ReuseValues          bool
	ResetThenReuseValues bool
	WaitForJobs          bool
	SkipCRDs             bool
	CleanupOnFail        bool
	EnableDNS            bool
	SubchartNotes        bool
	// LegacyWait leaves custom resources out of the wait, as Helm 3 does.
	LegacyWait bool
	// Description is what Helm's record of a success says.
	Description string

	// Policy gives the chart a timeout, a failure policy or no hooks, in place of what its deploy asks for.
	// A rollback takes back the whole package, so a chart can neither ask for one nor stay out of it.
	Policy events.PolicyOverrides

	// FieldManager is the name under which objects are written. The default is "helm".
	FieldManager string
	// ReplaceTokens fills in the ###ZARF_...### tokens of the rendered objects.
	ReplaceTokens bool
	// LabelObjects marks the objects with their package, and the hooks with their release.
	LabelObjects bool
	// ManageNamespaces takes the chart's namespaces out of the release, so that they outlive it, and
	// creates and labels every namespace that the chart uses.
	ManageNamespaces bool
	// ShareFields leaves the fields of an adopted object with their managers. Otherwise adopting takes them too.
	ShareFields bool
	// DropNullDefaults takes the nulls out of the chart's own values.
	DropNullDefaults bool
	// KeepLastLines adds no newline to a block scalar that ends a template, and takes no spaces from it.
	KeepLastLines bool
	// CompleteValues says that the values given are all that the source has: none carry over from its last deploy.
	CompleteValues bool
}

// ZarfOptions returns the options of a chart in a Zarf package.
func ZarfOptions() ChartOptions {
	return ChartOptions{
		FieldManager:     "zarf",
		CreateNamespace:  true,
		ReplaceTokens:    true,
		LabelObjects:     true,
		ManageNamespaces: true,
		ShareFields:      true,
		DropNullDefaults: true,
		KeepLastLines:    true,
		CompleteValues:   true,
	}
}

// OptionsOnRecord returns the options for the releases of a package whose source is not at hand.
func OptionsOnRecord(d events.Definition) ChartOptions {
	if d.MadeByInstall() {
		return ChartOptions{}
	}
	return ZarfOptions()
}
