// Package debugger is what a translated program offers to gdb: a list of the translated files that
// it has mapped, and a few instructions at which gdb can stop. The ELF writer puts those in the
// program, and the runtime calls them.
//
// The loader's own list names the originals, whose files lack the translated code. To gdb, as to
// the kernel, a translated program is a static one, and there gdb finds the list by a symbol.
package debugger

import (
	"debug/elf"
	"syscall"
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/stack"
)

// A list is the System V ABI's r_debug, and a link its link_map.
type list struct {
	version    uintptr
	first      *link
	breakpoint sys.Addr
	_          [2]uintptr
	program    link
	noName     byte
}

type link struct {
	bias, name, dynamic sys.Addr
	next, previous      *link
	header              sys.Addr
}

var (
	code      sys.Addr
	libraries *list
)

// Start makes the list, with the program alone in it.
func Start(program *abi.Header) {
	code = program.Loaded(program.Phdrs.Addr + abi.Addr(abi.DebuggerOffset(program.Phdrs.Count)))
	l := sys.At[list](program.Loaded(*sys.At[abi.Addr](code + sys.Addr(len(abi.DebuggerCode)))))
	l.version, l.first, l.breakpoint = 1, &l.program, code+abi.ListChanged
	l.program.name = sys.AddrOf(&l.noName)
	libraries = l
}

// Announce adds a library that has been mapped from the file at path, and drops those that have
// gone. The loader's lock lets one thread at a time get here.
func Announce(header *abi.Header, path string) {
	var spare *link
	last := libraries.first
	for l := last.next; l != nil; l = l.next {
		if m := stack.ModuleAt(l.header); m != nil && m.Bias == l.bias && l.bias != header.Bias() {
			last.next, l.previous, last = l, last, l
		} else if sys.CString(l.name) == path {
			spare = l
		}
	}
	if last.next = nil; spare == nil {
		at := mem.Reserve(unsafe.Sizeof(link{}) + uintptr(len(path)) + 1)
		if at == 0 {
			return
		}
		spare = sys.At[link](at)
		spare.name = at.Plus(unsafe.Sizeof(link{}))
		copy(sys.Slice[byte](spare.name, uintptr(len(path))), path)
	}
	*spare = link{header.Bias(), spare.name, dynamicOf(header), nil, last, sys.AddrOf(header)}
	last.next = spare
	call(abi.ListChanged, stack.Frame{}, 0, 0, 0)
}

// dynamicOf returns the address of a module's dynamic section, by which gdb checks the bias.
func dynamicOf(header *abi.Header) sys.Addr {
	headers := sys.Slice[elf.Prog64](header.Loaded(header.Phdrs.Addr), uintptr(header.Phdrs.Count))
	for i := range headers {
		if headers[i].Type == uint32(elf.PT_DYNAMIC) {
			return header.Loaded(abi.Addr(headers[i].Vaddr))
		}
	}
	return 0
}

// Report calls hoist_report as if from f. Signals must be blocked.
func Report(f stack.Frame) {
	if code != 0 { // as it is in a unit test
		callFrom(abi.EnterReport, f, 0, 0, 0)
	}
}

// Abort sends the calling thread a signal from hoist_abort, as if called from f.
// That signal must have its default action, and be the only one that is not blocked.
func Abort(f stack.Frame, signal syscall.Signal) {
	callFrom(abi.EnterAbort, f, syscall.SYS_TKILL, sys.Tid(), uintptr(signal))
}

func callFrom(offset sys.Addr, f stack.Frame, number, first, second uintptr) {
	var spare sys.Addr
	if !sys.Readable(f.SP - 8) {
		f.SP = sys.AddrOf(&spare) + 8 // the stack has overflowed
	}
	f.SP -= 8
	slot := sys.At[sys.Addr](f.SP)
	old := *slot
	*slot = f.PC
	call(offset, f, number, first, second)
	*slot = old
}

// call relies on Go's convention: a func value points to the address of the code, and the
// arguments go in rax, rbx, rcx, rdi and rsi.
func call(offset sys.Addr, f stack.Frame, number, first, second uintptr) {
	entry := code + offset
	value := sys.AddrOf(&entry)
	(*sys.At[func(sp, bp sys.Addr, number, first, second uintptr)](sys.AddrOf(&value)))(f.SP, f.BP, number, first, second)
}
