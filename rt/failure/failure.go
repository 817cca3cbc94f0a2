// Package failure decides what becomes of an error: whether it is suppressed or repeated, where its
// report goes, whether the program goes on, and how the run ends.
package failure

import (
	"syscall"

	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/debugger"
	"hoist/rt/leak"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// A reporter serialises reports. Its lock also guards buffers that would not fit a small stack.
type reporter struct {
	lock  mem.Lock
	text  [1 << 20]byte
	draft sys.Text // in text
	path  [sys.MaxPath]byte
	stack [options.MaxCallers + 2*stack.Depth]sys.Addr
	files mem.FileBuffer
}

var reporting reporter

// ResetAfterFork clears the lock and the error counts in the child of a fork.
func ResetAfterFork() {
	reporting.lock.Reset()
	if asValgrind() {
		forkValgrindLog() // there a child inherits the counts
	} else {
		forgetErrors()
	}
}

// layout returns an empty text. The caller holds the reporting lock.
func layout() report.Text {
	reporting.draft = sys.NewText(reporting.text[:])
	return report.Text{Text: &reporting.draft, ASan: self.Process.Options.ASan}
}

// Report deals with an error. It returns if the program is to go on: the error is suppressed, or
// the user asked for that. atFault says that the error's frame was stopped by a signal, not at a call.
//
//go:noinline
func Report(e *Error, atFault bool) {
	exitIfReleasing()
	if isMuted(e) && mapBadAccess(e, atFault) {
		terminate(e)
		return
	}
	survivable := self.Process.Options.KeepGoing || suppressions.count > 0 || isWarning(e)
	if survivable && !mapBadAccess(e, atFault) {
		survivable = false
	}
	var key siteKey
	if survivable {
		key = keyOfSite(e, atFault)
		if s := findSite(key); s != nil {
			recordSurvived(e, s, atFault)
			return
		}
	}
	mask := sys.SetMask(sys.AllSignals)
	reporting.lock.Lock()
	e.Stack = walk(reporting.stack[:], e.Frame, atFault)
	var c *counter
	if survivable {
		c = suppressionFor(errorClass(e), e.Stack)
	}
	suppressed := c != nil
	context, isNew := contextOf(e, c)
	if !suppressed {
		c = context.counter
	}
	if !suppressed && isNew || !survivable {
		printError(e, c, atFault)
	}
	if !survivable || !suppressed && !self.Process.Options.KeepGoing && !isWarning(e) {
		if tally.errors.Add(1); asValgrind() {
			c.count.Add(1)
			haltAsValgrind(e, atFault)
		}
		if self.Process.Options.KeepGoing && self.Process.Options.ExitCode == 0 {
			die(syscall.SIGSEGV, callerOf(e, atFault)) // the program's own status is wanted
		}
		halt(callerOf(e, atFault))
	}
	s := addSite(key, suppressed, c)
	reporting.lock.Unlock()
	sys.SetMask(mask)
	recordSurvived(e, s, atFault)
}

// isWarning reports whether an error leaves the verdict alone. Valgrind counts them all.
func isWarning(e *Error) bool { return e.Kind.Is(report.Warning) && !asValgrind() }

func walk(buf stack.Trace, f stack.Frame, atFault bool) stack.Trace {
	if atFault {
		return stack.WalkFault(buf, f)
	}
	return stack.Walk(buf, f)
}

// callerOf returns the frame of an error, with its PC adjusted to work as a return address.
func callerOf(e *Error, atFault bool) stack.Frame {
	f := e.Frame
	if atFault {
		f.PC++
	}
	return f
}

func printError(e *Error, c *counter, atFault bool) {
	if asValgrind() {
		showError(e, c)
	} else {
		writeError(e)
	}
	if !isWarning(e) {
		debugger.Report(callerOf(e, atFault))
	}
}

func writeError(e *Error) {
	text := layout()
	text.Report(describe(e))
	if !e.Fatal {
		offerSuppression(text.Text, errorClass(e), e.Stack)
	}
	out := openOutput()
	out.failsRun = !e.Fatal && !e.Kind.Is(report.Warning)
	out.write(text.Text)
	out.close()
}

func printErrorCounts() {
	if o := &self.Process.Options; o.KeepGoing && !asValgrind() && !o.Quiet && o.Format == options.Text && tally.errors.Load() > 0 {
		text, out := layout(), openLog()
		text.Counts(sys.Pid(), uintptr(tally.errors.Load()), tally.contexts, uintptr(tally.suppressed.Load()))
		out.write(text.Text)
		out.close()
	}
}

// finishRun prints the counts and failures before an error ends the process. The caller holds the reporting lock.
func finishRun() {
	printErrorCounts()
	finalStatus(0)
	if sys.Pid() != self.Process.Pid {
		reporting.lock.Unlock() // for the parent of a vfork
	}
}

// halt ends the process as the options ask.
func halt(at stack.Frame) {
	if self.Process.Options.Abort {
		die(syscall.SIGABRT, at)
	}
	finishRun()
	sys.Exit(self.Process.Options.ExitCode)
}

func die(signal syscall.Signal, at stack.Frame) {
	finishRun()
	sys.SetAction(signal, &sys.Action{}, nil)
	sys.SetMask(sys.AllSignals &^ sys.Only(signal))
	debugger.Abort(at, signal)
}

// BeforeExit runs at the system call that ends the process, and may change its status. It keeps the
// reporting lock, so that the process ends neither in the middle of a report nor after a later one.
//
//go:noinline
func BeforeExit(r *self.Regs) {
	if sys.Pid() != self.Process.Pid {
		return // the child of a vfork, whose memory is not its own
	}
	sys.SetMask(sys.AllSignals)
	if reporting.lock.Lock(); asValgrind() {
		exitAsValgrind(r)
		return
	}
	if self.Process.Options.Leaks != options.NoLeaks && (!self.Process.IsFork || leak.CalledExit(r.Frame())) {
		checkLeaks(r)
	}
	if tally.contexts > 0 && (self.Process.Options.ExitCode != 0 || self.Process.Options.Abort) {
		halt(r.Frame())
	}
	printErrorCounts()
	r.DI = finalStatus(r.DI)
}
