package rt

import (
	"syscall"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/module"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

type signalInfo struct {
	_, _, code int32
	address    sys.Addr
}

// Fault handles the signals that the runtime sees first, with a handler's arguments in DI, SI and DX. It returns in AX
// the program's handler, if that is to run next, or else 0.
func Fault(r *Regs) {
	signal := syscall.Signal(int32(r.DI))
	info, context := sys.At[signalInfo](sys.Addr(r.SI)), sys.At[sys.Context](sys.Addr(r.DX))
	isFault, isTrap := faultSignals.Has(signal) && info.code > 0, signal == syscall.SIGTRAP && info.code > 0
	isBlocked := faultSignals.Has(signal) && programMask(context.Mask).Has(signal)
	r.AX = 0
	switch action := &actions[signal]; {
	case isCancellation(signal) && !readyToCancel(signal, sys.At[sentInfo](sys.Addr(r.SI)), context):
	case isTrap && stepped(context):
	case isFault && handleFault(signal, context, info.address):
	case isFault && (isBlocked || !action.HasHandler()):
		crash(signal, info, context)
	case isBlocked:
		context.Mask = programMask(context.Mask)
		sendAgain(signal, info)
	case action.HasHandler():
		r.AX = uintptr(deliver(signal, info, context))
	case action.Handler == sys.DefaultHandler || isTrap:
		actByDefault(signal, info)
	}
}

// handleFault reports whether a fault is the runtime's to deal with, and has been.
func handleFault(signal syscall.Signal, context *sys.Context, address sys.Addr) bool {
	endStep(context) // a stepped instruction may fault for a reason of its own
	if signal != syscall.SIGSEGV && signal != syscall.SIGBUS {
		return false
	}
	if signal == syscall.SIGSEGV && (enterByTrap(context) || watchedFault(context, address)) || skipProbes(context) {
		return true
	}
	bad, found := heap.FirstBad(address, 1)
	if found {
		badAccess(frameOf(context), Access{Addr: address, Write: context.Wrote()}, bad, true)
	}
	return found
}

func frameOf(context *sys.Context) stack.Frame {
	return stack.Frame{PC: context.PC, SP: context.SP, BP: sys.Addr(context.BP)}
}

// sendAgain makes a signal pending, for the thread or the process as it was.
func sendAgain(signal syscall.Signal, info *signalInfo) {
	if info.code > 0 || info.code == sentByThread {
		sys.Call(syscall.SYS_RT_TGSIGQUEUEINFO, sys.Pid(), sys.Tid(), uintptr(signal), sys.Ptr(info))
	} else if sys.Call(syscall.SYS_RT_SIGQUEUEINFO, sys.Pid(), uintptr(signal), sys.Ptr(info)).Failed() {
		sys.Call(syscall.SYS_KILL, sys.Pid(), uintptr(signal)) // only the first thread may name a sender
	}
}

// actByDefault gives a signal its default action as soon as the runtime's handler returns, and so
// with the registers that it first found.
func actByDefault(signal syscall.Signal, info *signalInfo) {
	sys.SetAction(signal, &sys.Action{}, nil)
	sendAgain(signal, info)
}

// deliver does what the kernel would have before the program's handler. It returns that handler,
// or 0 if the return from the signal leads there.
func deliver(signal syscall.Signal, info *signalInfo, context *sys.Context) sys.Addr {
	action := actions[signal]
	if action.Flags&saResetHand != 0 {
		actions[signal].Handler = sys.DefaultHandler
		interpose(signal)
	}
	mask := sys.SetMask(sys.AllSignals)
	if faultSignals.Has(signal) {
		if mask = programMask(context.Mask) | programMask(action.Mask); action.Flags&saNoDefer == 0 {
			mask |= sys.Only(signal)
		}
		mask = kernelMask(mask)
	}
	if faultSignals.Has(signal) || signal == syscall.SIGTRAP {
		showOriginalLabel(context)
	}
	if !isOnWrongStack(&action, context) {
		sys.SetMask(mask)
		return action.Handler
	}
	if !moveToOwnStack(signal, action.Handler, mask, info, context) {
		crashForLackOfStack(info, context)
	}
	return 0
}

// showOriginalLabel serves handlers that compare the faulting address with a label, as the JVM's
// does. If the handler returns there, the label's jump leads back to the translation.
func showOriginalLabel(context *sys.Context) {
	m, row, found := stack.RowAt(context.PC)
	if !found || !row.Kind.IsOriginal() {
		return
	}
	original := row.OriginOf(module.Addr(context.PC - m.Bias))
	if patches := m.Header().PatchesIn(original, original+1); len(patches) == 1 && patches[0].Entry == original {
		context.PC = m.Header().Loaded(original)
	}
}

// skipProbes makes a probe that has faulted act as one that found poison. The slow path then
// reports a freed large block, or lets the program's own instruction take its own fault.
func skipProbes(context *sys.Context) bool {
	m, row, found := stack.RowAt(context.PC)
	if !found || !row.Kind.BranchesAtFault() {
		return false
	}
	end := m.Bias + sys.Addr(row.End)
	context.PC = end + sys.Addr(*sys.At[int32](end - 4))
	return true
}
