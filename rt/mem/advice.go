package mem

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/internal/sys"
)

func advise(a sys.Addr, n, advice uintptr) bool {
	return !sys.Call(syscall.SYS_MADVISE, uintptr(a), n, advice).Failed()
}

// PreferHugePages asks for huge pages, which avoid most page faults and TLB misses.
func PreferHugePages(a sys.Addr, n uintptr) { advise(a, n, syscall.MADV_HUGEPAGE) }

// AvoidHugePages undoes that.
func AvoidHugePages(a sys.Addr, n uintptr) { advise(a, n, syscall.MADV_NOHUGEPAGE) }

// Populate prefaults pages that are about to be written, where the kernel can.
func Populate(a sys.Addr, n uintptr) { advise(a, n, unix.MADV_POPULATE_WRITE) }

// PopulateForReading maps the pages that a read would.
func PopulateForReading(a sys.Addr, n uintptr) { advise(a, n, unix.MADV_POPULATE_READ) }

// Isolate makes a page a mapping of its own, by advice on reading ahead that differs from its neighbours'.
func Isolate(page sys.Addr) {
	advise(page, sys.PageSize, [...]uintptr{syscall.MADV_RANDOM, syscall.MADV_SEQUENTIAL}[page/sys.PageSize%2])
}

// Forget gives pages back, which then read as zeros.
func Forget(a sys.Addr, n uintptr) { advise(a, n, syscall.MADV_DONTNEED) }

const installGuards, removeGuards = 102, 103

// Seal gives pages back and makes them fault, though they stay mapped. It fails before Linux 6.13
// and for locked pages, and then leaves none of them sealed.
func Seal(a sys.Addr, n uintptr) bool {
	if advise(a, n, installGuards) {
		return true
	}
	advise(a, n, removeGuards)
	return false
}

// Unseal makes pages usable and zeroed, whether or not they were sealed.
func Unseal(a sys.Addr, n uintptr) {
	advise(a, n, removeGuards)
	if !advise(a, n, syscall.MADV_DONTNEED) {
		sys.Fill(a, n, 0) // they are locked
	}
}

// Reopen makes a sealed or protected page usable, and reports whether it could.
func Reopen(page sys.Addr) bool {
	advise(page, sys.PageSize, removeGuards)
	return Protect(page, sys.PageSize, sys.ReadWrite) && sys.Readable(page)
}
