package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
)

const (
	pushedImages = 10
	// smallImage and largeImage make archives of 500 MB and of 5 GB.
	smallImage, largeImage = 50_000_000, 500_000_000
	pushMemory             = 200 * mebibyte

	zarfNamespace = "zarf"
	zarfState     = `{"distro": "unknown", "registryInfo": {"registryMode": "external", "address": %q,
		"pushUsername": "push", "pushPassword": "push-password", "pullUsername": "pull", "pullPassword": "pull-password"}}`
)

// pusher is a tool that deploys an archive, with its runs against an empty registry and against a full one.
type pusher struct {
	name         string
	deploy       func(s *workspace, archive string) *exec.Cmd
	first, again []usage
	// temp is the most that it has had in its temporary folder.
	temp int64
}

func decklogPusher() *pusher {
	return &pusher{name: "decklog", deploy: func(s *workspace, archive string) *exec.Cmd { return s.command(s.decklog, "deploy", archive) }}
}

// pushSuite times the deploy of an archive of images, beside Zarf if one is on PATH.
func pushSuite(ctx context.Context, b *bench) error {
	own := decklogPusher()
	tools := []*pusher{own}
	if zarf, err := exec.LookPath("zarf"); err == nil {
		tools = append(tools, &pusher{name: "Zarf", deploy: func(s *workspace, archive string) *exec.Cmd {
			return s.command(zarf, "package", "deploy", archive, "--confirm", "--plain-http")
		}})
	}
	if err := b.comparePushers(ctx, smallImage, b.runs, tools...); err != nil {
		return err
	}
	for _, peer := range tools[1:] {
		b.table.add(faster("500 MB, beside Zarf", medianUsage(own.first), medianUsage(peer.first).wall, 2.5))
		b.table.add(faster("500 MB unchanged, beside Zarf", medianUsage(own.again), medianUsage(peer.again).wall, 4))
	}
	return b.comparePushers(ctx, largeImage, 1, decklogPusher())
}

// comparePushers adds the rows of some tools, which take turns. The first is held to the limits on memory and disk.
func (b *bench) comparePushers(ctx context.Context, imageSize int64, runs int, tools ...*pusher) error {
	whole := pushedImages * imageSize
	work := fmt.Sprintf("push %d MB", whole/1e6)
	progress(work)
	archive := filepath.Join(b.dir, "zarf-package-images-amd64.tar.zst")
	if err := imagesPackage(imageSize).Write(archive); err != nil {
		return err
	}
	for range runs {
		for _, tool := range tools {
			if err := b.inWorkspace(ctx, 0, "", false, func(s *workspace) error { return tool.runTwice(s, archive) }); err != nil {
				return fmt.Errorf("%s: %w", tool.name, err)
			}
		}
	}
	for i, tool := range tools {
		first := row{work: work + ", " + tool.name, median: medianUsage(tool.first), ratio: fmt.Sprintf("%d KiB of temporary files", tool.temp>>10)}
		if i == 0 {
			first.target = size(pushMemory) + " resident, a tenth on disk"
			first.met = 0 < first.median.resident && first.median.resident < pushMemory && tool.temp < whole/10
		}
		b.table.add(first)
		b.table.add(row{work: work + " unchanged, " + tool.name, median: medianUsage(tool.again)})
	}
	return nil
}

func imagesPackage(imageSize int64) (p zarfpkg.Package) {
	var names []string
	for i := range byte(pushedImages) {
		names = append(names, fmt.Sprintf("example.test/bench/image-%d:1", i))
		p.Images = append(p.Images, zarfpkg.Image{Name: names[i], Layers: []zarfpkg.Layer{{Seed: i, Size: imageSize}}})
	}
	p.Definition = fmt.Sprintf(`kind: ZarfPackageConfig
metadata: {name: images, architecture: amd64, aggregateChecksum: $SUM}
build: {architecture: amd64, version: v0.84.0}
components: [{name: images, required: true, images: ["%s"]}]
`, strings.Join(names, `", "`))
	return p
}

// runTwice deploys to a cluster whose registry is new, and then again.
func (p *pusher) runTwice(s *workspace, archive string) (err error) {
	registry, err := s.sandbox.StartRegistry(s.ctx, s.dir, map[string]string{"push": "push-password", "pull": "pull-password"})
	if err != nil {
		return err
	}
	defer registry.Stop()
	undo, err := s.initializeAsZarf(registry.Address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, undo()) }()

	for _, runs := range []*[]usage{&p.first, &p.again} {
		temp := filepath.Join(s.dir, "tmp")
		cmd := p.deploy(s, archive)
		cmd.Env = append(cmd.Env, "TMPDIR="+temp)
		if err := os.MkdirAll(temp, 0o700); err != nil {
			return err
		}
		peak := watchFolder(temp)
		u, err := s.runAll(cmd)
		p.temp, *runs = max(p.temp, peak()), append(*runs, u)
		if err := errors.Join(err, s.awaitDaemonExit()); err != nil {
			return err
		}
	}
	return nil
}

// initializeAsZarf writes the state that `zarf init` would for an external registry, and the node and the pod that Zarf waits for.
func (s *workspace) initializeAsZarf(registry string) (undo func() error, err error) {
	core := s.client.CoreV1()
	_, _ = core.Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: zarfNamespace}}, metav1.CreateOptions{}) // it may be there
	_, stateErr := core.Secrets(zarfNamespace).Create(s.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "zarf-state"}, StringData: map[string]string{"state": fmt.Sprintf(zarfState, registry)},
	}, metav1.CreateOptions{})
	_, nodeErr := core.Nodes().Create(s.ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: s.ns}, Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{Architecture: "amd64"}},
	}, metav1.CreateOptions{})
	podErr := s.await("a pod to be admitted", func() (bool, error) {
		_, err := core.Pods(zarfNamespace).Create(s.ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: s.ns}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "ready"}}},
		}, metav1.CreateOptions{})
		return err == nil, nil // its namespace gets an account a moment late
	})
	podErr = cmp.Or(podErr, s.await("that pod to run", func() (bool, error) {
		pod, err := core.Pods(zarfNamespace).Get(s.ctx, s.ns, metav1.GetOptions{})
		return err == nil && pod.Status.Phase == corev1.PodRunning, err
	}))
	return func() error {
		return errors.Join(
			core.Secrets(zarfNamespace).DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
			core.Nodes().Delete(s.ctx, s.ns, metav1.DeleteOptions{}))
	}, errors.Join(stateErr, nodeErr, podErr)
}

// watchFolder adds up a folder's files every 50 ms, until it is asked for the most that they have taken.
func watchFolder(dir string) (peak func() int64) {
	var most int64
	var watching sync.WaitGroup
	stop := make(chan struct{})
	watching.Go(func() {
		for {
			var total int64
			_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
				if err == nil {
					if info, err := entry.Info(); err == nil && !entry.IsDir() {
						total += info.Size()
					}
				}
				return nil // files come and go
			})
			most = max(most, total)
			select {
			case <-stop:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	})
	return func() int64 {
		close(stop)
		watching.Wait()
		return most
	}
}
