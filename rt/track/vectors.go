package track

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/shadow"
)

// lane returns a lane of up to eight bytes.
func (v *vector) lane(i, size uintptr) uint64 {
	return v[i*size/8%8] >> (i * size % 8 * 8) & shadow.Low(size)
}

func (v *vector) setLane(i, size uintptr, x uint64) {
	word, shift := &v[i*size/8%8], i*size%8*8
	*word = *word&^(shadow.Low(size)<<shift) | x&shadow.Low(size)<<shift
}

// smear makes each lane wholly undefined, if any of it is.
func (v *vector) smear(size uintptr) {
	for i := range v {
		switch x := v[i]; size {
		case 1:
			v[i] = shadow.Nonzero(x)
		case 2:
			v[i] = shadow.Nonzero(x|x>>8) & 0x00ff_00ff_00ff_00ff * 0x101
		case 4:
			v[i] = all(x<<32)>>32 | all(x>>32)<<32
		case 8:
			v[i] = all(x)
		default:
			v[i] = all(x | v[i^1])
		}
	}
}

// widen copies size bytes to a vector and clears the rest, or repeats them if they are a broadcast.
func (v *vector) widen(from sys.Addr, size uintptr, repeats bool) {
	*v = vector{}
	for at := uintptr(0); at == 0 || repeats && at < abi.VectorSize; at += size {
		if size%8 == 0 {
			for i := range size / 8 {
				v[(at/8+i)%8] = *sys.At[uint64](from.Plus(8 * i))
			}
		} else {
			copy(v.bytes()[at%abi.VectorSize:], sys.Slice[byte](from, size))
		}
	}
}

// gather reads the undefined bits of a source.
func (m *machine) gather(v *vector, o abi.Operand) {
	switch {
	case o.Place == abi.InMemory:
		v.widen(sys.AddrOf(&m.memory), uintptr(o.Size), m.step.Traits&abi.Broadcasts != 0)
	case o.IsRegister() && m.undefined.Has(o.Slot):
		v.widen(sys.AddrOf(&m.shadows[o.Slot]).Plus(uintptr(o.Offset)), uintptr(o.Size), false)
	default:
		*v = vector{}
	}
}

// contents reads the value of a source. stored is where the tracking copy has put it, if it is a register.
func (m *machine) contents(v *vector, o abi.Operand, stored *[abi.VectorSize]byte) {
	switch {
	case o.IsRegister():
		v.widen(sys.AddrOf(stored), uintptr(o.Size), false)
	case o.Place == abi.InMemory && m.step.Mask.Place == abi.Nowhere:
		v.widen(m.addr, uintptr(o.Size), m.step.Traits&abi.Broadcasts != 0)
	case o.Place == abi.InMemory: // lanes that the mask leaves out need not be readable
		*v = vector{}
		for i := range uintptr(o.Size) {
			if active, _ := m.isActive(i / uintptr(m.step.MaskLane)); active {
				v.bytes()[i%abi.VectorSize] = *sys.At[byte](m.addr.Plus(i))
			}
		}
	default:
		*v = vector{uint64(m.step.Imm)}
	}
}

// isActive reports whether the mask has a lane, and whether that is defined.
func (m *machine) isActive(lane uintptr) (active, settled bool) {
	mask, bit := m.step.Mask, lane
	if mask.Slot < abi.FirstMask {
		bit = 8*(lane+1)*uintptr(m.step.MaskLane) - 1
	}
	return m.values.Mask[bit/8%abi.VectorSize]>>(bit%8)&1 != 0, !m.undefined.Has(mask.Slot) || m.shadows[mask.Slot][bit/64%8]>>(bit%64)&1 == 0
}

