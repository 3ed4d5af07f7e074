package app

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/ledger/mirror"
)

// publishGrace is the most that NATS may add to a command's time.
const publishGrace = 2 * time.Second

const (
	urlVariable      = "DECKLOG_NATS_URL"
	replicasVariable = "DECKLOG_NATS_REPLICAS"
	// The token has no flag, which would show it to everyone on the machine.
	tokenVariable = "DECKLOG_NATS_TOKEN"
)

// natsFile is a setting that names a file.
type natsFile struct {
	flag, variable, usage string
	path                  *string
}

func natsFiles(c *mirror.Config) []natsFile {
	return []natsFile{
		{"nats-creds", "DECKLOG_NATS_CREDS", "NATS credentials `file`", &c.Credentials},
		{"nats-ca", "DECKLOG_NATS_CA", "`file` of the authorities to trust for NATS", &c.CA},
		{"nats-cert", "DECKLOG_NATS_CERT", "`file` of a client certificate for NATS", &c.Cert},
		{"nats-key", "DECKLOG_NATS_KEY", "`file` of that certificate's key", &c.Key},
	}
}

func addNATSFlags(flags *pflag.FlagSet, c *mirror.Config) {
	flags.StringVar(&c.URL, "nats", "", "mirror events to this NATS `URL` (default $"+urlVariable+")")
	for _, f := range natsFiles(c) {
		flags.StringVar(f.path, f.flag, "", f.usage+" (default $"+f.variable+")")
	}
	flags.IntVar(&c.Replicas, "nats-replicas", 0, "replicas of the stream, if it has to be created (default $"+replicasVariable+" or 1)")
}

// completeNATS fills in what the environment gives, and refuses bad values.
func completeNATS(flags *pflag.FlagSet, c *mirror.Config) (err error) {
	if !flags.Changed("nats") {
		c.URL = os.Getenv(urlVariable)
	}
	if c.URL == "" {
		return nil
	}
	c.Token = os.Getenv(tokenVariable)
	for _, f := range natsFiles(c) {
		if !flags.Changed(f.flag) {
			*f.path = os.Getenv(f.variable)
		}
	}
	if text := os.Getenv(replicasVariable); text != "" && !flags.Changed("nats-replicas") {
		c.Replicas, err = strconv.Atoi(text)
		if err != nil {
			return Usagef("%s is %q; use a number", replicasVariable, text)
		}
	}
	return operation.Refuse(c.Check())
}

// natsEnvironment returns the variables that pass a config to a daemon, which runs in another folder. The
// URL may hold a password, which an argument would show to everyone.
func natsEnvironment(c mirror.Config) []string {
	env := []string{urlVariable + "=" + c.URL, replicasVariable + "=" + strconv.Itoa(c.Replicas)}
	for _, f := range natsFiles(&c) {
		if *f.path != "" {
			*f.path, _ = filepath.Abs(*f.path)
		}
		env = append(env, f.variable+"="+*f.path)
	}
	return env
}

// Publish mirrors in the background to the server that --nats names, which a
// daemon that is already running may not know of.
func (a *App) Publish() {
	if a.NATS.URL != "" && a.finishMirror == nil {
		a.finishMirror = mirror.PublishInBackground(a.Home.Ledger, a.NATS, "", slog.New(slog.DiscardHandler))
	}
}

// finishPublishing gives [App.Publish] a short time to send what is left, and warns if some still is.
func (a *App) finishPublishing() {
	if a.finishMirror == nil {
		return
	}
	ctx, cancel := context.WithTimeout(a.ProcessContext(), publishGrace)
	defer cancel()
	err := a.finishMirror(ctx)
	if errors.Is(err, mirror.ErrDiverged) {
		a.Warn("nothing more is mirrored: " + err.Error())
	} else if err != nil {
		a.Warn("some events are not mirrored yet; a daemon, the next deploy or `decklog ledger flush` sends them: " + err.Error())
	}
}

// MirrorContext ends at the first signal, and has the mirror's notices printed.
func (a *App) MirrorContext() context.Context {
	return mirror.WithNotice(a.Context(), a.Progress.Notice)
}

// MirrorHome returns the home whose embedded server holds the mirror, or "" if --nats names a server.
func (o *Options) MirrorHome() (string, error) {
	if o.NATS.URL != "" {
		return "", nil
	}
	return o.HomePath()
}
