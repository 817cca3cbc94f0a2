// Package threads keeps the runtime's state for each thread.
package threads

import (
	"syscall"
	"unsafe"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/stack"
)

// A Thread is found by its thread pointer, so the runtime needs no TLS block of its own.
type Thread struct {
	Cache  heap.Cache // first, where its lanes lie in cache lines of their own
	tcb    sys.Addr   // 0 once the thread has ended
	next   *Thread
	tid    uintptr // tells the thread from a clone that shares its thread pointer
	ID     heap.ThreadID
	Stacks stack.Memo
	// Tracker is package track's state, or 0. A later thread may take it over.
	Tracker sys.Addr
	Muted   int // how often the thread has disabled reports, less how often it has enabled them

	// scratch serves exec and backtrace_symbols. The child of a vfork shares it with its parent, and so leaks nothing.
	scratch     sys.Addr
	scratchSize uintptr
}

const threadBucketBits = 9

// Table is a hash table whose chains only ever grow, so that readers need no lock.
var Table struct {
	buckets [1 << threadBucketBits]*Thread
	Lock    mem.Lock
	Started heap.ThreadID
}

func bucketOf(tcb sys.Addr) **Thread {
	return &Table.buckets[uint64(tcb)*0x9e3779b97f4a7c15>>(64-threadBucketBits)]
}

// Find returns a thread's state, or nil if it has none yet.
//
//hoist:inline
func Find(tcb sys.Addr) *Thread { return search(*bucketOf(tcb), tcb) }

//hoist:inline
func search(t *Thread, tcb sys.Addr) *Thread {
	for t != nil && t.tcb != tcb {
		sys.Rarely()
		t = t.next
	}
	return t
}

// Of returns a thread's state, or nil if memory has run out.
func Of(tcb sys.Addr) *Thread {
	if t := Find(tcb); t != nil {
		return t
	}
	return addThread(tcb)
}

//go:noinline
func addThread(tcb sys.Addr) *Thread {
	tid := sys.Tid()
	bucket := bucketOf(tcb)
	Table.Lock.Lock()
	t := search(*bucket, 0)
	if t == nil {
		if at := mem.Reserve(unsafe.Sizeof(*t)); at != 0 {
			t = sys.At[Thread](at)
			t.next = *bucket
			*bucket = t
		}
	}
	if t != nil && !t.Stacks.Prepare() {
		t = nil
	}
	if t != nil {
		t.tcb, t.tid, t.ID, t.Muted = tcb, tid, 0, 0
		if tid != sys.Pid() {
			t.ID = number(tcb, tid)
			heap.Share()
		}
	}
	Table.Lock.Unlock()
	return t
}

// OwnID returns the calling thread's number for a report. It may have crashed inside the runtime, with a lock held.
func OwnID() heap.ThreadID {
	tcb := Pointer()
	t := Find(tcb)
	if t == nil && !Table.Lock.Stuck() && !stack.Lock().Stuck() && !mem.ArenaLock().Stuck() {
		t = addThread(tcb)
	}
	if t == nil {
		return heap.UnknownThread
	}
	return t.ID
}

// Pointer returns the thread pointer. It asks the kernel, because hooks may run before the program has set one.
func Pointer() sys.Addr {
	const getFS = 0x1003
	var tcb sys.Addr
	sys.Call(syscall.SYS_ARCH_PRCTL, getFS, sys.Ptr(&tcb))
	return max(tcb, 1)
}

// defaultTCB is a thread control block of only the first word, which points to itself.
var defaultTCB sys.Addr

// SetDefaultPointer sets a thread pointer for a program without a C library, which may allocate and never set one.
func SetDefaultPointer() {
	const setFS = 0x1002
	defaultTCB = sys.AddrOf(&defaultTCB)
	sys.Call(syscall.SYS_ARCH_PRCTL, setFS, uintptr(defaultTCB))
}

// End runs before the calling thread exits.
func End() {
	tcb := Pointer()
	noteEnd(tcb)
	if t := Find(tcb); t != nil && t.tid == sys.Tid() {
		// A signal handler that allocated from here on would revive the thread.
		sys.SetMask(sys.AllSignals)
		t.Cache.Flush()
		t.tcb = 0
	}
}

// ScratchOf returns that many bytes, which last until the next call, or 0.
func (t *Thread) ScratchOf(size uintptr) sys.Addr {
	if size > t.scratchSize {
		mem.Unmap(t.scratch, t.scratchSize)
		if t.scratch, t.scratchSize = mem.Map(size), size; t.scratch == 0 {
			t.scratchSize = 0
		}
	}
	return t.scratch
}

// ForgetOthers, in the child of a fork, drops the other threads' caches, which may be half updated.
func ForgetOthers() {
	own := Pointer()
	forgetOtherBirths(own)
	for _, t := range &Table.buckets {
		for ; t != nil; t = t.next {
			if t.tcb == own {
				t.tid = sys.Tid()
			} else {
				t.tcb = 0
				t.Cache.Abandon()
			}
		}
	}
}

// BytesInUse returns the total size of the live blocks.
func BytesInUse() (total uintptr) {
	for _, t := range &Table.buckets {
		for ; t != nil; t = t.next {
			total += uintptr(t.Cache.InUse())
		}
	}
	return total
}

// Allocated returns the total of the blocks that were ever allocated.
func Allocated() (total report.Total) {
	for _, t := range &Table.buckets {
		for ; t != nil; t = t.next {
			total.Add(t.Cache.Allocated())
		}
	}
	return total
}
