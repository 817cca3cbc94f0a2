package rt

import (
	"syscall"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/launch"
	"hoist/translate/rt/report"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// errorStatus is the exit status after a memory error.
const errorStatus = 1

// reporting keeps reports whole, and guards buffers that would not fit a small stack.
var (
	reporting   sys.Lock
	reportText  [128 << 10]byte
	reportStack [48]sys.Addr
)

// fail reports an error and ends the process. atFault says that the error's frame was stopped by
// a signal, not at a call.
//
//go:noinline
func fail(e *report.Error, atFault bool) {
	sys.SetMask(sys.AllSignals)
	reporting.Lock()
	e.Thread = heap.UnknownThread
	if t := threadOf(threadPointer()); t != nil {
		e.Thread = t.id
	}
	if atFault {
		e.Stack = stack.WalkFault(reportStack[:], e.Frame)
	} else {
		e.Stack = stack.Walk(reportStack[:], e.Frame)
	}
	text := sys.NewText(reportText[:])
	report.Format(&text, e, sys.Pid())
	sys.Stderr.Write(text.String())
	if !standalone() && !isRoot() {
		sys.Open(process.settings[launch.FailureLog], syscall.O_WRONLY|syscall.O_CREAT).Close()
	}
	finalStatus(errorStatus)
	if sys.Pid() != process.pid {
		reporting.Unlock() // for the parent of a vfork
	}
	sys.Exit(errorStatus)
}

// isRoot reports whether this is the process that `hoist run` became.
func isRoot() bool {
	var buf [24]byte
	pid := sys.NewText(buf[:])
	pid.Decimal(sys.Pid())
	return pid.String() == process.settings[launch.Root]
}

// finalStatus turns success into failure if another process of the run has reported an error.
func finalStatus(status uintptr) uintptr {
	if standalone() || !isRoot() {
		return status
	}
	if reported := sys.Call(syscall.SYS_UNLINK, sys.Path(process.settings[launch.FailureLog])) == 0; reported && status&0xff == 0 {
		return errorStatus
	}
	return status
}
