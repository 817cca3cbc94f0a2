package failure

import (
	"hoist/internal/options"
	"hoist/report"
	"hoist/rt/leak"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/threads"
)

// showHeap prints the summary of the heap, the loss records and the summary of leaks, as far as the options ask.
func showHeap(groups []leak.Group) {
	o := &self.Process.Options
	if l := valgrindLayout(); !o.Quiet && !l.XML {
		var inUse report.Total
		for i := range groups {
			inUse.Add(groups[i].Total)
		}
		allocated := threads.Allocated()
		allocated.Add(pool.Allocated)
		if l.HeapSummary(inUse, allocated); o.Leaks == options.NoLeaks {
			l.NoLeakCheck()
		}
		flushValgrind()
	}
	if o.Leaks != options.NoLeaks {
		showLeaks(groups, o.Leaks == options.FullLeaks, AllLeaks)
	}
}

// showLeaks is printLeaks in Valgrind's layouts. It takes groups from which none has been suppressed, since
// Valgrind matches each record by itself. Only in full does it list and count them.
func showLeaks(groups []leak.Group, full bool, which LeakChange) {
	o := &self.Process.Options
	frames := o.Valgrind.LeakFrames
	if frames == 0 {
		frames = shownCallers()
	}
	records := leak.LossRecords(groups, frames)
	if suppressions.count > 0 {
		markSuppressed(records)
	}
	compareWithLatest(records)
	var totals [report.LeakKindCount]report.Total
	for i := range records {
		g := &records[i]
		if g.Suppressed {
			totals[report.Suppressed].Add(g.Total)
		} else {
			totals[g.Kind].Add(g.Total)
		}
		if full && o.FailingLeaks.Has(g.Kind) && which.includes(g) {
			countLeak(g.Suppressed)
		}
	}
	if latest.totals = totals; full {
		showLossRecords(records, which)
	}
	if l := valgrindLayout(); !o.Quiet && !l.XML {
		l.LeakSummary(&totals, full, o.ShownLeaks)
		flushValgrind()
	}
}

func countLeak(suppressed bool) {
	switch {
	case suppressed:
		tally.suppressed.Add(1)
		tally.suppressedContexts++
	case !self.Process.IsFork || threads.Table.Started == 0: // or else blocks that only its parent's other threads held look lost
		tally.errors.Add(1)
		tally.contexts++
	}
}

func showLossRecords(records []leak.Group, which LeakChange) {
	isShown := func(g *leak.Group) bool {
		return !g.Suppressed && self.Process.Options.ShownLeaks.Has(g.Kind) && which.includes(g)
	}
	var names naming
	names.start()
	for i := range records {
		if g := &records[i]; isShown(g) {
			names.askStack(g.Stack.Trace())
		}
	}
	names.fetch()
	for i := range records {
		if g := &records[i]; isShown(g) {
			r := newReport(g.Kind.Kind(), nil)
			r.Stack, r.Leak = names.resolveStack(g.Stack.Trace()), g.Total
			r.Loss = report.Loss{Indirect: g.Indirect, Number: uintptr(i + 1), Of: uintptr(len(records))}
			if which != AllLeaks {
				r.Loss.Before = &g.Before
			}
			showReport(r, leakClass(g), g.Stack.Trace(), nil)
		}
	}
	names.end()
}
