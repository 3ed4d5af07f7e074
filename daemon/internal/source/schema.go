package source

import "github.com/decklog/decklog/events"

// These types are the whole of Zarf's v1alpha1 schema, including what decklog
// refuses. Their tags name the keys both in zarf.yaml and in the recorded definition.

type definition struct {
	origin
	APIVersion    string            `json:"apiVersion,omitempty"`
	Kind          string            `json:"kind"`
	Metadata      metadata          `json:"metadata"`
	Build         build             `json:"build"`
	Components    []component       `json:"components"`
	Constants     []constant        `json:"constants,omitempty"`
	Variables     []variable        `json:"variables,omitempty"`
	Values        packageValues     `json:"values,omitzero"`
	Documentation map[string]string `json:"documentation,omitempty"`

	// declared names a source's components, those for other targets included.
	declared []string
	// tokens fills the build-time tokens that remain in a source's onCreate actions.
	tokens *buildTokens
	// moves holds, in order, the namespaces that have replaced others.
	moves []map[string]string
}

type metadata struct {
	origin
	Name                   string            `json:"name"`
	Description            string            `json:"description,omitempty"`
	Version                string            `json:"version,omitempty"`
	URL                    string            `json:"url,omitempty"`
	Image                  string            `json:"image,omitempty"`
	Uncompressed           bool              `json:"uncompressed,omitempty"`
	Architecture           string            `json:"architecture,omitempty"`
	YOLO                   bool              `json:"yolo,omitempty"`
	Authors                string            `json:"authors,omitempty"`
	Documentation          string            `json:"documentation,omitempty"`
	Source                 string            `json:"source,omitempty"`
	Vendor                 string            `json:"vendor,omitempty"`
	AggregateChecksum      string            `json:"aggregateChecksum,omitempty"`
	Annotations            map[string]string `json:"annotations,omitempty"`
	AllowNamespaceOverride *bool             `json:"allowNamespaceOverride,omitempty"`
}

type build struct {
	Terminal                   string               `json:"terminal,omitempty"`
	User                       string               `json:"user,omitempty"`
	Architecture               string               `json:"architecture"`
	Timestamp                  string               `json:"timestamp,omitempty"`
	Version                    string               `json:"version,omitempty"`
	Migrations                 []string             `json:"migrations,omitempty"`
	RegistryOverrides          map[string]string    `json:"registryOverrides,omitempty"`
	Differential               bool                 `json:"differential,omitempty"`
	DifferentialPackageVersion string               `json:"differentialPackageVersion,omitempty"`
	DifferentialMissing        []string             `json:"differentialMissing,omitempty"`
	Flavor                     string               `json:"flavor,omitempty"`
	Signed                     bool                 `json:"signed,omitempty"`
	VersionRequirements        []versionRequirement `json:"versionRequirements,omitempty"`
	ProvenanceFiles            []string             `json:"provenanceFiles,omitempty"`
}

type versionRequirement struct {
	Version string `json:"version"`
	Reason  string `json:"reason,omitempty"`
}

type constant struct {
	origin
	Name        string `json:"name"`
	Value       string `json:"value"`
	Description string `json:"description,omitempty"`
	AutoIndent  bool   `json:"autoIndent,omitempty"`
	Pattern     string `json:"pattern,omitempty"`
}

type variable struct {
	setVariable
	Description string `json:"description,omitempty"`
	Default     string `json:"default,omitempty"`
	Prompt      bool   `json:"prompt,omitempty"`
}

type packageValues struct {
	origin
	Files  []string `json:"files,omitempty"`
	Schema string   `json:"schema,omitempty"`
	// importedSchemas are the schemas of imported packages, in rising order of
	// precedence. Schema takes precedence over them all.
	importedSchemas []reference
}

// IsZero makes omitzero leave out an empty mapping, whatever its origin.
func (v packageValues) IsZero() bool { return len(v.Files) == 0 && v.Schema == "" }

// reference is a path, and the place that names it.
type reference struct {
	path string
	from position
}

type component struct {
	origin
	Name           string          `json:"name"`
	Description    string          `json:"description,omitempty"`
	Default        bool            `json:"default,omitempty"`
	Required       bool            `json:"required,omitempty"`
	Only           only            `json:"only,omitzero"`
	Group          string          `json:"group,omitempty"`
	Import         componentImport `json:"import,omitzero"`
	Manifests      []manifest      `json:"manifests,omitempty"`
	Charts         []chart         `json:"charts,omitempty"`
	DataInjections []dataInjection `json:"dataInjections,omitempty"`
	Files          []hostFile      `json:"files,omitempty"`
	Images         []string        `json:"images,omitempty"`
	ImageArchives  []imageArchive  `json:"imageArchives,omitempty"`
	Repos          []string        `json:"repos,omitempty"`
	Scripts        scripts         `json:"scripts,omitzero"`
	Actions        actions         `json:"actions,omitzero"`
	HealthChecks   []healthCheck   `json:"healthChecks,omitempty"`
	StateAccess    []string        `json:"stateAccess,omitempty"`
	Needs          []string        `json:"x-needs,omitempty"`

	// skeleton is set if the component's imports lead to a registry.
	skeleton skeletonComponent
}

type only struct {
	LocalOS string      `json:"localOS,omitempty"`
	Cluster onlyCluster `json:"cluster,omitzero"`
	Flavor  string      `json:"flavor,omitempty"`
}

type onlyCluster struct {
	Architecture string   `json:"architecture,omitempty"`
	Distros      []string `json:"distros,omitempty"`
}

type componentImport struct {
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
	URL  string `json:"url,omitempty"`
}

