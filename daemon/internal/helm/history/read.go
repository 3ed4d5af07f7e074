package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

// These are the most revisions and releases that a request asks for by name.
const (
	namedVersions = 50
	namedReleases = 20
)

// Read reads all of a release's records. Unlike Helm, it takes no error for an
// empty history, and does not pass over a record that it cannot decode.
func (s *Store) Read(ctx context.Context, name events.Release) (*History, error) {
	secrets, err := s.list(ctx, name, "")
	if err != nil {
		return nil, err
	}
	h := &History{Name: name, store: s}
	if err := s.addDecoded(h, secrets); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taught[name] = true
	return h, nil
}

// ReadSince is like [Store.Read], but leaves out of [History.Revisions] those that the
// newest revision of some status has outlines of. The redactor is not told of them until [Store.TeachOutlined].
func (s *Store) ReadSince(ctx context.Context, name events.Release, status release.Status) (*History, error) {
	records, err := s.listMetadata(ctx, name.Namespace, selectRelease(name))
	if err != nil {
		return nil, fmt.Errorf("read the history of release %s: %w", name, err)
	}
	return s.readListed(ctx, name, status, records)
}

// ReadMany is [Store.ReadSince] the deployed revision for those of some releases that share a namespace,
// with two requests for several of them. It leaves out the others, and any that it fails to read.
func (s *Store) ReadMany(ctx context.Context, names []events.Release) map[events.Release]*History {
	byNamespace := map[string][]events.Release{}
	for _, name := range names {
		byNamespace[name.Namespace] = append(byNamespace[name.Namespace], name)
	}
	var batches [][]events.Release
	for _, together := range byNamespace {
		if len(together) > 1 {
			batches = slices.AppendSeq(batches, slices.Chunk(together, namedReleases))
		}
	}
	read, _ := object.Map(batches, func(batch []events.Release) ([]*History, error) { return s.readBatch(ctx, batch) })
	all := map[events.Release]*History{}
	for _, h := range slices.Concat(read...) {
		all[h.Name] = h
	}
	return all
}

func (s *Store) readBatch(ctx context.Context, names []events.Release) (all []*History, _ error) {
	namespace, wanted := names[0].Namespace, map[string]bool{}
	for _, name := range names {
		wanted[name.Name] = true
	}
	records, err := s.listMetadata(ctx, namespace, selectRecords(wanted))
	if err != nil {
		return nil, err
	}
	if len(records) > 0 { // the deployed revisions are nearly always all that there is to download
		deployed, err := s.secrets(namespace).List(cluster.Uncompressed(ctx), metav1.ListOptions{LabelSelector: selectRecords(wanted) + ",status=deployed"})
		if err != nil {
			return nil, err
		}
		object.Each(deployed.Items, func(secret corev1.Secret) error {
			s.decode(events.Release{Namespace: namespace, Name: secret.Labels["name"]}, &secret)
			return nil
		})
	}
	all, _ = object.Map(names, func(name events.Release) (*History, error) {
		own := slices.DeleteFunc(slices.Clone(records), func(record metav1.ObjectMeta) bool { return record.Labels["name"] != name.Name })
		return s.readListed(ctx, name, release.StatusDeployed, own)
	})
	return slices.DeleteFunc(all, func(h *History) bool { return h == nil }), nil
}

