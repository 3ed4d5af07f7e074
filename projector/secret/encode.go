package secret

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Encode returns the secret of a live package, with as much detail as fits. The
// same state always gives the same bytes. Its definition is to be unsealed.
func Encode(p *projector.Package) (encoded *corev1.Secret, err error) {
	for level := everything; level <= essentials; level++ {
		encoded, err = encode(reduce(p, level), projector.Outlook{}, nil)
		if !errors.Is(err, errTooLarge) {
			break
		}
	}
	return encoded, err
}

// EncodeOver is like [Encode], for a secret that is to replace another, which may be nil. If there is room it keeps
// the other's unknown fields, and then adds the open operation's outlook too. It returns the outlook that it has added.
func EncodeOver(p *projector.Package, replaced *corev1.Secret) (*corev1.Secret, projector.Outlook, error) {
	var previous []byte
	if replaced != nil {
		previous = replaced.Data[dataKey]
	}
	for _, outlook := range []projector.Outlook{p.Outlook(), {}} {
		if encoded, err := encode(p, outlook, previous); !errors.Is(err, errTooLarge) {
			return encoded, outlook, err
		}
	}
	encoded, err := Encode(p)
	return encoded, projector.Outlook{}, err
}

var errTooLarge = errors.New("split the package")

func encode(p *projector.Package, outlook projector.Outlook, previous []byte) (*corev1.Secret, error) {
	record, err := toZarf(p)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	data = keepUnknown(data, previous, p)
	n := toNote(p, events.Hash(data))
	n.Outlook = outlook
	extra, err := n.encodeWithin(reportRoom - len(data))
	if err == nil && len(data)+len(extra) > corev1.MaxSecretSize && (n.Handover != nil || n.Resumable != nil) {
		n.Handover, n.Resumable = nil, nil // the record itself comes first
		extra, err = n.encodeWithin(reportRoom - len(data))
	}
	if err != nil {
		return nil, err
	}
	if size := len(data) + len(extra); size > corev1.MaxSecretSize {
		return nil, fmt.Errorf("the record of %s takes %d bytes and a Secret holds %d; %w", p.Key.Package, size, corev1.MaxSecretSize, errTooLarge)
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:      Name(p.Key),
			Namespace: p.Key.StateNamespace,
			Labels:    map[string]string{"app.kubernetes.io/managed-by": "zarf", Label: p.Key.Package},
		},
		Type: corev1.SecretTypeOpaque,
		Data: map[string][]byte{dataKey: data, noteKey: extra},
	}, nil
}

func toZarf(p *projector.Package) (zarfPackage, error) {
	definition := p.Definition
	record := zarfPackage{
		Name: p.Key.Package, Override: p.Key.Override, Generation: p.Generation,
		Digest: definition.Digest, CLIVersion: definition.Tool, Connectivity: definition.Connectivity,
		Data: map[string]json.RawMessage{}, Components: []zarfComponent{}, Connect: map[string]events.Connect{},
	}
	for _, component := range p.Components {
		charts := []zarfChart{}
		for _, chart := range component.Charts {
			charts = append(charts, zarfChart{chart.Release.Namespace, chart.Release.Name, chart.Connect, chart.Status})
			maps.Copy(record.Connect, chart.Connect)
		}
		record.Components = append(record.Components, zarfComponent{component.Name, charts, component.Status, component.Generation})
	}

	specs := []json.RawMessage{}
	for _, component := range definition.Components {
		specs = append(specs, specFor(component))
	}
	maps.Copy(record.Data, definition.Package)
	var err error
	record.Data["components"], err = json.Marshal(specs)
	return record, err
}

func toNote(p *projector.Package, dataDigest string) note {
	n := note{
		Format: format, Data: dataDigest, Ledger: p.Ledger, Head: p.Head, FirstDeployed: p.FirstDeployed, Changed: p.Changed,
		Phase: p.Phase, Reason: p.Reason, Message: p.Message, Manual: p.Manual, Finalized: p.Finalized, Deletion: p.Deletion,
		LaterOperations: p.LaterOperations, GivenSecrets: p.Definition.GivenSecrets,
		Components: map[string]componentNote{}, Charts: map[string]chartNote{},
		KeptData: p.KeptData, Adopted: map[string][]events.Object{}, Pushed: map[string]events.Pushed{},
		Text: toTextNote(p), Progress: p.CurrentProgress(), Images: map[string][]events.RevisionImages{},
		Handover: p.CurrentHandover(), Resumable: p.Resumable,
	}
	if p.Open() {
		n.Operation = p.Operation.ID
	}
	n.Operation = cmp.Or(p.Abandoned, n.Operation)
	for _, c := range p.Components {
		if c.Dropped || c.Failure != nil {
			n.Components[c.Name] = componentNote{c.Dropped, c.Failure}
		}
	}
	for _, c := range p.Definition.Components {
		if !c.Pushed.IsZero() {
			n.Pushed[c.Name] = c.Pushed
		}
	}
	for _, c := range p.Charts() {
		n.Charts[c.Release.String()] = chartNote{c.Name, c.Version, c.NoWait, c.Dropped, c.TakenOver, c.Failure, c.Revision, c.Repeats, c.Healthy}
		if len(c.Adopted) > 0 {
			n.Adopted[c.Release.String()] = c.Adopted
		}
		if len(c.Images) > 0 {
			n.Images[c.Release.String()] = c.Images
		}
	}
	return n
}
