package memcheck

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/regstate"
)

// TestProbesProveTheirClaim tries every place for one redzone. If it overlaps what is wanted and
// nothing that is known, a probe must land in it.
func TestProbesProveTheirClaim(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	someBytes := func() extent {
		lo := random.Int32N(96) - 48
		return extent{lo: lo, hi: lo + 1 + random.Int32N(1<<random.IntN(7))}
	}
	for range 20_000 {
		var known factList
		for range random.IntN(4) {
			known = known.add(fact{extent: someBytes()})
		}
		wanted, modulus := someBytes(), 1<<random.IntN(6)
		align := regstate.Alignment{Modulus: uint8(modulus), Residue: uint8(random.IntN(modulus))}
		probes := appendProbes(nil, wanted, known, align)
		require.True(t, slices.IsSorted(probes) && probes[0] >= wanted.lo && probes[len(probes)-1] < wanted.hi)
		require.LessOrEqual(t, len(probes), int(wanted.size()+2*Redzone-2)/Redzone)

		for end := int32(-80); end < 160; end++ {
			if (end+int32(align.Residue))%int32(min(modulus, Granule)) != 0 {
				continue // no block can start here
			}
			for start := end - Redzone - Granule; start <= end-Redzone; start++ {
				overlaps := func(e extent) bool { return e.lo < end && start < e.hi }
				if overlaps(wanted) && !slices.ContainsFunc(known, func(f fact) bool { return overlaps(f.extent) }) &&
					!slices.ContainsFunc(probes, func(p int32) bool { return start <= p && p < end }) {
					t.Fatalf("probes %v of %v miss a redzone from %d to %d, given %v and %v", probes, wanted, start, end, known, align)
				}
			}
		}
	}
}
