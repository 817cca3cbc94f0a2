package afl

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
)

// A baton passes between the server and a persistent child, in memory that they share. AFL++'s own
// runtime uses SIGSTOP and SIGCONT, which cost more switches between processes.
type baton struct {
	childWaits atomic.Uint32
	server     uintptr
}

const futexWait, futexWake = 0, 1

// finished is the status that tells the fuzzer of a child that waits for the next input.
const finished = syscall.WaitStatus(syscall.SIGSTOP)<<8 | 0x7f

func newBaton() *baton {
	b := sys.At[baton](mem.MapShared(unsafe.Sizeof(baton{})))
	if b == nil {
		self.GiveUp("mmap", "out of memory")
	}
	b.server = sys.Pid()
	return b
}

// handBack returns to the child once there is another input. The server waits for SIGCHLD, which also tells it of a crash.
func (b *baton) handBack() {
	b.childWaits.Store(1)
	sys.Call(syscall.SYS_KILL, b.server, uintptr(syscall.SIGCHLD))
	for b.childWaits.Load() != 0 {
		sys.Call(syscall.SYS_FUTEX, sys.Ptr(&b.childWaits), futexWait, 1)
	}
}

func (b *baton) handOver() {
	b.childWaits.Store(0)
	sys.Call(syscall.SYS_FUTEX, sys.Ptr(&b.childWaits), futexWake, 1)
}

// await returns once the child has finished its input, or has ended. SIGCHLD must be blocked.
func (b *baton) await(child sys.Result) (status syscall.WaitStatus) {
	for signals := sys.Only(syscall.SIGCHLD); ; {
		sys.Call(syscall.SYS_RT_SIGTIMEDWAIT, sys.Ptr(&signals), 0, 0, unsafe.Sizeof(signals))
		if sys.Call(syscall.SYS_WAIT4, uintptr(child), sys.Ptr(&status), syscall.WNOHANG) != 0 {
			return status
		}
		if b.childWaits.Load() != 0 {
			return finished
		}
	}
}
