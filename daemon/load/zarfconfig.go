package load

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/source/zarfconfig"
)

// ZarfConfig is a zarf-config file. Its keys are in lower case, with dots between the levels, as in package.deploy.set.
type ZarfConfig = zarfconfig.Config

// FindZarfConfig reads the file that Zarf would: the one that ZARF_CONFIG names, or else the zarf-config in the working
// directory or in ~/.zarf. A file that cannot be read whole, or has a key that Zarf does not know, is an error.
// [Package] never reads one itself.
func FindZarfConfig() (ZarfConfig, error) {
	config, err := zarfconfig.Find()
	if err != nil {
		return ZarfConfig{}, invalid(context.Background(), err)
	}
	return config, nil
}
