package track

import "hoist/abi"

// conditions has a bit for each pair of opposite conditions, set if it is undefined. That is more exact than
// a bit for each flag: defined bits may settle "less" while they settle neither the sign nor the overflow.
type conditions uint64

const (
	overflow conditions = 1 << iota
	below
	equal
	belowOrEqual
	sign
	parity
	less
	lessOrEqual

	allConditions = 1<<iota - 1
)

func when(holds bool, c conditions) conditions {
	if holds {
		return c
	}
	return 0
}

func (m *machine) flags() conditions { return conditions(m.slot(abi.FlagsSlot)) }

func (m *machine) isUnsettled(cond uint8) bool { return m.flags()>>(cond>>1&7)&1 != 0 }

// setFlags sets the flags, if the instruction writes any.
func (m *machine) setFlags(c conditions) {
	if m.step.Writes.Has(abi.FlagsSlot) {
		m.setSlot(abi.FlagsSlot, uint64(c))
	}
}

// combined adds the conditions that depend on two or three flags.
func (c conditions) combined() conditions {
	return c | when(c&(below|equal) != 0, belowOrEqual) | when(c&(sign|overflow) != 0, less) | when(c&(sign|overflow|equal) != 0, lessOrEqual)
}

// withCarry replaces the carry.
func (c conditions) withCarry(carry conditions) conditions {
	return c&^(below|belowOrEqual) | carry&below | when(carry&below|c&equal != 0, belowOrEqual)
}

// A partial is a value of which some bits are undefined.
type partial struct{ value, undefined uint64 }

func (p partial) least() uint64 { return p.value &^ p.undefined }
func (p partial) most() uint64  { return p.value | p.undefined }

// ofResult returns the conditions that a result leaves open, when the carry and the overflow are cleared.
func ofResult(r partial, top uint64) conditions {
	c := when(r.undefined != 0 && r.least() == 0, equal) | when(r.undefined&top != 0, sign) | when(r.undefined&0xff != 0, parity)
	return c.combined() &^ when(r.least()&top != 0, lessOrEqual)
}

// order says which of a < b and a <= b are open.
func order(a, b partial, strictly, orEqual conditions) conditions {
	return when(a.most() >= b.least() && a.least() < b.most(), strictly) | when(a.most() > b.least() && a.least() <= b.most(), orEqual)
}

// holds evaluates a condition on flags as the processor has them.
func holds(cond uint8, flags uintptr) bool {
	cf, pf, zf, sf, of := flags&1, flags>>2&1, flags>>6&1, flags>>7&1, flags>>11&1
	all := of | cf<<1 | zf<<2 | (cf|zf)<<3 | sf<<4 | pf<<5 | (sf^of)<<6 | (sf^of|zf)<<7
	return all>>(cond>>1&7)&1 != uintptr(cond&1)
}

// flagsAfter returns the flags that cmp or test would set, but for the parity.
func flagsAfter(p abi.Propagation, a, b, top uint64) (flags uintptr) {
	result := a & b
	if p == abi.Subtracts {
		result = (a - b) & (2*top - 1)
		flags = uintptr(when(a < b, 1) | when((a^b)&(a^result)&top != 0, 1<<11))
	}
	return flags | uintptr(when(result == 0, 1<<6)|when(result&top != 0, 1<<7))
}
