package watch

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/heap"
)

// A page that holds variables cannot be protected. Its functions stay translated for as long as
// invalidation checks see every access in the process, and none has touched them. Then they are all
// dropped at once, since the first that ran unchecked could change the others.

// Watched holds the writable code of one module. A span over two would take in the heap.
var Watched abi.CodeSpan

var (
	owner   code // of Watched
	relying bool // on checks, for the owner's pages that hold variables
	unseen  bool // some code in the process has no checks
)

// Misses reports whether the n bytes at a lie outside Watched.
//
//go:nosplit
//hoist:inline
func Misses(a sys.Addr, n uintptr) bool {
	if a < Watched.Start {
		return n <= uintptr(Watched.Start-a) || Watched.Size == 0
	}
	return uintptr(a-Watched.Start) >= Watched.Size
}

// Writable reports whether they are addressable too.
//
//go:nosplit
func Writable(a sys.Addr, n uintptr) bool { return Misses(a, n) && heap.Addressable(a, n) }

// Touch runs before an access that may overlap Watched.
func Touch(start sys.Addr, n uintptr, writes bool) {
	const longest = 1 << 47
	mask := enter()
	if touch(start, min(n, longest), writes) && writes {
		// A protected page faults, and so do the traps of a dropped function.
		mask &^= sys.Only(syscall.SIGSEGV)
	}
	leave(mask)
}

// touch gives up the pages that only checks watch, if an access would change a function or see a patch.
func touch(start sys.Addr, n uintptr, writes bool) bool {
	from, to := max(start, Watched.Start), min(start.Plus(n), Watched.Start.Plus(Watched.Size))
	if from >= to || !(writes && owner.hasCode(from, to)) && len(owner.header.PatchesIn(owner.linked(from), owner.linked(to))) == 0 {
		return false
	}
	stopRelying()
	return true
}

// watchByChecks widens Watched to the functions and patches in a range, unless another module needs it.
func (c code) watchByChecks(from, to sys.Addr) bool {
	first, end := c.header.SymbolsIn(c.linked(from), c.linked(to))
	if first == end || relying && owner != c {
		return first == end
	}
	functions := c.header.Functions()
	low, high := c.header.Loaded(functions[first].Start), c.header.Loaded(functions[end-1].End())
	for _, patch := range c.header.PatchesIn(c.linked(from), c.linked(to)) {
		low, high = min(low, c.header.Loaded(patch.At)), max(high, c.header.Loaded(patch.At)+sys.Addr(patch.Size))
	}
	if low, high = max(low, from), min(high, to); owner == c {
		low, high = min(low, Watched.Start), max(high, Watched.Start.Plus(Watched.Size))
	}
	// In this order, a thread that reads between the two still finds all that there was.
	owner, Watched.Size = c, uintptr(high-low)
	Watched.Start = low
	return true
}

// Unseen says that code without checks is about to run.
func Unseen() {
	if unseen {
		return
	}
	mask := enter()
	stopRelying()
	leave(mask)
}

func stopRelying() {
	if unseen = true; !relying {
		return
	}
	relying = false
	for _, pages := range owner.header.WritableCode() {
		if pages.HasData != 0 {
			owner.drop(owner.header.Loaded(pages.Start), owner.header.Loaded(pages.End))
		}
	}
}
