package x86

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStackGrowth(t *testing.T) {
	const unknown = 1
	for code, want := range map[string]int64{
		"50": 8, "6650": 2, "9c": 8, "58": -8, "8f00": -8, "669d": -2, "c8100000": 24, "c21000": -16, "e800000000": 0, "4801c0": 0,
		"4883ec20": 32, "4883c480": 128, "488d6424f8": 8,
		"5c": unknown, "c9": unknown, "83ec20": unknown, "4829c4": unknown, "4883e4f0": unknown, "488d65f8": unknown, "c8100001": unknown,
	} {
		in, err := Decode(unhex(t, code), 0)
		require.NoError(t, err)
		got, known := in.StackGrowth()
		if !known {
			got = unknown
		}
		assert.Equal(t, want, got, Format(unhex(t, code), 0))
	}
}
