package libc

import (
	"bytes"
	"syscall"

	"hoist/x86"
	"hoist/x86/emulate"
)

// A heapTrial tries one candidate, in a copy of the process. It may use the functions that have been named.
type heapTrial struct {
	*process
	known     *recognizer
	candidate x86.Addr
	spare     uint64
}

type allocatorTrial struct {
	name   string
	passes func(heapTrial) bool
}

// allocatorTrials is in order: a function takes the first name whose trial it passes.
var allocatorTrials = []allocatorTrial{
	{"malloc", func(t heapTrial) bool {
		return t.gives(32, 16, 32) && t.gives(3000, 16, 3000) && t.gives(300_000, 16, 300_000) && !t.gives(32, 4096, 32) && t.try(impossibleSize) == 0
	}},
	{"free", func(t heapTrial) bool {
		large := t.malloc(1 << 20)
		t.try(0)
		t.try(t.malloc(24))
		t.try(large)
		return t.unmapped.Contains(x86.Addr(large))
	}},
	{"realloc", func(t heapTrial) bool {
		contents, old := []byte("the contents of a block"), t.malloc(24)
		t.malloc(24)
		t.Write(old, contents)
		moved := t.try(old, 5000)
		return moved != old && t.holds(moved, contents) && t.try(moved, impossibleSize) == 0 && t.gives(3000, 16, 0, 3000)
	}},
	{"calloc", func(t heapTrial) bool {
		return t.gives(15000, 16, 5, 3000) && t.gives(15000, 16, 3000, 5) && t.holds(t.try(3, 100), make([]byte, 300)) && t.try(1<<33, 1<<33) == 0
	}},
	{"malloc_usable_size", func(t heapTrial) bool { return t.try(t.malloc(100))-100 < 32 && t.try(t.malloc(2000))-2000 < 32 }},
	{"memalign", func(t heapTrial) bool { return t.aligns() && t.try(48, 8) != 0 }},
	{"aligned_alloc", heapTrial.aligns},
	{"posix_memalign", func(t heapTrial) bool {
		return uint32(t.try(scratch, 48, 8)) == uint32(syscall.EINVAL) && uint32(t.try(scratch, 4096, 8)) == 0 && isBlock(t.Load(scratch, 8), 4096)
	}},
	{"pvalloc", func(t heapTrial) bool {
		return t.gives(32, 4096, 32) && t.call(t.known.addressOf("malloc_usable_size"), 0, t.try(32)) >= 4096
	}},
	{"valloc", func(t heapTrial) bool { return t.gives(32, 4096, 32) && t.gives(30_000, 4096, 30_000) }},
}

const impossibleSize = 1 << 46

func (t heapTrial) try(args ...uint64) uint64 { return t.call(t.candidate, t.spare, args...) }

func (t heapTrial) malloc(size uint64) uint64 { return t.call(t.known.addressOf("malloc"), 0, size) }

func isBlock(a, alignment uint64) bool {
	return breakStart <= a && a < emulate.RAMEnd && a%alignment == 0
}

// gives reports whether two calls give two aligned blocks that do not overlap.
func (t heapTrial) gives(size, alignment uint64, args ...uint64) bool {
	first := t.try(args...)
	if !isBlock(first, alignment) {
		return false
	}
	second := t.try(args...)
	return isBlock(second, alignment) && max(first, second)-min(first, second) >= size
}

func (t heapTrial) aligns() bool {
	return t.gives(24, 8192, 8192, 24) && t.gives(30_000, 256, 256, 30_000)
}

func (t heapTrial) holds(a uint64, contents []byte) bool {
	found := make([]byte, len(contents))
	t.Read(a, found)
	return isBlock(a, 16) && bytes.Equal(found, contents)
}
