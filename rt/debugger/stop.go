package debugger

import (
	"syscall"
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// registers are those of the frame of an error, laid out as unwind.SavedAt says. The stubs' unwind
// rules lead here, so a backtrace goes straight to the program's frames.
type registers struct {
	ax, dx, cx, bx, si, di, bp, sp       uintptr
	r8, r9, r10, r11, r12, r13, r14, r15 uintptr
	pc                                   sys.Addr
	vectors                              vectors
	_                                    [16]byte // gdb reads the last vector as a wider one
}

type vectors [16][16]byte

// stopped is guarded by the callers' lock on reporting.
var stopped registers

// Fault is the state at the latest fault in any thread.
var Fault *sys.Context

// Report calls hoist_report as if from f. Signals must be blocked.
func Report(f stack.Frame) {
	if libraries != nil { // as it is not in a unit test
		stopped.load(f)
		call(ReportStub, 0, 0, 0)
	}
}

// Abort sends the calling thread a signal from hoist_abort, as if called from f.
// That signal must have its default action, and be the only one that is not blocked.
func Abort(f stack.Frame, signal syscall.Signal) {
	stopped.load(f)
	call(AbortStub, syscall.SYS_TKILL, sys.Tid(), uintptr(signal))
}

// load finds the registers where they were saved as f entered the runtime.
//
//go:noinline
func (to *registers) load(f stack.Frame) {
	*to = registers{}
	if c := Fault; c != nil && sys.ReadableAs[sys.Context](sys.AddrOf(c)) && c.PC+1 == f.PC && c.SP == f.SP {
		to.loadFault(c)
	} else if below := f.SP - sys.Addr(unsafe.Sizeof(self.Regs{})); sys.ReadableAs[self.Regs](below) {
		to.loadSaved(sys.At[self.Regs](below))
	}
	to.pc, to.sp, to.bp = f.PC, uintptr(f.SP), uintptr(f.BP)
}

func (to *registers) loadFault(c *sys.Context) {
	to.ax, to.dx, to.cx, to.bx, to.si, to.di = c.AX, c.DX, c.CX, c.BX, c.SI, c.DI
	to.r8, to.r9, to.r10, to.r11, to.r12, to.r13, to.r14, to.r15 = c.R8, c.R9, c.R10, c.R11, c.R12, c.R13, c.R14, c.R15
	const firstVector = 160 // in the area of fxsave
	if c.Vectors != 0 {
		to.vectors = *sys.At[vectors](c.Vectors + firstVector)
	}
}

// loadSaved reads what a thunk has pushed: all of a self.Regs, with the vectors below it, or else
// only the registers that a C function keeps.
func (to *registers) loadSaved(r *self.Regs) {
	if r.SavedSP != sys.AddrOf(&r.BP) {
		type keptByC struct{ r15, r14, r13, r12, bx uintptr }
		k := sys.At[keptByC](sys.AddrOf(&r.PC) - sys.Addr(unsafe.Sizeof(keptByC{})))
		to.bx, to.r12, to.r13, to.r14, to.r15 = k.bx, k.r12, k.r13, k.r14, k.r15
		return
	}
	to.ax, to.dx, to.cx, to.bx, to.si, to.di = r.AX, r.DX, r.CX, r.BX, r.SI, r.DI
	to.r8, to.r9, to.r10, to.r11, to.r12, to.r13, to.r14, to.r15 = r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15
	to.vectors = *sys.At[vectors](sys.AddrOf(r) - sys.Addr(unsafe.Sizeof(vectors{})))
}

// call relies on Go's convention: a func value points to the address of the code, and the
// arguments go in rax, rbx, rcx, rdi and rsi.
func call(stub sys.Addr, number, first, second uintptr) {
	value := sys.AddrOf(&stub)
	(*sys.At[func(number uintptr, at *registers, _, first, second uintptr)](sys.AddrOf(&value)))(number, &stopped, 0, first, second)
}
