package unwind

import "hoist/x86"

// savedByKernel lists the registers of Linux's struct sigcontext, in order.
var savedByKernel = [...]x86.Reg{
	x86.R8, x86.R9, x86.R10, x86.R11, x86.R12, x86.R13, x86.R14, x86.R15,
	x86.RDI, x86.RSI, x86.RBP, x86.RBX, x86.RDX, x86.RAX, x86.RCX, x86.RSP, x86.RIP,
}

// SignalReturn describes size bytes of code that a signal handler returns to, where rsp points to
// the ucontext_t of the interrupted code.
func SignalReturn(size uint32) *Fragment {
	const firstRegister = 40
	f := &Fragment{size: size, cie: cieKey{signalFrame: true}}
	for i, reg := range savedByKernel {
		column := RIP
		if reg != x86.RIP {
			column = RegOf(reg)
		}
		f.saveAt(column, RSP, firstRegister+addressSize*i)
	}
	return f
}

// SavedAt describes size bytes of code in which base points to all of the caller's registers: the
// general ones in DWARF's order, the return address, and sixteen xmm registers.
func SavedAt(base Reg, size uint32) *Fragment {
	const vectors, vectorSize = 16, 16
	f := &Fragment{size: size}
	for column := range Reg(NumRegs) {
		f.saveAt(column, base, addressSize*int(column))
	}
	for i := range vectors {
		f.saveAt(NumRegs+Reg(i), base, addressSize*NumRegs+vectorSize*i)
	}
	return f
}

// saveAt adds the rule that a register is saved at base+offset. The saved rsp is also the CFA.
func (f *Fragment) saveAt(column, base Reg, offset int) {
	place := AppendSLEB([]byte{opBreg0 + byte(base)}, int64(offset))
	f.program = append(append(f.program, cfaExpression, byte(column), byte(len(place))), place...)
	if column == RSP {
		f.program = append(append(append(f.program, cfaDefCFAExpression, byte(len(place)+1)), place...), opDeref)
	}
}
