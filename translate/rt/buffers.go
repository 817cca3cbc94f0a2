package rt

import (
	"hoist/translate/rt/heap"
	"hoist/translate/rt/kernel"
	"hoist/translate/rt/sys"
	"hoist/translate/rt/watch"
)

// checkBuffers checks the memory that a system call uses. If the kernel is to write over code, it
// lets it, and returns true.
func checkBuffers(r *Regs) (exposedCode bool) {
	if notesProbe(r) {
		return false
	}
	kernel.Visitor(func(b kernel.Buffer) bool {
		if b.IsString {
			if heap.Holds(b.Addr) {
				checkString(r, b)
			}
			return true
		}
		if b.Write && watch.Expose(b.Addr, b.Size) {
			exposedCode = true
		}
		return checkRange(r.frame(), Access{Addr: b.Addr, Size: b.Size, Write: b.Write, ByKernel: true})
	}).Visit(r.AX, &kernel.Args{r.DI, r.SI, r.DX, r.R10, r.R8, r.R9})
	return exposedCode
}

// checkString goes page by page, because the program may have protected part of a block.
func checkString(r *Regs, b kernel.Buffer) {
	s := newOperand(r, uintptr(b.Addr), 1)
	s.byKernel = true
	for n := uintptr(0); n < b.Size && s.use(n+1, false) && sys.Readable(b.Addr.Plus(n)&^7); {
		if n = min(n+sys.PageSize-uintptr(b.Addr.Plus(n))%sys.PageSize, b.Size); s.length(n) < n {
			return
		}
	}
}
