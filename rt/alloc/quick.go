package alloc

import (
	"math/bits"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/threads"
)

// The exported functions of this file serve the common calls of their namesakes, in fewer
// instructions: they call nothing, so nothing is spilled. They return 0 to decline.

//hoist:inline
func quickAllocate(from self.Caller, size uintptr, zeroed bool, family report.Family) (sys.Addr, heap.Ahead) {
	if t := threads.Find(from.TCB); t != nil {
		if id, _ := t.Stacks.Recall(from.Frame()); id != 0 {
			block, ahead := t.Cache.QuickAllocate(size, heap.PaintFor(zeroed), family, heap.Event{Stack: uint32(id), Thread: t.ID})
			if shadow.Enabled && block != 0 {
				shadow.QuickAllocated(block, size, zeroed, id)
			}
			return block, ahead
		}
	}
	return 0, heap.Ahead{}
}

//hoist:inline
func quickRelease(from self.Caller, p sys.Addr, size uintptr, family report.Family) (done uintptr) {
	if p == 0 {
		return 1
	}
	if t := threads.Find(from.TCB); t != nil {
		if id, _ := t.Stacks.Recall(from.Frame()); id != 0 {
			if t.Cache.QuickFree(p, size, family, heap.Event{Stack: uint32(id), Thread: t.ID}) {
				return 1
			}
		}
	}
	return 0
}

// QuickMalloc tries Malloc.
//
//go:nosplit
//hoist:inline
func QuickMalloc(from self.Caller, size uintptr) (sys.Addr, heap.Ahead) {
	return quickAllocate(from, size, false, report.Malloc)
}

// QuickCalloc tries Calloc.
//
//go:nosplit
//hoist:inline
func QuickCalloc(from self.Caller, count, size uintptr) (sys.Addr, heap.Ahead) {
	if overflow, total := bits.Mul(uint(count), uint(size)); overflow == 0 {
		return quickAllocate(from, uintptr(total), true, report.Malloc)
	}
	return 0, heap.Ahead{}
}

// QuickFree tries Free.
//
//go:nosplit
//hoist:inline
func QuickFree(from self.Caller, p sys.Addr) uintptr {
	return quickRelease(from, p, report.AnySize, report.Malloc)
}

//hoist:inline
func quickNew(from self.Caller, size uintptr, family report.Family) (sys.Addr, heap.Ahead) {
	if ForwardNew {
		return 0, heap.Ahead{}
	}
	return quickAllocate(from, size, false, family)
}

//hoist:inline
func quickDelete(from self.Caller, p sys.Addr, size uintptr, family report.Family) uintptr {
	if ForwardNew {
		return 0
	}
	return quickRelease(from, p, size, family)
}

// QuickNew tries New.
//
//go:nosplit
//hoist:inline
func QuickNew(from self.Caller, size uintptr) (sys.Addr, heap.Ahead) {
	return quickNew(from, size, report.New)
}

// QuickNewArray tries NewArray.
//
//go:nosplit
//hoist:inline
func QuickNewArray(from self.Caller, size uintptr) (sys.Addr, heap.Ahead) {
	return quickNew(from, size, report.NewArray)
}

// QuickDelete tries Delete.
//
//go:nosplit
//hoist:inline
func QuickDelete(from self.Caller, p sys.Addr) uintptr {
	return quickDelete(from, p, report.AnySize, report.New)
}

// QuickDeleteArray tries DeleteArray.
//
//go:nosplit
//hoist:inline
func QuickDeleteArray(from self.Caller, p sys.Addr) uintptr {
	return quickDelete(from, p, report.AnySize, report.NewArray)
}

// QuickDeleteSized tries DeleteSized.
//
//go:nosplit
//hoist:inline
func QuickDeleteSized(from self.Caller, p sys.Addr, size uintptr) uintptr {
	return quickDelete(from, p, size, report.New)
}

// QuickDeleteArraySized tries DeleteArraySized.
//
//go:nosplit
//hoist:inline
func QuickDeleteArraySized(from self.Caller, p sys.Addr, size uintptr) uintptr {
	return quickDelete(from, p, size, report.NewArray)
}
