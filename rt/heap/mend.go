package heap

import (
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// Mend restores the poison that a bad write has overwritten among the n bytes at a.
func Mend(a sys.Addr, n uintptr) {
	for end := a.Plus(n); a < end && Holds(a); {
		pageEnd := min(sys.PageAfter(a), end)
		if !isMapped(a) {
			a = pageEnd
		}
		for ; a < pageEnd; a++ {
			if Room(a) == 0 {
				poison(a, 1)
			}
		}
	}
}

// runOn counts the pages in a row that Back has put past the end of mapped memory.
var runOn struct {
	next  sys.Addr
	pages int
}

// Back puts poisoned pages under those of the n bytes at a that have none, as in a freed large
// block, so that a bad access can complete. It reports whether it could.
//
// A loop that runs on outside any block ends as it would natively: it meets zeros, and at last a fault.
func Back(a sys.Addr, n uintptr) bool {
	const poisonedPages, mostPages = 16, 256
	for page := a &^ (sys.PageSize - 1); page < a.Plus(n) && Holds(page); page += sys.PageSize {
		if isMapped(max(page, a)) {
			continue
		}
		// A run goes on at the page after the last one, or at the page before it.
		at := chunkAt(page)
		if block, _ := at.block(); page < block.End() || page != runOn.next && page+2*sys.PageSize != runOn.next {
			runOn.pages = 0
		}
		if runOn.next, runOn.pages = page+sys.PageSize, runOn.pages+1; runOn.pages > mostPages {
			return false
		}
		if !mem.Lend(page) && !mem.Reopen(page) {
			if !sys.Readable(page) {
				return false
			}
		} else if runOn.pages <= poisonedPages {
			poison(page, sys.PageSize)
		}
	}
	return true
}

// isMapped spares the system call for slabs.
func isMapped(a sys.Addr) bool {
	return regionAt(a) == 0 && slabs.mapped.has(slabAt(a)) || sys.Readable(a&^7)
}
