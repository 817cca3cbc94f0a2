package track

import (
	"math/bits"

	"hoist/abi"
	"hoist/rt/shadow"
)

func (m *machine) operand(o abi.Operand, mask uint64) partial {
	return partial{m.value(o) & mask, m.shadowOf(o)}
}

// upwards marks every bit from the lowest that is set.
func upwards(x uint64) uint64 { return x | -x }

// all marks every bit, if any is set.
func all(x uint64) uint64 { return uint64(int64(x|-x) >> 63) }

// integers propagates through an instruction on general or mask registers.
func (m *machine) integers() {
	step := m.step
	size := uintptr(step.A.Size)
	mask, ua := shadow.Low(size), m.shadowOf(step.A)
	top := mask ^ mask>>1
	result, flags := uint64(0), conditions(allConditions)
	switch p := step.Propagation; p {
	case abi.Extends:
		result = ua
	case abi.SignExtends:
		result = uint64(signExtend(ua, size))
	case abi.FillsWithSign:
		result = all(ua & top)
	case abi.Sets:
		result = uint64(when(m.isUnsettled(step.Cond), 1))
	case abi.Selects:
		result = m.selected(mask)
	case abi.FormsAddress:
		result = m.formedAddress()
	case abi.Exchanges:
		result = m.shadowOf(step.B)
		m.set(m.written(step.B), ua)
	case abi.Mixes:
		result = all(ua | m.shadowOf(step.B) | m.shadowOf(step.C) | uint64(when(step.Reads.Has(abi.FlagsSlot), m.flags()&below)))
		flags &= conditions(result)
		m.set(step.C, result)
	case abi.AddsByFlag:
		carry := conditions(1) << (step.Cond >> 1 & 1)
		result = upwards(ua | m.shadowOf(step.B) | uint64(when(m.flags()&carry != 0, 1)))
		flags = (m.flags()&(overflow|below|equal|sign|parity)&^carry | when(result != 0, carry)).combined()
	case abi.ComparesAndExchanges:
		m.compareAndExchange(mask, top)
		return
	default:
		a, b := m.operand(step.A, mask), m.operand(step.B, mask)
		switch {
		case p <= abi.Xors:
			result, flags = m.arithmetic(p, a, b, top)
		case p == abi.ExchangesAndAdds:
			result, flags = m.arithmetic(abi.Adds, a, b, top)
			m.set(m.written(step.B), ua)
		case p == abi.Multiplies:
			result = multiply(a, b)
			flags &= conditions(all(a.undefined | b.undefined))
			m.set(step.C, all(a.undefined|b.undefined)&all(a.most())&all(b.most()))
		case p <= abi.RotatesRight:
			result, flags = m.shift(a, b, mask)
		default:
			result, flags = m.onBits(a, b, mask)
		}
	}
	m.setFlags(flags)
	m.set(step.Dst, result)
}

// written returns a source as a destination.
func (m *machine) written(o abi.Operand) abi.Operand {
	if o.Place == abi.InRegister && o.Size >= 4 {
		o.Place = abi.InWhole
	}
	return o
}

func add(a, b, carry partial) partial {
	return partial{a.value + b.value + carry.value,
		a.undefined | b.undefined | ((a.least() + b.least() + carry.least()) ^ (a.most() + b.most() + carry.most()))}
}

func and(a, b partial) uint64 { return (a.undefined | b.undefined) & a.most() & b.most() }

func or(a, b partial) uint64 { return (a.undefined | b.undefined) &^ a.least() &^ b.least() }

func (p partial) not(mask uint64) partial { return partial{p.value ^ mask, p.undefined} }

func (m *machine) arithmetic(p abi.Propagation, a, b partial, top uint64) (uint64, conditions) {
	mask, traits := 2*top-1, m.step.Traits
	var r partial
	switch p {
	case abi.AndsNot:
		a = a.not(mask)
		fallthrough
	case abi.Ands:
		r = partial{a.value & b.value, and(a, b)}
	case abi.Ors:
		r = partial{a.value | b.value, or(a, b)}
	case abi.Xors:
		r = partial{a.value ^ b.value, a.undefined | b.undefined}
	default:
		return m.sum(p, a, b, top)
	}
	if traits&abi.SameSources != 0 && (p == abi.Xors || p == abi.AndsNot) {
		return 0, 0
	}
	c := ofResult(r, top)
	if m.step.A.Slot >= abi.FirstMask && p == abi.Ors { // kortest sets the carry if all bits are set
		c = c.withCarry(when(r.undefined != 0 && r.most() == mask, below))
	} else if m.step.A.Slot >= abi.FirstMask {
		c = c.withCarry(when(and(a.not(mask), b) != 0 && ^a.most()&b.least() == 0, below))
	}
	return r.undefined, c
}

