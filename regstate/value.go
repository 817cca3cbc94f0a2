package regstate

import (
	"math"
	"math/bits"

	"hoist/internal/reuse"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Value names 64 bits that a function computes. A value that is defined in a loop stands for
// what the latest iteration gave.
type Value int32

// The values that every function has.
const (
	Zero          Value = iota
	FrameBase           // rsp at the function's entry
	ImageBase           // the load bias of a position-independent image
	ThreadPointer       // the base of fs
	numFixedValues

	// unnamed is the content of a stack slot about which nothing is known. It gets a name when
	// it is first read.
	unnamed Value = -1
)

// Op says how a value is computed.
type Op uint8

// The operations. X and Y are Node.Base and Node.Index.
const (
	OpLinear Op = iota // Node.Linear
	OpFixed            // FrameBase, ImageBase or ThreadPointer
	OpEntry            // whatever Var holds when control arrives at Block from outside
	OpPhi              // what Var held at the end of the predecessor of Block that was left last
	OpResult           // an unmodelled result of Inst
	OpLoad             // read by Inst from the address X
	OpSelect           // X or Y, as Inst chose
	OpZext32           // the low half of X, without sign
	OpSext32           // the low half of X, with sign
	OpAnd              // X & Const
	OpShr              // X >> Const, without sign
)

// Linear is Base + Index*Scale + Const, in wrapping 64-bit arithmetic. Absent parts are Zero.
type Linear struct {
	Base, Index  Value
	Scale, Const int64
}

// IsConst reports whether l is just its Const.
func (l Linear) IsConst() bool { return l.Base == Zero && l.Index == Zero }

// Node is the definition of a Value.
type Node struct {
	Linear
	Max uint64 // the value is no greater, without sign
	// Block is where the value is defined, or where the last of its operands is. It is
	// cfg.NoBlock for a value that never changes.
	Block cfg.BlockID
	Inst  cfg.InstID
	Root  Value // the value less its constant part
	Op    Op
	Var   Var
}

// numbering gives equal expressions the same Value.
type numbering struct {
	nodes    []Node
	table    []Value // open addressing; Zero marks a free place
	interned int
}

// NumValues returns one more than the highest Value so far. Queries may add values.
func (s *State) NumValues() int { return len(s.nodes) }

// Node returns the definition of v. The pointer is valid until the next query that adds values.
func (s *State) Node(v Value) *Node { return &s.nodes[v] }

// Linear returns v as base, index, scale and constant.
func (s *State) Linear(v Value) Linear {
	if n := &s.nodes[v]; n.Op == OpLinear {
		return n.Linear
	}
	return Linear{Base: v}
}

// Split returns v as a root and a constant offset. Values with one root differ by a constant.
func (s *State) Split(v Value) (root Value, offset int64) {
	if n := &s.nodes[v]; n.Op == OpLinear {
		return n.Root, n.Const
	}
	return v, 0
}

func (s *State) resetValues() {
	s.table = reuse.Zeroed(s.table, 1<<bits.Len(uint(2*len(s.Func.Insts)+8)))
	s.nodes, s.interned = append(s.nodes[:0], Node{Block: cfg.NoBlock}), 0
	for range numFixedValues - 1 {
		s.add(Node{Op: OpFixed, Block: cfg.NoBlock, Max: math.MaxUint64})
	}
}

// add makes a value that equals no other.
func (s *State) add(n Node) Value {
	v, added := Value(len(s.nodes)), reuse.Extend(&s.nodes)
	*added = n
	added.Root = v
	return v
}

func (s *State) place(op Op, l Linear) *Value {
	const mix = 0x9e3779b97f4a7c15
	h := ((uint64(l.Base)<<32|uint64(l.Index)<<4|uint64(op))*mix + uint64(l.Scale)<<40 + uint64(l.Const)) * mix
	for i := int(h >> 36); ; i++ {
		p := &s.table[i&(len(s.table)-1)]
		if n := &s.nodes[*p]; *p == Zero || n.Op == op && n.Linear == l {
			return p
		}
	}
}

// intern returns the value of a pure operation.
func (s *State) intern(op Op, l Linear) Value {
	if v := *s.place(op, l); v != Zero {
		return v
	}
	n := Node{Op: op, Linear: l, Block: s.later(s.nodes[l.Base].Block, s.nodes[l.Index].Block)}
	n.Max = s.bound(&n)
	var v Value
	if op == OpLinear && l.Const != 0 {
		root := s.rootOf(l)
		v = s.add(n)
		s.nodes[v].Root = root
	} else {
		v = s.add(n)
	}
	*s.place(op, l) = v
	if s.interned++; 2*s.interned > len(s.table) {
		s.growTable()
	}
	return v
}

func (s *State) growTable() {
	old := s.table
	s.table = make([]Value, 4*len(old))
	for _, v := range old {
		if v != Zero {
			*s.place(s.nodes[v].Op, s.nodes[v].Linear) = v
		}
	}
}

func (s *State) later(a, b cfg.BlockID) cfg.BlockID {
	if a == cfg.NoBlock || b != cfg.NoBlock && s.Dom.Rank(b) > s.Dom.Rank(a) {
		return b
	}
	return a
}

// Number returns the Value of a linear form that this State produced.
func (s *State) Number(l Linear) Value {
	if l.Index == Zero && l.Const == 0 {
		return l.Base
	}
	return s.intern(OpLinear, l)
}

func (s *State) rootOf(l Linear) Value {
	l.Const = 0
	return s.Number(l)
}

// bound returns an upper bound for a pure operation, from those of its operands.
func (s *State) bound(n *Node) uint64 {
	x := s.nodes[n.Base].Max
	switch n.Op {
	case OpLinear:
		return s.boundLinear(n.Linear)
	case OpZext32:
		return min(x, math.MaxUint32)
	case OpSext32:
		if x <= math.MaxInt32 {
			return x
		}
	case OpAnd:
		return min(x, uint64(n.Const))
	case OpShr:
		return x >> n.Const
	case OpSelect:
		return max(x, s.nodes[n.Index].Max)
	}
	return math.MaxUint64
}

func (s *State) boundLinear(l Linear) uint64 {
	high, product := bits.Mul64(s.nodes[l.Index].Max, uint64(l.Scale))
	sum, carry1 := bits.Add64(product, s.nodes[l.Base].Max, 0)
	sum, carry2 := bits.Add64(sum, uint64(l.Const), 0)
	if high|carry1|carry2 != 0 {
		return math.MaxUint64
	}
	return sum
}

// single returns Const + v*coef in canonical form.
func (s *State) single(v Value, coef, constant int64) Linear {
	switch {
	case v == Zero || coef == 0:
		return Linear{Const: constant}
	case coef == 1:
		l := s.Linear(v)
		l.Const += constant
		return l
	}
	return Linear{Index: v, Scale: coef, Const: constant}
}

// plus adds two linear forms. If the sum has too many terms, some become one opaque term.
func (s *State) plus(a, b Linear) Linear {
	constant := a.Const + b.Const
	if a.IsConst() {
		a, b = b, a
	}
	if b.IsConst() {
		a.Const = constant
		return a
	}
	var sum Sum
	sum.addLinear(a, 1)
	sum.addLinear(b, 1)
	x, y := sum.terms[0], sum.terms[1]
	switch {
	case sum.n < 2:
		return s.single(x.Value, x.Coef, constant)
	case sum.n == 2 && x.Coef == 1:
		return Linear{x.Value, y.Value, y.Coef, constant}
	case sum.n == 2 && y.Coef == 1:
		return Linear{y.Value, x.Value, x.Coef, constant}
	case b.Base == Zero:
		return Linear{s.rootOf(a), b.Index, b.Scale, constant}
	case a.Base == Zero:
		return Linear{s.rootOf(b), a.Index, a.Scale, constant}
	}
	p, q := s.rootOf(a), s.rootOf(b)
	return Linear{min(p, q), max(p, q), 1, constant}
}

// minus subtracts a linear form, cancelling what it shares with a.
func (s *State) minus(a, b Linear) Linear {
	if b.Base != Zero && b.Index != Zero && (a.Base == b.Base || a.Index == b.Index) {
		a = s.plus(a, s.single(b.Index, -b.Scale, 0))
		b.Index, b.Scale = Zero, 0
	}
	return s.plus(a, s.times(b, -1))
}

// times multiplies a linear form by a constant.
func (s *State) times(l Linear, k int64) Linear {
	if l.Base == Zero {
		return s.single(l.Index, l.Scale*k, l.Const*k)
	}
	return s.single(s.rootOf(l), k, l.Const*k)
}

// low returns the simplest form that has the same low 32 bits as l.
func (s *State) low(l Linear) Linear {
	if s.isExtension(l.Base) || s.isExtension(l.Index) || l.Scale != int64(int32(l.Scale)) {
		constant := l.Const
		l = s.plus(s.unextended(l.Base), s.times(s.unextended(l.Index), int64(int32(l.Scale))))
		l.Const += constant
	}
	l.Const = int64(int32(l.Const))
	return l
}

func (s *State) isExtension(v Value) bool {
	return s.nodes[v].Op == OpZext32 || s.nodes[v].Op == OpSext32
}

func (s *State) unextended(v Value) Linear {
	if s.isExtension(v) {
		v = s.nodes[v].Base
	}
	return s.Linear(v)
}

// extend returns the low 32 bits of l, widened as ext says.
func (s *State) extend(l Linear, ext Extension) Value {
	if ext == Whole {
		return s.Number(l)
	}
	op, limit := OpZext32, uint64(math.MaxUint32)
	if ext == Sign32 {
		op, limit = OpSext32, math.MaxInt32
	}
	switch l = s.low(l); {
	case l.IsConst() && ext == Zero32:
		return s.Number(Linear{Const: int64(uint32(l.Const))})
	case l.IsConst() || s.boundLinear(l) <= limit:
		return s.Number(l)
	}
	return s.intern(op, Linear{Base: s.Number(l)})
}

// Extend returns the low 32 bits of v, widened as ext says.
func (s *State) Extend(v Value, ext Extension) Value { return s.extend(s.Linear(v), ext) }

// and returns v & mask.
func (s *State) and(v Value, mask int64) Value {
	switch l := s.Linear(v); {
	case l.IsConst():
		return s.Number(Linear{Const: l.Const & mask})
	case mask == math.MaxUint32:
		return s.extend(l, Zero32)
	case mask&(mask+1) == 0 && s.nodes[v].Max <= uint64(mask):
		return v
	}
	return s.intern(OpAnd, Linear{Base: v, Const: mask})
}

// Address returns the address that an operand names before instruction id.
func (s *State) Address(id cfg.InstID, mem x86.Mem) Value {
	return s.address(s.before[id][:], mem, id)
}

func (s *State) address(regs []Value, mem x86.Mem, id cfg.InstID) Value {
	if mem.Seg == x86.GS || mem.Index.IsVector() {
		return s.add(Node{Op: OpResult, Inst: id, Block: s.Func.BlockOf(id), Max: math.MaxUint64})
	}
	var l Linear
	if mem.Base.IsGPR() {
		l = s.Linear(regs[VarOf(mem.Base)])
	} else if mem.Base == x86.RIP && s.image.PositionIndependent() {
		l.Base = ImageBase
	}
	if mem.Index.IsGPR() {
		l = s.plus(l, s.times(s.Linear(regs[VarOf(mem.Index)]), int64(mem.Scale)))
	}
	l.Const += mem.Disp
	if mem.Addr32 {
		l = s.Linear(s.extend(l, Zero32))
	}
	if mem.Seg == x86.FS {
		l = s.plus(l, Linear{Base: ThreadPointer})
	}
	return s.Number(l)
}
