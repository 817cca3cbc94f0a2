// Package debugger is what a translated program offers to gdb: a list of the translated files that
// it has mapped, and stubs at which gdb can stop.
//
// The loader's own list names the originals, whose files lack the translated code. To gdb, as to
// the kernel, a translated program is a static one, and there gdb finds the list by a symbol.
package debugger

import (
	"debug/elf"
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

var libraries *list

// The addresses of the stubs, which the runtime's linker fills in.
var ListChangedStub, ReportStub, AbortStub sys.Addr

// Start makes the list, with the program alone in it. The ELF writer has left it the page after the runtime.
func Start() {
	l := sys.At[list](mem.Image.End)
	l.version, l.first, l.breakpoint = 1, &l.program, ListChangedStub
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
	call(ListChangedStub, 0, 0, 0)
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
