package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The script inherit.txtar tests the versions that are known.
func TestAnUnknownGoIsLeftAlone(t *testing.T) {
	for _, version := range []string{"go1.99.1", "go1.99rc1 X:experiment", "devel +abcdef"} {
		assert.False(t, restoreSignals(version), version)
	}
}
