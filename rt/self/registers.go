package self

import (
	"hoist/internal/kernel"
	"hoist/internal/sys"
	"hoist/rt/stack"
)

// A Caller is the first parameter of the entry points that stand in for C functions.
type Caller struct {
	PC, SP, BP sys.Addr
	TCB        sys.Addr // the thread pointer
}

// Frame returns the frame of the C function.
func (c Caller) Frame() stack.Frame { return stack.Frame{PC: c.PC, SP: c.SP, BP: c.BP} }

// Regs is the parameter of the entry points that can be called between any two instructions.
// Their thunk restores every register from it, so they return values by changing it.
type Regs struct {
	AX, CX, DX, BX                       uintptr
	SavedSP                              sys.Addr // the address of the next field; it is not restored
	BP, SI, DI                           uintptr
	R8, R9, R10, R11, R12, R13, R14, R15 uintptr
	Flags                                uintptr
	PC                                   sys.Addr // the return address; the caller's stack follows
}

// Frame returns the frame that has called the entry point.
func (r *Regs) Frame() stack.Frame {
	return stack.Frame{PC: r.PC, SP: sys.AddrOf(&r.PC) + 8, BP: sys.Addr(r.BP)}
}

// Syscall makes the system call that the registers describe.
func (r *Regs) Syscall() sys.Result { return sys.Call(r.AX, r.DI, r.SI, r.DX, r.R10, r.R8, r.R9) }

// Argument returns the register of a system call's argument, counted from 0.
func (r *Regs) Argument(i uint8) *uintptr {
	return [...]*uintptr{&r.DI, &r.SI, &r.DX, &r.R10, &r.R8, &r.R9}[i]
}

// Path returns the string that an argument points to, or "" if the kernel could not read it.
func (r *Regs) Path(argument uint8) string {
	var memory sys.Reader
	path, _ := memory.String(sys.Addr(*r.Argument(argument)))
	return path
}

// SyscallOn makes the system call with another path.
func (r *Regs) SyscallOn(pathArgument uint8, path string) sys.Result {
	call := *r
	*call.Argument(pathArgument) = sys.Path(path)
	return call.Syscall()
}

// Args returns the arguments of a system call.
func (r *Regs) Args() kernel.Args { return kernel.Args{r.DI, r.SI, r.DX, r.R10, r.R8, r.R9} }
