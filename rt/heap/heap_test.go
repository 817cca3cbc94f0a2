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

func TestMain(m *testing.M) {
	Start(Tuning{})
	m.Run()
}

func isAll(value byte, a sys.Addr, n uintptr) bool {
	return bytes.Count(sys.Slice[byte](a, n), []byte{value}) == int(n)
}

// outOfReach reports whether each of the n bytes at a is poison or faults.
func outOfReach(a sys.Addr, n uintptr) bool {
	for end := a.Plus(n); a < end; {
		next := min(sys.PageAfter(a), end)
		if sys.Readable(a&^7) && !isAll(abi.Poison, a, uintptr(next-a)) {
			return false
		}
		a = next
	}
	return true
}

func (c *Cache) malloc(size uintptr) sys.Addr {
	return c.Allocate(size, 0, &fresh, report.Malloc, Event{})
}

func (c *Cache) free(t *testing.T, a sys.Addr) {
	block, live := Find(a)
	require.True(t, live && c.Free(&block, Event{}))
}

func (c *Cache) realloc(t *testing.T, a sys.Addr, size uintptr) sys.Addr {
	block, _ := Find(a)
	a, live := c.Resize(&block, size, Event{}, func(sys.Addr) {})
	require.True(t, live)
	return a
}

func TestClassesAreTheSmallestThatFit(t *testing.T) {
	for class := classID(3); class < classID(classCount); class++ {
		assert.Equal(t, class, classFor(class.chunkSize(), 0))
		assert.Equal(t, class, classFor((class-1).chunkSize()+1, 0))
	}
	for r := regionID(2); r < regionCount; r++ {
		assert.Equal(t, r, regionFor(r.chunkSize(), 0))
		assert.Equal(t, r, regionFor((r-1).chunkSize()+1, 0))
	}
	assert.LessOrEqual(t, int(regionCount), regions)
}

func TestLocateDividesExactly(t *testing.T) {
	for r := regionID(1); r < regionCount; r++ {
		size := r.chunkSize()
		g := geometry{reciprocal: ^uint64(0)/uint64(size) + 1}
		last := (regionSize - 1) / size * size
		for _, offset := range []uintptr{0, size - 1, size, last - 1, last, regionSize - 1} {
			assert.EqualValues(t, offset/size, g.locate(offset))
		}
	}
}

func TestEverySmallSizeIsPaintedExactly(t *testing.T) {
	var c Cache
	for size := uintptr(1); size <= smallLimit+abi.Granule; size++ {
		a := c.malloc(size)
		require.True(t, isAll(DefaultFill, a, min(size, FilledPrefix)), "size %d", size)
		requireWellFormed(t, a, size)
		if !c.QuickFree(a, size, report.Malloc, Event{}) {
			c.free(t, a)
		}
		require.True(t, outOfReach(a, size), "size %d", size)
	}
}

func TestQuickResizeKeepsAndPaintsExactly(t *testing.T) {
	var c Cache
	const written = 7
	served := 0
	for _, old := range []uintptr{0, 1, 15, 16, 17, 40, 64, 65, 300, 1024, 1900} {
		for size := uintptr(1); size <= alwaysMoved; size += 1 + size/40 {
			c.free(t, c.malloc(size))
			a, kept := c.malloc(old), min(old, size)
			sys.Fill(a, old, written)
			moved, _, _ := c.QuickResize(a, size, Event{})
			if moved == 0 {
				requireWellFormed(t, a, old)
				moved = c.realloc(t, a, size)
			} else {
				served++
			}
			require.True(t, isAll(written, moved, kept) && isAll(DefaultFill, moved.Plus(kept), size-kept), "from %d to %d", old, size)
			require.True(t, outOfReach(a, old) && !Addressable(a, 1), "from %d to %d", old, size)
			requireWellFormed(t, moved, size)
			c.free(t, moved)
		}
	}
	assert.Greater(t, served, 1000)
}

// requireWellFormed checks all that probes and range checks rely on.
func requireWellFormed(t *testing.T, a sys.Addr, size uintptr) {
	require.Zero(t, a%abi.Granule)
	at := chunkAt(a)
	require.True(t, outOfReach(a-abi.Granule, abi.Granule) && outOfReach(a.Plus(size), max(redzoneFor(size), at.capacity()-size)), "size %d", size)
	require.True(t, Addressable(a, size))
	require.False(t, Addressable(a, size+1) || Addressable(a-1, 1) || Addressable(a.Plus(size), 1) || Addressable(a, ^uintptr(0)))
	for _, near := range []sys.Addr{a, a.Plus(size)} {
		block, found := Nearest(near)
		require.True(t, found)
		require.Equal(t, [2]uintptr{uintptr(a), size}, [2]uintptr{uintptr(block.Start), block.Size})
	}
}