// vectors propagates through an instruction on vectors.
func (m *machine) vectors() {
	step := m.step
	var r, a, b, c vector
	m.gather(&a, step.A)
	if step.Propagation != abi.MovesVector {
		m.gather(&b, step.B)
		m.gather(&c, step.C)
	}
	lane, size := uintptr(step.Lane), uintptr(max(step.A.Size, step.B.Size))
	switch step.Propagation {
	case abi.MovesVector:
		r = a
	case abi.Permutes:
		permute(&r, &a, &b, step)
	case abi.MixesLanes, abi.XorsVectors, abi.GathersLanes:
		for i := range r {
			if r[i] = a[i] | b[i] | c[i]; step.Imm != 0 {
				r[i] &= uint64(step.Imm)
			}
		}
		if step.Propagation != abi.XorsVectors {
			r.smear(lane)
		}
		if step.Propagation == abi.GathersLanes {
			r = vector{r.signs(size, lane)}
		}
	case abi.GathersSigns:
		r[0] = a.signs(size, lane)
	case abi.SpreadsBits:
		for i := range abi.VectorSize / lane {
			r.setLane(i, lane, -(a[0] >> i & 1))
		}
	default:
		m.byValues(&r, &a, &b, &c)
	}
	m.scatter(&r)
}

func permute(r, a, b *vector, step *abi.Step) {
	if step.Lane != 0 {
		a.smear(uintptr(step.Lane))
		b.smear(uintptr(step.Lane))
	}
	for i, source := range step.Map()[:step.Dst.Size] {
		if source < abi.FromB {
			r.bytes()[i] = a.bytes()[source]
		} else if source < abi.NoSource {
			r.bytes()[i] = b.bytes()[source-abi.FromB]
		}
	}
}

func (v *vector) signs(size, lane uintptr) (bits uint64) {
	for i := range size / lane {
		bits |= v.lane(i, lane) >> (8*lane - 1) << i
	}
	return bits
}

// byValues serves the propagations in which a defined value can settle the result.
func (m *machine) byValues(r, a, b, c *vector) {
	step := m.step
	var x, y vector
	if step.Traits&abi.HasValues != 0 {
		m.contents(&x, step.A, &m.values.A)
	}
	if step.Propagation == abi.Blends {
		m.contents(&y, step.C, &m.values.C)
	} else if step.B.Place == abi.InImm {
		y[0] = uint64(step.Imm)
	} else {
		m.contents(&y, step.B, &m.values.B)
	}
	lane := uintptr(step.Lane)
	if step.Propagation <= abi.OrsVectors || step.Propagation == abi.TestsVectors {
		lane = 8
	}
	mask, top := shadow.Low(lane), uint64(1)<<(8*lane-1)
	var both, second partial // for ptest
	for i := range uintptr(max(step.A.Size, step.Dst.Size)) / lane {
		p, q, result := partial{x.lane(i, lane), a.lane(i, lane)}, partial{y.lane(i, lane), b.lane(i, lane)}, uint64(0)
		switch step.Propagation {
		case abi.AndsVectors:
			result = and(p, q)
		case abi.AndsNotVectors:
			result = and(p.not(mask), q)
		case abi.OrsVectors:
			result = or(p, q)
		case abi.ComparesLanes:
			if open := p.undefined | q.undefined; (p.value^q.value)&^open == 0 {
				result = all(open)
			}
		case abi.TakesLeast:
			if result = all(p.undefined | q.undefined); p.most() <= q.least() {
				result = p.undefined
			} else if q.most() <= p.least() {
				result = q.undefined
			}
		case abi.ShiftsLanesLeft:
			result = p.undefined<<y[0] | all(b[0])
		case abi.ShiftsLanesRight:
			result = p.undefined>>y[0] | all(b[0])
		case abi.ShiftsLanesSigned:
			result = uint64(signExtend(p.undefined, lane)>>y[0]) | all(b[0])
		case abi.Blends:
			if result = p.undefined; q.value&top != 0 {
				result = q.undefined
			}
			result |= all(c.lane(i, lane) & top)
		case abi.Shuffles:
			result = m.shuffled(a, c, i, q)
		case abi.TestsVectors:
			both = partial{both.value | p.least()&q.least(), both.undefined | and(p, q)}
			second = partial{second.value | ^p.most()&q.least(), second.undefined | and(p.not(mask), q)}
		}
		r.setLane(i, lane, result)
	}
	m.setFlags((when(both.undefined != 0 && both.value == 0, equal) | when(second.undefined != 0 && second.value == 0, below)).combined())
}

