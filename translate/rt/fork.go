package rt

import (
	"syscall"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/step"
	"hoist/translate/rt/sys"
	"hoist/translate/rt/watch"
)

// fork makes a system call that copies the process. It holds every lock meanwhile, so that the
// child gets whole data structures, and blocks signals, whose handlers might want those locks.
//
//go:noinline
func fork(r *Regs) sys.Result {
	mask := sys.SetMask(sys.AllSignals)
	threads.lock.Lock()
	shareFailures()
	locks := []*sys.Lock{watch.Lock(), stack.Lock(), heap.Lock(), sys.ArenaLock()}
	if threads.started == 0 {
		// Only this thread can hold one, under a signal handler, and it goes on in both processes.
		locks = nil
	}
	for _, lock := range locks {
		lock.Lock()
	}
	pid := r.syscall()
	for _, lock := range locks {
		lock.Unlock()
	}
	threads.lock.Unlock()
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
		if inherited = sys.Map(sys.PageSize); inherited == 0 {
			giveUp("mmap", "out of memory")
		}
		sys.Call(syscall.SYS_MADVISE, uintptr(inherited), sys.PageSize, wipeOnFork)
	}
	*sys.At[bool](inherited), process.pid = true, sys.Pid()
}

// noticeFork, in a new child, drops the caches of threads that were stopped at any instruction.
func noticeFork() {
	if *sys.At[bool](inherited) {
		return
	}
	ownMemory()
	process.isFork = true
	reporting.Reset()
	step.Reset()
	own := threadPointer()
	for _, t := range &threads.buckets {
		for ; t != nil; t = t.next {
			if t.tcb == own {
				t.tid = sys.Tid()
			} else {
				t.tcb = 0
				t.cache = heap.Cache{}
			}
		}
	}
}
