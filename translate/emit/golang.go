package emit

import (
	"syscall"

	"hoist/abi"
	"hoist/platform"
	"hoist/x86"
	"hoist/x86/asm"
)

// goSyscall stands in for the moves of Go's routine for system calls, which is at addr. Go code is not translated,
// but a Go program must still see its own path, and its children must be checked. A goroutine's
// stack is too small for the runtime, so this borrows the thread's system stack, as cgo does.
// The program must pass platform.KnowsGoLayout.
func (c *code) goSyscall(addr x86.Addr) {
	const (
		goroutine = x86.R14
		movesSize = len(platform.GoSyscallCode) - 2
	)
	r11, rsp := asm.R64(x86.R11), asm.R64(x86.RSP)
	call, done := c.Abs(addr+x86.Addr(movesSize)), c.Abs(addr+x86.Addr(len(platform.GoSyscallCode)))
	hooked := c.NewLabel()
	c.Section(Cold)
	c.begin(nil, "hoist.goSyscall")
	c.Global(EntrySymbol(addr))
	c.at(0, 0)
	c.Bytes([]byte(platform.GoSyscallCode[:movesSize]))
	c.Cmp(asm.R32(x86.RAX), asm.Imm(syscall.SYS_READLINKAT))
	c.Jcc(x86.CondE, hooked)
	c.Cmp(asm.R32(x86.RAX), asm.Imm(syscall.SYS_EXECVE))
	c.Jcc(x86.CondNE, call)

	c.Bind(hooked)
	c.Mov(r11, asm.Qword(asm.Base(goroutine, platform.GoThreadField)))
	c.Mov(r11, asm.Qword(asm.Base(x86.R11, platform.GoSystemField)))
	c.Cmp(r11, asm.R64(goroutine))
	c.Jcc(x86.CondE, call)
	c.Mov(r11, asm.Qword(asm.Base(x86.R11, platform.GoStackField)))
	c.Mov(asm.Qword(asm.Base(x86.R11, -redZone)), rsp)
	c.Lea(rsp, asm.Ptr(asm.Base(x86.R11, -redZone)))
	c.callRuntime(abi.Syscall)
	c.Mov(rsp, asm.Qword(asm.Base(x86.RSP, 0)))
	c.Test(asm.R64(x86.RCX), asm.R64(x86.RCX))
	c.Jcc(x86.CondE, done)
	c.Jmp(call)
	c.end()
}

// goExit stands in for Go's routine for exit, so that errors can still fail the run. Any thread may call it
// on any stack, and none returns, so it maps a new one.
func (c *code) goExit(addr x86.Addr) {
	const stackSize = 256 << 10
	status, exit := asm.R32(x86.RBX), c.NewLabel()
	c.Section(Cold)
	c.begin(nil, "hoist.goExit")
	c.Global(EntrySymbol(addr))
	c.at(0, 0)
	c.Mov(status, asm.Ptr(asm.Base(x86.RSP, 8)))
	for _, argument := range []struct {
		reg   x86.Reg
		value int64
	}{
		{x86.RAX, syscall.SYS_MMAP}, {x86.RDI, 0}, {x86.RSI, stackSize}, {x86.RDX, syscall.PROT_READ | syscall.PROT_WRITE},
		{x86.R10, syscall.MAP_PRIVATE | syscall.MAP_ANONYMOUS}, {x86.R9, 0},
	} {
		c.Mov(asm.R32(argument.reg), asm.Imm(argument.value))
	}
	c.Syscall()
	c.Mov(asm.R32(x86.RDI), status)
	c.Test(asm.R64(x86.RAX), asm.R64(x86.RAX))
	c.Lea(asm.R64(x86.RBX), asm.Ptr(asm.Base(x86.RAX, stackSize-redZone)))
	c.Mov(asm.R32(x86.RAX), asm.Imm(syscall.SYS_EXIT_GROUP))
	c.Jcc(x86.CondS, exit)
	c.Mov(asm.R64(x86.RSP), asm.R64(x86.RBX))
	c.callRuntime(abi.Syscall)
	c.Bind(exit)
	c.Syscall()
	c.end()
}
