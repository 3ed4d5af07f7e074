package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// trial is a command to measure, with what is to be done before each run.
type trial struct {
	work, line, wantOutput string
	before                 func() error
}

func (b *bench) try(command func(args ...string) *exec.Cmd, goal target, trials ...trial) error {
	for _, t := range trials {
		err := b.measure(t.work, goal, func() (usage, error) {
			if t.before != nil {
				if err := t.before(); err != nil {
					return usage{}, err
				}
			}
			return runExpecting(command(strings.Fields(t.line)...), t.wantOutput)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// decklogWith returns a command that has some variables, and none of the user's own for decklog.
func (b *bench) decklogWith(ctx context.Context, args []string, variables ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.decklog, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "DECKLOG_") })
	cmd.Env = append(cmd.Env, variables...)
	return cmd
}

// runExpecting fails unless the command's standard output contains some text.
func runExpecting(cmd *exec.Cmd, wantOutput string) (usage, error) {
	u, stdout, err := run(cmd)
	if err == nil && !strings.Contains(stdout, wantOutput) {
		err = fmt.Errorf("%s did not print %q, but:\n%.2000s", cmd, wantOutput, stdout)
	}
	return u, err
}

// startNATS runs a server with NATS's own defaults in this process.
func startNATS(store string) (url string, stop func(), err error) {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: store, NoSigs: true, NoLog: true})
	if err != nil {
		return "", nil, err
	}
	s.Start()
	stop = func() {
		s.Shutdown()
		s.WaitForShutdown()
	}
	if !s.ReadyForConnections(time.Minute) {
		stop()
		return "", nil, errors.New("the NATS server did not start")
	}
	return s.ClientURL(), stop, nil
}

// withJetStream calls work with a NATS server of its own, and a connection to that.
func withJetStream(store string, work func(url string, js jetstream.JetStream) error) error {
	url, stop, err := startNATS(store)
	if err != nil {
		return err
	}
	defer stop()
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	return work(url, js)
}
