package history

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

var webRelease = events.Release{Namespace: "shop", Name: "web"}

// records is a cluster that has the records of one release.
type records struct {
	t       *testing.T
	secrets map[int]*corev1.Secret
	writes  int
	// unreadable fails each download.
	unreadable bool
	// afterListing, if set, is called once the metadata has been listed.
	afterListing func()
}

func (c *records) put(r *Revision) {
	secret, err := newSecret(r, "createdAt")
	require.NoError(c.t, err)
	c.writes++
	secret.Namespace, secret.UID, secret.ResourceVersion = "shop", types.UID(strconv.Itoa(r.Version)), strconv.Itoa(c.writes)
	c.secrets[r.Version], r.record = secret, new(secret.ObjectMeta)
}

// store returns a store that has read nothing yet.
func (c *records) store() *Store {
	core, metadata := &fake.Clientset{}, metadatafake.NewSimpleMetadataClient(runtime.NewScheme())
	core.AddReactor("list", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
		if c.unreadable {
			return true, nil, errors.New("unreadable")
		}
		list := &corev1.SecretList{}
		for _, secret := range c.secrets {
			list.Items = append(list.Items, *secret.DeepCopy())
		}
		return true, list, nil
	})
	metadata.PrependReactor("list", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
		list := &metav1.List{}
		for _, secret := range c.secrets {
			list.Items = append(list.Items, runtime.RawExtension{Object: meta.AsPartialObjectMetadata(secret.DeepCopy())})
		}
		if c.afterListing != nil {
			c.afterListing()
		}
		return true, list, nil
	})
	return NewStore(&cluster.Clients{Core: core, Metadata: metadata}, shop, &redact.Redactor{}, &manifest.Parser{}, nil)
}

func (c *records) recent() *History {
	h, err := c.store().ReadSince(c.t.Context(), webRelease, release.StatusDeployed)
	require.NoError(c.t, err)
	return h
}

// deploy adds a revision as decklog does, or else as Helm does.
func (c *records) deploy(next *Revision, byDecklog bool, status release.Status) {
	h := c.recent()
	next.Version = h.Latest().ID().Number + 1
	if byDecklog {
		earlier, err := h.WithRepeated(c.t.Context(), next)
		require.NoError(c.t, err)
		next.Label(earlier, Author{Package: shop, Operation: "deploy"})
	}
	if old := h.Deployed(); old != nil && status == release.StatusDeployed {
		old.Info.Status, old.Earlier = release.StatusSuperseded, nil
		c.put(old)
	}
	if byDecklog && status == release.StatusDeployed {
		h.OutlineEarlier(next)
	}
	next.Info.Status = status
	c.put(next)
}

func pending(text string, values spec.Values, inputs string, hooks ...*release.Hook) *Revision {
	return NewRevision(&release.Release{
		Name: "web", Namespace: "shop", Chart: chartWith("a"), Config: values, Manifest: text, Hooks: hooks, Info: &release.Info{Status: release.StatusPendingUpgrade},
	}, Extras{Inputs: inputs}, nil, nil)
}

// randomRevision draws from so few objects, hooks and inputs that revisions often repeat one another.
func randomRevision(random *rand.Rand, byDecklog bool) *Revision {
	text := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: always, labels: {%s: shop}}}\n", manifest.PackageLabel)
	for _, document := range []string{"kind: ConfigMap, metadata: {name: a}", "kind: Pod, metadata: {name: db, namespace: other}, claimName: data"} {
		if random.IntN(2) == 0 {
			text += "---\n{apiVersion: v1, " + document + "}\n"
		}
	}
	var hooks []*release.Hook
	for _, event := range []release.HookEvent{release.HookPreInstall, release.HookPreUpgrade} {
		hook := &release.Hook{Events: []release.HookEvent{event}, Manifest: fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d}}", event, random.IntN(9))}
		switch random.IntN(20) {
		case 0:
			hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseRunning}
		case 1, 2, 3, 4, 5:
			hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseSucceeded}
		}
		hooks = append(hooks, hook)
	}
	var inputs string
	if byDecklog {
		inputs = strconv.Itoa(random.IntN(8))
	}
	return pending(text, spec.Values{"size": float64(random.IntN(3))}, inputs, hooks...)
}

func versionsWhere(h *History, match func(*Revision) bool) (versions []int) {
	for _, r := range h.Revisions {
		if match(r) {
			versions = append(versions, r.Version)
		}
	}
	return versions
}

