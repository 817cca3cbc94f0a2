package leak

import (
	"syscall"
	"unsafe"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/pool"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// A world is the other threads, stopped by a helper process with ptrace. Signals would not do,
// since threads often block them all. Where tracing is forbidden, or a debugger is attached
// already, the threads go on running and the whole of their stacks counts as live.
type world struct {
	threads []thread
	helper  sys.Result
	line    sys.FD // a socket to the helper, which ends when it closes
	entries [4096]byte
}

// A thread is the state of a stopped thread, as the helper sends it.
type thread struct {
	regs    syscall.PtraceRegs
	vectors [64]uintptr // as fxsave writes them
}

func (t *thread) inSystemCall() bool { return int64(t.regs.Orig_rax) >= 0 }

func (t *thread) liveStack() sys.Addr {
	const redZone = 128
	if t.inSystemCall() {
		return sys.Addr(t.regs.Rsp)
	}
	return sys.Addr(t.regs.Rsp - redZone)
}

func (s *Search) scanRegisters(t *thread) {
	s.scanWords(sys.Slice[uintptr](sys.AddrOf(&t.regs), unsafe.Sizeof(t.regs)/8), report.Reachable)
	if !t.inSystemCall() {
		s.scanWords(t.vectors[:], report.Reachable)
	}
	if state := threads.Find(sys.Addr(t.regs.Fs_base)); state != nil && !t.inSystemCall() && mem.InImage(sys.Addr(t.regs.Rip)) {
		newest := state.Cache.NewestBlocks()
		s.scanWords(newest[:], report.Reachable)
	}
}

func (s *Search) stopWorld() {
	const noExitSignal, setTracer = 0, 0x59616d61
	w, own := &s.world, sys.Tid()
	tasks := sys.Open("/proc/self/task\x00", syscall.O_RDONLY)
	var stat syscall.Stat_t
	tasks.Stat(&stat)
	var ends [2]int32
	if alone := stat.Nlink <= 3; alone ||
		sys.Call(syscall.SYS_SOCKETPAIR, syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0, sys.Ptr(&ends)).Failed() {
		tasks.Close()
		return
	}
	// No thread may be stopped while it holds a lock that the search or its report needs.
	locks := [...]*mem.Lock{pool.Lock(), stack.Lock(), heap.Lock(), mem.ArenaLock()}
	for _, lock := range &locks {
		lock.Lock()
	}
	w.line = sys.FD(ends[0])
	if w.helper = sys.Call(syscall.SYS_CLONE, noExitSignal); w.helper == 0 {
		w.line.Close()
		w.line = sys.FD(ends[1])
		w.trace(tasks, own)
	}
	sys.FD(ends[1]).Close()
	tasks.Close()
	sys.Call(syscall.SYS_PRCTL, setTracer, uintptr(w.helper))
	if w.helper > 0 {
		w.line.Write("go")
		s.receiveThreads()
	}
	for _, lock := range &locks {
		lock.Unlock()
	}
}

func (s *Search) receiveThreads() {
	const size = unsafe.Sizeof(thread{})
	first := s.reserve(size)
	for at, count := first, uintptr(1); at != 0; at, count = s.reserve(size), count+1 {
		if sys.Call(syscall.SYS_READ, uintptr(s.world.line), uintptr(at), size) != sys.Result(size) {
			return
		}
		s.world.threads = sys.Slice[thread](first, count)
	}
}

// trace is the helper's main function. A thread may start another before it stops, so the helper
// goes through the list until it finds none that is new.
func (w *world) trace(tasks sys.FD, except uintptr) {
	const nameField, lengthField = 19, 16
	w.await()
	for stopped := true; stopped; {
		stopped = false
		sys.Call(syscall.SYS_LSEEK, uintptr(tasks), 0, 0)
		for n := sys.Result(1); n > 0; {
			at := sys.AddrOf(&w.entries)
			n = sys.Call(syscall.SYS_GETDENTS64, uintptr(tasks), uintptr(at), uintptr(len(w.entries)))
			for end := at + sys.Addr(max(n, 0)); at < end; at += sys.Addr(*sys.At[uint16](at + lengthField)) {
				if tid, _ := sys.Digits(sys.CString(at+nameField), 10); tid != 0 && tid != except && w.stop(tid) {
					stopped = true
				}
			}
		}
	}
	w.line.Write("done")
	w.await()
	sys.Exit(0)
}

func (w *world) await() {
	sys.Call(syscall.SYS_READ, uintptr(w.line), sys.Ptr(&w.entries), uintptr(len(w.entries)))
}

func (w *world) stop(tid uintptr) bool {
	const seize, interrupt = 0x4206, 0x4207
	if sys.Call(syscall.SYS_PTRACE, seize, tid).Failed() {
		return false
	}
	sys.Call(syscall.SYS_PTRACE, interrupt, tid)
	sys.Call(syscall.SYS_WAIT4, tid, 0, syscall.WALL)
	var t thread
	if sys.Call(syscall.SYS_PTRACE, syscall.PTRACE_GETREGS, tid, 0, sys.Ptr(&t.regs)) == 0 {
		sys.Call(syscall.SYS_PTRACE, syscall.PTRACE_GETFPREGS, tid, 0, sys.Ptr(&t.vectors))
		w.line.Write(sys.String(sys.AddrOf(&t), unsafe.Sizeof(t)))
	}
	return true
}

// Release lets the other threads go, so that no helper outlives the process.
func (s *Search) Release() {
	s.pages.Close()
	if w := &s.world; w.helper > 0 {
		sys.Call(syscall.SYS_SHUTDOWN, uintptr(w.line), syscall.SHUT_RDWR)
		sys.Call(syscall.SYS_WAIT4, uintptr(w.helper), 0, syscall.WALL)
		w.line.Close()
	}
}