func (m *machine) sum(p abi.Propagation, a, b partial, top uint64) (uint64, conditions) {
	mask, traits := 2*top-1, m.step.Traits
	var carry partial
	if traits&abi.TakesCarry != 0 {
		carry = partial{uint64(m.regs.Flags & 1), uint64(when(m.flags()&below != 0, 1))}
	}
	if traits&abi.SameSources != 0 && p == abi.Subtracts {
		a, b = partial{}, partial{}
	}
	first, second := a, b
	if p == abi.Subtracts {
		second, carry.value = b.not(mask), carry.value^1
	}
	r := add(first, second, carry)
	if traits&abi.SameSources != 0 && p == abi.Adds {
		r.undefined = a.undefined<<1 | carry.undefined
	}
	r.value, r.undefined = r.value&mask, r.undefined&mask
	c := ofResult(r, top)&(equal|sign|parity) | when(overflows(first.least(), second.least(), carry.least(), mask) != overflows(first.most(), second.most(), carry.most(), mask), below)
	// With their signs inverted, signed numbers are in the order of unsigned ones.
	signedA, signedB := partial{a.value ^ top, a.undefined}, partial{b.value ^ top, b.undefined}
	c |= when((a.undefined|b.undefined|r.undefined)&top != 0, overflow)
	if c = c.combined(); p == abi.Subtracts && traits&abi.TakesCarry == 0 {
		differ := (a.value^b.value)&^(a.undefined|b.undefined) != 0
		c = c&^when(differ, equal)&^(belowOrEqual|less|lessOrEqual) | order(a, b, 0, belowOrEqual) | order(signedA, signedB, less, lessOrEqual)
	}
	if traits&abi.KeepsCarry != 0 {
		c = c.withCarry(m.flags())
	}
	return r.undefined, c
}

func overflows(a, b, carry, mask uint64) bool {
	sum, out := bits.Add64(a, b, carry)
	return out != 0 || sum > mask
}

// multiply relies on an undefined bit reaching nothing below its product with the other factor's lowest bit.
func multiply(a, b partial) uint64 {
	return upwards(a.undefined*(b.most()&-b.most()) | b.undefined*(a.most()&-a.most()))
}

func (m *machine) formedAddress() uint64 {
	step := m.step
	var base, index partial
	if step.Base != 0 {
		base = partial{uint64(*m.general(step.Base)), m.slot(step.Base)}
	}
	if step.Index != 0 {
		index = partial{uint64(*m.general(step.Index)) * uint64(step.Scale), m.slot(step.Index) * uint64(step.Scale)}
	}
	if step.Base == step.Index && step.Scale == 1 {
		base, index = partial{base.value << 1, base.undefined << 1}, partial{}
	}
	undefined := add(add(base, index, partial{}), partial{value: uint64(step.Disp)}, partial{}).undefined
	if step.Traits&abi.ShortAddr != 0 {
		return uint64(uint32(undefined))
	}
	return undefined
}

// selected is cmov. If the condition is open, only the bits on which both sources agree are defined.
func (m *machine) selected(mask uint64) uint64 {
	a, b := m.operand(m.step.A, mask), m.operand(m.step.B, mask)
	switch {
	case m.isUnsettled(m.step.Cond):
		return a.undefined | b.undefined | (a.value ^ b.value)
	case holds(m.step.Cond, m.regs.Flags):
		return b.undefined
	}
	return a.undefined
}

func (m *machine) accumulator() abi.Operand {
	return abi.Operand{Place: abi.InRegister, Slot: abi.RAX, Size: m.step.A.Size}
}

// exchanges reports whether cmpxchg is about to succeed.
func (m *machine) exchanges() bool { return m.value(m.accumulator()) == m.value(m.step.A) }

// compareAndExchange leaves the flags defined if both sides are undefined in the same bits. Such a
// loop has read the word to change some other bits of it.
func (m *machine) compareAndExchange(mask, top uint64) {
	expected, found := m.operand(m.accumulator(), mask), m.operand(m.step.A, mask)
	_, flags := m.sum(abi.Subtracts, expected, found, top)
	if expected.undefined == found.undefined {
		flags = 0
	}
	if m.setFlags(flags); expected.value == found.value {
		m.set(m.step.Dst, m.shadowOf(m.step.B))
	} else {
		m.set(m.written(m.accumulator()), found.undefined)
	}
}

func (m *machine) shift(a, count partial, mask uint64) (uint64, conditions) {
	step, width := m.step, uint64(8*m.step.A.Size)
	countMask := max(width, 32) - 1
	if step.A.Slot >= abi.FirstMask {
		countMask = 0xff
	}
	if count.undefined&countMask != 0 {
		return mask, allConditions
	}
	n, in := count.value&countMask, m.operand(step.C, mask)
	if n == 0 {
		return a.undefined, m.flags()
	}
	r, out := partial{shifted(step, a.value, in.value, n), shifted(step, a.undefined, in.undefined, n)}, a.undefined>>(n-1)
	top := mask ^ mask>>1
	switch step.Propagation {
	case abi.ShiftsLeft:
		out = a.undefined >> ((width - n) & 63)
	case abi.ShiftsSigned:
		out = uint64(signExtend(a.undefined, uintptr(step.A.Size)) >> (n - 1))
	case abi.RotatesLeft:
		return r.undefined, m.flags().withCarry(when(r.undefined&1 != 0, below)) | when(r.undefined&(top|1) != 0, overflow)
	case abi.RotatesRight:
		return r.undefined, m.flags().withCarry(when(r.undefined&top != 0, below)) | when(r.undefined&(top|top>>1) != 0, overflow)
	}
	c := ofResult(r, top) | when(out&1 != 0, below) | when(n == 1 && (a.undefined|r.undefined)&top != 0, overflow)
	return r.undefined, c.combined()
}

