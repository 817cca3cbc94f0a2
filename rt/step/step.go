// Package step runs a thread one instruction at a time. It takes the flags and the signal mask with
// which the thread will resume, and sets them so that SIGTRAP follows each instruction and no
// handler of the program's comes between. One thread at a time steps.
package step

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A Purpose says why a thread steps.
type Purpose uint8

// The purposes.
const (
	None      Purpose = iota
	CodeWrite         // to see what a write does to watched code
	BadWrite          // to restore the poison that a write replaces
)

// trapFlag makes the processor raise SIGTRAP after each instruction.
const trapFlag = 1 << 8

// Mask is the set of signals that a stepping thread blocks.
const Mask = sys.AllSignals &^ (1<<(syscall.SIGTRAP-1) | 1<<(syscall.SIGSEGV-1) | 1<<(syscall.SIGBUS-1))

var stepper struct {
	lock    mem.Lock
	thread  uintptr // 0 if there is none
	purpose Purpose
	mask    sys.Signals // the thread's own
}

// Begin waits for the calling thread's turn, and sets the trap flag in flags. The thread must have
// signals blocked, and resume with Mask; it gets own back at the end.
func Begin(purpose Purpose, flags *uintptr, own sys.Signals) {
	stepper.lock.Lock()
	stepper.thread, stepper.purpose, stepper.mask = sys.Tid(), purpose, own
	*flags |= trapFlag
}

// Current returns the purpose for which the calling thread steps.
func Current() Purpose {
	if stepper.thread == 0 || stepper.thread != sys.Tid() {
		return None
	}
	return stepper.purpose
}

// CanContinue reports whether the next instruction can be stepped without showing the trap flag to the
// program or the kernel.
func CanContinue(context *sys.Context) bool {
	const pushf, twoByte, syscallOpcode = 0x9c, 0x0f, 0x05
	next := sys.Slice[byte](context.PC, 2)
	return next[0] != pushf && (next[0] != twoByte || next[1] != syscallOpcode)
}

// End lets the thread run freely once its signal handler returns.
func End(context *sys.Context) {
	context.Mask, context.Flags = stepper.mask, context.Flags&^trapFlag
	stepper.thread = 0
	stepper.lock.Unlock()
}

// Reset forgets a thread that did not survive a fork.
func Reset() {
	stepper.thread = 0
	stepper.lock.Reset()
}
