package alloc

import (
	"math/bits"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// The exported functions of this file serve the common calls of their namesakes, in fewer
// instructions: they call nothing, so nothing is spilled. They return 0 to decline.

// quickEvent is eventOf for a thread and a stack that have been seen before. Otherwise the event's stack is 0.
//
//hoist:inline
func quickEvent(from self.Caller) (*threads.Thread, heap.Event) {
	if t := threads.Find(from.TCB); t != nil {
		id, _ := t.Stacks.Recall(from.Frame())
		return t, heap.Event{Stack: uint32(id), Thread: t.ID}
	}
	sys.Rarely()
	return nil, heap.Event{}
}

//hoist:inline
func quickAllocate(from self.Caller, size uintptr, zeroed bool, family report.Family) (sys.Addr, heap.Ahead) {
	t, by := quickEvent(from)
	if by.Stack == 0 {
		sys.Rarely()
		return 0, heap.Ahead{}
	}
	block, ahead := t.Cache.QuickAllocate(size, heap.PaintFor(zeroed), family, by)
	if shadow.Enabled {
		if sys.Rarely(); block != 0 {
			shadow.QuickAllocated(block, size, zeroed, stack.ID(by.Stack))
		}
	}
	return block, ahead
}

//hoist:inline
func quickRelease(from self.Caller, p sys.Addr, size uintptr, family report.Family) (done uintptr) {
	if p == 0 {
		sys.Rarely()
		return 1
	}
	if t, by := quickEvent(from); by.Stack != 0 && t.Cache.QuickFree(p, size, family, by) {
		return 1
	}
	sys.Rarely()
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
	sys.Rarely()
	return 0, heap.Ahead{}
}

// QuickRealloc tries Realloc.
//
//go:nosplit
//hoist:inline
func QuickRealloc(from self.Caller, p sys.Addr, size uintptr) (sys.Addr, heap.Ahead) {
	t, by := quickEvent(from)
	if by.Stack == 0 || shadow.HasOrigins {
		sys.Rarely()
		return 0, heap.Ahead{}
	}
	block, old, ahead := t.Cache.QuickResize(p, size, by)
	if shadow.Enabled {
		if sys.Rarely(); block != 0 {
			shadow.QuickResized(p, old, block, size)
		}
	}
	return block, ahead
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
		sys.Rarely()
		return 0, heap.Ahead{}
	}
	return quickAllocate(from, size, false, family)
}

//hoist:inline
func quickDelete(from self.Caller, p sys.Addr, size uintptr, family report.Family) uintptr {
	if ForwardNew {
		sys.Rarely()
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
