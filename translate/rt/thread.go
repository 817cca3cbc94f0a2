package rt

import (
	"syscall"
	"unsafe"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// A thread is found by its thread pointer, which spares the runtime a TLS block of its own.
type thread struct {
	cache  heap.Cache // first, where its lanes lie in cache lines of their own
	tcb    sys.Addr   // 0 once the thread has ended
	next   *thread
	tid    uintptr // tells the thread from a clone that shares its thread pointer
	id     heap.ThreadID
	stacks stack.Memo

	// scratch serves exec and backtrace_symbols. The child of a vfork shares it with its parent, and so leaks nothing.
	scratch     sys.Addr
	scratchSize uintptr
}

const threadBucketBits = 9

// threads is a hash table whose chains only ever grow, so that readers need no lock.
var threads struct {
	buckets [1 << threadBucketBits]*thread
	lock    sys.Lock
	started heap.ThreadID
}

func threadBucket(tcb sys.Addr) **thread {
	return &threads.buckets[uint64(tcb)*0x9e3779b97f4a7c15>>(64-threadBucketBits)]
}

//hoist:inline
func findThread(bucket **thread, tcb sys.Addr) *thread {
	t := *bucket
	for t != nil && t.tcb != tcb {
		t = t.next
	}
	return t
}

// threadOf returns a thread's state, or nil if memory has run out.
func threadOf(tcb sys.Addr) *thread {
	if t := findThread(threadBucket(tcb), tcb); t != nil {
		return t
	}
	return addThread(tcb)
}

//go:noinline
func addThread(tcb sys.Addr) *thread {
	tid := sys.Tid()
	bucket := threadBucket(tcb)
	threads.lock.Lock()
	t := findThread(bucket, 0)
	if t == nil {
		if at := sys.Reserve(unsafe.Sizeof(*t)); at != 0 {
			t = sys.At[thread](at)
			t.next = *bucket
			*bucket = t
		}
	}
	if t != nil && !t.stacks.Prepare() {
		t = nil
	}
	if t != nil {
		t.tcb, t.tid, t.id = tcb, tid, 0
		if tid != sys.Pid() {
			threads.started = min(threads.started+1, heap.UnknownThread)
			t.id = threads.started
			heap.Share()
		}
	}
	threads.lock.Unlock()
	return t
}

// ownThreadID serves reports. A thread may have crashed inside the runtime, with a lock held.
func ownThreadID() heap.ThreadID {
	tcb := threadPointer()
	t := findThread(threadBucket(tcb), tcb)
	if t == nil && !threads.lock.Stuck() && !stack.Lock().Stuck() && !sys.ArenaLock().Stuck() {
		t = addThread(tcb)
	}
	if t == nil {
		return heap.UnknownThread
	}
	return t.id
}

// threadPointer asks the kernel, because hooks may run before the program has set one.
func threadPointer() sys.Addr {
	const getFS = 0x1003
	var tcb sys.Addr
	sys.Call(syscall.SYS_ARCH_PRCTL, getFS, sys.Ptr(&tcb))
	return max(tcb, 1)
}

// lentTCB is a thread control block of only the first word, which points to itself.
var lentTCB sys.Addr

// lendThreadPointer serves a program without a C library, which may allocate and never set one.
func lendThreadPointer() {
	const setFS = 0x1002
	lentTCB = sys.AddrOf(&lentTCB)
	sys.Call(syscall.SYS_ARCH_PRCTL, setFS, uintptr(lentTCB))
}

func endThread() {
	tcb := threadPointer()
	if t := findThread(threadBucket(tcb), tcb); t != nil && t.tid == sys.Tid() {
		// A signal handler that allocated from here on would revive the thread.
		sys.SetMask(sys.AllSignals)
		t.cache.Flush()
		t.tcb = 0
	}
}

func (t *thread) scratchOf(size uintptr) sys.Addr {
	if size > t.scratchSize {
		sys.Unmap(t.scratch, t.scratchSize)
		if t.scratch, t.scratchSize = sys.Map(size), size; t.scratch == 0 {
			t.scratchSize = 0
		}
	}
	return t.scratch
}
