package failure

import (
	"syscall"

	"hoist/internal/launch"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/debugger"
	"hoist/rt/leak"
	"hoist/rt/self"
	"hoist/rt/stack"
)

var leakSearch leak.Search

// checkLeaks reports leaks as the process ends. The caller holds the reporting lock.
func checkLeaks(r *self.Regs) {
	registers := calleeSaved(r)
	if groups, found := findLeaks(r.Frame(), registers[:], releaseLibraryBlocks); !found {
		noticeNoLeakCheck()
	} else if printLeaks(groups, self.Process.Options.Leaks, AllLeaks) {
		debugger.Report(r.Frame())
	}
	leakSearch.Release()
}

func noticeNoLeakCheck() {
	self.Notice(self.Process.Settings[launch.Program], "leaks not checked: that needs /proc, some free memory, and no call of the allocator left unfinished")
}

func calleeSaved(r *self.Regs) [7]uintptr {
	return [...]uintptr{r.BX, r.BP, r.R12, r.R13, r.R14, r.R15, uintptr(r.Frame().SP)}
}

// searchLeaks returns the groups of a new search, with none suppressed.
func searchLeaks(at stack.Frame, registers []uintptr, release func() bool) ([]leak.Group, bool) {
	// At the end, the files that the search opens must not take the place of a closed standard error.
	if release != nil {
		sys.Call(syscall.SYS_DUP2, uintptr(Stderr()), uintptr(sys.Stderr))
	}
	if leakSearch.Heuristics = self.Process.Options.Heuristics; !leakSearch.Run(at, registers, &reporting.files, release) {
		return nil, false
	}
	return leakSearch.Groups()
}

func findLeaks(at stack.Frame, registers []uintptr, release func() bool) ([]leak.Group, bool) {
	groups, found := searchLeaks(at, registers, release)
	if !found || suppressions.count == 0 {
		return groups, found
	}
	if markSuppressed(groups); !leakSearch.Suppress(groups) {
		return nil, false
	}
	return leakSearch.Groups()
}

// printLeaks shows the groups that the user asked for, and reports whether any fails the run.
func printLeaks(groups []leak.Group, mode options.LeakCheck, which LeakChange) (failed bool) {
	o := &self.Process.Options
	shown, failing := o.ShownLeaks, o.FailingLeaks
	if mode != options.FullLeaks {
		shown, failing = 0, 0
	}
	compareWithLatest(groups)
	var totals [report.LeakKindCount]report.Total
	var listed report.Total
	listsError := false
	for i := range groups {
		g := &groups[i]
		if totals[g.Kind].Add(g.Total); !which.includes(g) {
			continue
		}
		if shown.Has(g.Kind) {
			listed.Add(g.Total)
		}
		if failing.Has(g.Kind) {
			failed, listsError = true, listsError || shown.Has(g.Kind)
			// A forked child does not fail: blocks that only its parent's other threads held look lost, and the
			// parent may rely on its status.
			if !self.Process.IsFork {
				tally.errors.Add(1)
				tally.contexts++
			}
		}
	}
	latest.totals = totals
	wantsTotals := !o.Quiet && o.Format == options.Text && (listed.Blocks > 0 || failed || mode == options.LeakSummary)
	if listed.Blocks == 0 && !wantsTotals && !failed {
		return false
	}
	text, out := layout(), openOutput()
	if out.failsRun = failed; listed.Blocks > 0 {
		text.LeakHeadline(sys.Pid(), listsError)
	}
	for i := range groups {
		if g := &groups[i]; shown.Has(g.Kind) && which.includes(g) {
			r := newReport(g.Kind.Kind(), g.Stack.Trace())
			r.Leak = g.Total
			text.Report(r)
			offerSuppression(text.Text, leakClass(g), g.Stack.Trace())
			out.write(text.Text)
		}
	}
	if wantsTotals {
		text.LeakTotals(sys.Pid(), &totals)
	}
	if listed.Blocks > 0 {
		text.LeakSummary(listed, listsError)
	}
	out.write(text.Text)
	out.close()
	return failed
}
