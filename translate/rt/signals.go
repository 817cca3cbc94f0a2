package rt

import (
	"syscall"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/module"
	"hoist/translate/rt/report"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

const (
	saSiginfo   = 4
	saRestorer  = 0x04000000
	saOnStack   = 0x08000000
	saResetHand = 0x80000000
)

// FaultHandler and SignalReturn are the addresses of two thunks, which the linker fills in.
var FaultHandler, SignalReturn sys.Addr

// The runtime sees faults, traps and cancellations first. These are the actions that the program believes it has.
var faultActions [5]sys.Action

func faultAction(signal syscall.Signal) *sys.Action {
	switch signal {
	case syscall.SIGSEGV:
		return &faultActions[0]
	case syscall.SIGBUS:
		return &faultActions[1]
	case syscall.SIGTRAP:
		return &faultActions[2]
	case cancelSignal, secondCancelSignal:
		return &faultActions[3+signal-cancelSignal]
	}
	return nil
}

func catchFaults() {
	for _, signal := range [...]syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS} {
		sys.SetAction(signal, nil, faultAction(signal))
		interpose(signal)
	}
}

// interpose installs the runtime's handler with the program's flags and mask, so that the kernel
// builds the very frame that the program's handler expects.
func interpose(signal syscall.Signal) {
	if signal == syscall.SIGTRAP && !trapsCaught {
		return
	}
	a := *faultAction(signal)
	// The processor's trap ends a process that ignores it.
	if a.Handler == sys.DefaultHandler || a.Handler == sys.IgnoreHandler && signal == syscall.SIGTRAP {
		if signal >= cancelSignal {
			return
		}
		a = sys.Action{Flags: saRestorer | saOnStack, Restorer: SignalReturn}
	}
	if a.Handler != sys.IgnoreHandler {
		a.Handler, a.Flags = FaultHandler, a.Flags&^saResetHand|saSiginfo
	}
	sys.SetAction(signal, &a, nil)
}

// changeAction stands in for sigaction.
func changeAction(r *Regs) sys.Result {
	signal := syscall.Signal(int32(r.DI))
	believed, new, old := faultAction(signal), sys.At[sys.Action](sys.Addr(r.SI)), sys.At[sys.Action](sys.Addr(r.DX))
	call := *r
	var given sys.Action
	if r.SI != 0 && sys.Readable(sys.AddrOf(new)) && sys.Readable(sys.AddrOf(&new.Mask)) {
		given = *new
		given.Mask, call.SI = kernelMask(given.Mask), sys.Ptr(&given)
	}
	result := call.syscall()
	if result.Failed() {
		return result
	}
	if r.DX != 0 {
		if believed != nil && old.Handler == FaultHandler {
			*old = *believed
		}
		old.Mask = programMask(old.Mask)
	}
	// The child of a vfork resets handlers before exec. It shares our memory, but not our actions.
	if r.SI != 0 && believed != nil && sys.Pid() == process.pid {
		sys.SetAction(signal, nil, believed)
		interpose(signal)
	}
	return result
}

type signalInfo struct {
	_, _, code int32
	address    sys.Addr
}

// Fault handles the signals that the runtime sees first, with a handler's arguments in DI, SI and DX. It returns in AX
// the program's handler, if that is to run next, or else 0.
func Fault(r *Regs) {
	signal := syscall.Signal(int32(r.DI))
	info, context := sys.At[signalInfo](sys.Addr(r.SI)), sys.At[sys.Context](sys.Addr(r.DX))
	wasSent := info.code <= 0
	var next sys.Addr
	switch {
	case signal == cancelSignal || signal == secondCancelSignal:
		if readyToCancel(signal, sys.At[sentInfo](sys.Addr(r.SI)), context) {
			next = faultAction(signal).Handler
		}
	case wasSent && faultAction(signal).Handler == sys.IgnoreHandler:
	case !wasSent && signal == syscall.SIGTRAP && stepped(context):
	case !wasSent && signal != syscall.SIGTRAP && handleFault(signal, context, info.address):
	default:
		next = deliver(signal, context)
	}
	r.AX = uintptr(next)
}

// handleFault reports whether a fault of memory is the runtime's to deal with, and has been.
func handleFault(signal syscall.Signal, context *sys.Context, address sys.Addr) bool {
	if enterByTrap(context) || watchedFault(signal, context, address) || skipProbes(context) {
		return true
	}
	access := report.Access{Addr: address, Write: context.Wrote()}
	frame := stack.Frame{PC: context.PC, SP: context.SP, BP: sys.Addr(context.BP)}
	if bad, found := heap.FirstBad(address, 1); found {
		badAccess(frame, access, bad, true)
		return true
	}
	if faultAction(signal).Handler != sys.DefaultHandler {
		return false
	}
	exitIfLoaderFailed(context.PC)
	if signal == syscall.SIGSEGV {
		e := faultError(access, frame, context)
		fail(&e, true)
	}
	return signal == syscall.SIGSEGV
}

// deliver does with a signal what the kernel would have, and returns the program's handler if it has one.
func deliver(signal syscall.Signal, context *sys.Context) sys.Addr {
	believed := faultAction(signal)
	handler := believed.Handler
	if handler == sys.DefaultHandler || handler == sys.IgnoreHandler {
		// The signal is blocked here, and ends the process as soon as this handler returns.
		sys.SetAction(signal, &sys.Action{}, nil)
		sys.Call(syscall.SYS_TGKILL, sys.Pid(), sys.Tid(), uintptr(signal))
		return 0
	}
	showOriginalLabel(context)
	if believed.Flags&saResetHand != 0 {
		believed.Handler = sys.DefaultHandler
		interpose(signal)
	}
	return handler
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