func shifted(step *abi.Step, x, in, n uint64) uint64 {
	size := uintptr(step.A.Size)
	width := uint64(8 * size)
	switch step.Propagation {
	case abi.ShiftsLeft:
		x = x<<n | in>>(width-n)
	case abi.ShiftsRight:
		x = x>>n | in<<(width-n)
	case abi.ShiftsSigned:
		x = uint64(signExtend(x, size) >> n)
	case abi.RotatesLeft:
		n &= width - 1
		x = x<<n | x>>(width-n)
	default:
		n &= width - 1
		x = x>>n | x<<(width-n)
	}
	return x & shadow.Low(size)
}

// onBits serves the instructions that find, count or move single bits.
func (m *machine) onBits(a, b partial, mask uint64) (result uint64, flags conditions) {
	const count = 0x7f
	width := uint64(8 * m.step.A.Size)
	isZero := ofResult(a, 0) & equal
	lowestIsSettled := a.undefined == 0 || bits.TrailingZeros64(a.least()) < bits.TrailingZeros64(a.undefined)
	switch m.step.Propagation {
	case abi.TestsBit:
		bit := uint64(1) << (b.value & (width - 1))
		if b.undefined&(width-1) != 0 {
			return mask, m.flags().withCarry(below)
		}
		return a.undefined &^ bit, m.flags().withCarry(when(a.undefined&bit != 0, below))
	case abi.ScansUp:
		result = uint64(when(!lowestIsSettled, count))
	case abi.ScansDown:
		result = uint64(when(bits.Len64(a.least()) < bits.Len64(a.undefined), count))
	case abi.Counts:
		result = all(a.undefined) & count
	case abi.ClearsLowest:
		r := partial{a.value & (a.value - 1), a.undefined}
		if !lowestIsSettled {
			r.undefined |= a.least() & -a.least()
		}
		return r.undefined, ofResult(r, mask^mask>>1).withCarry(when(isZero != 0, below))
	case abi.IsolatesBelow:
		return upwards(a.undefined) & uint64(all(uint64(when(!lowestIsSettled, 1)))), when(!lowestIsSettled, allConditions&^(equal|below)) | when(isZero != 0, equal|below)
	case abi.ClearsHigh:
		kept := ^(^uint64(0) << uint8(b.value))
		r := partial{a.value & kept, a.undefined&kept | all(b.undefined&0xff)&mask}
		return r.undefined, ofResult(r, mask^mask>>1)
	default:
		return moveBits(a.undefined, b.value, m.step.Propagation == abi.Deposits) | all(b.undefined), 0
	}
	// bsf says in ZF that its source is zero, and tzcnt in CF. A test of tzcnt's own ZF is let pass.
	return result, when(isZero != 0, equal|below|belowOrEqual)
}

// moveBits is pext, or pdep.
func moveBits(x, chosen uint64, deposits bool) (result uint64) {
	for packed := uint64(1); chosen != 0; packed, chosen = packed<<1, chosen&(chosen-1) {
		from, to := chosen&-chosen, packed
		if deposits {
			from, to = to, from
		}
		if x&from != 0 {
			result |= to
		}
	}
	return result
}

// floats propagates through an x87 instruction.
func (m *machine) floats() {
	step, effect := m.step, abi.StackEffect(m.step.Imm)
	sources, results, pushes, pops := effect.Parts()
	stack := uint8(m.slot(abi.X87Slot))
	undefined := stack&sources != 0 || step.Reads.Has(abi.FlagsSlot) && m.flags() != 0
	for i := uint8(0); i < step.A.Size && step.Traits&abi.ReadsMemory != 0; i += 8 {
		undefined = undefined || m.memory[i/8%8] != 0
	}
	fill := uint64(0)
	if undefined {
		fill--
	}
	if effect&abi.Swaps != 0 && stack&sources != 0 && stack&sources != sources {
		stack ^= sources
	}
	m.setSlot(abi.X87Slot, uint64(stack<<(pushes&7)&^results|results&uint8(fill))>>(pops&7))
	m.setFlags(allConditions & conditions(fill))
	for i := uintptr(0); i < uintptr(step.MemSize) && step.Traits&abi.WritesMemory != 0; i += 8 {
		size := min(uintptr(step.MemSize)-i, 8)
		m.store(m.addr.Plus(i), size, fill&shadow.Low(size))
	}
}
