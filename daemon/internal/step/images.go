package step

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// pushImages sends the registry what it lacks of a package's images.
type pushImages struct{ pushing }

// images returns the step's own, which may be those of several components.
func (p *pushImages) images() []spec.Image {
	known := map[events.Image]spec.Image{}
	for _, component := range p.Deploy.Source.Components {
		for _, image := range component.Images {
			known[image.OnRecord()] = image
		}
	}
	images := make([]spec.Image, len(p.step.Images))
	for i, image := range p.step.Images {
		images[i] = known[image]
	}
	return images
}

// Check leaves the registry alone, since an earlier step may bring it up.
func (p *pushImages) Check(ctx context.Context, _ Plan) error {
	servers, err := p.Servers(ctx)
	if err != nil {
		return err
	} else if servers.Registry.Address == "" {
		return errors.New("the package has images, and Zarf's state names no registry; run `zarf init` again, or pass --connected")
	}
	if err := push.CheckImages(ctx, p.Deploy.Source.Built.Blobs, p.images()); err != nil {
		return fmt.Errorf("%s: %w", p.Deploy.Source.Built.Source, err)
	}
	return nil
}

func (p *pushImages) Preview(ctx context.Context, deploy Plan) (preview Preview, _ error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	built := p.Deploy.Source.Built
	err := p.WithRegistry(ctx, built.Push, push.Retry{}, func(registry *push.Registry) error {
		plan, err := registry.Plan(ctx, built.Blobs, p.images(), deploy.Policy.Force)
		if err != nil {
			return err
		}
		for _, image := range plan.Images() {
			preview.Pushes = append(preview.Pushes, diff.Push{Kind: diff.Image, Name: image.Name, Digest: image.Digest, As: image.As, Bytes: image.Sent})
		}
		return nil
	})
	if err != nil {
		p.Warn("it is not known which images would be pushed: " + err.Error())
		for _, image := range p.step.Images {
			preview.Pushes = append(preview.Pushes, diff.Push{Kind: diff.Image, Name: image.Name, Digest: image.Digest, Unknown: true})
		}
	}
	return preview, nil
}

func (p *pushImages) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	var pushed []events.ImagePushed
	built := p.Deploy.Source.Built
	policy := t.Package.Operation.Policy
	err := p.WithRegistry(ctx, built.Push, p.retry(policy), func(registry *push.Registry) error {
		plan, err := registry.Plan(ctx, built.Blobs, p.images(), policy.Force)
		if err != nil {
			return err
		}
		pushed = plan.Images()
		return plan.Run(ctx, push.Upload{
			Concurrency: built.Push.Concurrency, Progress: t.Waiting,
			Overwriting: func(tags []events.Move) error {
				return t.Record(events.MovesAnnounced{StepRef: p.step.StepRef, Moves: events.Moves{Tags: tags}})
			},
			Pushed: func(image events.ImagePushed) error {
				image.StepRef = p.step.StepRef
				return t.Record(image)
			},
		})
	})
	if err == nil && len(pushed) == 0 {
		return p.unchanged("the registry has every image"), nil
	}
	return p.outcome(events.ReasonPushFailed, err), nil
}

// Resolve asks the registry, and records the images that got there without their event.
func (p *pushImages) Resolve(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	limited, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	var found []events.ImagePushed
	err := p.WithRegistry(limited, p.Exec.Push, push.Retry{}, func(registry *push.Registry) (err error) {
		found, err = registry.Found(limited, p.step.Images)
		return err
	})
	var unrecorded []events.Payload
	for _, image := range found {
		if image.StepRef = p.step.StepRef; !slices.Contains(t.Package.Operation.Step(p.step.ID).Pushed, image.Name) {
			unrecorded = append(unrecorded, image)
		}
	}
	var lacking string
	if all := len(p.step.Images); len(found) < all {
		lacking = fmt.Sprintf("the registry has %d of the %d images", len(found), all)
	}
	return p.interrupted(lacking, err), t.Record(unrecorded...)
}
