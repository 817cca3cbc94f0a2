package threads

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/stack"
)

// A Birth is what reports tell of a thread, even after it has ended.
type Birth struct {
	Creator heap.ThreadID
	Stack   stack.ID
	Slot    uint16   // the lowest number that no living thread had, which is how Valgrind numbers them
	tcb     sys.Addr // 0 once the thread has ended
	tid     uintptr  // 0 until it runs
	name    name     // as it was last read
}

// A name is the kernel's name of a thread, with its NUL.
type name [16]byte

func (n *name) String() string { return sys.CString(sys.AddrOf(n)) }
func (n *name) readOwn()       { sys.Call(syscall.SYS_PRCTL, syscall.PR_GET_NAME, sys.Ptr(n)) }

// births is indexed by thread. The main thread's entry has only the name that the others inherit.
var births [heap.UnknownThread]Birth

var slotsInUse [heap.UnknownThread + 1]bool

func (b *Birth) end() { b.tcb, slotsInUse[b.Slot] = 0, false }

// Create numbers a thread that the calling one, at f, is about to start with the given thread pointer.
//
//go:noinline
func Create(tcb sys.Addr, f stack.Frame) {
	if Table.Started >= heap.UnknownThread {
		return
	}
	mask := sys.SetMask(sys.AllSignals)
	birth := Birth{Creator: OwnID(), Stack: stack.SaveDeep(f), tcb: tcb}
	Table.Lock.Lock()
	// The C library tries clone where clone3 has failed.
	if id := findBirth(tcb); id != heap.UnknownThread && births[id].tid == 0 {
		births[id].Creator, births[id].Stack = birth.Creator, birth.Stack
	} else {
		addBirth(&birth)
	}
	Table.Lock.Unlock()
	sys.SetMask(mask)
}

// addBirth needs the table's lock.
func addBirth(b *Birth) heap.ThreadID {
	if Table.Started == 0 {
		births[0].name.readOwn()
	}
	id := min(Table.Started+1, heap.UnknownThread)
	if id != heap.UnknownThread {
		for b.Slot = 1; slotsInUse[b.Slot]; b.Slot++ {
		}
		births[id], slotsInUse[b.Slot] = *b, true
	}
	Table.Started = id
	return id
}

// findBirth returns the number of the living thread that has a thread pointer.
func findBirth(tcb sys.Addr) heap.ThreadID {
	for id := min(Table.Started, heap.UnknownThread-1); id > 0; id-- {
		if births[id].tcb == tcb {
			return id
		}
	}
	return heap.UnknownThread
}

// Start runs in a new thread.
func Start() {
	if id := findBirth(Pointer()); id != heap.UnknownThread && births[id].tid == 0 {
		births[id].tid = sys.Tid()
	}
}

// number returns the number of the calling thread, which is not the main one. It needs the table's lock.
func number(tcb sys.Addr, tid uintptr) heap.ThreadID {
	if id := findBirth(tcb); id != heap.UnknownThread {
		return id
	}
	return addBirth(&Birth{Creator: heap.UnknownThread, tcb: tcb, tid: tid})
}

func noteEnd(tcb sys.Addr) {
	if id := findBirth(tcb); id != heap.UnknownThread && births[id].tid == sys.Tid() {
		births[id].name.readOwn()
		births[id].end()
	}
}

// forgetOtherBirths ends every thread but the one that has forked.
func forgetOtherBirths(own sys.Addr) {
	for id := min(Table.Started, heap.UnknownThread-1); id > 0; id-- {
		if b := &births[id]; b.tcb == own {
			b.tid = sys.Tid()
		} else if b.tcb != 0 {
			b.end()
		}
	}
}

// BirthOf returns the birth of a thread that is neither the main one nor unknown.
func BirthOf(id heap.ThreadID) *Birth { return &births[id] }

// Name returns the name that the program has given the thread, or "".
func (b *Birth) Name() string {
	if b.tcb != 0 && b.tid == sys.Tid() {
		b.name.readOwn()
	} else if b.tcb != 0 {
		var buf [64]byte
		path := sys.NewText(buf[:])
		path.Add("/proc/self/task/")
		path.Decimal(b.tid)
		path.Add("/comm")
		file := sys.Open(path.String(), syscall.O_RDONLY)
		if line := file.ReadAt(b.name[:], 0); len(line) > 0 {
			line[len(line)-1] = 0
		}
		file.Close()
	}
	if b.name.String() == births[0].name.String() {
		return ""
	}
	return b.name.String()
}
