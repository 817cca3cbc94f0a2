package rt

import (
	"math/bits"

	"hoist/report"
	"hoist/translate/rt/heap"
	"hoist/translate/rt/sys"
)

// The exported functions of this file serve the common calls of their namesakes, in fewer
// instructions: they call nothing, so nothing is spilled. They return 0 to decline.

//hoist:inline
func quickAllocate(from Caller, size uintptr, family report.Family) (sys.Addr, heap.Ahead) {
	if t := findThread(threadBucket(from.TCB), from.TCB); t != nil {
		if id, _ := t.stacks.Recall(from.frame()); id != 0 {
			return t.cache.QuickAllocate(size, family, heap.Event{Stack: uint32(id), Thread: t.id})
		}
	}
	return 0, heap.Ahead{}
}

//hoist:inline
func quickRelease(from Caller, p sys.Addr, size uintptr, family report.Family) (done uintptr) {
	if p == 0 {
		return 1
	}
	if t := findThread(threadBucket(from.TCB), from.TCB); t != nil {
		if id, _ := t.stacks.Recall(from.frame()); id != 0 {
			if t.cache.QuickFree(p, size, family, heap.Event{Stack: uint32(id), Thread: t.id}) {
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
func QuickMalloc(from Caller, size uintptr) (sys.Addr, heap.Ahead) {
	return quickAllocate(from, size, report.Malloc)
}

// QuickCalloc tries Calloc. Small blocks are always zeroed.
//
//go:nosplit
//hoist:inline
func QuickCalloc(from Caller, count, size uintptr) (sys.Addr, heap.Ahead) {
	if overflow, total := bits.Mul(uint(count), uint(size)); overflow == 0 {
		return quickAllocate(from, uintptr(total), report.Malloc)
	}
	return 0, heap.Ahead{}
}

// QuickFree tries Free.
//
//go:nosplit
//hoist:inline
func QuickFree(from Caller, p sys.Addr) uintptr {
	return quickRelease(from, p, report.AnySize, report.Malloc)
}

//hoist:inline
func quickNew(from Caller, size uintptr, family report.Family) (sys.Addr, heap.Ahead) {
	if process.forwardNew {
		return 0, heap.Ahead{}
	}
	return quickAllocate(from, size, family)
}

//hoist:inline
func quickDelete(from Caller, p sys.Addr, size uintptr, family report.Family) uintptr {
	if process.forwardNew {
		return 0
	}
	return quickRelease(from, p, size, family)
}

// QuickNew tries New.
//
//go:nosplit
//hoist:inline
func QuickNew(from Caller, size uintptr) (sys.Addr, heap.Ahead) {
	return quickNew(from, size, report.New)
}

// QuickNewArray tries NewArray.
//
//go:nosplit
//hoist:inline
func QuickNewArray(from Caller, size uintptr) (sys.Addr, heap.Ahead) {
	return quickNew(from, size, report.NewArray)
}

// QuickDelete tries Delete.
//
//go:nosplit
//hoist:inline
func QuickDelete(from Caller, p sys.Addr) uintptr {
	return quickDelete(from, p, report.AnySize, report.New)
}

// QuickDeleteArray tries DeleteArray.
//
//go:nosplit
//hoist:inline
func QuickDeleteArray(from Caller, p sys.Addr) uintptr {
	return quickDelete(from, p, report.AnySize, report.NewArray)
}

// QuickDeleteSized tries DeleteSized.
//
//go:nosplit
//hoist:inline
func QuickDeleteSized(from Caller, p sys.Addr, size uintptr) uintptr {
	return quickDelete(from, p, size, report.New)
}

// QuickDeleteArraySized tries DeleteArraySized.
//
//go:nosplit
//hoist:inline
func QuickDeleteArraySized(from Caller, p sys.Addr, size uintptr) uintptr {
	return quickDelete(from, p, size, report.NewArray)
}
