// Package sys has raw memory, system calls and text buffers, for the runtime and the code that the hoist
// command shares with it. Like all of the runtime, it never allocates and needs no initialisation.
package sys

import (
	"syscall"
	"unsafe"
)

// Addr is an address in the running process.
type Addr uintptr

// PageSize is the granule of the kernel's mappings.
const PageSize = 4096

// CacheLine is the granule of the processor's caches.
const CacheLine = 64

// Plus returns the address n bytes after a.
func (a Addr) Plus(n uintptr) Addr { return a + Addr(n) }

// RoundUp rounds n up to a multiple of unit, a power of two.
func RoundUp(n, unit uintptr) uintptr { return (n + unit - 1) &^ (unit - 1) }

// At views the memory at a as a T. The compiler takes the result to be non-nil, so test a instead.
func At[T any](a Addr) *T { return (*T)(unsafe.Add(nil, a)) }

// AddrOf returns the address of *p.
func AddrOf[T any](p *T) Addr { return Addr(unsafe.Pointer(p)) }

// Slice views the memory at a as n values of type T.
func Slice[T any](a Addr, n uintptr) []T { return unsafe.Slice(At[T](a), n) }

// String views the n bytes at a as a string.
func String(a Addr, n uintptr) string { return unsafe.String(At[byte](a), n) }

// CString views the NUL-terminated string at a, without its terminator.
func CString(a Addr) string {
	n := uintptr(0)
	for *At[byte](a.Plus(n)) != 0 {
		n++
	}
	return String(a, n)
}

// StringAddr returns the address of the bytes of s. To pass it to the kernel, s must
// come from CString or Text.String, or be a literal that ends in NUL.
func StringAddr(s string) Addr { return AddrOf(unsafe.StringData(s)) }

// Vector views a NULL-terminated array of pointers, such as argv, without its terminator.
func Vector(a Addr) []Addr {
	n := uintptr(0)
	for a != 0 && *At[Addr](a.Plus(8 * n)) != 0 {
		n++
	}
	return Slice[Addr](a, n)
}

// Fill sets the n bytes at a to value. The runtime's linker replaces it with the processor's
// string instruction, for which Go has no spelling.
//
//go:noinline
func Fill(a Addr, n uintptr, value byte) {
	for i := range n {
		*At[byte](a.Plus(i)) = value
	}
}

// Prefetch hints that the memory at two addresses will be written soon. The runtime's linker
// replaces it with the instructions.
//
//go:noinline
func Prefetch(a, b Addr) {}

// CallC calls a C function. It works only in the runtime, whose linker replaces it.
//
//go:noinline
func CallC(function Addr, a, b, c, d uintptr) uintptr { return 0 }

// Flags of mmap and mremap that package syscall lacks.
const (
	MapFixedNoReplace = 0x100000
	RemapMayMove      = 1
	RemapFixed        = 2
)

// ReadWrite is the protection of ordinary data.
const ReadWrite = syscall.PROT_READ | syscall.PROT_WRITE

// ThreadPointer returns the word at fs:0. It works only in the runtime, whose linker supplies it.
//
//go:noinline
func ThreadPointer() Addr { return threadPointer }

var threadPointer Addr
