package heap

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
	"hoist/report"
)

// These tests run as if the heap had all the mappings that it may.

func spendMappings(t *testing.T) {
	reclaim()
	mappings.add(2 * mappingBudget)
	t.Cleanup(func() { mappings.add(-2 * mappingBudget) })
}

// recycle frees the middle one of three new blocks after doing something to it, and returns a zeroed
// block in the same chunk.
func recycle(t *testing.T, size uintptr, prepare func(block []byte)) sys.Addr {
	var c Cache
	spendMappings(t)
	defer func(old Tuning) { tuning = old }(tuning)
	tuning.Quarantine = 1
	var a, before sys.Addr
	for next := sys.Addr(0); before == 0 || next-a != a-before; {
		before, a, next = a, next, c.malloc(size)
	}
	prepare(sys.Slice[byte](a, size))
	c.free(t, a)
	require.True(t, outOfReach(a, size))
	for range 1000 {
		if c.Allocate(size, 0, &zeroes, report.Malloc, Event{}) == a {
			return a
		}
	}
	require.FailNow(t, "the chunk is never reused")
	return 0
}

func TestProtectionEndsWithASealedBlock(t *testing.T) {
	const size = 270_000
	a := recycle(t, size, func(block []byte) {
		NoteAdvice(sys.AddrOf(&block[0]), size)
		require.NoError(t, syscall.Mprotect(block, syscall.PROT_NONE))
	})
	assert.True(t, isAll(0, a, size))
}

// Locked pages, as under mlockall, can be neither sealed nor given back.
func TestLockedPagesAreZeroedForReuse(t *testing.T) {
	const size = 340_000
	a := recycle(t, size, func(block []byte) { require.NoError(t, syscall.Mlock(block[:sys.PageSize])) })
	assert.True(t, isAll(0, a, size))
	requireWellFormed(t, a, size)
}

func TestSealedChunksAreReusedThoughHolesAreOlder(t *testing.T) {
	const size = 700_000
	var c Cache
	spendMappings(t)
	c.free(t, c.malloc(size))
	var ring [4]sys.Addr
	for range 100 {
		c.malloc(size) // the ring starts next to a block that stays
	}
	seen := map[sys.Addr]bool{}
	for i := range 1000 {
		a := &ring[i%len(ring)]
		if *a != 0 {
			c.free(t, *a)
		}
		*a = c.malloc(size)
		seen[*a] = true
	}
	stillMapped := 0
	for a := range seen {
		at := chunkAt(a)
		stillMapped += count(at.paged().backing == wholly)
	}
	assert.Less(t, stillMapped, 3*defaultQuarantine/size)
}

func TestWhollyMappedBlocksResizeInPlace(t *testing.T) {
	var c Cache
	spendMappings(t)
	a, copied := c.malloc(200_000), uintptr(0)
	for size := uintptr(200_000); size < 3<<20; size += 5000 {
		grown := c.realloc(t, a, size)
		if grown != a {
			copied += size
		}
		a = grown
	}
	assert.Less(t, copied, uintptr(4*3<<20))
	a = c.realloc(t, a, 2<<20)
	requireWellFormed(t, a, 2<<20)
}

func TestHugeBlocksMapOnlyTheirOwnPages(t *testing.T) {
	var c Cache
	spendMappings(t)
	a := c.malloc(65 << 20)
	at := chunkAt(a)
	assert.Equal(t, partly, at.paged().backing)
	c.free(t, a)
}
