package signals

import (
	"syscall"
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/threads"
)

// A stack overflow can be reported only from another stack. So a thread gets a signal stack from the
// runtime whenever it has none of its own. The program never sees it, and never runs on it.
const altStackSize = 64 << 10

// An altStack is the header at the bottom of one.
type altStack struct {
	owner uintptr // a thread's id
	next  *altStack
}

// altStacks is guarded by the threads' lock.
var altStacks struct {
	spare *altStack
	count uintptr
}

func isRuntimes(s *sys.AltStack) bool { return s.Size != 0 && mem.HeldByTables(s.Base) }

func exchangeAltStack(new, old *sys.AltStack) sys.Result {
	return sys.Call(syscall.SYS_SIGALTSTACK, sys.Ptr(new), sys.Ptr(old))
}

// StartThread runs in a new thread, straight after the system call that made it.
func StartThread(*self.Regs) {
	threads.Start()
	LendAltStack()
}

func LendAltStack() {
	mask := sys.SetMask(sys.AllSignals)
	threads.Table.Lock.Lock()
	s := altStacks.spare
	if s != nil {
		altStacks.spare = s.next
	} else if at := mem.AltStackBase.Plus(altStacks.count * altStackSize); mem.MapAt(at, altStackSize) {
		s, altStacks.count = sys.At[altStack](at), altStacks.count+1
	}
	threads.Table.Lock.Unlock()
	if s != nil {
		s.owner = sys.Tid()
		exchangeAltStack(&sys.AltStack{Base: sys.AddrOf(s), Size: altStackSize}, nil)
	}
	sys.SetMask(mask)
}

// takeBackAltStack puts a stack that the thread no longer uses on the free list, unless a fork inherited it.
func takeBackAltStack(old *sys.AltStack) {
	if s := sys.At[altStack](old.Base); isRuntimes(old) && s.owner == sys.Tid() {
		mask := sys.SetMask(sys.AllSignals)
		threads.Table.Lock.Lock()
		s.owner, s.next, altStacks.spare = 0, altStacks.spare, s
		threads.Table.Lock.Unlock()
		sys.SetMask(mask)
	}
}

// EndAltStack runs before a thread exits.
func EndAltStack() {
	var old sys.AltStack
	if !exchangeAltStack(&sys.AltStack{Flags: sys.StackDisabled}, &old).Failed() {
		takeBackAltStack(&old)
	}
}

// ChangeAltStack stands in for sigaltstack.
func ChangeAltStack(r *self.Regs) sys.Result {
	var before, after sys.AltStack
	exchangeAltStack(nil, &before)
	result := r.Syscall()
	if r.SI != 0 && !result.Failed() && isRuntimes(&before) {
		*sys.At[sys.AltStack](sys.Addr(r.SI)) = sys.AltStack{Flags: sys.StackDisabled}
	}
	if exchangeAltStack(nil, &after); after.Base != before.Base {
		takeBackAltStack(&before)
		if after.Size == 0 {
			LendAltStack()
		}
	}
	return result
}

// isOnWrongStack reports whether the kernel has put a signal's frame on a signal stack, and would
// not have natively. Go finds the runtime's by a system call that is not hooked, and relies on it.
func isOnWrongStack(action *sys.Action, context *sys.Context) bool {
	s := &context.Stack
	return s.Holds(sys.AddrOf(context)) && !s.Holds(context.SP) && (isRuntimes(s) || action.Flags&saOnStack == 0) && !self.Process.HasGo
}

// moveToOwnStack copies a signal's frame to where the kernel would have built it, and has the return
// from the first frame enter the handler on the second. It returns false if there is no room.
func moveToOwnStack(signal syscall.Signal, handler sys.Addr, mask sys.Signals, info *Info, context *sys.Context) bool {
	const redZone, xsaveAlignment = 128, 64
	const trapFlag, directionFlag, resumeFlag = 1 << 8, 1 << 10, 1 << 16
	frame, top := sys.AddrOf(context)-sys.Addr(unsafe.Sizeof(handler)), context.Stack.Base.Plus(context.Stack.Size)
	shift, size := (context.SP-redZone-top)&^(xsaveAlignment-1), uintptr(top-frame)
	if !sys.CanOverwrite(frame+shift, size) {
		return false
	}
	copy(sys.Slice[byte](frame+shift, size), sys.Slice[byte](frame, size))
	defineFrame(context, shift)
	if context.Vectors != 0 {
		sys.At[sys.Context](sys.AddrOf(context) + shift).Vectors += shift
	}
	context.DI, context.SI, context.DX = uintptr(signal), uintptr(sys.AddrOf(info)+shift), uintptr(sys.AddrOf(context)+shift)
	context.PC, context.SP, context.AX, context.Mask = handler, frame+shift, 0, mask
	context.Flags &^= trapFlag | directionFlag | resumeFlag
	context.Vectors = 0 // the kernel then resets them, as for any handler
	return true
}
