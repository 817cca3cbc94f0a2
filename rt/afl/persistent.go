package afl

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/alloc"
	"hoist/rt/failure"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/threads"
)

var persistent struct {
	runs  uintptr
	block sys.Addr // holds the current input
	tcb   sys.Addr
	inUse uintptr // bytes, as last counted
}

// A child makes way for a new one after so many inputs, or once it has leaked so much.
const maxRuns, maxLeaked = 100_000, 256 << 20

// NextInput ends the run of one input, and waits for the next. It returns in DI a block that holds
// just that input, in SI its size, and in AX the function to call.
func NextInput(r *self.Regs) {
	p := &persistent
	if p.runs == 0 {
		p.tcb = threads.Pointer()
	}
	f := r.Frame()
	from := self.Caller{PC: f.PC, SP: f.SP, BP: f.BP, TCB: p.tcb}
	if p.runs > 0 {
		alloc.Free(from, p.block)
		const runsBetweenCounts = 64
		before := p.inUse
		if self.Process.Options.Leaks != options.NoLeaks || p.runs%runsBetweenCounts == 0 {
			p.inUse = threads.BytesInUse()
		}
		if failure.AfterInput(r, p.inUse > before); target.input == 0 || p.runs == maxRuns || p.inUse > maxLeaked {
			sys.Exit(0)
		}
		server.baton.handBack()
	}
	p.runs++
	input := currentInput()
	if p.block, _ = alloc.Calloc(from, uintptr(len(input)), 1); p.block == 0 {
		self.GiveUp(abi.ReplayVariable, "no memory for the input")
	}
	copy(sys.Slice[byte](p.block, uintptr(len(input))), input)
	r.DI, r.SI, r.AX = uintptr(p.block), uintptr(len(input)), uintptr(target.harness)
}

func currentInput() string {
	if target.input != 0 {
		return sys.String(target.input+4, uintptr(*sys.At[uint32](target.input)))
	}
	const maxInput = 64 << 20
	file, buffer := sys.Open(target.inputPath, syscall.O_RDONLY), mem.Map(maxInput)
	for size := uintptr(0); size < maxInput; {
		n := sys.Call(syscall.SYS_READ, uintptr(file), uintptr(buffer)+size, maxInput-size)
		if n == 0 {
			file.Close()
			return sys.String(buffer, size)
		} else if n.Failed() {
			break
		}
		size += uintptr(n)
	}
	self.GiveUp(target.inputPath, "cannot be read as an input of less than 64 MB")
	return ""
}
