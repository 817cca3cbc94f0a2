package verify

import (
	"iter"
	"math"

	"hoist/x86/cfg"
)

// A value is root+offset, in wrapping 64-bit arithmetic. Sums are kept expanded and sorted, so
// values that are equal as polynomials are equal in Go.
type value struct {
	root   term
	offset int64
}

func constant(c int64) value { return value{offset: c} }

func (v value) isConstant() bool { return v.root == term{} }

func (v value) shifted(by int64) value { return value{v.root, v.offset + by} }

// A term is nothing, an atom, or a sum of multiples of atoms. An atom that is defined in a loop
// stands for its latest instance.
type term struct {
	kind  kind
	width uint8  // a result is below 1<<width
	index uint16 // the variable of an input or a phi; tells the results of one instruction apart
	id    int32  // a block, an instruction or a node, according to the kind
}

type kind uint8

const (
	nothing kind = iota

	frameBase     // rsp at the function's start
	imageBase     // the load bias
	threadPointer // the base of fs

	// These belong to the start of a block.
	input // anything, as a variable holds when control arrives from outside the function
	phi   // what it held at the end of the predecessor

	// These belong to an instruction.
	result        // anything
	stackPointer  // an address on the stack
	symbolAddress // the content of a GOT entry
	newBlock      // a block that was just allocated, or null

	// These have a node.
	sum          // k*x + y, where x is an atom and y is the rest of the sum
	zeroExtended // the low half of x
	signExtended
	masked    // x & k
	divided   // x >> k, without sign
	either    // x or y, as instruction k chose
	displaced // x, as an atom
)

func (t term) key() uint64 {
	return uint64(t.kind)<<56 | uint64(t.width)<<48 | uint64(t.index)<<32 | uint64(uint32(t.id))
}

func (t term) value() value { return value{root: t} }

type node struct {
	x, y value
	k    int64
	kind kind
}

type algebra struct {
	nodes     []node
	defBlocks []cfg.BlockID // by node
	ids       map[node]int32
	bounds    inference[arc]
}

func (p *proof) intern(n node) term {
	id, known := p.ids[n]
	if !known {
		id = int32(len(p.nodes))
		defBlock := p.laterOf(p.defBlock(n.x.root), p.defBlock(n.y.root))
		if n.kind == either {
			defBlock = p.fn.BlockOf(cfg.InstID(n.k))
		}
		p.ids[n], p.nodes, p.defBlocks = id, append(p.nodes, n), append(p.defBlocks, defBlock)
	}
	return term{kind: n.kind, id: id}
}

// defBlock returns the block that defines the last of a term's atoms, or cfg.NoBlock.
func (p *proof) defBlock(t term) cfg.BlockID {
	switch {
	case t.kind >= sum:
		return p.defBlocks[t.id]
	case t.kind >= result:
		return p.fn.BlockOf(cfg.InstID(t.id))
	case t.kind >= input:
		return cfg.BlockID(t.id)
	}
	return cfg.NoBlock
}

func (p *proof) laterOf(a, b cfg.BlockID) cfg.BlockID {
	if a == cfg.NoBlock || b != cfg.NoBlock && p.isBackEdge(b, a) {
		return b
	}
	return a
}

// head splits a term into its first atom, that atom's coefficient, and the rest.
func (p *proof) head(t term) (atom term, coef int64, rest term) {
	if t.kind != sum {
		return t, 1, term{}
	}
	n := &p.nodes[t.id]
	return n.x.root, n.k, n.y.root
}

// prepend is the inverse of head.
func (p *proof) prepend(atom term, coef int64, rest term) term {
	switch {
	case coef == 0:
		return rest
	case coef == 1 && rest.kind == nothing:
		return atom
	}
	return p.intern(node{kind: sum, x: atom.value(), y: rest.value(), k: coef})
}

