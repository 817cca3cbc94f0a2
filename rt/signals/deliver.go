package signals

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

// Info is the start of the kernel's siginfo.
type Info struct {
	_, _, Code int32
	Address    sys.Addr
}

// SendAgain makes a signal pending, for the thread or the process as it was.
func SendAgain(signal syscall.Signal, info *Info) {
	if info.Code > 0 || info.Code == sentByThread {
		sys.Call(syscall.SYS_RT_TGSIGQUEUEINFO, sys.Pid(), sys.Tid(), uintptr(signal), sys.Ptr(info))
	} else if sys.Call(syscall.SYS_RT_SIGQUEUEINFO, sys.Pid(), uintptr(signal), sys.Ptr(info)).Failed() {
		sys.Call(syscall.SYS_KILL, sys.Pid(), uintptr(signal)) // only the first thread may name a sender
	}
}

// ActByDefault gives a signal its default action as soon as the runtime's handler returns, so that
// it acts on the registers of the interrupted code.
func ActByDefault(signal syscall.Signal, info *Info) {
	sys.SetAction(signal, &sys.Action{}, nil)
	SendAgain(signal, info)
}

// Deliver does what the kernel would have before the program's handler. It returns that handler,
// or 0 if the return from the signal leads there.
func Deliver(signal syscall.Signal, info *Info, context *sys.Context) (handler sys.Addr, fits bool) {
	action := Actions[signal]
	if action.Flags&saResetHand != 0 {
		Actions[signal].Handler = sys.DefaultHandler
		interpose(signal)
	}
	mask := sys.SetMask(sys.AllSignals)
	if Faults.Has(signal) {
		if mask = ProgramMask(context.Mask) | ProgramMask(action.Mask); action.Flags&saNoDefer == 0 {
			mask |= sys.Only(signal)
		}
		mask = kernelMask(mask)
	}
	if Faults.Has(signal) || signal == syscall.SIGTRAP {
		showOriginalLabel(context)
	}
	if !isOnWrongStack(&action, context) {
		defineFrame(context, 0)
		sys.SetMask(mask)
		return action.Handler, true
	}
	return 0, moveToOwnStack(signal, action.Handler, mask, info, context)
}

// showOriginalLabel gives the original PC to handlers that compare it with a label, as the JVM's
// does. If the handler returns there, the label's jump leads back to the translation.
func showOriginalLabel(context *sys.Context) {
	m, row, found := stack.RowAt(context.PC)
	if !found || !row.Kind.IsOriginal() {
		return
	}
	original := row.OriginOf(abi.Addr(context.PC - m.Bias))
	if patches := m.Header().PatchesIn(original, original+1); len(patches) == 1 && patches[0].Entry == original {
		context.PC = m.Header().Loaded(original)
	}
}

// defineFrame defines what the kernel has written for a handler, or a copy of that at some distance.
func defineFrame(context *sys.Context, shift sys.Addr) {
	const fixedPart, savedSize = 512, 468 // the kernel records the size of the vectors' area in that area
	frame, size := sys.AddrOf(context)-8, uintptr(fixedPart)
	if context.Vectors != 0 {
		size = uintptr(context.Vectors-frame) + max(uintptr(*sys.At[uint32](context.Vectors + savedSize)), fixedPart)
	}
	shadow.Define(frame+shift, size)
}
