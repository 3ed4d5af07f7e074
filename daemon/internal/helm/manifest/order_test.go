package manifest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestWebhooksAreDeletedBeforeAllThatTheyCouldRefuse(t *testing.T) {
	want := []events.Object{
		{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"},
		{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"},
		{Group: "example.com", Kind: "Certificate"},
		{Group: "example.com", Kind: "Widget"},
		{Group: "apiregistration.k8s.io", Kind: "APIService"},
		{Kind: "Service"},
		{Group: "apps", Kind: "Deployment"},
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, CompareForDeletion)
	assert.Equal(t, want, got)
}
