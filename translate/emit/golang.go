package emit

import (
	"syscall"

	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/asm"
)

// GoSyscallCode starts the routine through which Go's package syscall enters the kernel, since
// Go 1.19: four moves that arrange the arguments, and the system call.
const GoSyscallCode = "\x49\x89\xf2\x48\x89\xfa\x48\x89\xce\x48\x89\xdf" + "\x0f\x05"

// goSyscall stands in for the moves of that routine, which is at addr. Go code is not translated,
// but a Go program must still see its own path, and its children must be checked. A goroutine's
// stack is too small for the runtime, so this borrows the thread's system stack, as cgo does.
func (c *code) goSyscall(addr x86.Addr) {
	const (
		goroutine                         = x86.R14
		threadField, systemField, spField = 48, 0, 56 // g.m, m.g0 and g.sched.sp
		movesSize                         = len(GoSyscallCode) - 2
	)
	r11, rsp := asm.R64(x86.R11), asm.R64(x86.RSP)
	call, done := c.Abs(addr+x86.Addr(movesSize)), c.Abs(addr+x86.Addr(len(GoSyscallCode)))
	hooked := c.NewLabel()
	c.Section(Cold)
	c.begin(nil, "hoist.goSyscall")
	c.Global(EntrySymbol(addr))
	c.at(0, 0)
	c.Bytes([]byte(GoSyscallCode[:movesSize]))
	c.Cmp(asm.R32(x86.RAX), asm.Imm(syscall.SYS_READLINKAT))
	c.Jcc(x86.CondE, hooked)
	c.Cmp(asm.R32(x86.RAX), asm.Imm(syscall.SYS_EXECVE))
	c.Jcc(x86.CondNE, call)

	c.Bind(hooked)
	c.Mov(r11, asm.Qword(asm.Base(goroutine, threadField)))
	c.Mov(r11, asm.Qword(asm.Base(x86.R11, systemField)))
	c.Cmp(r11, asm.R64(goroutine))
	c.Jcc(x86.CondE, call)
	c.Mov(r11, asm.Qword(asm.Base(x86.R11, spField)))
	c.Mov(asm.Qword(asm.Base(x86.R11, -redZone)), rsp)
	c.Lea(rsp, asm.Ptr(asm.Base(x86.R11, -redZone)))
	c.callRuntime(rtlink.Syscall)
	c.Mov(rsp, asm.Qword(asm.Base(x86.RSP, 0)))
	c.Test(asm.R64(x86.RCX), asm.R64(x86.RCX))
	c.Jcc(x86.CondE, done)
	c.Jmp(call)
	c.end()
}
