package process

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/step"
	"hoist/rt/threads"
	"hoist/rt/watch"
)

// fork makes a system call that copies the process. It holds every lock meanwhile, so that the
// child gets consistent data structures, and blocks signals, whose handlers might take those locks.
//
//go:noinline
func fork(r *self.Regs) sys.Result {
	mask := sys.SetMask(sys.AllSignals)
	threads.Table.Lock.Lock()
	failure.ShareFailures()
	locks := []*mem.Lock{watch.Lock(), pool.Lock(), stack.Lock(), heap.Lock(), mem.ArenaLock()}
	if threads.Table.Started == 0 {
		// With one thread, a lock can be held only by code that a signal interrupted, which resumes in both processes.
		locks = nil
	}
	for _, lock := range locks {
		lock.Lock()
	}
	pid := r.Syscall()
	for _, lock := range locks {
		lock.Unlock()
	}
	threads.Table.Lock.Unlock()
	noticeFork()
	sys.SetMask(mask)
	return pid
}

// inherited points to a flag that the kernel clears in any child with its own memory (MADV_WIPEONFORK).
// It is needed because the child of a clone with a new stack never returns through fork.
var inherited sys.Addr

// ownMemory records that this process has the runtime's memory to itself.
func ownMemory() {
	if inherited == 0 {
		const wipeOnFork = 18
		if inherited = mem.Map(sys.PageSize); inherited == 0 {
			self.GiveUp("mmap", "out of memory")
		}
		sys.Call(syscall.SYS_MADVISE, uintptr(inherited), sys.PageSize, wipeOnFork)
	}
	*sys.At[bool](inherited), self.Process.Pid = true, sys.Pid()
}

// noticeFork resets the runtime's state in a new child, where the other threads no longer exist.
func noticeFork() {
	if !*sys.At[bool](inherited) {
		becomeFork()
	}
}

func becomeFork() {
	ownMemory()
	self.Process.IsFork = true
	failure.ResetAfterFork()
	step.Reset()
	threads.ForgetOthers()
}
