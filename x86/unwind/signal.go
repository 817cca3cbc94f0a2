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
		place := appendSLEB([]byte{opBreg0 + byte(RSP)}, int64(firstRegister+addressSize*i))
		f.program = append(append(f.program, cfaExpression, byte(column), byte(len(place))), place...)
		if reg == x86.RSP {
			f.program = append(append(append(f.program, cfaDefCFAExpression, byte(len(place)+1)), place...), opDeref)
		}
	}
	return f
}
