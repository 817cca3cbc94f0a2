package failure

import (
	"syscall"

	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/report/valgrind"
	"hoist/rt/leak"
	"hoist/rt/self"
	"hoist/rt/signals"
	"hoist/rt/stack"
)

// exitAsValgrind is BeforeExit under `hoist valgrind`. Each process has a verdict of its own.
func exitAsValgrind(r *self.Regs) {
	registers := calleeSaved(r)
	endValgrindLog(r.Frame(), registers[:], releaseLibraryBlocks)
	if status := self.Process.Options.ExitCode; status != 0 && tally.errors.Load() > 0 {
		r.DI = status
	}
}

// Terminate runs before a signal's default action. Under `hoist valgrind` it ends the log, and keeps the reporting lock.
//
//go:noinline
func Terminate(signal syscall.Signal, info *signals.Info, context *sys.Context) {
	exitIfReleasing()
	if asValgrind() && signals.Ends(signal) && sys.Pid() == self.Process.Pid {
		sys.SetMask(sys.AllSignals)
		reporting.lock.Lock()
		dieAsValgrind(signal, info, context)
		context.Mask = sys.AllSignals &^ sys.Only(signal)
	}
}

// crashAsValgrind is Crash for an error whose stack has been walked. Only a fault at an inaccessible address counts as an error.
func crashAsValgrind(e *Error, signal syscall.Signal, info *signals.Info, context *sys.Context) {
	if e.Kind == report.WildAccess && !sys.Readable(e.Bad&^7) {
		if entry := suppressionFor(errorClass(e), e.Stack); entry != nil {
			tally.suppressed.Add(1)
			tally.suppressedContexts++
			entry.count.Add(1)
		} else {
			printFatal(e)
		}
	}
	if sys.Pid() == self.Process.Pid {
		dieAsValgrind(signal, info, context)
	} else {
		reporting.lock.Unlock() // for the parent of a vfork
	}
}

func dieAsValgrind(signal syscall.Signal, info *signals.Info, context *sys.Context) {
	showDeath(signal, info, stack.WalkFault(reporting.stack[:], FrameOf(context)))
	at, registers := leak.Interrupted(context)
	endValgrindLog(at, registers[:], keepLibraryBlocks)
}

// keepLibraryBlocks stands for releaseLibraryBlocks after a signal, which may have stopped the libraries anywhere.
func keepLibraryBlocks() (askedLibc bool) { return true }

func showDeath(signal syscall.Signal, info *signals.Info, trace stack.Trace) {
	if o := &self.Process.Options; o.Quiet && !o.Valgrind.XML && (info.Code <= 0 || !signals.Faults.Has(signal)) {
		return
	}
	var names naming
	names.start()
	names.askStack(trace)
	names.fetch()
	death := valgrind.Death{Signal: signal, Code: info.Code, Address: info.Address, Thread: valgrindThread(), Stack: names.resolveStack(trace)}
	valgrindLayout().Death(&death)
	flushValgrind()
	names.end()
}

// haltAsValgrind ends a process that cannot go on after an error, or must not.
func haltAsValgrind(e *Error, atFault bool) {
	if o := &self.Process.Options; !o.KeepGoing {
		l := valgrindText()
		l.Line()
		l.Line("Exit program on first error (--exit-on-first-error=yes)")
		if flushValgrind(); o.Valgrind.XML {
			valgrindLayout().Finished(true)
			flushValgrind()
			showCounts()
		}
		finishRun()
		sys.Exit(o.ExitCode)
	}
	const unmapped = 1
	showDeath(syscall.SIGSEGV, &signals.Info{Code: unmapped, Address: e.Bad}, e.Stack)
	valgrindLayout().Finished(self.Process.Options.Quiet)
	flushValgrind()
	showCounts()
	die(syscall.SIGSEGV, callerOf(e, atFault))
}

// endValgrindLog prints all that follows the program's run. The arguments are those of a search for leaks.
func endValgrindLog(at stack.Frame, registers []uintptr, release func() bool) {
	o := &self.Process.Options
	valgrindLayout().Finished(o.Quiet)
	flushValgrind()
	showDescriptors()
	if o.Leaks == options.FullLeaks || !o.Quiet && !valgrindRun.silent {
		if groups, found := searchLeaks(at, registers, release); found {
			showHeap(groups)
		} else {
			noticeNoLeakCheck()
		}
		leakSearch.Release()
	}
	showCounts()
}

func showCounts() {
	o, l := &self.Process.Options, valgrindLayout()
	counts := valgrind.Counts{
		Errors: uintptr(tally.errors.Load()), Contexts: tally.contexts,
		Suppressed: uintptr(tally.suppressed.Load()), SuppressedContexts: tally.suppressedContexts,
	}
	switch {
	case l.XML:
		l.Add(valgrind.BeginErrorCounts)
		listErrors(l, &counts)
		if l.Add(valgrind.EndErrorCounts); !o.Quiet || o.Valgrind.ErrorList {
			l.Add(valgrind.BeginSuppressionCounts)
			listSuppressions(l)
			l.Add(valgrind.EndSuppressionCounts)
		}
		l.Add(valgrind.EndDocument)
	case o.Valgrind.ErrorList:
		l.ErrorSummary(&counts, false)
		errors := listErrors(l, &counts)
		if suppressed := listSuppressions(l); errors || suppressed {
			if suppressed {
				l.Line()
			}
			l.ErrorSummary(&counts, false)
		}
	case !o.Quiet:
		if lackedOrigin {
			l.Line(valgrind.OriginsHint)
		}
		l.ErrorSummary(&counts, true)
	}
	flushValgrind()
}

// listErrors lists the errors that were shown, the rarest first, and reports whether there are any.
func listErrors(l *valgrind.Layout, counts *valgrind.Counts) bool {
	listed, all := uintptr(0), counters()
	for least, next := uint64(1), uint64(0); least != 0; least, next = next, 0 {
		for i := len(all) - 1; i >= 0; i-- {
			switch c, n := &all[i], all[i].count.Load(); {
			case !c.isShown || n < least:
			case n > least:
				if next == 0 || n < next {
					next = n
				}
			case l.XML:
				l.ErrorCount(uintptr(n), c.unique)
				flushValgrind()
				c.isShown = false // other threads may still add to its count
			default:
				listed++
				l.Context(uintptr(n), listed, counts.Contexts)
				l.Add(c.text)
				flushValgrind()
				c.isShown = false
			}
		}
	}
	return listed > 0
}

// listSuppressions lists the entries that have been used, the latest first.
func listSuppressions(l *valgrind.Layout) (listed bool) {
	for i := len(counters()) - 1; i >= 0; i-- {
		if c := &counters()[i]; c.line != 0 {
			l.UsedSuppression(uintptr(c.count.Load()), c.text, self.Process.Options.Suppressions()[c.file], c.line, !listed)
			listed = true
		}
	}
	return listed
}
