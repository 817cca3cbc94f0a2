package process

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/step"
	"hoist/rt/threads"
	"hoist/rt/watch"
)

// fork makes a system call that copies the process. It holds every lock meanwhile, so that the
// child gets whole data structures, and blocks signals, whose handlers might want those locks.
//
//go:noinline
func fork(r *self.Regs) sys.Result {
	mask := sys.SetMask(sys.AllSignals)
	threads.Table.Lock.Lock()
	failure.ShareFailures()
	locks := []*mem.Lock{watch.Lock(), stack.Lock(), heap.Lock(), mem.ArenaLock()}
	if threads.Table.Started == 0 {
		// Only this thread can hold one, under a signal handler, and it goes on in both processes.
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

// inherited is a word that the kernel clears in a child with its own memory, however it was made.
// The child of a clone with a new stack never returns through fork.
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

// noticeFork, in a new child, drops the caches of threads that were stopped at any instruction.
func noticeFork() {
	if *sys.At[bool](inherited) {
		return
	}
	ownMemory()
	self.Process.IsFork = true
	failure.StartAfresh()
	step.Reset()
	threads.ForgetOthers()
}
