package alloc

import (
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/self"
)

// The functions of this file stand in for the C++ library's operators. When one returns 0, the
// library's own operator runs after it: that is what calls a program's replacement, runs the
// new-handler and throws bad_alloc.

// ForwardNew leaves operator new and delete to their own code, which ends in malloc and free.
var ForwardNew bool

// failedNew is the size for which operator new has last failed.
var failedNew uintptr

// newBlock takes 0 for the default alignment.
func newBlock(from self.Caller, size, alignment uintptr, family report.Family) sys.Addr {
	if ForwardNew || alignment&(alignment-1) != 0 {
		return 0
	}
	block, _ := allocate(from, size, alignment, false, family)
	if block == 0 {
		failedNew = max(size, 1)
	} else if alignment != 0 {
		heap.NoteAlignment(block, alignment)
	}
	return block
}

func deleteBlock(from self.Caller, p sys.Addr, size, alignment uintptr, family report.Family) (done uintptr) {
	if ForwardNew {
		return 0
	}
	release(from, p, report.Form{Size: size, Alignment: alignment, Family: family})
	return 1
}

// New is operator new.
func New(from self.Caller, size uintptr) sys.Addr { return newBlock(from, size, 0, report.New) }

// NewArray is operator new[].
func NewArray(from self.Caller, size uintptr) sys.Addr {
	return newBlock(from, size, 0, report.NewArray)
}

// NewAligned is operator new with an alignment.
func NewAligned(from self.Caller, size, alignment uintptr) sys.Addr {
	return newBlock(from, size, alignment, report.New)
}

// NewArrayAligned is operator new[] with an alignment.
func NewArrayAligned(from self.Caller, size, alignment uintptr) sys.Addr {
	return newBlock(from, size, alignment, report.NewArray)
}

// Delete is operator delete.
func Delete(from self.Caller, p sys.Addr) uintptr {
	return deleteBlock(from, p, report.AnySize, 0, report.New)
}

// DeleteSized is operator delete with a size.
func DeleteSized(from self.Caller, p sys.Addr, size uintptr) uintptr {
	return deleteBlock(from, p, size, 0, report.New)
}

// DeleteAligned is operator delete with an alignment.
func DeleteAligned(from self.Caller, p sys.Addr, alignment uintptr) uintptr {
	return deleteBlock(from, p, report.AnySize, alignment, report.New)
}

// DeleteSizedAligned is operator delete with both.
func DeleteSizedAligned(from self.Caller, p sys.Addr, size, alignment uintptr) uintptr {
	return deleteBlock(from, p, size, alignment, report.New)
}

// DeleteArray is operator delete[].
func DeleteArray(from self.Caller, p sys.Addr) uintptr {
	return deleteBlock(from, p, report.AnySize, 0, report.NewArray)
}

// DeleteArraySized is operator delete[] with a size.
func DeleteArraySized(from self.Caller, p sys.Addr, size uintptr) uintptr {
	return deleteBlock(from, p, size, 0, report.NewArray)
}

// DeleteArrayAligned is operator delete[] with an alignment.
func DeleteArrayAligned(from self.Caller, p sys.Addr, alignment uintptr) uintptr {
	return deleteBlock(from, p, report.AnySize, alignment, report.NewArray)
}

// DeleteArraySizedAligned is operator delete[] with both.
func DeleteArraySizedAligned(from self.Caller, p sys.Addr, size, alignment uintptr) uintptr {
	return deleteBlock(from, p, size, alignment, report.NewArray)
}
