package failure

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/self"
	"hoist/rt/signals"
	"hoist/rt/stack"
)

// Crash reports a fatal fault, and then lets the signal kill the process. It does not by itself
// fail the run: the parent sees the signal, as it would natively.
//
//go:noinline
func Crash(signal syscall.Signal, info *signals.Info, context *sys.Context) {
	exitIfReleasing()
	e := describeCrash(signal, info.Address, context)
	reporting.lock.Lock()
	e.Stack = stack.WalkFault(reporting.stack[:], e.Frame)
	if o := &self.Process.Options; asValgrind() {
		crashAsValgrind(&e, signal, info, context)
	} else if printFatal(&e); o.ASan && o.ExitCode != 0 || o.Abort {
		halt(callerOf(&e, true))
	} else {
		finishRun()
	}
	signals.ActByDefault(signal, info)
	context.Mask = sys.AllSignals &^ sys.Only(signal)
}

// printFatal counts and prints the error of a crash.
func printFatal(e *Error) {
	tally.errors.Add(1)
	tally.contexts++
	c := newCounter()
	c.count.Add(1)
	printError(e, c, true)
}

// CrashForLackOfStack does what the kernel does when a handler's frame does not fit.
func CrashForLackOfStack(info *signals.Info, context *sys.Context) {
	*info = signals.Info{Code: signals.SentByKernel, Address: context.SP}
	context.Trap, context.ErrorCode = sys.PageFault, sys.WriteFault
	Crash(syscall.SIGSEGV, info, context)
}

func describeCrash(signal syscall.Signal, address sys.Addr, context *sys.Context) Error {
	e := Error{Kind: report.WildAccess, Access: Access{Addr: address, Write: context.Wrote()}, Frame: FrameOf(context), Fatal: true}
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

// rejectedAccess recognises the fault of a misaligned movaps or similar instruction. The kernel
// gives no address for it, so that is computed from the instruction's operand.
func rejectedAccess(context *sys.Context) (access Access, rejected bool) {
	m := stack.ModuleAt(context.PC)
	if m == nil || context.Trap != sys.ProtectionFault {
		return access, false
	}
	demand := m.Header().DemandAt(abi.Addr(context.PC - m.Bias))
	if demand == nil {
		return access, false
	}
	access.Addr = sys.Addr(demand.Disp)
	if demand.Base != 0 {
		access.Addr += sys.Addr(context.Reg(demand.Base - 1))
	}
	if demand.Index != 0 {
		access.Addr += sys.Addr(context.Reg(demand.Index-1) * uintptr(demand.Scale))
	}
	if demand.Base == 0 && demand.Index == 0 {
		access.Addr += m.Bias
	}
	access.Size, access.Write = 1<<(demand.Access&^abi.DemandWrites), demand.Access&abi.DemandWrites != 0
	return access, uintptr(access.Addr)&(access.Size-1) != 0
}

func FrameOf(context *sys.Context) stack.Frame {
	return stack.Frame{PC: context.PC, SP: context.SP, BP: sys.Addr(context.BP)}
}
