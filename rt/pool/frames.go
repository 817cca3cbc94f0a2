package pool

import (
	"hoist/internal/sys"
	"hoist/rt/stack"
)

// Bytes of a stack stay hidden only while their frame lives, and nothing tells when it ends. So the
// frame is recorded, and a hidden byte counts only if a walk finds it in the same frame. The frame's
// return address is hidden too. The next call from the same depth writes there, which ends the record.

// An activation is one call of a function.
type activation struct {
	top      sys.Addr // just past its return address
	function sys.Addr
}

// A hidingFrame has hidden bytes from low on.
type hidingFrame struct {
	activation
	low sys.Addr
}

func (f *hidingFrame) covers(a sys.Addr) bool { return f.low <= a && a < f.top }

func (f *hidingFrame) end() {
	clearBits(f.low, f.top)
	*f = hidingFrame{}
}

// frames is a ring. A frame that is pushed out of it is revealed early.
var frames struct {
	ring [64]hidingFrame
	next uint
}

// frameHolding finds the frame that holds a, on the stack that from is part of.
func frameHolding(f stack.Frame, a sys.Addr) (activation, bool) {
	const largestStack = 1 << 30
	for a-f.SP < largestStack {
		caller := f.Caller()
		if caller.PC == 0 || caller.SP <= f.SP {
			break
		}
		if a < caller.SP {
			return activation{caller.SP, stack.FunctionAt(f.PC - 1)}, true
		}
		f = caller
	}
	return activation{}, false
}

func hideInFrame(owner activation, a, end sys.Addr) {
	var own *hidingFrame
	for i := range frames.ring {
		if f := &frames.ring[i]; f.activation == owner {
			own = f
		} else if f.low < owner.top && a < f.top {
			f.end()
		}
	}
	if own == nil {
		own = &frames.ring[frames.next%uint(len(frames.ring))]
		own.end()
		frames.next, *own = frames.next+1, hidingFrame{owner, a}
	}
	own.low = min(own.low, a)
	setBits(a, min(end, owner.top))
	setBits(owner.top-8, owner.top)
}

func inSomeFrame(a sys.Addr) bool {
	for i := range min(frames.next, uint(len(frames.ring))) {
		if frames.ring[i].covers(a) {
			return true
		}
	}
	return false
}

// isExcused reports whether a hidden byte is a return address, or belongs to a frame that has ended,
// which it then reveals. Of another thread's frame that cannot be known, so it is assumed.
func isExcused(from stack.Frame, a sys.Addr) bool {
	owner, onStack := frameHolding(from, a)
	if !onStack {
		return inSomeFrame(a)
	}
	isLive := false
	lock.Lock()
	for i := range frames.ring {
		if f := &frames.ring[i]; f.covers(a) && f.activation != owner {
			f.end()
		} else if f.covers(a) {
			isLive = true
		}
	}
	if !isLive {
		clearBits(a, a+1) // it may have been hidden before its memory became a stack
	}
	lock.Unlock()
	return !isLive || a >= owner.top-8
}
