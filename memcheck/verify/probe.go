package verify

import (
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// checkProbe proves that a probe's claim holds if none of its bytes is poison, and that reading
// them cannot fault where the program would not.
func (w *dataflow) checkProbe(k *knowledge, c *claim, id cfg.InstID) {
	if !w.offsetsSuffice(k, c, id) && !k.multiples.contradict() {
		w.reject(id, "the bytes of %q do not prove its claim", c.Guard)
	}
	// On an edge, the same address may have a second name in terms of the phis beyond.
	b := w.fn.BlockOf(id)
	alias := c.subject
	if c.From != cfg.NoBlock && id == w.fn.Blocks[b].First {
		alias = w.address(w.start[b], c.Mem)
	}
	for _, offset := range c.Offsets {
		s := search{proof: w.proof, names: [2]value{c.subject.shifted(int64(offset)), alias.shifted(int64(offset))}}
		if !s.reaches(b, id, neighbours{memcheck.Redzone, memcheck.Redzone}) {
			w.reject(id, "byte %d of %q is not certain to be accessed", offset, c.Guard)
		}
	}
}

func (p *proof) offsetsSuffice(k *knowledge, c *claim, id cfg.InstID) bool {
	wanted := p.spanAt(c.subject, int64(c.Size))
	// Blocks start at granules, so an addressable byte proves those below it in its granule.
	suffice := func(bits int, residue int64) bool {
		proved := slices.Clone(k.addressable.about(wanted.root))
		for _, offset := range c.Offsets {
			at := wanted.lo + int64(offset)
			proved = proved.with(span{wanted.root, at - (residue+int64(offset))&(1<<bits-1), at + 1})
		}
		return proved.covers(wanted)
	}
	for bits := range granuleBits + 1 {
		if residue, known := p.residue(k.multiples, c.subject, bits); known && suffice(bits, residue) {
			return true
		}
	}
	residue, known := p.enforcedResidue(c.subject, id)
	return known && suffice(granuleBits, residue)
}

// enforcedResidue returns the place of an address in its granule, if an instruction that is about
// to run would fault on any other.
func (p *proof) enforcedResidue(addr value, id cfg.InstID) (int64, bool) {
	for end := p.fn.Blocks[p.fn.BlockOf(id)].End; id < end; id++ {
		if i := p.firstAccess[id]; p.fn.Insts[id].Is(x86.Aligned) && i < p.firstAccess[id+1] {
			if a := &p.accesses[i]; a.Shape == x86.Plain && a.Size >= memcheck.Granule && p.addresses[i].root == addr.root {
				return (addr.offset - p.addresses[i].offset) & (memcheck.Granule - 1), true
			}
		}
		if p.interrupts(id) {
			break
		}
	}
	return 0, false
}

// A search follows every path from a probe until it accesses the probed byte, or two bytes around
// it with no room for a redzone, let alone a page, between them.
type search struct {
	*proof
	names [2]value // of the byte
	seen  map[searchPoint]bool
}

// neighbours holds the distances from the byte to the nearest that a path has accessed.
type neighbours struct{ below, above int64 }

type searchPoint struct {
	block cfg.BlockID
	neighbours
}

func (s *search) reaches(b cfg.BlockID, id cfg.InstID, near neighbours) bool {
	block := &s.fn.Blocks[b]
	for ; id < block.End; id++ {
		for i := s.firstAccess[id]; i < s.firstAccess[id+1]; i++ {
			near = s.approach(near, i)
		}
		if near.below+near.above <= memcheck.Redzone {
			return true
		}
		if s.interrupts(id) {
			return false
		}
	}
	if s.seen == nil {
		s.seen = map[searchPoint]bool{}
	}
	for _, succ := range block.Succs {
		point := searchPoint{succ, near}
		if s.isBackEdge(b, succ) || !s.seen[point] && !s.reaches(succ, s.fn.Blocks[succ].First, near) {
			return false
		}
		s.seen[point] = true
	}
	return block.Exit == cfg.NoExit && len(block.Succs) > 0
}

func (s *search) approach(near neighbours, access int) neighbours {
	a, addr := &s.accesses[access], s.addresses[access]
	for _, name := range s.names {
		first := addr.offset - name.offset
		last := first + int64(a.Size) - 1
		if a.Shape != x86.Plain || addr.root != name.root || first < -maxOffset || first > maxOffset {
			continue
		}
		if first <= 0 {
			near.below = min(near.below, max(-last, 0))
		}
		if last >= 0 {
			near.above = min(near.above, max(first, 0))
		}
	}
	return near
}

// isTestedByValue reports whether a ByValue guard fails on every result that an invalid access i could load.
// An aligned load of a word is an error only if none of it is addressable, and then it is all poison.
func (w *dataflow) isTestedByValue(k *knowledge, i int) bool {
	id, size := w.plan.Accesses[i].Inst, w.accesses[i].Size
	first, end := w.guardsAt(id, cfg.NoBlock)
	isItsGuard := func(c claim) bool { return c.ByValue && c.subject == w.addresses[i] && int(c.Size) == size }
	return slices.ContainsFunc(w.claims[first:end], isItsGuard) && size >= 4 && w.isAligned(k.multiples, i, size) &&
		memcheck.LoadedRegister(&w.fn.Insts[id]) != x86.NoReg && w.plan.Points[id].LiveFlags == 0
}