// atoms yields the atoms of a value with their coefficients.
func (p *proof) atoms(v value) iter.Seq2[term, int64] {
	return func(yield func(term, int64) bool) {
		for t := v.root; t.kind != nothing; {
			atom, coef, rest := p.head(t)
			if t = rest; !yield(atom, coef) {
				return
			}
		}
	}
}

// plus returns x + k*y.
func (p *proof) plus(x value, k int64, y value) value {
	return value{p.merge(x.root, k, y.root), x.offset + k*y.offset}
}

func (p *proof) minus(x, y value) value { return p.plus(x, -1, y) }

func (p *proof) times(k int64, x value) value { return p.plus(value{}, k, x) }

func (p *proof) merge(x term, k int64, y term) term {
	if y.kind == nothing || k == 0 {
		return x
	}
	if x.kind == nothing && k == 1 {
		return y
	}
	a, i, restX := p.head(x)
	b, j, restY := p.head(y)
	switch {
	case a == b:
		return p.prepend(a, i+k*j, p.merge(restX, k, restY))
	case a.key() > b.key():
		return p.prepend(a, i, p.merge(restX, k, y))
	}
	return p.prepend(b, k*j, p.merge(x, k, restY))
}

// substitute returns v with each atom replaced.
func (p *proof) substitute(v value, replace func(atom term) value) value {
	out := constant(v.offset)
	for atom, coef := range p.atoms(v) {
		out = p.plus(out, coef, replace(atom))
	}
	return out
}

// truncate reduces the coefficients and the offset of v to their low bits, with sign.
func (p *proof) truncate(v value, bits int) value {
	out := constant(signExtend(v.offset, bits))
	if v.root.kind != sum {
		return value{v.root, out.offset}
	}
	for atom, coef := range p.atoms(v) {
		out = p.plus(out, signExtend(coef, bits), atom.value())
	}
	return out
}

// signExtend keeps the low bits of k. A single bit counts as 1, so that an atom stays itself.
func signExtend(k int64, bits int) int64 {
	if bits == 1 {
		return k & 1
	}
	return k << (64 - bits) >> (64 - bits)
}

// isLong reports whether a sum is too long to carry on with, as those in hash functions become.
func (p *proof) isLong(v value) bool {
	const maxAtoms = 12
	n := 0
	for range p.atoms(v) {
		n++
	}
	return n > maxAtoms
}

func (k kind) extends() bool { return k == zeroExtended || k == signExtended }

// low returns the simplest value that has the low 32 bits of v.
func (p *proof) low(v value) value {
	return p.truncate(p.substitute(v, func(atom term) value {
		if atom.kind.extends() {
			return p.nodes[atom.id].x
		}
		return atom.value()
	}), 32)
}

// extend widens the low 32 bits of v, as the kind says.
func (p *proof) extend(v value, how kind) value {
	switch v = p.low(v); {
	case v.isConstant() && how == zeroExtended:
		return constant(int64(uint32(v.offset)))
	case p.arcOf(v).within(extensionArc(how)):
		return v
	}
	if halves := p.substitute(v, p.lowHalfOfSlot); p.arcOf(halves).within(extensionArc(how)) {
		return halves
	}
	return p.intern(node{kind: how, x: v}).value()
}

// lowHalfOfSlot drops the upper half of a slot's phi. A slot that is used at both sizes has undefined bits
// there, which would hide the bounds of the rest.
func (p *proof) lowHalfOfSlot(atom term) value {
	if p.executed && atom.kind == phi && atom.index >= numRegs && p.arcOfAtom(atom).max() > math.MaxUint32 {
		return p.intern(node{kind: zeroExtended, x: atom.value()}).value()
	}
	return atom.value()
}

func (p *proof) and(v value, mask uint64) value {
	switch {
	case v.isConstant():
		return constant(v.offset & int64(mask))
	case mask == math.MaxUint32:
		return p.extend(v, zeroExtended)
	case mask&(mask+1) == 0 && p.arcOf(v).max() <= mask:
		return v
	}
	return p.intern(node{kind: masked, x: v, k: int64(mask)}).value()
}
