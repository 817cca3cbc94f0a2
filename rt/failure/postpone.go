package failure

import (
	"syscall"
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/signals"
)

var postponed struct {
	times  int64
	timer  int32
	thread uintptr // that was interrupted, or 0
	signal syscall.Signal
}

// Postponed has a signal that would end the process come again in a moment, if it has interrupted the
// runtime, whose records may be half written. One that the runtime has just unblocked must not wait.
func Postponed(signal syscall.Signal, context *sys.Context) bool {
	const most, monotonic, setMask = 1000, 1, 2
	unblocked := context.AtSystemCall() && context.DI == setMask && context.R10 == unsafe.Sizeof(context.Mask)
	if !signals.Ends(signal) || signals.Actions[signal].Handler != sys.DefaultHandler || !mem.InImage(context.PC) || unblocked || postponed.times == most {
		postponed.thread = 0
		return false
	}
	if postponed.times++; postponed.times > 1 {
		sys.Call(syscall.SYS_TIMER_DELETE, uintptr(postponed.timer))
	}
	postponed.signal, postponed.thread = signal, sys.Tid()
	event := [16]int32{2: int32(signal)} // a struct sigevent
	// The delay grows, in case the return from the handler takes all of it.
	delay := [2]syscall.Timespec{1: {Nsec: (50 + postponed.times) * 1000}}
	return !sys.Call(syscall.SYS_TIMER_CREATE, monotonic, sys.Ptr(&event), sys.Ptr(&postponed.timer)).Failed() &&
		!sys.Call(syscall.SYS_TIMER_SETTIME, uintptr(postponed.timer), 0, sys.Ptr(&delay), 0).Failed()
}

// TakePostponed lets a postponed signal act now. The allocator calls it before it changes anything,
// since the timer may never find a program that does little else outside it.
func TakePostponed() {
	if postponed.thread != 0 {
		raisePostponed()
	}
}

//go:noinline
func raisePostponed() {
	if tid := sys.Tid(); tid == postponed.thread {
		mask := sys.SetMask(sys.AllSignals)
		sys.Call(syscall.SYS_TGKILL, sys.Pid(), tid, uintptr(postponed.signal))
		sys.SetMask(mask)
	}
}
