package cli

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// rescue is `recover --release`.
func (a *app) rescue(text string, args []string) error {
	var name events.Release
	name.Namespace, name.Name, _ = strings.Cut(text, "/")
	switch {
	case len(args) > 0:
		return usagef("recover takes a package or --release, not both")
	case len(validation.IsDNS1123Label(name.Namespace))+len(validation.IsDNS1123Subdomain(name.Name)) > 0:
		return usagef("--release is %q; give NAMESPACE/NAME, as `helm list --all-namespaces --pending` shows them", text)
	}
	ctx, runner, err := a.runner()
	if err != nil {
		return err
	}
	site, err := runner.Reach(ctx, a.access)
	if err != nil {
		return err
	}
	result, err := runner.Rescue(ctx, site, name, func(found operation.Rescue) error {
		a.progress.Notice(view.Stuck(found, site.Target, time.Now()))
		switch {
		case a.yes:
			return nil
		case !interactive():
			return usagef("there is no terminal to ask on; pass --yes if that tool is gone")
		}
		return a.agree("Is it gone, so that the revision may be marked failed?")
	})
	if err != nil {
		return err
	}
	if result.Marked {
		a.ensureDaemon() // for the mirror
	}
	return show(a, view.NewRescue(result), view.PrintRescue)
}
