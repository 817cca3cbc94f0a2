package pool

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
	"hoist/rt/heap"
)

func TestTheMapAgreesWithOneFlagForEachByte(t *testing.T) {
	const base, size = sys.Addr(0x1234_5679), 40 * pageSpan
	// Only the part in use is mapped: Go's own heap begins at a random address, which often lies in the rest.
	part := sys.AddrOf(wordOf(base)) &^ (sys.PageSize - 1)
	require.EqualValues(t, part, sys.Call(syscall.SYS_MMAP, uintptr(part), size/8+2*sys.PageSize, sys.ReadWrite, syscall.MAP_PRIVATE|syscall.MAP_ANONYMOUS))
	random, hidden := rand.New(rand.NewPCG(1, 2)), make([]bool, size)
	span := func() (start, end int) {
		start = random.IntN(size)
		return start, min(start+random.IntN(1<<random.IntN(22)), size)
	}
	for range 500 {
		start, end := span()
		hide := random.IntN(2) == 0
		if hide {
			setBits(base+sys.Addr(start), base+sys.Addr(end))
		} else {
			clearBits(base+sys.Addr(start), base+sys.Addr(end))
		}
		copy(hidden[start:], slices.Repeat([]bool{hide}, end-start))

		for _, from := range []int{max(start-3, 0), max(end-3, 0), random.IntN(size)} {
			_, to := span()
			to = max(from, to)
			want := from + slices.Index(append(slices.Clone(hidden[from:to]), true), true)
			require.Equal(t, base+sys.Addr(want), firstBit(base+sys.Addr(from), base+sys.Addr(to)))
			n := min(to-from, 70)
			require.Equal(t, want >= from+n, Accessible(base+sys.Addr(from), uintptr(n)))
		}
	}
}

func TestHolderFindsTheInnermostOfNestedBlocks(t *testing.T) {
	// Each aligned span of 1, 8, 64 or 512 bytes may be a block.
	type extent struct {
		start sys.Addr
		size  uintptr
	}
	const base, room = 0x10000, 2048
	random, made := rand.New(rand.NewPCG(3, 4)), map[extent]Live{}
	var p Pool
	for range 3000 {
		size := uintptr(1) << (3 * random.IntN(4))
		e := extent{sys.Addr(base + uintptr(random.IntN(room))&^(size-1)), size}
		if block, exists := made[e]; exists {
			block.Free(heap.Event{})
			delete(made, e)
		} else if size == 512 || random.IntN(8) == 0 {
			p.Allocate(e.start, e.size, 0, heap.Event{})
			made[e] = Live{blocks.find(e.start, e.start+1, func(i id) bool { return i.node().state == live && i.node().size == size })}
		}

		a := sys.Addr(base + random.IntN(room))
		var want extent
		for outer := range made {
			hosts := false
			for inner := range made {
				hosts = hosts || inner.size < outer.size && uintptr(inner.start-outer.start) < outer.size
			}
			if uintptr(a-outer.start) < outer.size && !hosts {
				want = outer
			}
		}
		var got extent
		if number, _, found := Holder(a); found {
			got = extent{Numbered(number).Start, Numbered(number).Size}
		}
		require.Equal(t, want, got)
	}
}
