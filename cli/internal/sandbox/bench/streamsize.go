package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/ledger/mirror"
)

const (
	// noChangeBytes is what a no-change deploy from a fresh home may add to the stream.
	noChangeBytes = 5000
	// generationsKept is as many as a package secret holds.
	generationsKept = 10
)

// streamSizeSuite measures what a signed deploy that changes nothing adds to an external stream, from a fresh home.
func streamSizeSuite(ctx context.Context, b *bench) error {
	return withJetStream(filepath.Join(b.dir, "nats"), func(url string, js jetstream.JetStream) error { return b.measureStream(ctx, url, js) })
}

func (b *bench) measureStream(ctx context.Context, url string, js jetstream.JetStream) error {
	key := filepath.Join(b.dir, "key")
	if _, _, err := run(exec.CommandContext(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)); err != nil {
		return err
	}
	for _, size := range []struct{ charts, changing int }{{3, 3}, {9, 3}, {9, 9}, {50, 5}} {
		work := fmt.Sprintf("stream's growth by a no-change deploy: %d charts, of which %d changed in each of ten generations", size.charts, size.changing)
		progress(work)
		err := b.inWorkspace(ctx, size.charts, "ready", false, func(s *workspace) error {
			added, err := ciJobs{s, js, []string{"DECKLOG_NATS_URL=" + url, "DECKLOG_SIGNING_KEY=" + key}}.noChangeGrowth(size.changing)
			if err == nil {
				b.table.add(row{work: work, ratio: fmt.Sprintf("%.2f kB", float64(added)/1000), target: "5 kB", met: added < noChangeBytes})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ciJobs deploys a workspace's package as the jobs of a pipeline do.
type ciJobs struct {
	*workspace
	js  jetstream.JetStream
	env []string
}

// noChangeGrowth makes ten generations, and returns by how many bytes the stream grows when the last is deployed again.
func (j ciJobs) noChangeGrowth(changing int) (uint64, error) {
	images := make([]int, len(j.releases))
	for generation := range generationsKept {
		for i := range changing {
			images[(generation*changing+i)%len(images)]++
		}
		if err := errors.Join(j.writeImages(generation, images), j.deploy()); err != nil {
			return 0, err
		}
	}
	before, err := j.streamBytes()
	if err == nil {
		err = j.deploy()
	}
	if err != nil {
		return 0, err
	}
	after, err := j.streamBytes()
	return after - before, err
}

// writeImages gives the package a version, and each of its charts an image with a number.
func (j ciJobs) writeImages(version int, images []int) (err error) {
	var zarf strings.Builder
	fmt.Fprintf(&zarf, "kind: ZarfPackageConfig\nmetadata: {name: %s, version: 1.0.%d}\ncomponents:\n", benchPackage, version)
	for i, name := range j.releases {
		fmt.Fprintf(&zarf, "- {name: %s, required: true, charts: [{name: %[1]s, namespace: %s, localPath: chart, valuesFiles: [%[1]s.yaml]}]}\n", name, j.ns)
		err = errors.Join(err, os.WriteFile(filepath.Join(j.dir, name+".yaml"), fmt.Appendf(nil, "image: %s-build-%d", name, images[i]), 0o600))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(j.dir, "zarf.yaml"), []byte(zarf.String()), 0o600))
}

// deploy uses a fresh home, and returns once the stream has all its events.
func (j ciJobs) deploy() error {
	j.homes++
	commands := []*exec.Cmd{j.decklogCommand("deploy", ".", "--yes"), j.decklogCommand("ledger", "flush")}
	for _, cmd := range commands {
		cmd.Env = append(cmd.Env, j.env...)
		cmd.Env = append(cmd.Env, "GITHUB_ACTIONS=true", "GITHUB_ACTOR=release-bot", "GITHUB_SERVER_URL=https://github.com",
			"GITHUB_REPOSITORY=example/shop", fmt.Sprint("GITHUB_RUN_ID=", 17_304_958_100+j.homes))
	}
	_, err := j.runAll(commands...)
	return errors.Join(err, j.awaitDaemonExit())
}

func (j ciJobs) streamBytes() (uint64, error) {
	stream, err := j.js.Stream(j.ctx, mirror.Stream)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.Bytes, nil
}
