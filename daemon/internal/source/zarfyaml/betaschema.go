package zarfyaml

import "github.com/decklog/decklog/events"

// BetaDefinition is a package in Zarf's v1beta1 schema, which shares the types of v1alpha1 that have not changed.
type BetaDefinition struct {
	Origin
	APIVersion    string            `json:"apiVersion"`
	Kind          string            `json:"kind"`
	Metadata      betaMetadata      `json:"metadata"`
	Components    []betaComponent   `json:"components"`
	Values        PackageValues     `json:"values"`
	Documentation map[string]string `json:"documentation"`
}

type betaMetadata struct {
	Origin
	Name                     string            `json:"name"`
	Description              string            `json:"description"`
	Version                  string            `json:"version"`
	Uncompressed             bool              `json:"uncompressed"`
	Architecture             string            `json:"architecture"`
	Annotations              map[string]string `json:"annotations"`
	PreventNamespaceOverride bool              `json:"preventNamespaceOverride"`
}

// BetaComponentFile is a file that holds one component to import.
type BetaComponentFile struct {
	Origin
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Description string            `json:"description"`
		Version     string            `json:"version"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Component   BetaSpec      `json:"component"`
	Values      PackageValues `json:"values"`
	PublishData struct {
		ZarfVersion         string               `json:"zarfVersion"`
		Migrations          []string             `json:"migrations"`
		VersionRequirements []VersionRequirement `json:"versionRequirements"`
	} `json:"publishData"`
}

type betaComponent struct {
	BetaSpec
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Optional    bool     `json:"optional"`
	Needs       []string `json:"x-needs"`
}

// BetaSpec is what a v1beta1 component has, whether it stands in a package or in a file to import.
type BetaSpec struct {
	Origin
	Import betaImport `json:"import"`
	Target struct {
		OS string `json:"os"`
	} `json:"target"`
	Selector struct {
		Architecture string `json:"architecture"`
		Flavor       string `json:"flavor"`
	} `json:"selector"`
	Manifests     []betaManifest `json:"manifests"`
	Charts        []betaChart    `json:"charts"`
	Files         []betaFile     `json:"files"`
	Images        []betaImage    `json:"images"`
	ImageArchives []ImageArchive `json:"imageArchives"`
	Repositories  []repository   `json:"repositories"`
	Actions       struct {
		OnCreate BetaActionSet `json:"onCreate"`
		OnDeploy BetaActionSet `json:"onDeploy"`
		OnRemove BetaActionSet `json:"onRemove"`
	} `json:"actions"`
	Service     string   `json:"service"`
	StateAccess []string `json:"stateAccess"`
}

type betaImport struct {
	Local  []BetaPath `json:"local"`
	Remote []struct {
		URL string `json:"url"`
	} `json:"remote"`
}

// BetaPath is a path, relative to the file that names it.
type BetaPath struct {
	Origin
	Path string `json:"path"`
}

type betaManifest struct {
	Origin
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Files     []string `json:"files"`
	Kustomize struct {
		Origin
		Files             []string `json:"files"`
		AllowAnyDirectory bool     `json:"allowAnyDirectory"`
		EnablePlugins     bool     `json:"enablePlugins"`
	} `json:"kustomize"`
	SkipWait         bool   `json:"skipWait"`
	ServerSideApply  string `json:"serverSideApply"`
	EnableTemplating bool   `json:"enableTemplating"`
}

type betaChart struct {
	Origin
	Name                 string           `json:"name"`
	HelmRepository       *helmRepository  `json:"helmRepository"`
	Git                  *gitChart        `json:"git"`
	Local                *BetaPath        `json:"local"`
	OCI                  *ociChart        `json:"oci"`
	Namespace            string           `json:"namespace"`
	ReleaseName          string           `json:"releaseName"`
	SkipWait             bool             `json:"skipWait"`
	ValuesFiles          []betaValuesFile `json:"valuesFiles"`
	Values               []ChartValue     `json:"values"`
	SkipSchemaValidation bool             `json:"skipSchemaValidation"`
	ServerSideApply      string           `json:"serverSideApply"`
}

type helmRepository struct {
	Name    string `json:"name"`
	URL     string `json:"url"`
	Version string `json:"version"`
}

type gitChart struct {
	URL  string `json:"url"`
	Path string `json:"path"`
	Ref  gitRef `json:"ref"`
}

type gitRef struct {
	Tag    string `json:"tag"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

type ociChart struct {
	URL string `json:"url"`
	Ref struct {
		Tag    string `json:"tag"`
		Digest string `json:"digest"`
	} `json:"ref"`
}

type betaValuesFile struct {
	Origin
	Path             string `json:"path"`
	EnableTemplating bool   `json:"enableTemplating"`
}

type betaFile struct {
	Origin
	Source           string   `json:"source"`
	Checksum         string   `json:"checksum"`
	Destination      string   `json:"destination"`
	Executable       bool     `json:"executable"`
	Symlinks         []string `json:"symlinks"`
	ExtractPath      string   `json:"extractPath"`
	EnableTemplating bool     `json:"enableTemplating"`
}

type betaImage struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

type repository struct {
	URL string `json:"url"`
	Ref gitRef `json:"ref"`
}

// BetaActionSet is the v1beta1 form of [ActionSet].
type BetaActionSet struct {
	Defaults  *betaDefaults `json:"defaults"`
	Before    []betaAction  `json:"before"`
	OnSuccess []betaAction  `json:"onSuccess"`
	OnFailure []betaAction  `json:"onFailure"`
}

type betaDefaults struct {
	Silent          bool         `json:"silent"`
	MaxTotalSeconds uint32       `json:"maxTotalSeconds"`
	Retries         *uint32      `json:"retries"`
	Dir             string       `json:"dir"`
	Env             []EnvEntry   `json:"env"`
	Shell           events.Shell `json:"shell"`
}

type betaAction struct {
	Origin
	Description      string        `json:"description"`
	Cmd              string        `json:"cmd"`
	Wait             *events.Wait  `json:"wait"`
	Silent           *bool         `json:"silent"`
	MaxTotalSeconds  *uint32       `json:"maxTotalSeconds"`
	Retries          *uint32       `json:"retries"`
	Dir              *string       `json:"dir"`
	Env              []EnvEntry    `json:"env"`
	Shell            *events.Shell `json:"shell"`
	SetValues        []SetValue    `json:"setValues"`
	EnableTemplating bool          `json:"enableTemplating"`
}
