package check

import (
	"hoist/internal/kernel"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/watch"
)

// Buffers checks the memory that a system call uses. If the kernel is to write over watched code,
// it makes that writable and returns true.
func Buffers(r *self.Regs) (exposedCode bool) {
	if notesProbe(r) {
		return false
	}
	args := r.Args()
	kernel.Visitor(func(b kernel.Buffer) bool {
		access := kernelAccess(r.AX, &args, b)
		if shadow.Enabled && kernel.UsesEveryByte(r.AX, b) {
			requireBuffer(r, b, access)
		} else if shadow.Enabled {
			requireFields(r, b, access)
		}
		if b.IsString {
			if heap.Holds(b.Addr) || pool.Hiding {
				stringBuffer(r, b, access)
			}
			return true
		}
		if b.Write && watch.Expose(b.Addr, b.Size) {
			exposedCode = true
		}
		return Range(r.Frame(), access) && inVariable(r.Frame(), access, 0)
	}).Visit(r.AX, &args)
	return exposedCode
}

// requireBuffer reports a buffer that has an undefined byte.
func requireBuffer(r *self.Regs, b kernel.Buffer, access failure.Access) {
	if b.IsString {
		var memory sys.Reader
		text, _ := memory.String(b.Addr)
		b.Size = min(b.Size, uintptr(len(text))+1)
	}
	const longest = 1 << 31 // no call takes more, and a wrong length must not keep us long
	requireBytes(r, access, b.Addr, min(b.Size, longest, mappedRoom(b.Addr, b.Size)))
}

// requireBytes reports the first undefined one of n bytes of a buffer, and returns whether there is none.
func requireBytes(r *self.Regs, access failure.Access, a sys.Addr, n uintptr) bool {
	first, found := shadow.FirstUndefined(a, n)
	if found {
		failure.ReportUndefined(r.Frame(), report.InBuffer, access, first, shadow.OriginAt(first))
	}
	return !found
}

// requireFields reports the first element of a buffer in which a field that the call uses is undefined.
func requireFields(r *self.Regs, b kernel.Buffer, access failure.Access) {
	argument, used, element := kernel.UsedFields(r.AX)
	if used == 0 || b.Addr != sys.Addr(*r.Argument(argument)) {
		return
	}
	for at, size := uintptr(0), min(b.Size, mappedRoom(b.Addr, b.Size)); at+used <= size; at += element {
		if !requireBytes(r, access, b.Addr.Plus(at), used) {
			return
		}
	}
}

// mappedRoom returns how much of a buffer is worth a look: the part in its block, and nothing if a long one ends in no mapping.
func mappedRoom(a sys.Addr, size uintptr) uintptr {
	if heap.Holds(a) {
		return heap.Room(a)
	}
	if size > 1<<20 && !sys.Readable(a.Plus(size-1)&^7) {
		return 0
	}
	return size
}

func kernelAccess(number uintptr, args *kernel.Args, b kernel.Buffer) failure.Access {
	return failure.Access{Addr: b.Addr, Size: b.Size, Write: b.Write, ByKernel: true, Call: uint16(number), Argument: args.ArgumentFor(b)}
}

// stringBuffer goes page by page, because the program may have protected part of a block.
func stringBuffer(r *self.Regs, b kernel.Buffer, access failure.Access) {
	s := newOperand(r, uintptr(b.Addr), 1)
	s.byKernel, s.call, s.argument = true, access.Call, access.Argument
	for n := uintptr(0); n < b.Size && s.use(n+1, false) && sys.Readable(b.Addr.Plus(n)&^7); {
		if n = min(n+sys.PageSize-uintptr(b.Addr.Plus(n))%sys.PageSize, b.Size); s.length(n) < n {
			return
		}
	}
}

// VDSOCall is called by the stub of a function of the vDSO, with its index in AX.
func VDSOCall(r *self.Regs) {
	from := r.Frame()
	from.PC, from.SP = *sys.At[sys.Addr](from.SP), from.SP+8 // the stub's caller
	number, args := kernel.VDSOFunctions[r.AX].Number, kernel.Args{r.DI, r.SI, r.DX}
	kernel.Visitor(func(b kernel.Buffer) bool {
		shadow.Define(b.Addr, b.Size)
		return Range(from, kernelAccess(number, &args, b))
	}).Visit(number, &args)
}
