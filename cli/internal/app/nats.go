package app

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/ledger/mirror"
)

// publishGrace is the most that NATS may add to a command's time.
const publishGrace = 2 * time.Second

// The token has no flag, which would show it to everyone on the machine.
const tokenVariable = "DECKLOG_NATS_TOKEN"

const urlFlag = "nats"

// natsFlags names the flags that say how to reach NATS, the URL's first, and natsFileFlags those that name files.
var (
	natsFileFlags = []string{"nats-creds", "nats-ca", "nats-cert", "nats-key"}
	natsFlags     = append([]string{urlFlag, "nats-tls-first", "nats-domain", "nats-replicas", "nats-max-bytes"}, natsFileFlags...)
)

// natsVariable returns the variable that stands in for one of those flags.
func natsVariable(flag string) string {
	if flag == urlFlag {
		return "DECKLOG_NATS_URL"
	}
	return "DECKLOG_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func addNATSFlags(flags *pflag.FlagSet, c *mirror.Config) {
	flags.StringVar(&c.URL, urlFlag, "", "copy the ledger's events to the NATS server at this `URL`")
	flags.StringVar(&c.Credentials, "nats-creds", "", "the `file` of NATS credentials")
	flags.StringVar(&c.CA, "nats-ca", "", "the `file` of the certificate authorities to trust for NATS")
	flags.StringVar(&c.Cert, "nats-cert", "", "the `file` of a client certificate for NATS")
	flags.StringVar(&c.Key, "nats-key", "", "the `file` of the key of --nats-cert")
	flags.BoolVar(&c.TLSFirst, "nats-tls-first", false, "start with the TLS handshake, for a NATS server with handshake_first")
	flags.StringVar(&c.Domain, "nats-domain", "", "the JetStream `domain` of the stream, if it is behind a leaf node")
	flags.IntVar(&c.Replicas, "nats-replicas", 0, "keep `N` replicas of the stream, if decklog has to create it")
	flags.Var((*byteSize)(&c.MaxBytes), "nats-max-bytes", "the `size` at which the stream refuses more events, if decklog has to create it")
	for _, name := range natsFlags {
		flags.Lookup(name).Usage += " (default $" + natsVariable(name) + ")"
	}
}

// byteSize is a flag's value, written as in Kubernetes.
type byteSize int64

func (s *byteSize) Type() string   { return "size" }
func (s *byteSize) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *byteSize) Set(text string) error {
	size, err := resource.ParseQuantity(text)
	if err != nil {
		return errors.New(valueAdvice[s.Type()])
	}
	*s = byteSize(size.Value())
	return nil
}

// completeNATS fills in what the environment gives, and refuses bad values.
func completeNATS(flags *pflag.FlagSet, c *mirror.Config) error {
	for _, name := range natsFlags {
		flag := flags.Lookup(name)
		if text := os.Getenv(natsVariable(name)); text != "" && !flag.Changed && flag.Value.Set(text) != nil {
			return Usagef("%s is %q; %s", natsVariable(name), text, valueAdvice[flag.Value.Type()])
		}
		if c.URL == "" {
			return nil
		}
	}
	c.Token = os.Getenv(tokenVariable)
	return operation.Refuse(c.Check())
}

// valueAdvice goes by the type of a flag. Any text will do for the others.
var valueAdvice = map[string]string{"int": "use a number", "bool": "use 1 or 0", "size": "use a size such as 500Mi or 2Gi"}

// natsEnvironment returns the variables that pass the settings to a daemon, which runs in another folder. The
// URL may hold a password, which an argument would show to everyone.
func natsEnvironment(flags *pflag.FlagSet) (env []string) {
	for _, name := range natsFlags {
		value := flags.Lookup(name).Value.String()
		if value != "" && slices.Contains(natsFileFlags, name) {
			value, _ = filepath.Abs(value)
		}
		env = append(env, natsVariable(name)+"="+value)
	}
	return env
}

// Publish mirrors in the background: to the server that --nats names, which a daemon that is already
// running may not know of, or else to the team's stream in each cluster that the command works on.
func (a *App) Publish() {
	silent := slog.New(slog.DiscardHandler)
	switch {
	case a.finishMirror != nil || a.local:
	case a.NATS.Shared():
		a.finishMirror = mirror.PublishInBackground(a.Home.Ledger, a.NATS, "", silent)
	default:
		a.teams = team.StartPublisher(a.Home, team.Command, a.StateNamespace, silent)
		a.finishMirror = a.teams.Finish
	}
}

// finishPublishing gives [App.Publish] a short time to send what is left, and warns if some still is.
func (a *App) finishPublishing() {
	if a.finishMirror == nil {
		return
	}
	ctx, cancel := context.WithTimeout(a.ProcessContext(), publishGrace)
	defer cancel()
	err := a.finishMirror(mirror.WithNotice(ctx, a.Progress.Notice))
	switch {
	case errors.Is(err, mirror.ErrDiverged):
		a.Warn("nothing more is mirrored: " + err.Error())
	case err != nil && a.teams != nil:
		a.Warn("events wait in this home, and are not in the team's history yet; a daemon, the next deploy or `decklog ledger flush` sends them: " + err.Error())
	case err != nil:
		a.Warn("some events are not mirrored yet; a daemon, the next deploy or `decklog ledger flush` sends them: " + err.Error())
	}
}

// MirrorContext ends at the first signal, and has the mirror's notices printed.
func (a *App) MirrorContext() context.Context {
	return mirror.WithNotice(a.Context(), a.Progress.Notice)
}

// MirrorHome returns the home whose embedded server holds the mirror, or "" if --nats names a server.
func (o *Options) MirrorHome() (string, error) {
	if o.NATS.Shared() {
		return "", nil
	}
	return o.HomePath()
}