type chart struct {
	origin
	Name                 string          `json:"name"`
	Version              string          `json:"version,omitempty"`
	URL                  string          `json:"url,omitempty"`
	RepoName             string          `json:"repoName,omitempty"`
	GitPath              string          `json:"gitPath,omitempty"`
	LocalPath            string          `json:"localPath,omitempty"`
	Namespace            string          `json:"namespace,omitempty"`
	ReleaseName          string          `json:"releaseName,omitempty"`
	NoWait               bool            `json:"noWait,omitempty"`
	ValuesFiles          []string        `json:"valuesFiles,omitempty"`
	TemplatedValuesFiles []string        `json:"templatedValuesFiles,omitempty"`
	Variables            []chartVariable `json:"variables,omitempty"`
	Values               []chartValue    `json:"values,omitempty"`
	SchemaValidation     *bool           `json:"schemaValidation,omitempty"`
	ServerSideApply      string          `json:"serverSideApply,omitempty"`

	// movedFrom is the namespace that an override has replaced, if any.
	movedFrom string
}

type chartVariable struct {
	origin
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"path"`
}

type chartValue struct {
	origin
	SourcePath   string   `json:"sourcePath"`
	TargetPath   string   `json:"targetPath"`
	ExcludePaths []string `json:"excludePaths,omitempty"`
}

type manifest struct {
	origin
	Name                       string   `json:"name"`
	Namespace                  string   `json:"namespace,omitempty"`
	Files                      []string `json:"files,omitempty"`
	Kustomizations             []string `json:"kustomizations,omitempty"`
	KustomizeAllowAnyDirectory bool     `json:"kustomizeAllowAnyDirectory,omitempty"`
	EnableKustomizePlugins     bool     `json:"enableKustomizePlugins,omitempty"`
	NoWait                     bool     `json:"noWait,omitempty"`
	ServerSideApply            string   `json:"serverSideApply,omitempty"`
	Template                   bool     `json:"template,omitempty"`

	// movedFrom is the namespace that an override has replaced, if any.
	movedFrom string
}

type dataInjection struct {
	Source   string          `json:"source"`
	Target   injectionTarget `json:"target"`
	Compress bool            `json:"compress,omitempty"`
}

type injectionTarget struct {
	Namespace string `json:"namespace"`
	Selector  string `json:"selector"`
	Container string `json:"container"`
	Path      string `json:"path"`
}

type hostFile struct {
	origin
	Source      string   `json:"source"`
	Target      string   `json:"target"`
	Shasum      string   `json:"shasum,omitempty"`
	Executable  bool     `json:"executable,omitempty"`
	Symlinks    []string `json:"symlinks,omitempty"`
	ExtractPath string   `json:"extractPath,omitempty"`
	Template    bool     `json:"template,omitempty"`
}

type imageArchive struct {
	Path   string   `json:"path"`
	Images []string `json:"images"`
}

type scripts struct {
	origin
	Prepare        []string `json:"prepare,omitempty"`
	Before         []string `json:"before,omitempty"`
	After          []string `json:"after,omitempty"`
	ShowOutput     bool     `json:"showOutput,omitempty"`
	TimeoutSeconds uint32   `json:"timeoutSeconds,omitempty"`
	Retry          bool     `json:"retry,omitempty"`
}

type healthCheck struct {
	origin
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

type actions struct {
	OnCreate actionSet `json:"onCreate,omitzero"`
	OnDeploy actionSet `json:"onDeploy,omitzero"`
	OnRemove actionSet `json:"onRemove,omitzero"`
}

type actionSet struct {
	Defaults  actionDefaults `json:"defaults,omitzero"`
	Before    []action       `json:"before,omitempty"`
	After     []action       `json:"after,omitempty"`
	OnSuccess []action       `json:"onSuccess,omitempty"`
	OnFailure []action       `json:"onFailure,omitempty"`
}

// actionDefaults has a pointer for MaxRetries, as a zero there overrides a removal's --retries.
type actionDefaults struct {
	Mute            bool         `json:"mute,omitempty"`
	MaxTotalSeconds uint32       `json:"maxTotalSeconds,omitempty"`
	MaxRetries      *uint32      `json:"maxRetries,omitempty"`
	Dir             string       `json:"dir,omitempty"`
	Env             []envEntry   `json:"env,omitempty"`
	Shell           events.Shell `json:"shell,omitzero"`
}

// action has pointers where a zero value overrides the set's defaults.
type action struct {
	origin
	Description     string        `json:"description,omitempty"`
	Cmd             string        `json:"cmd,omitempty"`
	Wait            *events.Wait  `json:"wait,omitempty"`
	Mute            *bool         `json:"mute,omitempty"`
	MaxTotalSeconds *uint32       `json:"maxTotalSeconds,omitempty"`
	MaxRetries      *uint32       `json:"maxRetries,omitempty"`
	Dir             *string       `json:"dir,omitempty"`
	Env             []envEntry    `json:"env,omitempty"`
	Shell           *events.Shell `json:"shell,omitempty"`
	SetVariable     string        `json:"setVariable,omitempty"`
	SetVariables    []setVariable `json:"setVariables,omitempty"`
	SetValues       []setValue    `json:"setValues,omitempty"`
	Template        bool          `json:"template,omitempty"`
}

// envEntry is NAME=value.
type envEntry string

type setVariable struct {
	origin
	Name       string `json:"name"`
	Sensitive  bool   `json:"sensitive,omitempty"`
	AutoIndent bool   `json:"autoIndent,omitempty"`
	Pattern    string `json:"pattern,omitempty"`
	Type       string `json:"type,omitempty"`
}

type setValue struct {
	origin
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
	Type  string `json:"type,omitempty"`
}
