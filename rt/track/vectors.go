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
		v.widen(sys.AddrOf(&m.memory).Plus(uintptr(o.Offset)), uintptr(o.Size), m.step.Traits&abi.Broadcasts != 0)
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
	case o.Place == abi.InMemory && m.step.Traits&abi.SparesLanes != 0:
		m.readChosen(v, uintptr(o.Size))
	case o.Place == abi.InMemory:
		v.widen(m.addr, uintptr(o.Size), m.step.Traits&abi.Broadcasts != 0)
	default:
		*v = vector{uint64(m.step.Imm)}
	}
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
	truths := ^uint64(0) // of a comparison: the lanes for which it may hold
	switch step.Propagation {
	case abi.MovesVector:
		r = a
	case abi.Permutes:
		permute(&r, &a, &b, step)
	case abi.MixesLanes, abi.XorsVectors:
		for i := range r {
			if r[i] = a[i] | b[i] | c[i]; step.Imm != 0 {
				r[i] &= uint64(step.Imm)
			} else if step.Cond == abi.LowHalves && i&1 != 0 {
				r[i] = 0
			}
		}
		if step.Propagation != abi.XorsVectors {
			r.smear(lane)
		}
	case abi.GathersSigns:
		m.set(step.Dst, a.signs(size, lane))
		return
	case abi.SpreadsBits:
		for i := range abi.VectorSize / lane {
			r.setLane(i, lane, -(a[0] >> i & 1))
		}
	case abi.Compresses, abi.Expands:
		m.rearrange(&r, &a)
	case abi.Gathers, abi.Scatters:
		m.byIndexes(&a, &b)
		return
	default:
		truths = m.byValues(&r, &a, &b, &c)
	}
	if step.Dst.Slot >= abi.FirstMask && step.A.Slot < abi.FirstMask { // a comparison
		chosen := m.chosen()
		if step.Traits&abi.SparesLanes != 0 { // those lanes have not been read
			truths |= ^chosen.value
		}
		m.set(step.Dst, and(partial{truths, r.signs(size, lane)}, chosen))
	} else {
		m.write(&r)
	}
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

// byValues serves the propagations in which a defined value can settle the result. It returns the lanes for which a comparison holds.
func (m *machine) byValues(r, a, b, c *vector) (truths uint64) {
	step := m.step
	var x, y, z vector
	if step.Traits&abi.HasValues != 0 {
		m.contents(&x, step.A, &m.values.A)
	}
	if m.contents(&y, step.B, &m.values.B); step.C.Place != abi.Nowhere {
		m.contents(&z, step.C, &m.values.C)
	}
	lane := uintptr(step.Lane)
	if step.Propagation <= abi.LooksUp || step.Propagation == abi.TestsVectors {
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
			truth := compare(abi.Predicate(step.Cond), p, q, top)
			result, truths = -truth.undefined, truths|truth.value<<i
		case abi.LooksUp:
			result = lookUp(uint8(step.Imm), p, q, partial{z[i%8], c[i%8]})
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
			if result = p.undefined; z.lane(i, lane)&top != 0 {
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
	return truths
}

// compare returns one bit, which is undefined unless the defined bits settle it. top is the sign of a lane.
func compare(predicate abi.Predicate, p, q partial, top uint64) partial {
	if predicate&abi.AfterAnding != 0 {
		p, q = partial{p.value & q.value, and(p, q)}, partial{}
	}
	if predicate&abi.Signed != 0 {
		p.value, q.value = p.value^top, q.value^top
	}
	var may, must bool
	switch open := p.undefined | q.undefined; predicate & abi.Never {
	case abi.Equal:
		may = (p.value^q.value)&^open == 0
		must = may && open == 0
	case abi.Less:
		may, must = p.least() < q.most(), p.most() < q.least()
	case abi.LessOrEqual:
		may, must = p.least() <= q.most(), p.most() <= q.least()
	}
	return partial{uint64(when(must != (predicate&abi.Negated != 0), 1)), uint64(when(may != must, 1))}
}

// lookUp returns the bits for which the defined bits of three sources leave both values of a truth table possible.
func lookUp(table uint8, p, q, r partial) uint64 {
	var gives [2]uint64
	for row := range 8 {
		gives[table>>row&1] |= p.mayBe(row&4 != 0) & q.mayBe(row&2 != 0) & r.mayBe(row&1 != 0)
	}
	return gives[0] & gives[1]
}

// mayBe returns the bits that may be set, or else those that may be clear.
func (p partial) mayBe(set bool) uint64 {
	if set {
		return p.most()
	}
	return ^p.least()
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

// write gives a result to the destination.
func (m *machine) write(r *vector) {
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
			if 8*uintptr(i) < size {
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
