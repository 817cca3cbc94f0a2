package track

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

// control serves the instructions that decide, or that go to another function.
func (t *tracker) control(site *abi.Site) {
	switch step := t.step; step.Propagation {
	case abi.Repeats:
		t.repeat()
	case abi.Branches:
		if t.isUnsettled(step.Cond) && !t.isImmaterial() {
			t.require(1<<abi.FlagsSlot, 0, asCondition)
		}
	case abi.Requires:
		t.require(step.Reads, 0, asCondition)
	case abi.Calls:
		t.call(site)
	case abi.Returned:
		t.restoreKept()
	case abi.Jumps:
		t.jump(site)
	case abi.Returns:
		t.returnToCaller()
	case abi.Enters:
		t.require(step.Reads, 0, asCondition)
		t.leave()
	case abi.Invokes:
		t.requireArguments()
		t.undefined &^= step.Writes
	case abi.Binds:
		t.bind()
	}
}

// isImmaterial reports whether the second of two tests that are joined by && or || settles their outcome.
// A compiler may put either first, if neither has an effect.
func (m *machine) isImmaterial() bool {
	step := m.step
	if step.Second == abi.Defines || m.undefined&(1<<step.Base|1<<step.Index) != 0 || step.MemSize != 0 && !sys.ReadableRange(m.addr, uintptr(step.MemSize)) {
		return false
	}
	mask := shadow.Low(uintptr(step.Width))
	top, cond := mask^mask>>1, step.Cond>>4
	a, b := m.operand(step.A, mask), m.operand(step.B, mask)
	_, open := m.arithmetic(step.Second, a, b, top)
	return open>>(cond>>1)&1 == 0 && holds(cond, flagsAfter(step.Second, a.value, b.value, top))
}

// destination returns where a call or a jump leads in the original code, and where it goes if it is not tracked.
func (m *machine) destination(site *abi.Site) (original, untracked sys.Addr) {
	if m.step.Traits&abi.IsDirect != 0 {
		return site.Addr.Addr(), site.Target.Addr()
	}
	if source := m.step.A; m.shadowOf(source) != 0 {
		if source.IsRegister() {
			m.origin = m.origins[source.Slot]
			m.undefined &^= 1 << source.Slot
		}
		m.complain(8, asAddress)
	}
	target := sys.Addr(m.value(m.step.A))
	return target, target
}

const (
	integerArguments abi.SlotSet = 1<<abi.RDI | 1<<abi.RSI | 1<<abi.RDX | 1<<abi.RCX | 1<<abi.R8 | 1<<abi.R9
	arguments                    = integerArguments | 0xff<<abi.FirstVector
)

// call leaves the address to call in the red zone, which is free at a call.
func (t *tracker) call(site *abi.Site) {
	original, target := t.destination(site)
	t.clear(t.sp()-8, 8)
	t.keep(t.undefined & t.step.Writes)
	if t.undefined &= arguments; t.undefined != 0 {
		if tracked := t.cross(original); tracked != 0 {
			target = tracked
		} else {
			t.park(t.sp() - 8)
		}
	}
	t.active = t.undefined != 0
	*sys.At[sys.Addr](t.sp() - abi.CallTarget) = target
}

func (t *tracker) jump(site *abi.Site) {
	original, _ := t.destination(site)
	if t.undefined == 0 {
		t.active = false
	} else if tracked := t.cross(original); tracked != 0 {
		t.goTo(tracked)
	} else {
		t.park(t.sp())
	}
}

func (t *tracker) returnToCaller() {
	if t.undefined == 0 {
		t.active = false
		return
	}
	pc := sys.At[sys.Addr](t.sp())
	if tracked := t.cross(*pc | isReturn); tracked != 0 {
		*pc = tracked
	} else {
		t.leave()
	}
}

// A crossing remembers where control goes, in place of an address, to stay in the tracking copies.
type crossing struct {
	from, to sys.Addr
	unloads  uintptr
}

const (
	cachedCrossings          = 256
	isReturn        sys.Addr = 1 << 63
)

