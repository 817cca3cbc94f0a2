package mem

import (
	"syscall"

	"hoist/internal/sys"
)

// hasLent says that Lend has been called, so MapAt may have to replace its pages.
var hasLent bool

// Lend maps a temporary page at a, if there is none. MapAt may later replace it.
func Lend(a sys.Addr) bool {
	hasLent = true
	return sys.Call(syscall.SYS_MMAP, uintptr(a), sys.PageSize, sys.ReadWrite, anonymous|sys.MapFixedNoReplace) == sys.Result(a)
}

// placement returns the flag of mmap with which MapAt fixes its address.
func placement() uintptr {
	if hasLent {
		return syscall.MAP_FIXED
	}
	return sys.MapFixedNoReplace
}
