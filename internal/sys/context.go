package sys

// Context is the kernel's ucontext: the state of a thread that a signal has stopped.
type Context struct {
	_                                    [2]uintptr
	Stack                                AltStack
	R8, R9, R10, R11, R12, R13, R14, R15 uintptr
	DI, SI, BP, BX, DX, AX, CX           uintptr
	SP, PC                               Addr
	Flags, _, ErrorCode, Trap            uintptr
	_                                    [2]uintptr
	Vectors                              Addr // where the floating-point and vector registers are
	_                                    [8]uintptr
	Mask                                 Signals
}

// The processor's exceptions, as Context.Trap gives them.
const (
	ProtectionFault = 13
	PageFault       = 14
)

// WriteFault is a bit of a page fault's ErrorCode.
const WriteFault = 2

// Wrote reports whether a write caused a page fault.
func (c *Context) Wrote() bool { return c.Trap == PageFault && c.ErrorCode&WriteFault != 0 }

// Fetched reports whether the fetch of an instruction caused a page fault.
func (c *Context) Fetched() bool { return c.Trap == PageFault && c.ErrorCode&16 != 0 }

// Reg returns the general register with a hardware number.
func (c *Context) Reg(number uint8) uintptr {
	return [...]uintptr{
		c.AX, c.CX, c.DX, c.BX, uintptr(c.SP), c.BP, c.SI, c.DI, c.R8, c.R9, c.R10, c.R11, c.R12, c.R13, c.R14, c.R15,
	}[number%16]
}

// AtSystemCall reports whether the thread was stopped in a system call or on its return. The instruction
// leaves the address after it in rcx, and the kernel may have stepped back to repeat it.
func (c *Context) AtSystemCall() bool {
	const size = 2
	return Addr(c.CX) == c.PC || Addr(c.CX) == c.PC+size
}
