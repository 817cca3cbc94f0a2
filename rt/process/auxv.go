package process

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
)

// Entries of the auxiliary vector.
const (
	atNull   = 0
	atPhdr   = 3
	atPhnum  = 5
	atBase   = 7
	atEntry  = 9
	atSecure = 23
	atExecFn = 31
)

type auxEntry struct{ kind, value uintptr }

// findAux returns the entry of a kind, or else the one that ends the vector, whose value is 0.
func findAux(aux sys.Addr, kind uintptr) *auxEntry {
	for sys.At[auxEntry](aux).kind != atNull && sys.At[auxEntry](aux).kind != kind {
		aux += 16
	}
	return sys.At[auxEntry](aux)
}

func isPrivileged(aux sys.Addr) bool { return findAux(aux, atSecure).value != 0 }

func setAux(aux sys.Addr, kind, value uintptr) {
	if entry := findAux(aux, kind); entry.kind == kind {
		entry.value = value
	}
}

// bootAux is the vector that the program started with. The kernel's own copy describes the
// translation, and debuggers need it to.
var bootAux string

func keepAux(aux sys.Addr) {
	end := sys.AddrOf(findAux(aux, atNull))
	bootAux = mem.Keep(sys.String(aux, uintptr(end+16-aux)))
}

// openAux opens a file called auxv, and if that is the process's own, gives bootAux in its place.
//
//go:noinline
func openAux(r *self.Regs) sys.Result {
	var buf [80]byte
	file := sys.FD(r.Syscall())
	if path, inProc := sys.CutPrefix(file.Path(buf[:]), "/proc/"); inProc && ownProcEntry(path) == "auxv" {
		if contents := sys.MemoryFile(); contents >= 0 {
			contents.Write(bootAux)
			sys.Call(syscall.SYS_LSEEK, uintptr(contents), 0, 0)
			closesOnExec := sys.Call(syscall.SYS_FCNTL, uintptr(file), syscall.F_GETFD) & syscall.FD_CLOEXEC
			sys.Call(syscall.SYS_DUP3, uintptr(contents), uintptr(file), uintptr(closesOnExec)*syscall.O_CLOEXEC)
			contents.Close()
		}
	}
	return sys.Result(file)
}

// getAux stands in for prctl, if that asks for the vector.
func getAux(r *self.Regs) (sys.Result, bool) {
	if r.AX != syscall.SYS_PRCTL || uint32(r.DI) != unix.PR_GET_AUXV {
		return 0, false
	}
	result := r.Syscall()
	if !result.Failed() {
		copy(sys.Slice[byte](sys.Addr(r.SI), min(r.DX, uintptr(result))), bootAux)
	}
	return result, true
}
