package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

func TestARecordIsDecodedOnceWhileItStaysTheSame(t *testing.T) {
	name := events.Release{Namespace: "shop", Name: "web"}
	secret, err := newSecret(stored(&release.Release{
		Name: "web", Version: 1, Info: &release.Info{Status: release.StatusDeployed}, Chart: chartWith("a"),
		Manifest: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: swordfish}}",
	}, Extras{}), "createdAt")
	require.NoError(t, err)
	secret.Namespace, secret.UID, secret.ResourceVersion = "shop", "first", "1"
	corrupt := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "v2", Labels: map[string]string{"owner": "helm", "name": "web", "version": "2"}}}
	core, redactor := fake.NewClientset(secret, corrupt), &redact.Redactor{}
	store := NewStore(&cluster.Clients{Core: core}, shop, redactor, &manifest.Parser{}, nil)
	read := func() *History {
		h, err := store.Read(t.Context(), name)
		require.NoError(t, err)
		return h
	}

	first := read()
	assert.Equal(t, redact.Mask, redactor.Text("swordfish"))
	assert.ErrorContains(t, first.CheckLatest(), "shop/v2 is corrupt")
	first.Latest().SetStatus(release.StatusFailed, "only in this copy")
	second := read()
	assert.Same(t, first.Latest().record, second.Latest().record)
	assert.True(t, second.Latest().Is(release.StatusDeployed))
	assert.Equal(t, first.Fingerprint(), second.Fingerprint())

	secret.ResourceVersion = "2"
	_, err = core.CoreV1().Secrets("shop").Update(t.Context(), secret, metav1.UpdateOptions{})
	require.NoError(t, err)
	third := read()
	assert.NotSame(t, first.Latest().record, third.Latest().record)
	assert.NotEqual(t, first.Fingerprint(), third.Fingerprint())
}
