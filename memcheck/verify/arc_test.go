package verify

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"hoist/memcheck"
)

// member draws an arc and a number in it, often at the places where arithmetic wraps.
func member(t *rapid.T) (arc, uint64) {
	number := rapid.Custom(func(t *rapid.T) uint64 {
		return rapid.SampledFrom([]uint64{0, 1 << 32, 1 << 63}).Draw(t, "near") + uint64(rapid.Int64().Draw(t, "distance"))
	})
	a := arc{number.Draw(t, "first"), number.Draw(t, "width")}
	return a, a.first + rapid.Uint64Max(a.width).Draw(t, "place")
}

func TestArcsHoldTheResultsOfTheirMembers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, x := member(t)
		b, y := member(t)
		k := rapid.Int64().Draw(t, "k")
		assert.True(t, a.plus(k, b).has(x+uint64(k)*y))
		assert.True(t, a.hull(b).has(x) && a.hull(b).has(y))
		assert.LessOrEqual(t, x, a.max())
		assert.True(t, !a.within(b) || b.has(x))
		b.first += x - y // so that both hold x
		assert.True(t, a.common(b).has(x))
	})
}

func TestInverse(t *testing.T) {
	for _, odd := range []int64{1, 3, 5, 77, -1, math.MaxInt64} {
		assert.EqualValues(t, 1, odd*inverse(odd))
	}
}

func TestSpansCloseOnlyGapsSmallerThanARedzone(t *testing.T) {
	root := term{kind: input}
	ends := func(gap int64) spans { return spans{}.with(span{root, 1 + gap, 2 + gap}).with(span{root, 0, 1}) }
	assert.True(t, ends(memcheck.Redzone-1).covers(span{root, 0, memcheck.Redzone + 1}))
	assert.False(t, ends(memcheck.Redzone).covers(span{root, 1, 2}))
	assert.False(t, ends(0).covers(span{term{kind: phi}, 0, 1}))
}