// readListed is [Store.ReadSince], given the metadata of the release's records.
func (s *Store) readListed(ctx context.Context, name events.Release, status release.Status, records []metav1.ObjectMeta) (*History, error) {
	slices.SortStableFunc(records, byVersion)
	since := 0
	for i, record := range records {
		if record.Labels["status"] == status.String() {
			since = i
		}
	}
	h := &History{Name: name, store: s}
	asListed, err := s.readInto(ctx, h, records[since:])
	if err == nil && asListed && since > 0 {
		asListed, err = s.readInto(ctx, h, s.useOutlines(h, status, records[:since]))
	}
	switch {
	case err != nil:
		return nil, err
	case !asListed: // someone is writing, and only one request sees the records as of one time
		return s.Read(ctx, name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taught[name] = s.taught[name] || len(h.outlined) == 0
	return h, nil
}

// useOutlines adds to a history the outlines that its oldest revision has of some older records, and returns the other records.
func (s *Store) useOutlines(h *History, status release.Status, older []metav1.ObjectMeta) (others []metav1.ObjectMeta) {
	// The values that another package's revision hands on depend on those before it.
	if len(h.Revisions) == 0 || !h.Revisions[0].Is(status) || !h.Revisions[0].IsOf(s.key) {
		return older
	}
	carrier, outlines := h.Revisions[0], map[types.UID]Outline{}
	for _, o := range carrier.Earlier {
		outlines[o.UID] = o
	}
	for _, record := range older {
		if o, found := outlines[record.UID]; found && o.ResourceVersion == record.ResourceVersion {
			h.outlined = append(h.outlined, outlined{o, record, carrier})
		} else {
			others = append(others, record)
		}
	}
	return others
}

// TeachOutlined tells the redactor the secrets of the revisions that [Store.ReadSince] has left out. It comes
// before any text from the cluster is shown or recorded, since a pod or a server may still know an old password.
func (s *Store) TeachOutlined(ctx context.Context) error {
	select {
	case s.teaching <- struct{}{}:
		defer func() { <-s.teaching }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.mu.Lock()
	retained := s.retained
	s.retained = nil
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.taught)), func(name events.Release) bool { return s.taught[name] })
	s.mu.Unlock()
	taught := parallel.Each(runtime.NumCPU(), retained, func(_ int, secret corev1.Secret) error {
		if r := decodeSecret(&secret, s.parser); r != nil {
			r.teach(s.redactor)
		}
		return nil
	})
	return errors.Join(taught, parallel.Each(runtime.NumCPU(), names, func(_ int, name events.Release) error {
		_, err := s.Read(ctx, name)
		return err
	}))
}

// Retain comes before some of a release's records are deleted. It downloads those that have not been read, for [Store.TeachOutlined].
func (s *Store) Retain(ctx context.Context, name events.Release, records []metav1.ObjectMeta) error {
	unread := slices.DeleteFunc(slices.Clone(records), func(record metav1.ObjectMeta) bool { return s.remembered(record) != nil })
	s.mu.Lock()
	taught := s.taught[name]
	s.mu.Unlock()
	if taught {
		return nil
	}
	secrets, err := s.download(ctx, name, unread)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retained = append(s.retained, secrets...)
	return err
}

// readInto adds some records to a history, and downloads only those that it has not decoded.
// It reports whether they were all still as they had been listed.
func (s *Store) readInto(ctx context.Context, h *History, records []metav1.ObjectMeta) (asListed bool, _ error) {
	var unread []metav1.ObjectMeta
	listedAt := map[types.UID]string{}
	for _, record := range records {
		if r := s.remembered(record); r != nil {
			h.Revisions = append(h.Revisions, r.Clone())
			continue
		}
		unread = append(unread, record)
		listedAt[record.UID] = record.ResourceVersion
	}
	secrets, err := s.download(ctx, h.Name, unread)
	if err != nil {
		return false, err
	}
	moved := slices.ContainsFunc(secrets, func(secret corev1.Secret) bool { return listedAt[secret.UID] != secret.ResourceVersion })
	return !moved && len(secrets) == len(unread), s.addDecoded(h, secrets)
}

