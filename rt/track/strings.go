package track

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/shadow"
)

// repeat serves the string instructions.
func (m *machine) repeat() {
	const directionFlag = 1 << 10
	repeat, size, count := abi.Repeat(m.step.Imm), uintptr(m.step.Lane), uintptr(1)
	if m.step.Traits&abi.Repeating != 0 {
		m.require(1<<abi.RCX, 0, asCondition)
		if count = m.regs.CX; count == 0 {
			return
		}
	}
	usesSource, usesTarget := repeat.Pointers()
	m.require(abi.SlotSet(when(usesSource, 1<<abi.RSI)|when(usesTarget, 1<<abi.RDI)), 8, asAddress)
	source, target, stride := sys.Addr(m.regs.SI), sys.Addr(m.regs.DI), size
	if m.regs.Flags&directionFlag != 0 {
		stride = -size
	}
	lowest := sys.Addr(min(int(stride*(count-1)), 0))
	accumulator := m.written(abi.Operand{Place: abi.InRegister, Slot: abi.RAX, Size: uint8(size)})
	switch op := repeat &^ abi.WhileEqual; {
	case op >= abi.Compares:
		m.compareStrings(accumulator, source, target, stride, count)
	case op == abi.Loads:
		m.load(source.Plus(stride*(count-1)), size)
		m.set(accumulator, m.memory[0])
	case !isPlausible(target+lowest, count, size):
	case op == abi.Moves:
		shadow.Copy(target+lowest, source+lowest, count*size)
	case m.shadowOf(accumulator) == 0:
		shadow.Define(target+lowest, count*size)
	default:
		for i := range count {
			m.store((target + lowest).Plus(i*size), size, m.shadowOf(accumulator))
		}
	}
}

// isPlausible rules out a length that is going to fault, before gigabytes of shadow are gone through.
func isPlausible(a sys.Addr, count, size uintptr) bool {
	return count < 1<<24 || count < 1<<40 && sys.Readable(a.Plus(count*size-1)&^7)
}

// compareStrings follows cmps or scas to where it stops.
func (m *machine) compareStrings(accumulator abi.Operand, source, target sys.Addr, stride, count uintptr) {
	size, repeat := uintptr(accumulator.Size), abi.Repeat(m.step.Imm)
	mask := shadow.Low(size)
	element := abi.Operand{Place: abi.InMemory, Size: accumulator.Size}
	for ; ; source, target, count = source.Plus(stride), target.Plus(stride), count-1 {
		a := m.operand(accumulator, mask)
		if repeat&^abi.WhileEqual == abi.Compares {
			m.addr = source
			m.load(source, size)
			a = m.operand(element, mask)
		}
		m.addr = target
		m.load(target, size)
		b := m.operand(element, mask)
		_, open := m.sum(abi.Subtracts, a, b, mask^mask>>1)
		if m.setFlags(open); count > 1 && open&equal != 0 {
			m.require(1<<abi.FlagsSlot, 0, asCondition)
			return
		}
		if count == 1 || (a.value == b.value) != (repeat&abi.WhileEqual != 0) {
			return
		}
	}
}
