package zarfyaml

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// Definition is a package as zarf.yaml defines it. With the types below, it is the whole of Zarf's v1alpha1 schema,
// including what decklog refuses. The tags name the keys both in zarf.yaml and in the recorded definition.
type Definition struct {
	Origin
	APIVersion    string            `json:"apiVersion,omitempty"`
	Kind          string            `json:"kind"`
	Metadata      Metadata          `json:"metadata"`
	Build         Build             `json:"build"`
	Components    []Component       `json:"components"`
	Constants     []Constant        `json:"constants,omitempty"`
	Variables     []Variable        `json:"variables,omitempty"`
	Values        PackageValues     `json:"values,omitzero"`
	Documentation map[string]string `json:"documentation,omitempty"`

	// Declared names a source's components, those for other targets included.
	Declared []string `json:"-"`
	// moves holds, in order, the namespaces that have replaced others.
	moves []map[string]string
}

// Metadata names and describes a package.
type Metadata struct {
	Origin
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

// Build is what zarf package create writes about its work.
type Build struct {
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
	VersionRequirements        []VersionRequirement `json:"versionRequirements,omitempty"`
	ProvenanceFiles            []string             `json:"provenanceFiles,omitempty"`
}

// VersionRequirement is the oldest Zarf that can deploy a package.
type VersionRequirement struct {
	Version string `json:"version"`
	Reason  string `json:"reason,omitempty"`
}

// Constant is a value that no deploy can change.
type Constant struct {
	Origin
	Name        string `json:"name"`
	Value       string `json:"value"`
	Description string `json:"description,omitempty"`
	AutoIndent  bool   `json:"autoIndent,omitempty"`
	Pattern     string `json:"pattern,omitempty"`
}

// Variable is a value that each deploy may set.
type Variable struct {
	SetVariable
	Description string `json:"description,omitempty"`
	Default     string `json:"default,omitempty"`
	Prompt      bool   `json:"prompt,omitempty"`
}

// PackageValues names the files of a package's values and of their schema.
type PackageValues struct {
	Origin
	Files  []string `json:"files,omitempty"`
	Schema string   `json:"schema,omitempty"`
	// ImportedSchemas are the schemas of imported packages, in rising order of
	// precedence. Schema takes precedence over them all.
	ImportedSchemas []FileRef `json:"-"`
}

// IsZero makes omitzero leave out an empty mapping, whatever its origin.
func (v PackageValues) IsZero() bool { return len(v.Files) == 0 && v.Schema == "" }

// Component is the part of a package that is deployed as a whole or not at all.
type Component struct {
	Origin
	Name           string          `json:"name"`
	Description    string          `json:"description,omitempty"`
	Default        bool            `json:"default,omitempty"`
	Required       bool            `json:"required,omitempty"`
	Only           Only            `json:"only,omitzero"`
	Group          string          `json:"group,omitempty"`
	Import         Import          `json:"import,omitzero"`
	Manifests      []Manifest      `json:"manifests,omitempty"`
	Charts         []Chart         `json:"charts,omitempty"`
	DataInjections []DataInjection `json:"dataInjections,omitempty"`
	Files          []HostFile      `json:"files,omitempty"`
	Images         []string        `json:"images,omitempty"`
	ImageArchives  []ImageArchive  `json:"imageArchives,omitempty"`
	Repos          []string        `json:"repos,omitempty"`
	Scripts        Scripts         `json:"scripts,omitzero"`
	Actions        Actions         `json:"actions,omitzero"`
	HealthChecks   []HealthCheck   `json:"healthChecks,omitempty"`
	StateAccess    []string        `json:"stateAccess,omitempty"`
	Needs          []string        `json:"x-needs,omitempty"`

	// Skeleton is set if the component's imports lead to a registry.
	Skeleton SkeletonRef `json:"-"`
}

// Only limits where a component is built and deployed.
type Only struct {
	LocalOS string      `json:"localOS,omitempty"`
	Cluster OnlyCluster `json:"cluster,omitzero"`
	Flavor  string      `json:"flavor,omitempty"`
}

// OnlyCluster limits the clusters that a component is for.
type OnlyCluster struct {
	Architecture string   `json:"architecture,omitempty"`
	Distros      []string `json:"distros,omitempty"`
}

// Import names the component of another package to build on.
type Import struct {
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
	URL  string `json:"url,omitempty"`
}

// Chart is a Helm chart, and the release to make of it.
type Chart struct {
	Origin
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
	Variables            []ChartVariable `json:"variables,omitempty"`
	Values               []ChartValue    `json:"values,omitempty"`
	SchemaValidation     *bool           `json:"schemaValidation,omitempty"`
	ServerSideApply      string          `json:"serverSideApply,omitempty"`

	// MovedFrom is the namespace that an override has replaced, if any.
	MovedFrom string `json:"-"`
}

// ChartVariable puts a variable at a path of a chart's values.
type ChartVariable struct {
	Origin
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"path"`
}

// ChartValue copies package values to a path of a chart's values.
type ChartValue struct {
	Origin
	SourcePath   string   `json:"sourcePath"`
	TargetPath   string   `json:"targetPath"`
	ExcludePaths []string `json:"excludePaths,omitempty"`
}

// Manifest is plain or kustomized YAML, which becomes a release too.
type Manifest struct {
	Origin
	Name                       string   `json:"name"`
	Namespace                  string   `json:"namespace,omitempty"`
	Files                      []string `json:"files,omitempty"`
	Kustomizations             []string `json:"kustomizations,omitempty"`
	KustomizeAllowAnyDirectory bool     `json:"kustomizeAllowAnyDirectory,omitempty"`
	EnableKustomizePlugins     bool     `json:"enableKustomizePlugins,omitempty"`
	NoWait                     bool     `json:"noWait,omitempty"`
	ServerSideApply            string   `json:"serverSideApply,omitempty"`
	Template                   bool     `json:"template,omitempty"`

	// MovedFrom is the namespace that an override has replaced, if any.
	MovedFrom string `json:"-"`
}

// DataInjection copies files into a container.
type DataInjection struct {
	Source   string          `json:"source"`
	Target   InjectionTarget `json:"target"`
	Compress bool            `json:"compress,omitempty"`
}

// InjectionTarget is where a data injection goes.
type InjectionTarget struct {
	Namespace string `json:"namespace"`
	Selector  string `json:"selector"`
	Container string `json:"container"`
	Path      string `json:"path"`
}

// HostFile is a file to write to the machine that deploys.
type HostFile struct {
	Origin
	Source      string   `json:"source"`
	Target      string   `json:"target"`
	Shasum      string   `json:"shasum,omitempty"`
	Executable  bool     `json:"executable,omitempty"`
	Symlinks    []string `json:"symlinks,omitempty"`
	ExtractPath string   `json:"extractPath,omitempty"`
	Template    bool     `json:"template,omitempty"`
}

// ImageArchive is a tar file of images.
type ImageArchive struct {
	Path   string   `json:"path"`
	Images []string `json:"images"`
}

// Scripts is the deprecated form of actions.
type Scripts struct {
	Origin
	Prepare        []string `json:"prepare,omitempty"`
	Before         []string `json:"before,omitempty"`
	After          []string `json:"after,omitempty"`
	ShowOutput     bool     `json:"showOutput,omitempty"`
	TimeoutSeconds uint32   `json:"timeoutSeconds,omitempty"`
	Retry          bool     `json:"retry,omitempty"`
}

// HealthCheck names an object that must become ready.
type HealthCheck struct {
	Origin
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// Actions are a component's commands and waits.
type Actions struct {
	OnCreate ActionSet `json:"onCreate,omitzero"`
	OnDeploy ActionSet `json:"onDeploy,omitzero"`
	OnRemove ActionSet `json:"onRemove,omitzero"`
}

// ActionSet holds the actions of one kind of operation.
type ActionSet struct {
	Defaults  ActionDefaults `json:"defaults,omitzero"`
	Before    []Action       `json:"before,omitempty"`
	After     []Action       `json:"after,omitempty"`
	OnSuccess []Action       `json:"onSuccess,omitempty"`
	OnFailure []Action       `json:"onFailure,omitempty"`
}

// ActionDefaults apply to every action of a set. MaxRetries is a pointer, as a zero there overrides a removal's --retries.
type ActionDefaults struct {
	Mute            bool         `json:"mute,omitempty"`
	MaxTotalSeconds uint32       `json:"maxTotalSeconds,omitempty"`
	MaxRetries      *uint32      `json:"maxRetries,omitempty"`
	Dir             string       `json:"dir,omitempty"`
	Env             []EnvEntry   `json:"env,omitempty"`
	Shell           events.Shell `json:"shell,omitzero"`
}

// Action is a command or a wait. It has pointers where a zero value overrides the set's defaults.
type Action struct {
	Origin
	Description     string        `json:"description,omitempty"`
	Cmd             string        `json:"cmd,omitempty"`
	Wait            *events.Wait  `json:"wait,omitempty"`
	Mute            *bool         `json:"mute,omitempty"`
	MaxTotalSeconds *uint32       `json:"maxTotalSeconds,omitempty"`
	MaxRetries      *uint32       `json:"maxRetries,omitempty"`
	Dir             *string       `json:"dir,omitempty"`
	Env             []EnvEntry    `json:"env,omitempty"`
	Shell           *events.Shell `json:"shell,omitempty"`
	SetVariable     string        `json:"setVariable,omitempty"`
	SetVariables    []SetVariable `json:"setVariables,omitempty"`
	SetValues       []SetValue    `json:"setValues,omitempty"`
	Template        bool          `json:"template,omitempty"`
}

// EnvEntry is NAME=value.
type EnvEntry string

// SetVariable describes a variable that the user or an action sets.
type SetVariable struct {
	Origin
	Name       string `json:"name"`
	Sensitive  bool   `json:"sensitive,omitempty"`
	AutoIndent bool   `json:"autoIndent,omitempty"`
	Pattern    string `json:"pattern,omitempty"`
	Type       string `json:"type,omitempty"`
}

// SetValue is a package value that an action sets.
type SetValue struct {
	Origin
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
	Type  string `json:"type,omitempty"`
}

// Schemas lists the schemas to merge, in rising order of precedence.
func (v PackageValues) Schemas() []FileRef {
	if v.Schema == "" {
		return v.ImportedSchemas
	}
	return append(slices.Clip(v.ImportedSchemas), FileRef{v.Schema, v.At("schema")})
}
