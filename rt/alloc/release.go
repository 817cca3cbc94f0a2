package alloc

import (
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// byFree is what free and realloc say of a block.
var byFree = report.Form{Size: report.AnySize, Alignment: report.AnyAlignment, Family: report.Malloc}

func release(from self.Caller, p sys.Addr, given report.Form) {
	if p == 0 {
		return
	}
	if block, ok := owned(from, p, given); ok {
		if shadow.Enabled {
			shadow.Freed(p, block.Size())
		}
		if t := threads.Of(from.TCB); t != nil && !t.Cache.Free(&block, eventOf(t, from)) {
			badRelease(from, p, given, false)
		}
	}
}

// owned returns the block at p if it may be released, with its hidden bytes revealed. It reports a call that does not fit it.
func owned(from self.Caller, p sys.Addr, given report.Form) (heap.Live, bool) {
	failure.TakePostponed()
	block, live := heap.Find(p)
	if !live || block.Form().Family != given.Family || !sameType(block.Form(), given) {
		badRelease(from, p, given, live)
	}
	if live && pool.Hiding {
		pool.Forget(p, block.Size())
	}
	return block, live
}

// sameType takes an alignment below a word's for none, as AddressSanitizer does.
func sameType(block, given report.Form) bool {
	const word = 8
	return (given.Size == report.AnySize || given.Size == block.Size) &&
		(given.Alignment == report.AnyAlignment || given.Alignment == block.Alignment || max(given.Alignment, block.Alignment) < word)
}

//go:noinline
func badRelease(from self.Caller, p sys.Addr, given report.Form, live bool) {
	e := failure.Error{Kind: report.BadFree, Access: failure.Access{Addr: p}, Bad: p, Given: given, Frame: from.Frame()}
	switch block, found := heap.Nearest(p); {
	case !live:
		if found && block.Start == p {
			e.Kind = report.DoubleFree
		}
	case block.Family == given.Family:
		if e.Kind = report.TypeMismatch; !self.Process.Options.TypeMismatch {
			return
		}
	default:
		if e.Kind = report.Mismatch; !self.Process.Options.Mismatch || ForwardNew || isFromRetry(block, given.Family) {
			return
		}
	}
	failure.Report(&e, false)
}

// isFromRetry recognises a block that the library's operator new has got after ours had failed:
// from malloc, once the new-handler had made room, or for an array from the plain operator.
func isFromRetry(block heap.Block, releaser report.Family) bool {
	if failedNew == 0 || releaser == report.Malloc {
		return false
	}
	if block.Family != report.Malloc {
		return block.Family == report.New && block.Size == failedNew
	}
	var buf [3]stack.Location
	trace := stack.ID(block.Allocation.Stack).Trace()
	for _, at := range trace.Visible(buf[:]) {
		if _, isOperator := sys.CutPrefix(at.Function(), "_Zn"); isOperator {
			return true
		}
	}
	return len(trace) == 0 // it has not been kept
}
