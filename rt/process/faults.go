package process

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/check"
	"hoist/rt/debugger"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/signals"
	"hoist/rt/stack"
	"hoist/rt/track"
)

// Fault handles the signals that the runtime sees first, with a handler's arguments in DI, SI and DX. It returns in AX
// the program's handler, if that is to run next, or else 0.
func Fault(r *self.Regs) {
	signal := syscall.Signal(int32(r.DI))
	info, context := sys.At[signals.Info](sys.Addr(r.SI)), sys.At[sys.Context](sys.Addr(r.DX))
	isFault, isTrap := signals.Faults.Has(signal) && info.Code > 0, signal == syscall.SIGTRAP && info.Code > 0
	isBlocked := signals.Faults.Has(signal) && signals.ProgramMask(context.Mask).Has(signal)
	r.AX, debugger.Fault = 0, context
	switch action := &signals.Actions[signal]; {
	case signals.IsCancellation(signal) && !signals.ReadyToCancel(signal, sys.At[signals.SentInfo](sys.Addr(r.SI)), context):
	case isTrap && failure.Stepped(context):
	case isFault && shadow.Enabled && !context.Fetched() && shadow.SkipAccess(context):
	case isFault && handleFault(signal, context, info.Address):
	case isFault && (isBlocked || !action.HasHandler()):
		exitIfLoaderFailed(context.PC)
		failure.Crash(signal, info, context)
	case isBlocked:
		context.Mask = signals.ProgramMask(context.Mask)
		signals.SendAgain(signal, info)
	case action.HasHandler():
		track.BeforeHandler(context)
		handler, fits := signals.Deliver(signal, info, context)
		if r.AX = uintptr(handler); !fits {
			failure.CrashForLackOfStack(info, context)
		}
	case !isTrap && failure.Postponed(signal, context):
	case action.Handler == sys.DefaultHandler || isTrap:
		failure.Terminate(signal, info, context)
		signals.ActByDefault(signal, info)
	}
}

// handleFault reports whether a fault is the runtime's to deal with, and has been.
func handleFault(signal syscall.Signal, context *sys.Context, address sys.Addr) bool {
	failure.EndStep(context) // a stepped instruction may fault for a reason of its own
	if signal != syscall.SIGSEGV && signal != syscall.SIGBUS {
		return false
	}
	if signal == syscall.SIGSEGV && (enterByTrap(context) || watchedFault(context, address)) {
		track.Forget()
		return true
	}
	if skipProbes(context) {
		return true
	}
	bad, found := heap.FirstBad(address, 1)
	if found && !(shadow.Enabled && failShadowTest(context)) {
		check.BadAccess(failure.FrameOf(context), failure.Access{Addr: address, Write: context.Wrote()}, bad, true)
	}
	return found
}

// skipProbes makes a probe that has faulted act as one that found poison. The slow path then
// reports a freed large block, or else lets the original instruction fault as it would natively.
func skipProbes(context *sys.Context) bool {
	m, row, found := stack.RowAt(context.PC)
	if !found || !row.Kind.BranchesAtFault() {
		return false
	}
	takeBranch(context, m.Bias+sys.Addr(row.End))
	return true
}

// failShadowTest does the same for a load whose test of the shadow stands for its probes. Memory that faults has no poison there.
func failShadowTest(context *sys.Context) bool {
	m, row, found := stack.RowAt(context.PC)
	if !found || !row.Kind.IsOriginal() || m.Bias+sys.Addr(row.Start) != context.PC {
		return false
	}
	for load := row.Origin; ; {
		if row, found = m.Header().RowAt(row.Start - 1); !found || row.Origin != load || row.Kind.IsOriginal() {
			return false
		}
		if row.Kind == abi.Probes && shadow.IsAccess(m.Bias+sys.Addr(row.Start)) {
			takeBranch(context, m.Bias+sys.Addr(row.End))
			return true
		}
	}
}

// takeBranch goes where the 32-bit branch that ends at an address leads.
func takeBranch(context *sys.Context, end sys.Addr) {
	context.PC = end + sys.Addr(*sys.At[int32](end - 4))
}

// enterByTrap redirects a thread to the translation from an entry that had room only for a trap.
func enterByTrap(context *sys.Context) bool {
	m := stack.ModuleAt(context.PC)
	if m == nil || context.Fetched() {
		return false
	}
	at := abi.Addr(context.PC - m.Bias)
	patches := m.Header().PatchesIn(at, at+1)
	if len(patches) != 1 || patches[0].Size != abi.TrapSize || *sys.At[byte](context.PC) != abi.Trap {
		return false
	}
	context.PC = m.Header().Loaded(patches[0].Target)
	return true
}
