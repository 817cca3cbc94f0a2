package emit

import (
	"bytes"
	"syscall"

	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/asm"
)

// GoSyscallCode starts the routine through which Go's package syscall enters the kernel, since
// Go 1.19: four moves that arrange the arguments, and the system call.
const GoSyscallCode = "\x49\x89\xf2\x48\x89\xfa\x48\x89\xce\x48\x89\xdf" + "\x0f\x05"

// The fields of Go's runtime that lead to a thread's system stack: g.m, m.g0 and g.sched.sp.
const threadField, systemField, spField = 48, 0, 56

// KnowsGoLayout reports whether the text of a Go program uses those same fields. Its runtime
// switches to the system stack in mcall, which is written in assembly:
//
//	mov rbx, [r14+threadField]
//	mov rsi, [rbx+systemField]
//	...
//	mov rsp, [r14+spField]
func KnowsGoLayout(text []byte) bool {
	const reach = 64
	findSystem, switchStack := []byte{0x49, 0x8b, 0x5e, threadField, 0x48, 0x8b, 0x33}, []byte{0x49, 0x8b, 0x66, spField}
	for {
		var found bool
		if _, text, found = bytes.Cut(text, findSystem); !found {
			return false
		}
		if bytes.Contains(text[:min(len(text), reach)], switchStack) {
			return true
		}
	}
}

// goSyscall stands in for the moves of that routine, which is at addr. Go code is not translated,
// but a Go program must still see its own path, and its children must be checked. A goroutine's
// stack is too small for the runtime, so this borrows the thread's system stack, as cgo does.
// The program must pass KnowsGoLayout.
func (c *code) goSyscall(addr x86.Addr) {
	const (
		goroutine = x86.R14
		movesSize = len(GoSyscallCode) - 2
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

// GoExitCode is the routine by which Go ends the process: two moves, and the system call.
const GoExitCode = "\x8b\x7c\x24\x08\xb8\xe7\x00\x00\x00\x0f\x05"

// goExit stands in for that routine, so that errors can still fail the run. Any thread may call it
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
	c.callRuntime(rtlink.Syscall)
	c.Bind(exit)
	c.Syscall()
	c.end()
}