func TestRandomUse(t *testing.T) {
	t.Run("with mappings to spare", useRandomly)
	mappings.add(2 * mappingBudget)
	defer mappings.add(-2 * mappingBudget)
	t.Run("with none", useRandomly)
}

func useRandomly(t *testing.T) {
	var c Cache
	random := rand.New(rand.NewPCG(1, 2))
	var blocks [32]struct {
		a    sys.Addr
		size uintptr
		fill byte
	}
	for range 2500 {
		b, size := &blocks[random.IntN(len(blocks))], uintptr(random.IntN(1<<random.IntN(23)))
		require.True(t, isAll(b.fill, b.a, b.size))
		old, kept := *b, uintptr(0)
		if b.a != 0 && random.IntN(3) == 0 {
			for range 1 + random.IntN(2)*maxMoves {
				b.a = c.realloc(t, b.a, size)
			}
			kept = min(size, old.size)
			require.True(t, isAll(old.fill, b.a, kept))
		} else {
			if b.a != 0 {
				require.False(t, c.QuickFree(b.a, report.AnySize, report.New, Event{}))
				if !c.QuickFree(b.a, report.AnySize, report.Malloc, Event{}) {
					c.free(t, b.a)
				}
				require.False(t, c.QuickFree(b.a, report.AnySize, report.Malloc, Event{}) || Addressable(b.a, 1))
				require.True(t, outOfReach(b.a, b.size))
			}
			alignment, paint := uintptr(1)<<random.IntN(14), PaintFor(random.IntN(2) == 0)
			if b.a = 0; alignment <= abi.Granule {
				b.a, _ = c.QuickAllocate(size, paint, report.Malloc, Event{})
			}
			if b.a == 0 {
				b.a = c.Allocate(size, alignment, paint, report.Malloc, Event{})
			}
			require.Zero(t, uintptr(b.a)%alignment)
			require.True(t, isAll(paint[0], b.a, min(size, FilledPrefix)) && (paint != &zeroes || isAll(0, b.a, size)))
		}
		requireWellFormed(t, b.a, size)
		require.Equal(t, -1, bytes.IndexByte(sys.Slice[byte](b.a.Plus(kept), size-kept), abi.Poison), "a new block holds poison")
		b.size, b.fill = size, byte(random.IntN(abi.Poison))
		sys.Fill(b.a, size, b.fill)
	}
	for _, b := range blocks {
		c.free(t, b.a)
	}
	assert.Zero(t, c.InUse())
}

func TestNothingAroundBlocksIsInReach(t *testing.T) {
	var c Cache
	c.malloc(24)
	for a, end := slabID(0).start(), (slabs.count + 1).start(); a < end; {
		at, room := chunkAt(a), Room(a)
		if !outOfReach(a.Plus(room), at.capacity()-room) {
			t.Fatalf("the chunk at %#x", a)
		}
		a = a.Plus(at.capacity())
	}
}

func TestQuarantineDelaysReuseAndThenEnds(t *testing.T) {
	for _, size := range []uintptr{48, 3000, 30_000, 200_000, 3 << 20} {
		var c Cache
		first := c.malloc(size)
		at := chunkAt(first)
		held, freed := at.capacity()+overhead, uintptr(0)
		c.free(t, first)
		for !at.record.live() && *at.record != 0 && freed < 2*defaultQuarantine {
			a := c.malloc(size)
			if a == first {
				break
			}
			c.free(t, a)
			freed += held
		}
		assert.GreaterOrEqual(t, freed, uintptr(defaultQuarantine), "size %d", size)
		assert.Less(t, Mapped(), uintptr(8*defaultQuarantine), "size %d", size)
	}
}

func TestFreeMemoryPassesBetweenSizesAndGoesBack(t *testing.T) {
	const live = 30 << 20
	var c Cache
	reclaim()
	before := Mapped()
	for _, size := range []uintptr{200, 900, 5000, 20_000, 70_000} {
		blocks := make([]sys.Addr, live/size)
		for i := range blocks {
			blocks[i] = c.malloc(size)
		}
		assert.Less(t, Mapped()-before, uintptr(3*live), "size %d", size)
		for _, a := range blocks {
			c.free(t, a)
		}
	}
	Trim()
	assert.Less(t, Mapped(), before+defaultQuarantine*5/4)
}

