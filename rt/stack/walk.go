package stack

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A Frame is the state that a walk needs of one function. PC is a return address, except in
// the frame of a fault.
type Frame struct{ PC, SP, BP sys.Addr }

// A Trace lists a stack from the innermost frame. Each entry lies inside the instruction that
// the frame is executing.
type Trace []sys.Addr

// No frame is this large, so an rbp further from rsp is not a frame pointer.
const maxFrameSize = 16 << 20

// caller steps out of f. The result's PC is 0 at the end of the stack.
//
//hoist:inline
func (f Frame) caller(rule abi.Rule) Frame {
	cfa := f.SP.Plus(rule.Offset())
	if rule.Base() != abi.FromSP {
		if rule.Base() == abi.Outermost || f.BP-f.SP > maxFrameSize {
			return Frame{}
		}
		cfa = f.BP.Plus(rule.Offset())
		if rule.Base() == abi.ThroughBP {
			if cfa = *sys.At[sys.Addr](f.BP - sys.Addr(rule.Offset())); cfa-f.SP > maxFrameSize {
				return Frame{}
			}
			f.BP = *sys.At[sys.Addr](f.BP)
		}
	}
	if rule.SavedBP() != 0 {
		f.BP = *sys.At[sys.Addr](cfa - sys.Addr(rule.SavedBP()))
	}
	return Frame{*sys.At[sys.Addr](cfa - 8), cfa, f.BP}
}

// canLeave reports whether every word that caller would load is readable. The page of known is.
//
//go:noinline
func (f Frame) canLeave(rule abi.Rule, known sys.Addr) bool {
	readable := func(a sys.Addr) bool { return a%8 == 0 && (a^known < sys.PageSize || sys.Readable(a)) }
	cfa := f.SP.Plus(rule.Offset())
	switch rule.Base() {
	case abi.Outermost:
		return false
	case abi.FromBP:
		cfa = f.BP.Plus(rule.Offset())
	case abi.ThroughBP:
		if !readable(f.BP) || !readable(f.BP-sys.Addr(rule.Offset())) {
			return false
		}
		cfa = *sys.At[sys.Addr](f.BP - sys.Addr(rule.Offset()))
	}
	return readable(cfa-8) && (rule.SavedBP() == 0 || readable(cfa-sys.Addr(rule.SavedBP())))
}

// A walker goes from frame to frame. An inferred rule may be wrong, so from the first of those on
// it is careful: it checks that each word is readable, and stops at an address outside every module.
type walker struct {
	Frame
	careful abi.Rule // module.Inferred or 0
}

// step moves to the caller. PC becomes 0 at the end of the stack.
//
//hoist:inline
func (w walker) step(rule abi.Rule) walker {
	if w.careful |= rule & abi.Inferred; w.careful != 0 {
		return walker{w.carefullyToCaller(rule), w.careful}
	}
	return walker{Frame: w.caller(rule)}
}

//go:noinline
func (f Frame) carefullyToCaller(rule abi.Rule) Frame {
	if !f.canLeave(rule, f.SP-8) {
		return Frame{}
	}
	if f = f.caller(rule); ruleAfterCall(f.PC).Base() == abi.Outermost && ModuleAt(f.PC) == nil {
		return Frame{}
	}
	return f
}

// Walk fills buf with the stack of f and returns the part that it used.
func Walk(buf Trace, f Frame) Trace { return walker{Frame: f}.fill(buf) }

func (w walker) fill(buf Trace) Trace {
	n := 0
	for ; n < len(buf) && w.PC != 0; n++ {
		buf[n] = w.PC - 1
		w = w.step(ruleAfterCall(w.PC))
	}
	return buf[:n]
}

// WalkFault is Walk for a frame that was stopped at the instruction at its PC.
func WalkFault(buf Trace, f Frame) Trace {
	if mem.InImage(f.PC) {
		return Walk(buf, f.outOfRuntime())
	}
	buf[0] = f.PC
	_, row, found := RowAt(f.PC)
	if found && row.Rule.Base() == abi.FromBP && !sys.Readable(f.SP) {
		f.SP = f.BP // alloca has made a frame too large for the walk to accept
	}
	if !found {
		// Most often a call through a wild pointer, which leaves its return address on top.
		if !sys.Readable(f.SP) || ruleAfterCall(*sys.At[sys.Addr](f.SP)).Base() == abi.Outermost {
			return buf[:1]
		}
		row.Rule = abi.NewRule(abi.FromSP, 8, 0)
	}
	if !f.canLeave(row.Rule, mem.Image.Start) {
		return buf[:1]
	}
	return buf[:1+len(walker{Frame: f}.step(row.Rule).fill(buf[1:]))]
}

// outOfRuntime returns the frame that has called the runtime, in which the stack has run out.
func (f Frame) outOfRuntime() Frame {
	for pc := f.PC; mem.InImage(pc); pc = f.PC - 1 {
		rule := Modules()[0].header.RuntimeRuleAt(abi.Addr(pc - mem.Image.Start))
		if !f.canLeave(rule, mem.Image.Start) {
			return Frame{}
		}
		f = f.caller(rule)
	}
	return f
}
