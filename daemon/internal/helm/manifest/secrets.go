package manifest

import (
	"encoding/base64"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// Teach tells a redactor the names of the manifest's objects, and the data of its Secrets.
func (m Manifest) Teach(redactor *redact.Redactor) {
	for _, e := range m.entries {
		redactor.AddNames(e.name.Kind, e.name.Namespace, e.name.Name)
	}
	for _, secret := range m.Select(func(o events.Object) bool { return o.Kind == "Secret" }) {
		Teach(redactor, secret.Unstructured)
	}
}

// Teach tells a redactor an object's name and, if it is a Secret, its data.
func Teach(redactor *redact.Redactor, obj *unstructured.Unstructured) {
	redactor.AddNames(obj.GetKind(), obj.GetNamespace(), obj.GetName())
	redactor.AddSecrets(SecretData(obj)...)
}

// SecretData returns a Secret's values, as they are written and decoded. Any other object has none.
func SecretData(obj *unstructured.Unstructured) (texts []string) {
	if obj.GetKind() != "Secret" {
		return nil
	}
	for _, field := range []string{"stringData", "data"} {
		for _, value := range object.Child(obj.Object, field) {
			text := fmt.Sprint(value)
			texts = append(texts, text)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
				texts = append(texts, string(decoded))
			}
		}
	}
	return texts
}
