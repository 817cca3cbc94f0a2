package track

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/kernel"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/failure"
	"hoist/rt/self"
	"hoist/rt/shadow"
)

// requireArguments looks only at the low half of each, since many are ints.
func (m *machine) requireArguments() {
	number := m.regs.AX
	for i, slot := range [...]abi.Slot{abi.RDI, abi.RSI, abi.RDX, abi.R10, abi.R8, abi.R9} {
		if i < int(kernel.ArgumentCount(number)) && uint32(m.slot(slot)) != 0 {
			access := failure.Access{ByKernel: true, Call: uint16(number), Argument: uint8(i)}
			failure.ReportUndefined(m.regs.Frame(), report.AsArgument, access, 0, m.origins[slot])
		}
	}
}

// A systemCall remembers the number of a call that is under way, which its result overwrites.
type systemCall struct {
	sp     sys.Addr
	number uintptr
}

func (t *tracker) callAt(sp sys.Addr) *systemCall { return &t.calls[sp/16%sys.Addr(len(t.calls))] }

// BeforeSyscall runs before a system call that AfterSyscall will follow.
func BeforeSyscall(r *self.Regs) {
	*current().callAt(r.Frame().SP) = systemCall{r.Frame().SP, r.AX}
	if args := r.Args(); kernel.MayWriteUnseen(r.AX, &args) {
		shadow.HasUnseenWriters = true
	}
}

// AfterSyscall defines what a system call has written. Its result is in AX.
func AfterSyscall(r *self.Regs) {
	t, result := existing(), sys.Result(r.AX)
	if t == nil || t.callAt(r.Frame().SP).sp != r.Frame().SP || result.Failed() && result != sys.Failure(syscall.EINTR) {
		return
	}
	switch number, args := t.callAt(r.Frame().SP).number, r.Args(); {
	case result.Failed():
		DefineWritten(number, &args, 0)
	case number == syscall.SYS_MMAP && r.R10&syscall.MAP_FIXED != 0, number == syscall.SYS_MUNMAP,
		number == syscall.SYS_MADVISE && r.DX == syscall.MADV_DONTNEED:
		shadow.Release(sys.Addr(r.DI), r.SI)
	case number == syscall.SYS_MREMAP && r.AX != r.DI:
		shadow.Release(sys.Addr(r.DI), r.SI)
		shadow.Release(sys.Addr(r.AX), r.DX)
	default:
		DefineWritten(number, &args, r.AX)
	}
}

// DefineWritten defines the buffers that a call with some result has filled.
func DefineWritten(number uintptr, args *kernel.Args, result uintptr) {
	filled := kernel.BytesFilled(number, result)
	kernel.Visitor(func(b kernel.Buffer) bool {
		if b.Write && b.IsCounted {
			b.Size = min(b.Size, filled)
			filled -= b.Size
		}
		if b.Write && b.Addr != 0 {
			shadow.Define(b.Addr, b.Size)
		}
		return true
	}).Visit(number, args)
}

// CopyShadow runs before memcpy and its kin, and takes their arguments.
func CopyShadow(r *self.Regs) {
	if isPlausible(sys.Addr(r.DI), r.DX, 1) {
		shadow.Copy(sys.Addr(r.DI), sys.Addr(r.SI), r.DX)
	}
}

// MarkFrame marks the DX bytes of a new frame at AX. The call frame address lies CX bytes above AX, unless CX is 0.
func MarkFrame(r *self.Regs) {
	const largest = 16 << 20 // more is no frame, or is not meant to be used whole
	start, top := sys.Addr(r.AX), sys.Addr(0)
	if r.CX != 0 {
		top = start.Plus(uintptr(uint32(r.CX)))
	}
	if r.DX <= largest && shadow.Covers(start, r.DX) {
		shadow.MakeFrame(start, r.DX, *sys.At[sys.Addr](r.Frame().SP + abi.FrameThunkDepth)-1, top)
	}
}