// cross returns the tracking copy of an entry or of a return address, or 0.
func (t *tracker) cross(from sys.Addr) sys.Addr {
	c := &t.crossings[(from^from>>8)%cachedCrossings]
	if c.from != from || c.unloads != stack.Unloads {
		c.from, c.to, c.unloads = from, findCrossing(from&^isReturn, from&isReturn != 0), stack.Unloads
	}
	return c.to
}

//go:noinline
func findCrossing(pc sys.Addr, afterCall bool) sys.Addr {
	m := stack.ModuleAt(pc)
	if m == nil {
		return 0
	}
	header, at := m.Header(), abi.Addr(pc-m.Bias)
	if uint64(at-header.Tracking.Addr) < header.Tracking.Count {
		return pc
	}
	if afterCall {
		row, found := header.RowAt(at - 1)
		if !found || row.Kind != abi.Call {
			return 0
		}
		at = row.Origin + 1
	}
	return header.CrossingFrom(at)
}

// A callee is entered with its caller's own registers defined. It only saves and restores them, and
// would otherwise be tracked for as long as it runs. So the caller keeps their shadows meanwhile.
type keptRegisters struct {
	sp        sys.Addr
	undefined abi.SlotSet
	regs      [abi.FirstVector]struct {
		partial
		origin shadow.Origin
	}
}

const keptCalls = 32

func (t *tracker) keptHere() *keptRegisters { return &t.kept[(t.sp()>>4^t.sp()>>9)%keptCalls] }

func (t *tracker) keep(slots abi.SlotSet) {
	k := t.keptHere()
	if slots == 0 && k.sp != t.sp() {
		return
	}
	k.sp, k.undefined = t.sp(), slots
	for ; slots != 0; slots &= slots - 1 {
		slot := abi.Slot(bits.TrailingZeros64(uint64(slots)))
		r := &k.regs[slot]
		r.value, r.undefined, r.origin = uint64(*t.general(slot)), t.shadows[slot][0], t.origins[slot]
	}
}

// restoreKept also compares the values, in case a coroutine has moved to another thread.
func (t *tracker) restoreKept() {
	k := t.keptHere()
	if k.sp != t.sp() {
		return
	}
	for k.sp = 0; k.undefined != 0; k.undefined &= k.undefined - 1 {
		slot := abi.Slot(bits.TrailingZeros64(uint64(k.undefined)))
		if r := &k.regs[slot]; r.value == uint64(*t.general(slot)) {
			t.origin = r.origin
			t.setSlot(slot, r.undefined)
		}
	}
}

// An unboundCall has undefined arguments and has left the tracking copies, perhaps only for the loader to find its function.
type unboundCall struct {
	sp        sys.Addr
	undefined abi.SlotSet
	values    [abi.FirstVector]uintptr
	shadows   [abi.FirstVector + 8]vector
	origins   [abi.FirstVector + 8]shadow.Origin
}

// park leaves the tracking copies. sp is what rsp will be at the destination.
func (t *tracker) park(sp sys.Addr) {
	u := &t.unbound
	u.sp, u.undefined = sp, t.undefined&arguments
	for slot := abi.FirstGeneral; int(slot) < len(u.shadows); slot++ {
		if u.undefined.Has(slot) {
			u.shadows[slot], u.origins[slot] = t.shadows[slot], t.origins[slot]
		}
		if integerArguments.Has(slot) {
			u.values[slot] = *t.general(slot)
		}
	}
	t.leave()
}

// bind takes up a parked call again, if the loader is about to complete that very one.
func (t *tracker) bind() {
	u, target := &t.unbound, sys.Addr(t.value(t.step.A))
	if t.leave(); u.sp != t.sp() {
		return
	}
	u.sp = 0
	for slot := abi.FirstGeneral; int(slot) < len(u.shadows); slot++ {
		if integerArguments.Has(slot) && u.values[slot] != *t.general(slot) {
			return
		}
		if u.undefined.Has(slot) {
			t.shadows[slot], t.origins[slot] = u.shadows[slot], u.origins[slot]
		}
	}
	if tracked := t.cross(target); tracked != 0 {
		t.undefined, t.active = u.undefined, true
		t.goTo(tracked)
	}
}
