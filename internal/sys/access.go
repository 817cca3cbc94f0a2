package sys

import (
	"syscall"
	"unsafe"
)

// The functions of this file ask the kernel about the program's pointers, so that the runtime never
// faults where a system call would only fail.

// Readable reports whether the eight bytes at a can be read. The kernel copies a signal set
// before it rejects an unknown operation on it, which makes that the cheapest way to ask.
func Readable(a Addr) bool {
	const unknownOperation = 99
	return a != 0 && Call(syscall.SYS_RT_SIGPROCMASK, unknownOperation, uintptr(a), 0, 8).Is(syscall.EINVAL)
}

// IsMapped reports whether a lies in a mapping, whatever its protection.
func IsMapped(a Addr) bool {
	return !Call(syscall.SYS_MSYNC, uintptr(a&^(PageSize-1)), PageSize, syscall.MS_ASYNC).Failed()
}

// PageAfter returns the start of the page after that of a.
func PageAfter(a Addr) Addr { return a | (PageSize - 1) + 1 }

// ReadableRange reports whether the n bytes at a can be read.
func ReadableRange(a Addr, n uintptr) bool {
	for at := a; uintptr(at-a) < n; at = PageAfter(at) {
		if !Readable(at &^ 7) {
			return false
		}
	}
	return true
}

// ReadableAs reports whether a T at a can be read.
func ReadableAs[T any](a Addr) bool { return ReadableRange(a, unsafe.Sizeof(*At[T](a))) }

// CanOverwrite reports whether the n bytes at a, which is aligned, can be written. It changes some of them.
func CanOverwrite(a Addr, n uintptr) bool {
	for at := a; uintptr(at-a) < n; at = PageAfter(at) {
		if at == 0 || Call(syscall.SYS_RT_SIGPROCMASK, 0, 0, uintptr(at), 8).Failed() {
			return false
		}
	}
	return true
}

// A Reader reads strings, and remembers the last readable page to save system calls. The zero value is ready.
type Reader struct{ known Addr }

func (r *Reader) canRead(a Addr) bool {
	if PageAfter(a) != r.known || a < PageSize {
		if !Readable(a &^ 7) {
			return false
		}
		r.known = PageAfter(a)
	}
	return true
}

// String is CString, if the whole string can be read.
func (r *Reader) String(a Addr) (string, bool) {
	for at := a; r.canRead(at); at++ {
		if *At[byte](at) == 0 {
			return String(a, uintptr(at-a)), true
		}
	}
	return "", false
}

// Strings is Vector, if the array and all its strings can be read.
func (r *Reader) Strings(a Addr) ([]Addr, bool) {
	var array Reader
	for at := a; a != 0; at += 8 {
		if !array.canRead(at) || !array.canRead(at+7) {
			return nil, false
		}
		if *At[Addr](at) == 0 {
			break
		}
		if _, ok := r.String(*At[Addr](at)); !ok {
			return nil, false
		}
	}
	return Vector(a), true
}
