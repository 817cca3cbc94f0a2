package verify

import (
	"slices"

	"hoist/x86"
)

// An anchor is an address on the stack, in an image or in thread-local storage. An origin says how
// a value may fail to be an anchor plus an index. The zero origin is the optimistic one, and the
// rules only ever set fields.
type origin struct {
	anywhere bool // it may lead into the heap
	// number is set if it may be a mere number, such as the distance between an anchor and a
	// pointer. It is an anchor where it is dereferenced, but not where a pointer is added to it.
	number    bool
	positive  bool // it may hold an anchor
	cancelled bool // it may hold minus an anchor, and so cancel one to which it is added
	image     bool // the anchor may be in an image
}

func (o origin) or(q origin) origin {
	return origin{o.anywhere || q.anywhere, o.number || q.number, o.positive || q.positive, o.cancelled || q.cancelled, o.image || q.image}
}

// outsideHeap reports whether an access cannot touch the heap.
func (p *proof) outsideHeap(access int) bool {
	m := p.accesses[access].Mem
	absolute := m.Regs() == 0 && m.Base != x86.RIP && uint64(m.Disp) < 1<<32
	return m.Seg != x86.NoSeg || m.Base == x86.RSP || m.Base == x86.RIP || absolute || !p.originOf(p.addresses[access]).anywhere
}

// inImage reports whether an address is its own offset in the image.
func (p *proof) inImage(addr value) bool {
	return addr.root.kind == imageBase || addr.isConstant() && !p.prog.Image.PositionIndependent()
}

func (p *proof) originOf(v value) (o origin) {
	v, img := p.withoutDistance(v), p.prog.Image
	var certain, addsPointer, subtractsPointer bool
	anchored := !img.PositionIndependent() && img.Span().Contains(x86.Addr(v.offset))
	for atom, coef := range p.atoms(v) {
		q := p.origins.of(atom)
		o.positive = o.positive || q.positive && coef == 1
		o.cancelled = o.cancelled || q.positive && coef == -1 || q.cancelled && (coef == 1 || coef == -1)
		switch {
		case coef == 1 && !q.anywhere:
			anchored, certain, o.image = true, certain || !q.number, o.image || q.image
		case coef == 1:
			addsPointer = addsPointer || p.mayBePointer(atom)
		case coef == -1:
			subtractsPointer = subtractsPointer || p.mayBePointer(atom)
		}
	}
	o.image = o.image || anchored && !certain
	o.number = !certain || subtractsPointer
	o.anywhere = !anchored || o.cancelled || o.number && addsPointer
	return o
}

// withoutDistance takes from v an anchor that it adds and one that it subtracts. Together they are an index.
func (p *proof) withoutDistance(v value) value {
	var added, subtracted term
	for atom, coef := range p.atoms(v) {
		switch q := p.origins.of(atom); {
		case q.anywhere || q.number || q.cancelled:
		case coef == 1:
			added = atom
		case coef == -1 && q.positive:
			subtracted = atom
		}
	}
	if added == (term{}) || subtracted == (term{}) {
		return v
	}
	return p.plus(p.minus(v, added.value()), 1, subtracted.value())
}

// mayBePointer reports whether an atom can be large enough for an address in the heap.
func (p *proof) mayBePointer(atom term) bool {
	return p.mayBePointerBeside(atom, nil)
}

// mayBePointerBeside takes a counter, which only small constants and other counters flow into, for no pointer.
// It assumes that of the phis that it is already examining.
func (p *proof) mayBePointerBeside(atom term, examining []term) bool {
	const large, deepest, mostChoices = 1 << 40, 3, 4
	if p.sizes[atom] || slices.Contains(examining, atom) || p.arcOfAtom(atom).within(between(-large, large)) {
		return false
	}
	if atom.kind != phi || len(examining) == deepest {
		return true
	}
	choices := slices.Clone(p.choices(atom))
	return len(choices) == 0 || len(choices) > mostChoices || slices.ContainsFunc(choices, func(v value) bool {
		for input := range p.atoms(v) {
			if p.mayBePointerBeside(input, append(examining, atom)) {
				return true
			}
		}
		return v.offset < -large || v.offset > large
	})
}

// deriveOrigin is the rule of proof.origins.
func (p *proof) deriveOrigin(atom term, old origin) origin {
	const maxRounding = 1 << 16
	switch atom.kind {
	case imageBase, symbolAddress:
		return origin{positive: true, image: true}
	case frameBase, threadPointer, stackPointer:
		return origin{positive: true}
	case input, phi:
		if int(atom.index) == x86.RSP.Num() {
			return origin{positive: true}
		}
	case masked:
		if n := p.nodes[atom.id]; -maxRounding <= n.k && n.k < 0 {
			return old.or(p.originOf(n.x))
		}
	}
	choices := p.choices(atom)
	if len(choices) == 0 {
		return origin{anywhere: true, number: true}
	}
	for _, v := range choices {
		old = old.or(p.originOf(v))
	}
	return old
}
