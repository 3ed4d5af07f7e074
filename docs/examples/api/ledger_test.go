package api_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"time"

	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

var teamNATS = mirror.Config{URL: "nats://nats.example.com:4222"}

// Ask what is deployed, what failed and what happened: of one home, and of every ledger in a NATS stream.
func Example_query() {
	ctx := context.Background()
	fleet, err := query.ReadFleet(ctx, query.Stream{NATS: teamNATS})
	check(err)
	all := projector.Filter{}

	for _, reader := range []*query.Reader{query.FromHome(openHome(ctx), all), query.FromFleet(fleet, all)} {
		packages, err := reader.Summaries(ctx, time.Time{}) // the zero time means now
		check(err)
		for _, p := range packages {
			fmt.Println(p.Key.Package, p.Version, p.Phase)
		}

		failures, err := reader.Failures(ctx, query.FailureOptions{})
		check(err)
		for _, f := range failures {
			fmt.Println(f.Key.Package, f.Reason, f.Message)
		}

		for event, err := range reader.History(ctx, query.HistoryOptions{Since: time.Now().AddDate(0, 0, -1)}) {
			check(err)
			fmt.Println(event.Time, event.Actor, event.Type)
		}
	}
}

// Sign what a runner appends, and require signatures when verifying.
func Example_sign() {
	ctx := context.Background()
	runner, site := connect(ctx)

	signer, err := signing.LoadSignerContext(ctx, "id_ed25519")
	check(err)
	runner.Signer = signer
	report(runner.Remove(ctx, operation.Request{Site: site, Key: helloAt(site)}, nil, nil))

	allowed, err := signing.ReadAllowed("allowed_signers")
	check(err)
	verification, err := audit.Verifier{Signers: allowed}.Home(ctx, runner.Home)
	check(err)
	for _, s := range verification.Signatures.Signers {
		fmt.Println(s.Principals, "has signed up to event", s.Through)
	}
}

// Verify a ledger, copy its events to a file and to NATS, and restore a home from either.
func Example_audit() {
	ctx := context.Background()
	home := openHome(ctx)

	verification, err := audit.Verifier{NATS: teamNATS}.Home(ctx, home)
	check(err)
	fmt.Println("intact up to event", verification.Head.Seq)

	last, err := audit.Backup(ctx, home, "ledger.backup")
	check(err)
	check(audit.Flush(ctx, home, teamNATS, time.Minute))

	restored, err := audit.RestoreFile(ctx, "from-backup", "ledger.backup", audit.RestoreOptions{})
	check(err)
	fmt.Println("restored up to", restored.Parent)
	restored, err = audit.RestoreMirror(ctx, "from-nats", teamNATS, last.Ledger, audit.RestoreOptions{})
	check(err)
	fmt.Println("restored up to", restored.Parent)
}

// Recover unasked, and mirror to NATS, until ctrl+c.
func Example_daemon() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	check(daemon.Run(ctx, daemon.Config{
		Home:  openHome(ctx),
		Actor: operation.CurrentActor(),
		Log:   slog.Default(),
		NATS:  teamNATS,
	}))
}
