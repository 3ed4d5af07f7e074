package zarfyaml

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// ZarfVersion is the newest Zarf whose packages decklog deploys as that Zarf would.
const ZarfVersion = "v0.84.0"

// CheckRequirements refuses a package that says it needs a newer Zarf than [ZarfVersion]. Its unknown keys would be skipped in silence.
func CheckRequirements(requirements []VersionRequirement) error {
	var unmet []string
	for _, r := range requirements {
		if needed, err := semver.NewVersion(r.Version); err == nil && !needed.GreaterThan(semver.MustParse(ZarfVersion)) {
			continue
		}
		text := fmt.Sprintf("Zarf %.40q", r.Version)
		if r.Reason != "" {
			text += fmt.Sprintf(" (%.300q)", r.Reason)
		}
		unmet = append(unmet, text)
	}
	if len(unmet) == 0 {
		return nil
	}
	return fmt.Errorf("the package needs %s, and this decklog follows Zarf %s; get a newer decklog, or give --skip-version-check to go on without what is new",
		strings.Join(unmet, " and "), ZarfVersion)
}
