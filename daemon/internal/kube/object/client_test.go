package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPanicIsTheErrorOfItsItem(t *testing.T) {
	errs := Each([]int{1, 0}, func(n int) error { return []error{1: nil}[2-n] })
	assert.NoError(t, errs[0])
	assert.ErrorContains(t, errs[1], "panic: runtime error: index out of range")
}