// shuffled returns the undefined bits of the lane that an index chooses.
func (m *machine) shuffled(first, second *vector, lane uintptr, index partial) uint64 {
	step := m.step
	size := uintptr(step.Lane)
	count := uintptr(step.Imm) / size
	used := uint64(count - 1)
	switch {
	case step.Cond == abi.SignClears && index.least()&0x80 != 0:
		return 0
	case step.Cond == abi.SignClears:
		used |= 0x80
	case step.Cond == abi.SecondBitChooses:
		index = partial{index.value >> 1, index.undefined >> 1}
	case step.C.Place != abi.Nowhere:
		if used |= uint64(count); index.value&uint64(count) != 0 {
			first = second
		}
	}
	return first.lane(lane&^(count-1)+uintptr(index.value)&(count-1), size) | all(index.undefined&used)
}

// scatter writes a result to the destination.
func (m *machine) scatter(r *vector) {
	step, dst := m.step, m.step.Dst
	size := uintptr(dst.Size)
	if step.Width != 0 {
		var rest vector
		m.gather(&rest, step.Rest)
		rest.setLane(0, uintptr(step.Width), r[0])
		*r = rest
	}
	if step.Mask.Place != abi.Nowhere && m.applyMask(r) {
		return
	}
	switch {
	case dst.Place == abi.InMemory:
		for i := uintptr(0); i < size; i += 8 {
			m.store(m.addr.Plus(i), min(size-i, 8), r[i/8%8]&shadow.Low(min(size-i, 8)))
		}
	case !dst.IsRegister():
	case dst.Slot < abi.FirstVector || dst.Slot >= abi.FirstMask:
		m.set(dst, r[0])
	default:
		to, any := &m.shadows[dst.Slot], uint64(0)
		keeps := dst.Place == abi.InRegister && m.undefined.Has(dst.Slot)
		for i := range to {
			if uintptr(i) < size/8 {
				to[i] = r[i]
			} else if !keeps {
				to[i] = 0
			}
			any |= to[i]
		}
		if m.undefined &^= 1 << (dst.Slot & 63); any != 0 {
			m.undefined, m.origins[dst.Slot] = m.undefined|1<<(dst.Slot&63), m.origin
		}
	}
}

// applyMask gives the lanes that the mask leaves out their due. It reports whether it has stored the others in memory.
func (m *machine) applyMask(r *vector) (stored bool) {
	step := m.step
	if step.Dst.Slot >= abi.FirstMask {
		mask := partial{*sys.At[uint64](sys.AddrOf(&m.values.Mask)), m.slot(step.Mask.Slot)}
		r[0] = and(partial{0, r[0]}, mask) | mask.undefined
		return false
	}
	var old vector
	if step.Traits&abi.ZeroMasks == 0 && step.Width == 0 && step.Rest.Place != abi.Nowhere {
		m.gather(&old, step.Rest)
	} else if step.Traits&abi.ZeroMasks == 0 && step.Dst.IsRegister() {
		m.gather(&old, step.Dst)
	}
	size, lanes := uintptr(min(step.MaskLane, 8)), uintptr(step.Dst.Size)
	if step.Width != 0 {
		lanes = size
	}
	for i := range lanes / size {
		switch active, settled := m.isActive(i); {
		case step.Dst.Place == abi.InMemory && active:
			m.store(m.addr.Plus(i*size), size, r.lane(i, size))
		case !settled:
			r.setLane(i, size, ^uint64(0))
		case !active:
			r.setLane(i, size, old.lane(i, size))
		}
	}
	return step.Dst.Place == abi.InMemory
}
