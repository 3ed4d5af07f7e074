package events

import (
	"cmp"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// typicalDeploy returns the stored events of one deploy of three charts with five objects each.
func typicalDeploy(b *testing.B) (stored [][]byte) {
	const uid = "0b9f6c1e-5d3a-4c7b-9e21-7a4f8d2c6b10"
	start := OperationStarted{
		Kind: Deploy, Generation: 7, Source: Hash(nil),
		Policy: Policy{OnFailure: Revert, Timeout: Duration(15 * time.Minute)},
		Target: Target{Kubeconfig: "/home/ada/.kube/config", Context: "prod", Server: "https://127.0.0.1:6443", Endpoint: Hash(nil), UID: uid},
	}
	definition := Definition{Version: "1.7.0", Digest: Hash(nil), Package: map[string]json.RawMessage{
		"kind": []byte(`"ZarfPackageConfig"`), "metadata": []byte(`{"name":"shop","version":"1.7.0"}`),
	}}
	var steps []Payload
	for _, name := range []string{"database", "backend", "frontend"} {
		ref := StepRef{ID: "apply/shop/" + name, Kind: StepApply, Component: name, Release: Release{"shop", name}, Chart: name}
		step, old, next := Step{StepRef: ref, Version: "1.7.0"}, Revision{6, uid}, Revision{7, uid}
		var objects []Object
		for _, kind := range []string{"ConfigMap", "Secret", "Service", "ServiceAccount", "Deployment"} {
			objects = append(objects, Object{Kind: kind, Namespace: "shop", Name: name})
		}
		start.Steps, start.Deploys = append(start.Steps, step), append(start.Deploys, name)
		definition.Components = append(definition.Components, ComponentDefinition{
			Name: name, Spec: fmt.Appendf(nil, `{"name":%q,"charts":[{"name":%[1]q,"namespace":"shop","localPath":"chart"}]}`, name),
		})
		steps = append(steps,
			StepStarted{Step: step, Try: 1, Found: Found{Latest: old, Deployed: old}, Values: Hash(nil)},
			ObjectsAnnounced{ref, objects},
			ReleaseStatusChanged{StepRef: ref, Revision: next, Status: "pending-upgrade"},
			ReleaseStatusChanged{StepRef: ref, Revision: next, Status: "deployed"},
			StepFinished{StepRef: ref, Try: 1, Outcome: Succeeded, Revision: next},
		)
	}
	payloads := append([]Payload{start, DefinitionRecorded{Definition: definition}}, steps...)
	payloads = append(payloads, OperationFinished{Outcome: Succeeded, Reason: ReasonDeployed}, SecretProjected{})

	key := Key{Cluster: "3f2a9c81d04e", StateNamespace: "zarf", Package: "shop"}
	for _, payload := range payloads {
		draft, err := New(key, "k3v7q2xw5m4t", Actor{User: "ada", Host: "laptop"}, payload)
		require.NoError(b, err)
		sealed, err := draft.Seal("h6r2m7c4w3z5p2ka", Head{Seq: 500_000, Hash: Hash(nil)}, time.Now())
		require.NoError(b, err)
		stored = append(stored, sealed.Bytes())
	}
	return stored
}

// BenchmarkDecode decodes one event and its payload for each iteration, as a rebuild does.
func BenchmarkDecode(b *testing.B) {
	stored := typicalDeploy(b)
	for i := 0; b.Loop(); i++ {
		e, err := Decode(stored[i%len(stored)])
		_, payloadErr := e.Payload()
		if err := cmp.Or(err, payloadErr); err != nil {
			b.Fatal(err)
		}
	}
}
