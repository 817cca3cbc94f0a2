package heap

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// Mend restores the poison that a bad write has overwritten among the n bytes at a.
func Mend(a sys.Addr, n uintptr) {
	for end := a.Plus(n); a < end && Holds(a); {
		pageEnd := min(a|(sys.PageSize-1)+1, end)
		if !isMapped(a) {
			a = pageEnd
		}
		for ; a < pageEnd; a++ {
			if Room(a) == 0 {
				*sys.At[byte](a) = abi.Poison
			}
		}
	}
}

// Back puts poisoned pages under those of the n bytes at a that have none, as in a freed large
// block, so that a bad access can complete. It reports whether it could.
func Back(a sys.Addr, n uintptr) bool {
	for page := a &^ (sys.PageSize - 1); page < a.Plus(n) && Holds(page); page += sys.PageSize {
		if isMapped(max(page, a)) {
			continue
		}
		if mem.Lend(page) || mem.Reopen(page) {
			sys.Fill(page, sys.PageSize, abi.Poison)
		} else if !sys.Readable(page) {
			return false
		}
	}
	return true
}

// isMapped spares the system call for slabs.
func isMapped(a sys.Addr) bool {
	return regionAt(a) == 0 && slabs.mapped.has(slabAt(a)) || sys.Readable(a&^7)
}
