package signals

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/stack"
)

// IsCancellation recognises the signals with which glibc and musl cancel a thread. The handler
// unwinds the stack, which cannot be done from inside the runtime. In musl, and in glibc from 2.41,
// it also asks whether the thread is between the last test of its cancellation flag and a system
// call, by comparing the program counter with the original code's addresses.
func IsCancellation(signal syscall.Signal) bool { return signal == 32 || signal == 33 }

const (
	SentByKernel, sentByTimer, sentByThread = 0x80, -2, -6 // values of Info.code

	postponedMark = 0x7473696f68 // the si_value that marks a timer's signal as a postponed cancellation
)

// A SentInfo is the siginfo of a signal that a thread or a timer has sent.
type SentInfo struct {
	_, _, code, _ int32
	sender, user  int32 // from a timer: its id, and its overruns
	value         uintptr
}

// ReadyToCancel reports whether the C library's handler may run. If the thread is where the
// handler would go wrong, the signal comes again shortly, as if it had been slow to arrive.
func ReadyToCancel(signal syscall.Signal, info *SentInfo, context *sys.Context) bool {
	if info.code == sentByTimer && info.value == postponedMark {
		sys.Call(syscall.SYS_TIMER_DELETE, uintptr(info.sender))
		info.code, info.sender, info.user = sentByThread, int32(sys.Pid()), int32(sys.Call(syscall.SYS_GETUID))
	}
	if info.code != sentByThread {
		return true
	}
	at, isProgram := stack.Locate(context.PC)
	if !isProgram {
		return !postpone(signal)
	}
	if original := at.PC(); original != context.PC {
		const syscallCode = "\x0f\x05"
		switch distance, near := distanceToLastCall(original); {
		case near && distance == 0 && sys.String(context.PC, 2) == syscallCode:
			context.PC = original
		case near:
			return !postpone(signal)
		}
	}
	return true
}

// distanceToLastCall looks a few instructions ahead for a system call that ends its function.
func distanceToLastCall(pc sys.Addr) (distance uintptr, found bool) {
	const reach, syscallAndReturn = 56, "\x0f\x05\xc3"
	if !sys.Readable(pc + reach) {
		return 0, false
	}
	for distance = range reach {
		if sys.String(pc.Plus(distance), 3) == syscallAndReturn {
			return distance, true
		}
	}
	return 0, false
}

func postpone(signal syscall.Signal) bool {
	const monotonic, toThread, nanoseconds = 1, 4, 100_000
	event := struct {
		value                  uintptr
		signal, notify, thread int32
		_                      [11]int32
	}{value: postponedMark, signal: int32(signal), notify: toThread, thread: int32(sys.Tid())}
	var timer int32
	if sys.Call(syscall.SYS_TIMER_CREATE, monotonic, sys.Ptr(&event), sys.Ptr(&timer)).Failed() {
		return false
	}
	once := [2]syscall.Timespec{1: {Nsec: nanoseconds}}
	return !sys.Call(syscall.SYS_TIMER_SETTIME, uintptr(timer), 0, sys.Ptr(&once)).Failed()
}
