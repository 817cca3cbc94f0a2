package alloc

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/threads"
)

// The functions of this file stand in for glibc's that tune the allocator or ask about it.

// Trim is malloc_trim. The quarantine stays.
func Trim(self.Caller, uintptr) (uintptr, syscall.Errno) {
	if heap.Trim() {
		return 1, 0
	}
	return 0, 0
}

// Tune precedes mallopt.
func Tune(r *self.Regs) {
	const perturb = -6
	if int32(r.DI) == perturb {
		Perturb(byte(r.SI))
	}
}

// Perturb fills new blocks as glibc does for M_PERTURB, unless the user has chosen a fill.
func Perturb(value byte) {
	switch o := &self.Process.Options; {
	case o.HasFill:
		heap.SetFill(o.Fill, true)
	case value != 0:
		heap.SetFill(^value, true)
	default:
		heap.SetFill(heap.DefaultFill, false)
	}
}

// statistics returns the fields of struct mallinfo.
func statistics() (fields [10]uintptr) {
	const arena, inUse, free = 0, 7, 8
	fields[inUse] = uintptr(max(int(threads.BytesInUse()), 0))
	fields[arena] = max(heap.Mapped(), fields[inUse])
	fields[free] = fields[arena] - fields[inUse]
	return fields
}

// Info is mallinfo, whose result goes where the caller says.
func Info(_ self.Caller, out sys.Addr) (sys.Addr, syscall.Errno) {
	for i, value := range statistics() {
		sys.At[[10]int32](out)[i] = int32(value)
	}
	shadow.Define(out, 10*4)
	return out, 0
}

// WideInfo is mallinfo2.
func WideInfo(_ self.Caller, out sys.Addr) (sys.Addr, syscall.Errno) {
	*sys.At[[10]uintptr](out) = statistics()
	shadow.Define(out, 10*8)
	return out, 0
}
