package heap

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
)

func allPoison(a sys.Addr, n uintptr) bool {
	return bytes.Count(sys.Slice[byte](a, n), []byte{abi.Poison}) == int(n)
}

func mustFree(t *testing.T, c *Cache, a sys.Addr) {
	block, live := Find(a)
	require.True(t, live)
	c.Free(block, Event{})
}

func TestClassesAreTheSmallestThatFit(t *testing.T) {
	for class := classID(2); class < classCount; class++ {
		size := class.chunkSize()
		assert.Zero(t, size%abi.Granule)
		assert.Equal(t, class, classFor(size))
		assert.Equal(t, class, classFor((class-1).chunkSize()+1))
	}
	assert.LessOrEqual(t, classCount, regions)
}

func TestLocateDividesExactly(t *testing.T) {
	for class := classID(2); class < classCount; class++ {
		size := class.chunkSize()
		g := geometry{reciprocal: ^uint64(0)/uint64(size) + 1, size: size}
		last := (regionSize - 1) / size * size
		for _, offset := range []uintptr{0, size - 1, size, last - 1, last, regionSize - 1} {
			chunk, inChunk := g.locate(class.region().Plus(offset))
			assert.Equal(t, [2]uintptr{offset / size, offset % size}, [2]uintptr{chunk, inChunk})
		}
	}
}

// requireWellFormed checks all that probes and range checks rely on.
func requireWellFormed(t *testing.T, a sys.Addr, size uintptr) {
	require.Zero(t, a%abi.Granule)
	require.True(t, allPoison(a-abi.Granule, abi.Granule) && allPoison(a.Plus(size), abi.Granule), "size %d", size)
	require.True(t, Addressable(a, size))
	require.False(t, Addressable(a, size+1) || Addressable(a-1, 1) || Addressable(a.Plus(size), 1) || Addressable(a, ^uintptr(0)))
	for _, near := range []sys.Addr{a, a.Plus(size)} {
		block, found := Nearest(near)
		require.True(t, found)
		require.Equal(t, [2]uintptr{uintptr(a), size}, [2]uintptr{uintptr(block.Start), block.Size})
	}
}

func TestRandomUse(t *testing.T) {
	type held struct {
		size uintptr
		fill byte
	}
	var c Cache
	random := rand.New(rand.NewPCG(1, 2))
	var addrs [64]sys.Addr
	var blocks [64]held
	for range 4000 {
		i, size := random.IntN(len(addrs)), uintptr(random.IntN(1<<random.IntN(21)))
		old := blocks[i]
		if addrs[i] != 0 {
			require.Equal(t, int(old.size), bytes.Count(sys.Slice[byte](addrs[i], old.size), []byte{old.fill}))
			requireWellFormed(t, addrs[i], old.size)
		}
		kept := uintptr(0)
		if block, live := Find(addrs[i]); live && random.IntN(3) == 0 {
			addrs[i], live = c.Resize(block, size, Event{})
			require.True(t, live)
			kept = min(size, old.size)
			require.Equal(t, int(kept), bytes.Count(sys.Slice[byte](addrs[i], kept), []byte{old.fill}))
		} else {
			if live {
				require.False(t, c.QuickFree(addrs[i], report.AnySize, report.New, Event{}))
				require.True(t, c.QuickFree(addrs[i], report.AnySize, report.Malloc, Event{}) || c.Free(block, Event{}))
				require.False(t, c.QuickFree(addrs[i], report.AnySize, report.Malloc, Event{}))
				require.False(t, Addressable(addrs[i], 1))
				require.True(t, !holdsSmall(addrs[i]) || allPoison(addrs[i], old.size))
			}
			alignment, zeroed := uintptr(1)<<random.IntN(14), random.IntN(2) == 0
			if addrs[i] = 0; alignment <= abi.Granule {
				addrs[i], _ = c.QuickAllocate(size, report.Malloc, Event{})
			}
			if addrs[i] == 0 {
				addrs[i] = c.Allocate(size, alignment, zeroed, report.Malloc, Event{})
			}
			require.Zero(t, uintptr(addrs[i])%alignment)
			require.True(t, !zeroed || bytes.Count(sys.Slice[byte](addrs[i], size), []byte{0}) == int(size))
		}
		requireWellFormed(t, addrs[i], size)
		require.Equal(t, -1, bytes.IndexByte(sys.Slice[byte](addrs[i].Plus(kept), size-kept), abi.Poison), "a new block holds poison")
		blocks[i] = held{size, byte(random.IntN(abi.Poison))}
		copy(sys.Slice[byte](addrs[i], size), bytes.Repeat([]byte{blocks[i].fill}, int(size)))
	}
}