func TestAGrowingBlockMovesAtFirstAndThenSeldom(t *testing.T) {
	var c Cache
	a, copied := c.malloc(2000), uintptr(0)
	for i, size := 0, uintptr(2008); size < 3<<20; i, size = i+1, size+40 {
		grown := c.realloc(t, a, size)
		require.True(t, grown != a || i >= maxMoves)
		if grown != a || i%1000 == 0 {
			requireWellFormed(t, grown, size)
		}
		if grown != a {
			copied += size
		}
		a = grown
	}
	assert.Less(t, copied, uintptr(4*3<<20))
	for a, i := c.malloc(100), 0; i < 3*maxMoves; i++ {
		old := a
		a = c.realloc(t, a, 100)
		assert.NotEqual(t, old, a)
	}
}

func TestRecordsKeepTheirEvents(t *testing.T) {
	for _, size := range []uintptr{33, 33_000, 330_000} {
		var c Cache
		born, died := Event{Stack: 7, Thread: UnknownThread}, Event{Stack: 9, Thread: 3}
		a := c.Allocate(size, 0, &fresh, report.NewArray, born)
		live, _ := Find(a)
		c.Free(&live, died)
		block, _ := Nearest(a + 5)
		assert.Equal(t, Block{Start: a, Form: report.Form{Size: size, Family: report.NewArray}, Freed: true, Allocation: born}, block)
		assert.Equal(t, died, block.FreeEvent())
	}
}

func TestOnlyOneOfTwoRacingThreadsFreesABlock(t *testing.T) {
	Share()
	for _, size := range []uintptr{40, 5000, 300_000} {
		var first, second Cache
		block, _ := Find(first.malloc(size))
		require.True(t, first.Free(&block, Event{Thread: 1}))
		assert.False(t, second.Free(&block, Event{Thread: 2}))
		_, live := second.Resize(&block, size+1, Event{Thread: 2}, func(sys.Addr) {})
		assert.False(t, live)
		freed, _ := Nearest(block.start)
		assert.Equal(t, ThreadID(1), freed.FreeEvent().Thread)
	}
}

func TestImpossibleSizesFailAndChangeNothing(t *testing.T) {
	var c Cache
	a := c.malloc(40)
	for _, size := range []uintptr{MaxSize + 1, 1 << 63, ^uintptr(0)} {
		assert.Zero(t, c.malloc(size))
		assert.Zero(t, c.realloc(t, a, size))
		requireWellFormed(t, a, 40)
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
				a := c.Allocate(uintptr(8+(i*37+id)%2000), 0, &fresh, report.Malloc, Event{Thread: ThreadID(id)})
				*sys.At[sys.Addr](a) = a
				passed <- a
				a = <-passed
				block, live := Find(a)
				if !assert.True(t, live && *sys.At[sys.Addr](a) == a) {
					return
				}
				c.Free(&block, Event{Thread: ThreadID(id)})
			}
		})
	}
	group.Wait()
}

func TestAdviceFromAnotherThreadDoesNotFailAFree(t *testing.T) {
	Share()
	var c Cache
	freed, _ := Find(c.malloc(40))
	resized, _ := Find(c.malloc(40))
	NoteAdvice(freed.start, 1)
	NoteAdvice(resized.start, 1)
	assert.True(t, c.Free(&freed, Event{}))
	_, live := c.Resize(&resized, 50, Event{}, func(sys.Addr) {})
	assert.True(t, live)
}

func TestTheLatestFreeIsFoundInAnOlderBatch(t *testing.T) {
	const size = 7000
	var slow, quick Cache
	slow.free(t, slow.malloc(1))
	a := quick.malloc(size)
	block, _ := Find(a)
	quick.Free(&block, Event{Stack: 1, Thread: 1})
	quick.Flush()
	lock.Lock()
	arenaOf(1).arena().releaseAfter(0)
	lock.Unlock()
	for slow.malloc(size) != a {
	}
	block, _ = Find(a)
	slow.Free(&block, Event{Stack: 2})
	freed, _ := Nearest(a)
	assert.Equal(t, Event{Stack: 2}, freed.FreeEvent())
}

func TestNewestBlocksAreKnownWithoutTheirAddresses(t *testing.T) {
	var c Cache
	assert.Zero(t, c.NewestBlocks())
	for range 1000 {
		a, b := c.malloc(24), c.malloc(3000)
		require.Subset(t, c.NewestBlocks(), []uintptr{uintptr(a), uintptr(b)})
	}
}
