package failure

import (
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/self"
)

// AfterInput ends the process if the input that a fuzzer has given it has led to an error that did not: one
// in a child, or under keep_going. If mayHaveLeaked is set, and leaks are errors, it looks for those too.
func AfterInput(r *self.Regs, mayHaveLeaked bool) {
	searches := mayHaveLeaked && self.Process.Options.Leaks == options.FullLeaks
	if searches || tally.contexts > 0 || familyFailed() {
		judgeInput(r, searches)
	}
}

//go:noinline
func judgeInput(r *self.Regs, searches bool) {
	mask := sys.SetMask(sys.AllSignals)
	if reporting.lock.Lock(); searches {
		checkLeaks(r)
	}
	if tally.contexts > 0 || familyFailed() {
		halt(r.Frame())
	}
	reporting.lock.Unlock()
	sys.SetMask(mask)
}
