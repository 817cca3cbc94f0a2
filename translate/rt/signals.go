package rt

import (
	"syscall"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/module"
	"hoist/translate/rt/report"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// An action is the kernel's struct sigaction.
type action struct {
	handler  sys.Addr
	flags    uintptr
	restorer sys.Addr
	mask     sys.Signals
}

const (
	defaultHandler sys.Addr = 0
	ignoreHandler  sys.Addr = 1

	saSiginfo   = 4
	saRestorer  = 0x04000000
	saOnStack   = 0x08000000
	saResetHand = 0x80000000
)

// FaultHandler and SignalReturn are the addresses of two thunks, which the linker fills in.
var FaultHandler, SignalReturn sys.Addr

// The runtime sees SIGSEGV and SIGBUS first. These are the actions that the program believes it has.
var faultActions [2]action

func faultAction(signal syscall.Signal) *action {
	switch signal {
	case syscall.SIGSEGV:
		return &faultActions[0]
	case syscall.SIGBUS:
		return &faultActions[1]
	}
	return nil
}

func setAction(signal syscall.Signal, new, old *action) sys.Result {
	return sys.Call(syscall.SYS_RT_SIGACTION, uintptr(signal), sys.Ptr(new), sys.Ptr(old), 8)
}

func catchFaults() {
	for _, signal := range [...]syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS} {
		setAction(signal, nil, faultAction(signal))
		interpose(signal)
	}
}

// interpose installs the runtime's handler with the program's flags and mask, so that the kernel
// builds the very frame that the program's handler expects.
func interpose(signal syscall.Signal) {
	a := *faultAction(signal)
	if a.handler == defaultHandler {
		a = action{flags: saRestorer | saOnStack, restorer: SignalReturn}
	}
	if a.handler != ignoreHandler {
		a.handler, a.flags = FaultHandler, a.flags&^saResetHand|saSiginfo
	}
	setAction(signal, &a, nil)
}

// changeAction stands in for sigaction on the two fault signals.
func changeAction(r *Regs) (sys.Result, bool) {
	signal := syscall.Signal(int32(r.DI))
	believed := faultAction(signal)
	if believed == nil {
		return 0, false
	}
	// The child of a vfork resets handlers before exec. It shares our memory, but not our actions.
	isVforked := sys.Pid() != process.pid
	old := *believed
	result := r.syscall()
	if result.Failed() {
		return result, true
	}
	if r.SI != 0 && !isVforked {
		setAction(signal, nil, believed)
		interpose(signal)
	}
	if r.DX != 0 {
		*sys.At[action](sys.Addr(r.DX)) = old
	}
	return result, true
}

type signalInfo struct {
	_, _, code int32
	address    sys.Addr
}

type signalContext struct {
	_              [15]uintptr
	bp             sys.Addr
	_              [4]uintptr
	sp, pc         sys.Addr
	_, _           uintptr
	errorCode, why uintptr
}

// Fault handles SIGSEGV and SIGBUS, with a handler's arguments in DI, SI and DX. It returns in AX
// the program's handler, if that is to run next, or else 0.
func Fault(r *Regs) {
	signal := syscall.Signal(int32(r.DI))
	info, context := sys.At[signalInfo](sys.Addr(r.SI)), sys.At[signalContext](sys.Addr(r.DX))
	believed := faultAction(signal)
	r.AX = 0
	wasSent := info.code <= 0
	if !wasSent && skipProbes(context) {
		return
	}
	const pageFault, writeBit = 14, 2
	access := report.Access{Addr: info.address, Write: context.why == pageFault && context.errorCode&writeBit != 0}
	frame := stack.Frame{PC: context.pc, SP: context.sp, BP: context.bp}
	if bad, found := heap.FirstBad(info.address, 1); found && !wasSent {
		badAccess(frame, access, bad, true)
	}
	switch {
	case believed.handler != defaultHandler:
		r.AX = uintptr(believed.handler)
		if believed.flags&saResetHand != 0 {
			believed.handler = defaultHandler
			interpose(signal)
		}
	case !wasSent && signal == syscall.SIGSEGV:
		fail(&report.Error{Kind: report.WildAccess, Access: access, Bad: info.address, Frame: frame}, true)
	default:
		// The signal is blocked here, and ends the process as soon as this handler returns.
		setAction(signal, &action{}, nil)
		sys.Call(syscall.SYS_TGKILL, sys.Pid(), uintptr(sys.Call(syscall.SYS_GETTID)), uintptr(signal))
	}
}

// skipProbes makes a probe that has faulted act as one that found poison. The slow path then
// reports a freed large block, or lets the program's own instruction take its own fault.
func skipProbes(context *signalContext) bool {
	m, row, found := stack.RowAt(context.pc)
	if !found || row.Kind != module.Probes {
		return false
	}
	end := m.Bias + sys.Addr(row.End)
	context.pc = end + sys.Addr(*sys.At[int32](end - 4))
	return true
}
