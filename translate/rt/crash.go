package rt

import (
	"syscall"

	"hoist/report"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// crash reports a fault that would have ended the program, and lets it. That is the business of the
// process's parent, and does not by itself fail the run.
//
//go:noinline
func crash(signal syscall.Signal, info *signalInfo, context *sys.Context) {
	exitIfReleasing()
	exitIfLoaderFailed(context.PC)
	e := describeCrash(signal, info.address, context)
	reporting.lock.Lock()
	e.Stack = stack.WalkFault(reporting.stack[:], e.Frame)
	tally.errors.Add(1)
	tally.contexts++
	printError(&e, true)
	if o := &process.options; o.ASan && o.ExitCode != 0 || o.Abort {
		halt(callerOf(&e, true))
	}
	conclude()
	actByDefault(signal, info)
	context.Mask = sys.AllSignals &^ sys.Only(signal)
}

// crashForLackOfStack does what the kernel does when a handler's frame does not fit.
func crashForLackOfStack(info *signalInfo, context *sys.Context) {
	*info = signalInfo{code: sentByKernel, address: context.SP}
	context.Trap, context.ErrorCode = sys.PageFault, sys.WriteFault
	crash(syscall.SIGSEGV, info, context)
}

func describeCrash(signal syscall.Signal, address sys.Addr, context *sys.Context) Error {
	e := Error{Kind: report.WildAccess, Access: Access{Addr: address, Write: context.Wrote()}, Frame: frameOf(context), Fatal: true}
	at, _ := stack.Locate(context.PC)
	switch misaligned, rejected := rejectedAccess(context); {
	case signal == syscall.SIGFPE:
		e.Kind, e.Access.Addr = report.Arithmetic, at.PC()
	case signal == syscall.SIGILL:
		e.Kind, e.Access.Addr = report.IllegalInstruction, at.PC()
	case signal == syscall.SIGBUS:
		e.Kind = report.BusError
	case rejected:
		e.Kind, e.Access = report.Misaligned, misaligned
	case isExhausted(address, context):
		e.Kind = report.StackOverflow
	}
	e.Bad = e.Access.Addr
	return e
}

// isExhausted recognises a fault at the end of the stack: in a push or the red zone, or in a frame
// that has been made beyond it.
func isExhausted(address sys.Addr, context *sys.Context) bool {
	return context.Trap == sys.PageFault && !context.Fetched() &&
		(context.SP-address <= sys.PageSize || address > context.SP && !sys.Readable(context.SP))
}
