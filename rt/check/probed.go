package check

import (
	"slices"
	"sync/atomic"
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/failure"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// Where unwind tables are missing or wrong, as libgcc's are while it lands an exception, libunwind
// guesses at frames. It asks the kernel whether a page is readable, by writing its first byte to
// a pipe that does not block, and then reads there on purpose. Neither is an error.
var probed struct {
	count atomic.Uintptr
	ring  [16]probedPage // libunwind remembers only four
}

type probedPage struct {
	page      sys.Addr
	functions [4]sys.Addr // the innermost on the stack at the probe, which include the one that reads
}

// notesProbe reports whether a system call is such a probe, and remembers it.
func notesProbe(r *self.Regs) bool {
	page := sys.Addr(r.SI)
	if r.AX != syscall.SYS_WRITE || r.DX != 1 || page%sys.PageSize != 0 {
		return false
	}
	var stat syscall.Stat_t
	sys.FD(r.DI).Stat(&stat)
	if stat.Mode&syscall.S_IFMT != syscall.S_IFIFO || sys.Call(syscall.SYS_FCNTL, r.DI, syscall.F_GETFL)&syscall.O_NONBLOCK == 0 {
		return false
	}
	// libunwind goes through syscall, since write is a cancellation point. A program that sends a byte does not.
	if at, _ := stack.Locate(r.PC - 1); at.Function() != "syscall" {
		return false
	}
	p := probedPage{page: page}
	for i, pc := range stack.Walk(p.functions[:], r.Frame()) {
		p.functions[i] = stack.FunctionAt(pc)
	}
	probed.ring[probed.count.Add(1)%uintptr(len(probed.ring))] = p
	return true
}

// followsProbe reports whether an access reads a word of a page that its function has probed.
func followsProbe(from stack.Frame, access failure.Access) bool {
	if access.Write || access.ByKernel || access.Size != 8 || probed.count.Load() == 0 {
		return false
	}
	var buf [2]sys.Addr // a thunk, and its caller
	trace := stack.Walk(buf[:], from)
	reader := stack.FunctionAt(trace[len(trace)-1])
	for i := range probed.ring {
		if p := &probed.ring[i]; access.Addr-p.page < sys.PageSize && reader != 0 && slices.Contains(p.functions[:], reader) {
			return true
		}
	}
	return false
}
