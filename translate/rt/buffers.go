package rt

import (
	"hoist/translate/rt/heap"
	"hoist/translate/rt/kernel"
	"hoist/translate/rt/report"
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
				s := newOperand(r, uintptr(b.Addr), 1)
				s.byKernel = true
				s.length(b.Size)
			}
			return true
		}
		if b.Write && watch.Expose(b.Addr, b.Size) {
			exposedCode = true
		}
		return checkRange(r.frame(), report.Access{Addr: b.Addr, Size: b.Size, Write: b.Write, ByKernel: true})
	}).Visit(r.AX, &kernel.Args{r.DI, r.SI, r.DX, r.R10, r.R8, r.R9})
	return exposedCode
}
