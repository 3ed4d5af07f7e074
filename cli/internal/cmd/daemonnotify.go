package cmd

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/advice"
	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/webhook"
)

// notifyFlags are the daemon's flags for telling people.
type notifyFlags struct {
	url, format, caFile string
	successes           bool
}

// notifyOptions names the flags that need a URL.
var notifyOptions = []string{"notify-format", "notify-successes", "notify-ca"}

func (f *notifyFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "notify", "", "post failures, interruptions and drift to the webhook at this `URL` (default $"+app.NotifyVariable+", which other users of the machine cannot see)")
	flags.StringVar(&f.format, "notify-format", string(webhook.Slack), "the `format` of those messages: slack, which Mattermost and others take too, or cloudevents")
	flags.BoolVar(&f.successes, "notify-successes", false, "also post each successful operation that changed something")
	flags.StringVar(&f.caFile, "notify-ca", "", "the `file` of certificate authorities to trust for the webhook, beside the system's")
	help.GroupFlags(cmd, "Telling people", append([]string{"notify"}, notifyOptions...)...)
}

// config checks the flags. No error repeats a value, since that may be the URL in the wrong place.
func (f *notifyFlags) config(cmd *cobra.Command, untilIdle bool) (config daemon.NotifyConfig, err error) {
	given, hasOptions := cmd.Flags().Changed("notify"), slices.ContainsFunc(notifyOptions, cmd.Flags().Changed)
	url := f.url
	if !given {
		url = app.TakeNotifyURL()
	}
	switch {
	case untilIdle && (given || hasOptions):
		return config, app.Usagef("--notify needs a daemon that keeps running; leave out --until-idle")
	case url == "" && (given || hasOptions):
		return config, app.Usagef("the webhook's URL is missing; give it with --notify or %s", app.NotifyVariable)
	case untilIdle, url == "":
		return config, nil
	}
	var ca []byte
	if f.caFile != "" {
		if ca, err = os.ReadFile(f.caFile); err != nil {
			return config, app.Usagef("cannot read the file of --notify-ca: %w", errors.Unwrap(err))
		}
	}
	client, err := webhook.New(url, webhook.Format(f.format), ca)
	if err != nil {
		return config, operation.Refuse(err)
	}
	return daemon.NotifyConfig{Webhook: client, Successes: f.successes, NextSteps: nextStepsElsewhere}, nil
}

// nextStepsElsewhere is the advice of `decklog status`, spelt for a machine that knows nothing of the package.
func nextStepsElsewhere(s daemon.NotifySituation) (steps []string) {
	if s.Package.Key.Local() {
		steps = append(steps, "first go to the machine that ran it, as the package has no cluster")
	} else if s.Context == "" {
		steps = append(steps, "first switch to a context for the cluster "+s.Cluster)
	}
	return append(steps, stepsIn(s)...)
}

func stepsIn(s daemon.NotifySituation) []string {
	p := s.Package
	var elsewhere app.App // it has none of the daemon's own flags, such as --home
	decklog := func(name string) string { return elsewhere.CommandIn(s.Context, name, p.Key) }
	if s.Drifted {
		restore := "to restore what was deployed: " + decklog("drift") + " --repair"
		if len(p.Failures()) > 0 { // another tool has uninstalled a release or left it failed, which a repair refuses
			restore = "to restore what was deployed, deploy the package again"
		}
		return []string{"see what differs: " + decklog("drift"), restore}
	}
	steps := advice.For(advice.Situation{Package: p}, advice.Commands{
		Decklog:        decklog,
		Kubectl:        func(arguments string) string { return elsewhere.KubectlIn(s.Context, arguments) },
		RecordedRemove: app.PlainCommand("remove", p.Key),
	})
	status := decklog("status")
	switch {
	case p.Known() && !p.Live():
		return steps
	case !p.Key.Local():
		status += " --refresh"
	}
	return append([]string{"see where the package stands now: " + status}, steps...)
}