func TestOutlinesDecideAsTheRevisionsDo(t *testing.T) {
	ctx, outlines := t.Context(), 0
	for seed := range uint64(12) {
		random, c := rand.New(rand.NewPCG(seed, 0)), &records{t: t, secrets: map[int]*corev1.Secret{}}
		for round := range 14 {
			at := fmt.Sprintf("seed %d, round %d", seed, round)
			byDecklog, status := random.IntN(4) > 0, release.StatusDeployed
			if random.IntN(5) == 0 {
				status = release.StatusFailed
			}
			c.deploy(randomRevision(random, byDecklog), byDecklog, status)
			if round > 3 && random.IntN(3) == 0 {
				delete(c.secrets, 1+random.IntN(round-2))
			}
			recent := c.recent()
			outlines += len(recent.outlined)
			whole, err := c.store().Read(ctx, webRelease)
			require.NoError(t, err)

			require.Equal(t, whole.Records(), recent.Records(), at)
			require.Equal(t, whole.Objects(asWritten{}), recent.Objects(asWritten{}), at)
			require.Equal(t, whole.StartedHooks(asWritten{}), recent.StartedHooks(asWritten{}), at)
			require.Equal(t, whole.Trimmable(2, []int{2}), recent.Trimmable(2, []int{2}), at)
			require.Equal(t, whole.Installation().Upgrades(), recent.Installation().Upgrades(), at)
			require.Equal(t, whole.InheritedBy(whole.Current(), shop, true), recent.InheritedBy(recent.Current(), shop, true), at)

			withClaims, err := recent.WithClaimHolders(ctx)
			require.NoError(t, err)
			require.Equal(t, versionsWhere(whole, (*Revision).MentionsClaims), versionsWhere(withClaims, (*Revision).MentionsClaims), at)
			withHooks, err := recent.WithOpenHooks(ctx)
			require.NoError(t, err)
			require.Equal(t, versionsWhere(whole, (*Revision).hasOpenHooks), versionsWhere(withHooks, (*Revision).hasOpenHooks), at)
			next := randomRevision(random, random.IntN(2) == 0)
			next.Version = round + 2
			withRepeated, err := recent.WithRepeated(ctx, next)
			require.NoError(t, err)
			require.Equal(t, whole.repeatedContent(next), withRepeated.repeatedContent(next), at)
		}
	}
	assert.Greater(t, outlines, 300, "most revisions are known by their outlines")
}

// withPasswords returns four revisions, each with a password of its own.
func withPasswords(t *testing.T) *records {
	c := &records{t: t, secrets: map[int]*corev1.Secret{}}
	for i := range 4 {
		text := fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {word: %s}}", []string{"swordfish", "barracuda", "stingray", "mackerel"}[i])
		c.deploy(pending(text, nil, strconv.Itoa(i)), true, release.StatusDeployed)
	}
	return c
}

func TestWhichRevisionsAreRead(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*records)
		read   []int
	}{
		"only the deployed one":        {func(*records) {}, []int{4}},
		"and what has failed since":    {func(c *records) { c.deploy(pending("", nil, "5"), true, release.StatusFailed) }, []int{4, 5}},
		"and one that was rewritten":   {func(c *records) { c.secrets[2].ResourceVersion = "99" }, []int{2, 4}},
		"and one that was made anew":   {func(c *records) { c.secrets[1].UID = "restored" }, []int{1, 4}},
		"all, after another tool's":    {func(c *records) { c.deploy(pending("", nil, ""), false, release.StatusDeployed) }, []int{1, 2, 3, 4, 5}},
		"all, of another package's":    {func(c *records) { c.secrets[4].Labels[labelPackage] = "blog" }, []int{1, 2, 3, 4}},
		"all, if none is deployed":     {func(c *records) { delete(c.secrets, 4) }, []int{1, 2, 3}},
		"all, if the newest is broken": {func(c *records) { c.secrets[4].Data = nil }, []int{1, 2, 3}},
		"all, while someone writes": {func(c *records) {
			c.afterListing = func() {
				c.afterListing = nil
				c.deploy(pending("", nil, "5"), true, release.StatusDeployed)
			}
		}, []int{1, 2, 3, 4, 5}},
	} {
		c := withPasswords(t)
		test.change(c)
		h := c.recent()
		assert.Equal(t, test.read, versionsWhere(h, func(*Revision) bool { return true }), name)
		assert.Len(t, h.Records(), len(c.secrets), name)
	}
}

func TestOldPasswordsAreLearnedOnRequest(t *testing.T) {
	c := withPasswords(t)
	store := c.store()
	h, err := store.ReadSince(t.Context(), webRelease, release.StatusDeployed)
	require.NoError(t, err)
	assert.Equal(t, "swordfish "+redact.Mask, store.redactor.Text("swordfish mackerel"))

	c.unreadable = true
	_, err = h.Whole(t.Context())
	require.ErrorContains(t, err, "unreadable", "an error is not a shorter history")
	require.Error(t, store.TeachOutlined(t.Context()))
	c.unreadable = false
	require.NoError(t, store.TeachOutlined(t.Context()))
	assert.Equal(t, redact.Mask, store.redactor.Text("swordfish"))
	c.unreadable = true
	assert.NoError(t, store.TeachOutlined(t.Context()), "it has nothing left to read")
}

func TestOutlinesGiveWayToTheRelease(t *testing.T) {
	r := pending(noise(740<<10), nil, "")
	r.Earlier = []Outline{{Output: noise(60 << 10)}}
	secret, err := newSecret(r, "createdAt")
	require.NoError(t, err)
	assert.LessOrEqual(t, len(secret.Data[payloadKey]), corev1.MaxSecretSize)
	read := decodeSecret(secret, nil)
	assert.Equal(t, r.Manifest, read.Manifest)
	assert.Empty(t, read.Earlier)
}
