package sys

import "syscall"

// hasLent says that the runtime's part of the address space may hold pages from Lend.
var hasLent bool

// Lend maps a page at a, if there is none, until MapAt needs the place.
func Lend(a Addr) bool {
	hasLent = true
	return Call(syscall.SYS_MMAP, uintptr(a), PageSize, ReadWrite, anonymous|MapFixedNoReplace) == Result(a)
}

// placement returns the flag of mmap by which MapAt demands its address.
func placement() uintptr {
	if hasLent {
		return syscall.MAP_FIXED
	}
	return MapFixedNoReplace
}
