package mem

import (
	"syscall"

	"hoist/internal/sys"
)

// hasLent says that the runtime's part of the address space may hold pages from Lend.
var hasLent bool

// Lend maps a page at a, if there is none, until MapAt needs the place.
func Lend(a sys.Addr) bool {
	hasLent = true
	return sys.Call(syscall.SYS_MMAP, uintptr(a), sys.PageSize, sys.ReadWrite, anonymous|sys.MapFixedNoReplace) == sys.Result(a)
}

// placement returns the flag of mmap by which MapAt demands its address.
func placement() uintptr {
	if hasLent {
		return syscall.MAP_FIXED
	}
	return sys.MapFixedNoReplace
}
