package rtlink

import (
	"hoist/x86/unwind"
)

// The functions on which gdb, or its user, sets breakpoints.
const (
	listChangedStub = "r_debug_state"
	reportStub      = "hoist_report"
	abortStub       = "hoist_abort"
)

func (b *builder) debuggerStubs() {
	b.function(listChangedStub)
	b.Ret()
	b.function(reportStub)
	b.Bytes([]byte{0x90}) // at a return, gdb would ignore the unwind rules
	b.Ret()
	b.function(abortStub)
	b.Syscall()
	b.Ud2()
}

// debuggerFrame describes a stub whose caller, to a debugger, is the frame of the error. rbx points to its registers.
func debuggerFrame(size int) *unwind.Fragment { return unwind.SavedAt(unwind.RBX, uint32(size)) }
