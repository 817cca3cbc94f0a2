package process

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/check"
	"hoist/rt/failure"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// Return addresses lie in the translation, where the loader knows no symbols. The functions of this
// file run before those that ask it for names, and give them the original addresses instead.

func originalAddress(pc sys.Addr) sys.Addr {
	if m, row, translated := stack.RowAt(pc); translated && row.Origin != 0 {
		return m.Header().Loaded(row.OriginOf(abi.Addr(pc - m.Bias)))
	}
	return pc
}

// MapAddress runs before dladdr.
func MapAddress(r *self.Regs) { r.DI = uintptr(originalAddress(sys.Addr(r.DI))) }

// MapAddresses runs before backtrace_symbols. It maps a copy, since the array is the caller's.
func MapAddresses(r *self.Regs) {
	count := uintptr(max(int32(r.SI), 0))
	given := failure.Access{Addr: sys.Addr(r.DI), Size: 8 * count}
	t := threads.Of(threads.Pointer())
	if count == 0 || t == nil || !check.Range(r.Frame(), given) || !sys.ReadableRange(given.Addr, given.Size) {
		return
	}
	if at := t.ScratchOf(given.Size); at != 0 {
		for i, pc := range sys.Slice[sys.Addr](given.Addr, count) {
			sys.Slice[sys.Addr](at, count)[i] = originalAddress(pc)
		}
		r.DI = uintptr(at)
	}
}
