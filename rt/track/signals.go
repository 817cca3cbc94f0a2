package track

import (
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/shadow"
)

// An interruption holds the registers' shadows while a signal's handler runs.
type interruption struct {
	pc, sp sys.Addr // pc is 0 if the place is free
	machine
}

// BeforeHandler sets aside the state of tracking that a signal has interrupted. The handler then returns through AfterHandler.
func BeforeHandler(context *sys.Context) {
	if !shadow.Enabled {
		return
	}
	t := existing()
	if t == nil || !t.active && t.undefined == 0 {
		return
	}
	// A handler that has left by longjmp never frees its place, so the older one is taken.
	t.lastInterrupted++
	saved := &t.interrupted[t.lastInterrupted%uint(len(t.interrupted))]
	saved.pc, saved.sp = context.PC, context.SP
	copyMachine(&saved.machine, &t.machine)
	t.leave()
	*sys.At[sys.Addr](sys.AddrOf(context) - 8) = TrackedReturn
}

// TrackedReturn is the address of a thunk that calls AfterHandler and returns from the signal. The linker fills it in.
var TrackedReturn sys.Addr

// AfterHandler takes up the state that a signal has interrupted, unless the handler has chosen to go on elsewhere.
func AfterHandler(r *self.Regs) {
	t, context := current(), sys.At[sys.Context](r.Frame().SP)
	t.leave()
	for i := range t.interrupted {
		if saved := &t.interrupted[i]; saved.pc == context.PC && saved.sp == context.SP {
			saved.pc = 0
			copyMachine(&t.machine, &saved.machine)
			t.publish()
		}
	}
}

// copyMachine copies bytes, since an assignment would call Go's runtime for the pointers.
func copyMachine(to, from *machine) {
	copy(sys.Slice[byte](sys.AddrOf(to), unsafe.Sizeof(*to)), sys.Slice[byte](sys.AddrOf(from), unsafe.Sizeof(*to)))
}