func TestQuarantineDelaysReuseAndThenEnds(t *testing.T) {
	for _, size := range []uintptr{48, 3000, 200_000} {
		var c Cache
		first := c.Allocate(size, abi.Granule, false, report.Malloc, Event{})
		var freed uintptr
		for a := first; ; freed += size {
			mustFree(t, &c, a)
			if a = c.Allocate(size, abi.Granule, false, report.Malloc, Event{}); a == first {
				break
			}
			require.Less(t, freed, uintptr(20*defaultQuarantine), "size %d is never reused", size)
		}
		assert.GreaterOrEqual(t, freed, uintptr(20_000_000), "size %d", size)
	}
}

func TestRecordsKeepTheirEvents(t *testing.T) {
	var c Cache
	born, died := Event{Stack: 7, Thread: UnknownThread}, Event{Stack: 9, Thread: 3}
	a := c.Allocate(33, abi.Granule, false, report.NewArray, born)
	live, _ := Find(a)
	c.Free(live, died)
	block, _ := Nearest(a + 5)
	assert.Equal(t, Block{Start: a, Form: report.Form{Size: 33, Family: report.NewArray}, Freed: true, Allocation: born, Free: died}, block)
}

func TestOnlyOneOfTwoRacingThreadsFreesABlock(t *testing.T) {
	Share()
	for _, size := range []uintptr{40, 5000, 300_000} {
		var first, second Cache
		block, _ := Find(first.Allocate(size, abi.Granule, false, report.Malloc, Event{}))
		require.True(t, first.Free(block, Event{Thread: 1}))
		assert.False(t, second.Free(block, Event{Thread: 2}))
		_, live := second.Resize(block, size+1, Event{Thread: 2})
		assert.False(t, live)
		freed, _ := Nearest(block.start)
		assert.Equal(t, ThreadID(1), freed.Free.Thread)
	}
}

func TestAFailedResizeKeepsTheBlock(t *testing.T) {
	var c Cache
	a := c.Allocate(40, abi.Granule, false, report.Malloc, Event{})
	block, _ := Find(a)
	moved, live := c.Resize(block, MaxSize+1, Event{})
	assert.Zero(t, moved)
	assert.True(t, live)
	requireWellFormed(t, a, 40)
}

func TestImpossibleSizesFail(t *testing.T) {
	var c Cache
	for _, size := range []uintptr{MaxSize + 1, 1 << 63, ^uintptr(0)} {
		assert.Zero(t, c.Allocate(size, abi.Granule, false, report.Malloc, Event{}))
	}
}

func TestThreadsFreeEachOthersBlocks(t *testing.T) {
	// The heap's lock sleeps behind the scheduler's back, so its holder must always be able to run.
	const threads = 8
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2 * threads))
	passed := make(chan sys.Addr, 100)
	var group sync.WaitGroup
	for id := range threads {
		group.Go(func() {
			var c Cache
			defer c.Flush()
			for i := range 20_000 {
				a := c.Allocate(uintptr(8+(i*37+id)%2000), abi.Granule, false, report.Malloc, Event{})
				*sys.At[sys.Addr](a) = a
				passed <- a
				a = <-passed
				block, live := Find(a)
				if !assert.True(t, live && *sys.At[sys.Addr](a) == a) {
					return
				}
				c.Free(block, Event{})
			}
		})
	}
	group.Wait()
}
