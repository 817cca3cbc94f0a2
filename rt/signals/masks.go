package signals

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/self"
)

// A fault whose signal is blocked kills the process with no report, and a freed large block is found
// by its fault. So when a thread blocks nearly all signals, the fault signals stay unblocked. To record
// that, SIGSTKFLT, which nothing sends, stays unblocked too. The kernel then carries the record
// through handlers, contexts and new threads, and the runtime keeps no state.
const (
	keptUnblocked sys.Signals = Faults | 1<<(syscall.SIGSTKFLT-1)
	nearlyAll     sys.Signals = 1<<(syscall.SIGABRT-1) | 1<<(syscall.SIGPWR-1) | 1<<(sys.LastSignal-4) // only a mask made from the full set has all three
)

// Changes to code are found by faults too. So once a process has code that may change, SIGSEGV stays unblocked
// under any mask. If the mask leaves SIGSTKFLT and the highest of nearlyAll alone, blocking SIGSTKFLT records that.
const (
	segv, standIn sys.Signals = 1 << (syscall.SIGSEGV - 1), 1 << (syscall.SIGSTKFLT - 1)
	segvRecord    sys.Signals = segv | standIn | 1<<(sys.LastSignal-4)
)

var needsSEGV bool

// NeedSEGV keeps SIGSEGV unblocked from now on: in the calling thread, and in any other once it sets its mask.
func NeedSEGV() {
	mask := ProgramMask(CurrentMask())
	needsSEGV = true
	sys.SetMask(kernelMask(mask))
}

// kernelMask returns the mask that stands for the one that the program asks for.
func kernelMask(m sys.Signals) sys.Signals {
	switch {
	case m&(nearlyAll|keptUnblocked) == nearlyAll|keptUnblocked:
		return m &^ keptUnblocked
	case needsSEGV && m&segvRecord == segv:
		return m&^segv | standIn
	case needsSEGV && m&segvRecord == standIn:
		return m | segvRecord&^segv // so as not to look like the record
	case needsSEGV:
		return m &^ segv
	}
	return m
}

// ProgramMask is the inverse of kernelMask.
func ProgramMask(m sys.Signals) sys.Signals {
	switch {
	case m&(nearlyAll|keptUnblocked) == nearlyAll:
		return m | keptUnblocked
	case needsSEGV && m&segvRecord == standIn:
		return m&^standIn | segv
	}
	return m
}

func CurrentMask() (m sys.Signals) {
	sys.Call(syscall.SYS_RT_SIGPROCMASK, 0, 0, sys.Ptr(&m), 8)
	return m
}

// ChangeMask stands in for sigprocmask, where the mask before or after it may block nearly all signals.
func ChangeMask(r *self.Regs) (sys.Result, bool) {
	const block, unblock, set = 0, 1, 2
	how, newAt, oldAt := int32(r.DI), sys.Addr(r.SI), sys.Addr(r.DX)
	var given sys.Signals
	if newAt != 0 {
		// Shells change their mask all the time, so no system call is added that can be spared.
		if besideFrame := sys.PageAfter(newAt) == sys.PageAfter(r.SavedSP) && newAt%8 == 0; !besideFrame && !sys.Readable(newAt) {
			return 0, false
		}
		given = *sys.At[sys.Signals](newAt)
	}
	if keepsRecord := newAt == 0 || how != set && given&(nearlyAll|keptUnblocked) == 0; keepsRecord && oldAt == 0 {
		return 0, false
	} else if keepsRecord && (newAt == 0 || how == block) { // which delivers no signal
		result := r.Syscall()
		if old := sys.At[sys.Signals](oldAt); !result.Failed() {
			*old = ProgramMask(*old)
		}
		return result, true
	}
	var old, wanted sys.Signals
	if how != set || oldAt != 0 {
		old = ProgramMask(CurrentMask())
	}
	switch how {
	case block:
		wanted = old | given
	case unblock:
		wanted = old &^ given
	case set:
		wanted = given
	default:
		return 0, false
	}
	if kernelMask(old) == old && kernelMask(wanted) == wanted {
		return 0, false
	}
	wanted = kernelMask(wanted)
	result := sys.Call(syscall.SYS_RT_SIGPROCMASK, set, sys.Ptr(&wanted), uintptr(oldAt), r.R10)
	if oldAt != 0 && !result.Failed() {
		*sys.At[sys.Signals](oldAt) = old
	}
	return result, true
}
