package abi

import (
	"debug/elf"
	"unsafe"
)

// DebuggerList names the list, which has a zeroed page of the program to itself.
const DebuggerList = "_r_debug"

// DebuggerSize is the size of DebuggerCode and of the list's link-time address, which follows it.
const DebuggerSize = len(DebuggerCode) + 8

// DebuggerCode is the instructions. The last two stubs move to the stack of the error, in rax and rbx,
// so that a backtrace goes straight to the program's frames.
const DebuggerCode = "" +
	"\xc3" + //                 ret
	"\x48\x94\x48\x87\xdd" + // xchg rsp, rax; xchg rbp, rbx
	"\x48\x94\x48\x87\xdd\xc3" + // the same again; ret
	"\x48\x94\x48\x87\xdd" + // xchg rsp, rax; xchg rbp, rbx
	"\x89\xc8\x0f\x05\x0f\x0b" // mov eax, ecx; syscall; ud2

// Offsets in DebuggerCode.
const (
	ListChanged = 0
	EnterReport = 1
	EnterAbort  = 12
	switchSize  = 5
)

// A DebuggerStub names a part of DebuggerCode.
type DebuggerStub struct {
	Name         string
	Offset, Size uint64
}

// DebuggerStubs lists the names that gdb, or its user, sets breakpoints on.
var DebuggerStubs = [...]DebuggerStub{
	{"r_debug_state", ListChanged, 1},
	{"hoist_report", EnterReport + switchSize, 6},
	{"hoist_abort", EnterAbort + switchSize, 6},
}

// DebuggerOffset returns how far DebuggerCode lies after a program's own table of so many program headers.
// Between them is the kernel's table, which has at most one more.
func DebuggerOffset(headers uint64) uint64 {
	return (2*headers + 1) * uint64(unsafe.Sizeof(elf.Prog64{}))
}
