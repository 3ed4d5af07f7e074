package source

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/compose"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/events/urlcred"
)

var (
	splitArchive = regexp.MustCompile(`\.part\d{3}$`)
	otherArchive = regexp.MustCompile(`\.(zst|tgz|gz|zip)$`)
)

// locate returns the definition or the archive of the package at path.
func locate(path string) (string, error) {
	at := diag.Position{File: path}
	if zarfyaml.IsURL(path) {
		if scheme, _, _ := strings.Cut(path, "://"); !slices.Contains([]string{"oci", "https", "http"}, scheme) {
			return "", diag.Position{File: urlcred.Redact(path)}.Errorf("a package cannot be fetched from there; give an oci:// or https:// URL")
		}
		return path, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", at.Errorf("%w; give a folder that holds a zarf.yaml, the file itself, or a package's archive", localfile.WithoutPath(err))
	case isHCLSource(path):
		return "", at.Errorf("%w", archive.ErrHCLBundle)
	case info.IsDir():
		return compose.Locate(path)
	case splitArchive.MatchString(path):
		return splitArchive.ReplaceAllString(path, archive.FirstPart), nil
	case otherArchive.MatchString(path) && !isArchive(path):
		return "", at.Errorf("a package's archive ends in .tar.zst or .tar; give one of those, or use decklog install for a Helm chart")
	default:
		return path, nil
	}
}

// isHCLSource reports whether a path is the definition of a bundle in UDS CLI's HCL format, or a folder that has no other.
func isHCLSource(path string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	}
	return strings.HasSuffix(path, ".uds.hcl") || has("bundle.uds.hcl") && !has("zarf.yaml") && !has("zarf.gen.yaml") && !has(zarfyaml.BundleFile)
}

func isArchive(path string) bool {
	return strings.HasSuffix(path, ".tar") || strings.HasSuffix(path, ".tar.zst") || splitArchive.MatchString(path)
}