// download returns those of some records of a release that still exist.
func (s *Store) download(ctx context.Context, name events.Release, records []metav1.ObjectMeta) ([]corev1.Secret, error) {
	if len(records) == 0 {
		return nil, nil
	}
	var versions []string
	wanted := map[types.UID]bool{}
	for _, record := range records {
		wanted[record.UID] = true
		versions = append(versions, record.Labels["version"])
	}
	var some string
	if len(versions) <= namedVersions && !slices.Contains(versions, "") {
		some = ",version in (" + strings.Join(versions, ",") + ")"
	}
	listed, err := s.list(ctx, name, some)
	return slices.DeleteFunc(listed, func(secret corev1.Secret) bool { return !wanted[secret.UID] }), err
}

// addDecoded adds some records to a history, as revisions or as corrupt ones.
func (s *Store) addDecoded(h *History, secrets []corev1.Secret) error {
	decoded := make([]*Revision, len(secrets))
	err := parallel.Each(runtime.NumCPU(), secrets, func(i int, secret corev1.Secret) error {
		decoded[i] = s.decode(h.Name, &secret)
		return nil
	})
	for i, r := range decoded {
		if r != nil {
			h.Revisions = append(h.Revisions, r.Clone())
		} else {
			h.Corrupt = append(h.Corrupt, secrets[i].ObjectMeta)
		}
	}
	slices.SortStableFunc(h.Revisions, func(a, b *Revision) int { return cmp.Compare(a.Version, b.Version) })
	slices.SortStableFunc(h.Corrupt, byVersion)
	h.Corrupt = slices.DeleteFunc(h.Corrupt, func(record metav1.ObjectMeta) bool { return h.Numbered(versionOf(record.Labels)) != nil })
	return err
}

// decode returns a record's revision, which nobody may change, or nil.
func (s *Store) decode(name events.Release, secret *corev1.Secret) *Revision {
	r := s.remembered(secret.ObjectMeta)
	if r != nil {
		return r
	}
	if r = decodeSecret(secret, s.parser); r == nil {
		return nil
	}
	r.teach(s.redactor)
	s.mu.Lock()
	defer s.mu.Unlock()
	// Most revisions have the chart of another, which is the bulk of a record.
	if reflect.DeepEqual(r.Chart, s.lastCharts[name]) {
		r.Chart = s.lastCharts[name]
	}
	s.lastCharts[name] = r.Chart
	s.decoded[secret.UID] = r
	return r
}

// remembered returns the revision of a record that has been decoded as it now is, or nil. Nobody may change it.
func (s *Store) remembered(record metav1.ObjectMeta) *Revision {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.decoded[record.UID]; r != nil && r.record.ResourceVersion == record.ResourceVersion {
		return r
	}
	return nil
}

// rewritten notes a write to a record, so that one which has been decoded need not be again.
func (s *Store) rewritten(r *Revision) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decoded[r.record.UID] != nil {
		r = r.Clone()
		r.Labels = maps.Clone(r.record.Labels)
		s.decoded[r.record.UID] = r
	}
}

func selectRelease(name events.Release) string { return Selector + ",name=" + name.Name }

// list downloads those of a release's records that match some more of a selector.
func (s *Store) list(ctx context.Context, name events.Release, andSelector string) ([]corev1.Secret, error) {
	var list *corev1.SecretList
	err := cluster.Retry(ctx, func() (err error) {
		list, err = s.secrets(name.Namespace).List(cluster.Uncompressed(ctx), metav1.ListOptions{LabelSelector: selectRelease(name) + andSelector})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the history of release %s: %w", name, err)
	}
	return list.Items, nil
}

func (s *Store) listMetadata(ctx context.Context, namespace, selector string) (records []metav1.ObjectMeta, _ error) {
	var list *metav1.PartialObjectMetadataList
	err := cluster.Retry(ctx, func() (err error) {
		list, err = s.clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace).
			List(ctx, metav1.ListOptions{LabelSelector: selector})
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		records = append(records, item.ObjectMeta)
	}
	return records, nil
}

func byVersion(a, b metav1.ObjectMeta) int {
	return cmp.Compare(versionOf(a.Labels), versionOf(b.Labels))
}
