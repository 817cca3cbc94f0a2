package heap

import (
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// NoteAdvice precedes a system call that sets something for pages, such as their protection or
// MADV_DONTFORK. That ends when their block is freed.
func NoteAdvice(a sys.Addr, n uintptr) {
	for at := a; Holds(at) && uintptr(at-a) < n; {
		c := chunkAt(at)
		if c.record == nil {
			return
		}
		if r := *c.record; r.live() {
			c.record.replace(r, r|advisedBit)
		}
		at = c.start.Plus(c.capacity())
	}
}

// dropAdvice gives a small or medium chunk new pages, where they are all its own.
func (c *chunk) dropAdvice() {
	first, end := sys.Addr(sys.RoundUp(uintptr(c.start), sys.PageSize)), c.start.Plus(c.capacity())&^(sys.PageSize-1)
	if first < end && mem.Replace(first, uintptr(end-first)) {
		if c.region == 0 && c.id.slab() >= hugeSlabs {
			mem.PreferHugePages(first, uintptr(end-first)) // so that it joins its neighbours' mapping again
		}
		poison(first, uintptr(end-first))
	}
}
