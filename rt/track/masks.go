package track

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/shadow"
)

// The code of this file serves instructions that work only on the lanes that a mask chooses.

// lanes returns how many lanes the instruction has, and the bytes of each.
func (m *machine) lanes() (count, size uintptr) {
	step := m.step
	switch size = uintptr(step.MaskLane); {
	case step.Width != 0:
		return 1, size
	case step.Dst.Slot >= abi.FirstMask:
		return uintptr(step.A.Size) / size, size
	}
	return uintptr(step.Dst.Size) / size, size
}

// chosen returns a bit for each lane that the mask chooses.
func (m *machine) chosen() partial {
	count, size := m.lanes()
	mask, every := m.step.Mask, uint64(1)<<count-1
	switch {
	case mask.Place == abi.Nowhere:
		return partial{every, 0}
	case mask.Slot >= abi.FirstMask:
		return partial{*sys.At[uint64](sys.AddrOf(&m.values.Mask)) & every, m.slot(mask.Slot) & every}
	}
	var undefined vector
	m.gather(&undefined, mask)
	return partial{sys.At[vector](sys.AddrOf(&m.values.Mask)).signs(count*size, size), undefined.signs(count*size, size)}
}

// chosenToStore reports a mask that is undefined, since it stands for a branch around each store.
func (m *machine) chosenToStore() uint64 {
	chosen := m.chosen()
	if chosen.undefined != 0 {
		m.require(1<<(m.step.Mask.Slot&63), 0, asCondition)
	}
	return chosen.value
}

// readChosen reads the value of the memory operand, without the lanes that the instruction does not touch.
func (m *machine) readChosen(v *vector, size uintptr) {
	chosen := m.chosen().value
	if *v = (vector{}); m.step.Traits&abi.Broadcasts != 0 && chosen != 0 {
		v.widen(m.addr, size, true)
		return
	}
	for i := range size {
		if chosen>>(i/uintptr(m.step.MaskLane))&1 != 0 {
			v.bytes()[i%abi.VectorSize] = *sys.At[byte](m.addr.Plus(i))
		}
	}
}

// packed moves the bits that are set to the low end.
func packed(lanes uint64) (low uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		low = low<<1 | 1
	}
	return low
}

// defineChosen is defineAll for an instruction with a mask.
func (m *machine) defineChosen() {
	if m.undefined &^= m.step.Writes; m.step.Dst.Place != abi.InMemory {
		return
	}
	chosen, size := m.chosen().value, uintptr(m.step.MaskLane)
	if m.step.Propagation == abi.Compresses {
		chosen = packed(chosen)
	}
	for chosen != 0 {
		first := uintptr(bits.TrailingZeros64(chosen))
		m.clear(m.addr.Plus(first*size), uintptr(bits.TrailingZeros64(^(chosen>>first)))*size)
		chosen &= chosen + 1<<first
	}
}

// applyMask gives the lanes that the mask leaves out their due. It reports whether it has stored the others in memory.
func (m *machine) applyMask(r *vector) (stored bool) {
	step := m.step
	count, size := m.lanes()
	chosen := m.chosen()
	if stored = step.Dst.Place == abi.InMemory; stored {
		chosen = partial{m.chosenToStore(), 0}
	}
	if step.Propagation == abi.Compresses {
		chosen = partial{packed(chosen.value), all(chosen.undefined)}
	}
	var old vector
	if step.Traits&abi.ZeroMasks == 0 && step.Width == 0 && step.Rest.Place != abi.Nowhere {
		m.gather(&old, step.Rest)
	} else if step.Traits&abi.ZeroMasks == 0 && !stored {
		m.gather(&old, step.Dst)
	}
	for i := range count {
		switch active := chosen.value>>i&1 != 0; {
		case stored && active:
			m.store(m.addr.Plus(i*size), size, r.lane(i, size))
		case chosen.undefined>>i&1 != 0:
			r.setLane(i, size, ^uint64(0))
		case !active:
			r.setLane(i, size, old.lane(i, size))
		}
	}
	return stored
}

// rearrange compresses or expands the lanes of a.
func (m *machine) rearrange(r, a *vector) {
	_, size := m.lanes()
	chosen, rank := m.chosen(), uintptr(0)
	for rest := chosen.value; rest != 0; rest, rank = rest&(rest-1), rank+1 {
		if i := uintptr(bits.TrailingZeros64(rest)); m.step.Propagation == abi.Compresses {
			r.setLane(rank, size, a.lane(i, size))
		} else {
			r.setLane(i, size, a.lane(rank, size)|all(chosen.undefined<<(63-i)))
		}
	}
}

// byIndexes serves a gather or a scatter. It takes the undefined bits of what is stored, and of the indexes.
func (m *machine) byIndexes(data, indexes *vector) {
	step := m.step
	_, size := m.lanes()
	chosen, width := m.chosen().value, uintptr(step.Lane)
	matters := m.undefined&(step.Reads|step.Writes) != 0
	if step.Propagation == abi.Scatters {
		chosen = m.chosenToStore()
	}
	for ; chosen != 0; chosen &= chosen - 1 {
		i := uintptr(bits.TrailingZeros64(chosen))
		if indexes.lane(i, width) != 0 {
			m.require(1<<(step.B.Slot&63), 8, asAddress)
		}
		a := m.addr + sys.Addr(signExtend(sys.At[vector](sys.AddrOf(&m.values.B)).lane(i, width), width))*sys.Addr(step.Scale)
		if step.Propagation == abi.Gathers {
			if m.load(a, size) {
				data.setLane(i, size, m.memory[0])
				matters = true
			}
		} else if abi.HasShadow(a) {
			if shadow.SetWord(a, size, data.lane(i, size)); data.lane(i, size) != 0 {
				shadow.SetOrigin(a, size, m.origin)
			}
		}
	}
	if step.Propagation == abi.Gathers && matters {
		m.write(data)
	}
	m.undefined &^= 1 << (step.Mask.Slot & 63) // the instruction clears it
}
