package verify

import (
	"math/bits"
	"slices"

	"hoist/memcheck"
	"hoist/x86/cfg"
)

// granuleBits is the logarithm of memcheck.Granule. The ABI aligns frames and threads as much.
const granuleBits = 4

// A modulus numbers values again, in arithmetic modulo 1<<bits. There, a pointer that steps by
// eights is one value all through its loop, and an aligned one is a constant.
type modulus struct {
	*proof
	bits     int
	distinct map[term]bool // phis that a back edge changes
	reduced  map[term]value
}

// reduce returns a canonical value that has the low bits of v.
func (p *proof) reduce(v value, bits int) value {
	if bits <= 0 {
		return value{}
	}
	if p.moduli[bits] == nil {
		p.moduli[bits] = &modulus{p, bits, map[term]bool{}, map[term]value{}}
		p.moduli[bits].separatePhis()
	}
	return p.moduli[bits].value(v)
}

// separatePhis assumes that back edges change nothing, and marks a phi distinct wherever that is false.
func (m *modulus) separatePhis() {
	const maxRounds = 16 // rounds, after which every phi is distinct
	edges := m.backEdges()
	for round, changed := 1, true; changed; round++ {
		changed = false
		clear(m.reduced)
		for _, e := range edges {
			for i, v := range m.start[e.To] {
				if v.root == phiAt(e.To, i) && !m.distinct[v.root] && (round > maxRounds || m.value(v) != m.value(m.end[e.From][i])) {
					m.distinct[v.root], changed = true, true
				}
			}
		}
	}
}

func (m *modulus) value(v value) value {
	r, known := m.reduced[v.root]
	if !known {
		if r = m.truncate(m.root(v.root), m.bits); m.isLong(r) {
			r = v.root.value()
		}
		m.reduced[v.root] = r
	}
	return value{r.root, signExtend(r.offset+v.offset, m.bits)}
}

func (m *modulus) root(t term) (out value) {
	if t.kind != sum {
		return m.atom(t)
	}
	for atom, coef := range m.atoms(t.value()) {
		out = m.plus(out, coef, m.reduce(atom.value(), m.bits-bits.TrailingZeros64(uint64(coef))))
	}
	return out
}

func (m *modulus) atom(atom term) value {
	const pageBits = 12
	switch k := atom.kind; {
	case k == frameBase && m.bits <= granuleBits:
		return constant(8)
	case k == imageBase && m.bits <= pageBits, (k == newBlock || k == threadPointer) && m.bits <= granuleBits:
		return constant(0)
	case k.extends() && m.bits <= 32:
		return m.value(m.nodes[atom.id].x)
	case k == masked:
		n := m.nodes[atom.id]
		all := int64(1)<<m.bits - 1
		if n.k&all == all {
			return m.value(n.x)
		}
		if x := m.reduce(n.x, bits.Len64(uint64(n.k&all))); x.isConstant() {
			return constant(x.offset & n.k & all)
		}
	case k == either:
		return m.commonValue(atom, m.choices(atom))
	case k == phi && !m.distinct[atom] && m.fn.EntryAt(cfg.BlockID(atom.id)) == nil:
		var earlier []value
		for _, pred := range m.fn.Blocks[atom.id].Preds {
			if !m.isBackEdge(pred, cfg.BlockID(atom.id)) {
				earlier = append(earlier, m.end[pred][atom.index])
			}
		}
		return m.commonValue(atom, earlier)
	}
	return atom.value()
}

// commonValue returns what all the choices of an atom reduce to, or else the atom.
func (m *modulus) commonValue(atom term, choices []value) value {
	first := m.value(choices[0])
	if slices.ContainsFunc(choices[1:], func(v value) bool { return m.value(v) != first }) {
		return atom.value()
	}
	return first
}

// A multiple is the fact that a reduced value is zero in its low bits.
type multiple struct {
	value
	bits int
}

type multiples []multiple

// contradict reports whether the facts cannot all hold. Some guard has then failed, and the fast
// copy never comes here.
func (known multiples) contradict() bool {
	return slices.ContainsFunc(known, func(m multiple) bool {
		return m.isConstant() || slices.ContainsFunc(known, func(n multiple) bool {
			return n.bits == m.bits && n.root == m.root && n.offset != m.offset
		})
	})
}

// withClaim adds what an Align or a Multiple guard proves.
func (p *proof) withClaim(known multiples, c *claim) multiples {
	divisor := uint64(c.Modulus)
	if c.Kind == memcheck.Multiple {
		divisor = c.Test.Limit
	}
	for n := bits.TrailingZeros64(divisor); n > 0; n-- {
		known = p.withMultiple(known, c.subject, n)
	}
	return known
}

func (p *proof) withMultiple(known multiples, v value, bits int) multiples {
	if fact := (multiple{p.reduce(v, bits), bits}); fact.value != constant(0) && !slices.Contains(known, fact) {
		return append(known, fact)
	}
	return known
}

// residue returns the low bits of v, if they are known. Of facts that contradict each other it
// takes the one that aligns v's root, which is what other paths are likely to know too.
func (p *proof) residue(known multiples, v value, bits int) (int64, bool) {
	v = p.reduce(v, bits)
	low, found := v.offset, v.isConstant()
	for _, fact := range known {
		if fact.bits == bits && fact.root == v.root && (!found || fact.offset == 0) {
			low, found = v.offset-fact.offset, true
		}
	}
	return low & (1<<bits - 1), found
}
