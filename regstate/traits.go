package regstate

import (
	"debug/elf"
	"math"

	"hoist/internal/reuse"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Site is the call that allocated a heap block.
type Site = cfg.InstID

// origin is the kind of object from which a pointer derives.
type origin uint8

const (
	unreached origin = iota // optimistic: nothing has flowed here yet
	anywhere                // a number, or a pointer about which nothing is known
	fromStack
	fromImage
	fromNumber // a constant in a fixed image: an address, or perhaps a mere number
	fromThread
	fromHeap
	// mixed is derived from a known object in some other way, such as a difference of pointers.
	// Adding it to a pointer may lead to a different object.
	mixed
)

// traits is what is inferred about a value by iteration.
type traits struct {
	site   Site
	align  Alignment
	origin origin
	signs  // grouped, since the compiler keeps only structs of up to four fields in registers
}

// signs say whether a value that may be a pointer to anywhere has been added, or subtracted. With both,
// a known object may have been exchanged for another.
type signs struct{ added, subtracted bool }

var noTraits = traits{align: Unaligned, origin: anywhere}

func (t traits) meet(u traits) traits {
	switch {
	case t.origin == unreached:
		return u
	case u.origin == unreached:
		return t
	case t.origin == mixed || u.origin == mixed:
		t.origin, t.site = mixed, 0
	case t.origin != u.origin || t.site != u.site:
		t.origin, t.site = anywhere, 0
	}
	t.align, t.added, t.subtracted = t.align.meet(u.align), t.added || u.added, t.subtracted || u.subtracted
	return t
}

// inferTraits iterates to a fixed point from optimistic assumptions. Values are numbered after their operands, so
// only the phis of loops need another sweep. If that does not converge soon, they are widened to unknown.
func (s *State) inferTraits() {
	const maxSweeps = 8
	s.traits = reuse.Zeroed(s.traits, len(s.nodes))
	for v := range Value(len(s.nodes)) {
		s.traits[v] = s.derive(v)
	}
	for sweep := 1; ; sweep++ {
		first, changed := s.updateLoopPhis(sweep >= maxSweeps)
		if !changed {
			return
		}
		for v := first; int(v) < len(s.nodes); v++ {
			switch n := &s.nodes[v]; {
			case n.Op == OpEntry, n.Op == OpResult, n.Op == OpLoad, n.Op == OpPhi && s.IsHeader(n.Block):
			default:
				s.traits[v] = s.derive(v)
			}
		}
	}
}

// updateLoopPhis reports whether the traits of any have changed, and returns the first value whose
// traits or bound have.
func (s *State) updateLoopPhis(widen bool) (first Value, changed bool) {
	first = Value(len(s.nodes))
	for i := range s.Loops.Loops {
		header := s.Loops.Loops[i].Header
		for _, v := range s.row(s.in, header) {
			if v == unnamed || s.nodes[v].Op != OpPhi || s.nodes[v].Block != header {
				continue
			}
			bound := s.nodes[v].Max
			t := s.traits[v].meet(s.derive(v))
			if widen {
				t = traits{align: Unaligned, origin: mixed, signs: signs{added: true, subtracted: true}}
			}
			if t != s.traits[v] || bound != s.nodes[v].Max {
				first = min(first, v)
			}
			changed = changed || t != s.traits[v]
			s.traits[v] = t
		}
	}
	return first, changed
}

// traitsOf also serves values that queries have added.
func (s *State) traitsOf(v Value) traits {
	for Value(len(s.traits)) <= v {
		s.traits = append(s.traits, s.derive(Value(len(s.traits))))
	}
	return s.traits[v]
}

// derive computes the traits of v from those of its operands, and tightens its bound.
func (s *State) derive(v Value) traits {
	t, n := s.deriveByOp(v), &s.nodes[v]
	if t.origin == anywhere && !t.subtracted && n.Max > 1<<40 && n.Op != OpSext32 {
		t.added = true
	}
	return t
}

func (s *State) deriveByOp(v Value) traits {
	n := &s.nodes[v]
	switch n.Op {
	case OpFixed:
		return [...]traits{
			FrameBase:     {align: Alignment{16, 8}, origin: fromStack},
			ImageBase:     {align: alignmentOf(0), origin: fromImage},
			ThreadPointer: {align: Alignment{16, 0}, origin: fromThread},
		}[v]
	case OpEntry, OpResult:
		return s.opaqueTraits(n)
	case OpLoad:
		if n.Max == math.MaxUint64 && s.holdsSymbolAddress(n.Base) {
			return traits{align: Unaligned, origin: fromImage}
		}
		return noTraits
	case OpPhi:
		return s.derivePhi(v)
	}
	n.Max = min(n.Max, s.bound(n))
	x := s.traits[n.Base]
	switch n.Op {
	case OpLinear:
		return s.deriveLinear(n.Linear)
	case OpSelect:
		return x.meet(s.traits[n.Index])
	case OpAnd:
		if x.align = x.align.and(n.Const); n.Const < 0 && n.Const >= -1<<16 {
			return x // rounded down within its object
		}
		return traits{align: x.align, origin: anywhere}
	case OpZext32, OpSext32:
		return traits{align: x.align, origin: anywhere}
	}
	return noTraits
}

func (s *State) opaqueTraits(n *Node) traits {
	switch {
	case n.Var == rsp:
		return traits{align: Unaligned, origin: fromStack}
	case n.Op == OpResult && n.Var == VarOf(x86.RAX) && s.effects[n.Inst].Allocates:
		return traits{site: n.Inst, align: Alignment{16, 0}, origin: fromHeap}
	}
	return noTraits
}

func (s *State) derivePhi(phi Value) (t traits) {
	n := &s.nodes[phi]
	var limit uint64
	previous := phi // most inputs repeat the one before
	for _, pred := range s.Func.Blocks[n.Block].Preds {
		if v, ok := s.Incoming(phi, pred); !ok {
			t, limit = t.meet(traits{align: Unaligned, origin: anywhere, signs: signs{added: true}}), math.MaxUint64
		} else if v != phi && v != previous {
			t, limit, previous = t.meet(s.traits[v]), max(limit, s.nodes[v].Max), v
		}
	}
	n.Max = min(n.Max, limit)
	if n.Var == rsp {
		t.origin, t.site = fromStack, 0
	}
	return t
}

func (s *State) deriveLinear(l Linear) traits {
	t := traits{align: alignmentOf(l.Const), origin: anywhere}
	if !s.image.PositionIndependent() && s.image.Span().Contains(x86.Addr(l.Const)) {
		t.origin = fromNumber
	}
	for _, a := range [...]Addend{{l.Base, 1}, {l.Index, l.Scale}} {
		if a.Value != Zero {
			t = t.plus(s.traits[a.Value], a.Coef)
		}
	}
	switch {
	case t.origin == fromNumber && t.added:
		t.origin = anywhere
	case t.origin != anywhere && t.added && t.subtracted:
		t.origin, t.site = mixed, 0
	}
	return t
}

// plus returns the traits of a sum with coef times a value that has traits u.
func (t traits) plus(u traits, coef int64) traits {
	t.align = t.align.Plus(u.align.Times(coef))
	added, subtracted := u.added, u.subtracted
	if coef == -1 {
		added, subtracted = subtracted, added
	}
	if coef == 1 || coef == -1 {
		t.added, t.subtracted = t.added || added, t.subtracted || subtracted
	}
	switch {
	case u.origin == anywhere:
	case coef == 1 && t.origin == anywhere:
		t.origin, t.site = u.origin, u.site
	default:
		t.origin, t.site = mixed, 0
	}
	return t
}

// linkAddress returns the link-time address that v names, if it is a fixed place in the image.
func (s *State) linkAddress(v Value) (x86.Addr, bool) {
	root, offset := s.Split(v)
	if s.image.PositionIndependent() {
		return x86.Addr(offset), root == ImageBase
	}
	return x86.Addr(offset), root == Zero
}

// holdsSymbolAddress reports whether addr is that of a GOT entry that points into an image.
func (s *State) holdsSymbolAddress(addr Value) bool {
	if at, ok := s.linkAddress(addr); ok {
		r := s.image.RelocAt(at)
		return r != nil && (r.Type == elf.R_X86_64_GLOB_DAT || r.Type == elf.R_X86_64_JMP_SLOT)
	}
	return false
}

// Alignment returns what is certain about v's alignment, given that the ABI is kept.
func (s *State) Alignment(v Value) Alignment { return s.traitsOf(v).align }

// Describe says where a pointer leads. It serves for the arguments of functions such as memcpy too.
func (s *State) Describe(pointer Value) Descriptor {
	t := s.traitsOf(pointer)
	root, offset := s.Split(pointer)
	d := Descriptor{Align: t.align, Offset: offset, Site: cfg.NoInst}
	switch t.origin {
	case fromStack:
		if d.Space, d.Exact = Stack, root == FrameBase; d.Exact && offset >= 8 {
			d.Space = StackArg
		}
	case fromThread:
		d.Space, d.Exact = ThreadLocal, root == ThreadPointer
	case fromHeap:
		d.Space, d.Site, d.Exact = Heap, t.site, s.nodes[root].Op == OpResult
	case fromImage, fromNumber:
		_, d.Exact = s.linkAddress(pointer)
		d.Space = s.imageSpace(pointer)
	}
	if !d.Exact {
		d.Offset = 0
	}
	return d
}

func (s *State) imageSpace(pointer Value) Space {
	l := s.Linear(pointer)
	switch based := l.Base == ImageBase || !s.image.PositionIndependent(); {
	case s.holdsSymbolAddress(pointer):
		return GOTEntry
	case based && s.image.ReadOnly(x86.Addr(l.Const)):
		return ConstantPool
	}
	return Global
}

// DescribeAccess says where one of an instruction's accesses leads, and returns its address.
func (s *State) DescribeAccess(id cfg.InstID, a *x86.Access) (Descriptor, Value) {
	addr := s.Address(id, a.Mem)
	d := s.Describe(addr)
	if direct := DirectSpace(a); !direct.MayBeHeap() && d.Space.MayBeHeap() {
		d = Descriptor{Space: direct, Align: d.Align, Site: cfg.NoInst}
	}
	if a.Shape != x86.Repeated && a.Shape != x86.Variable {
		d.Size = int32(a.Size)
	}
	if !d.Exact && (d.Space == ConstantPool || d.Space == Global) && s.loadsTableEntry(id) {
		d.Space = JumpTable
	}
	return d, addr
}

func (s *State) loadsTableEntry(id cfg.InstID) bool {
	if len(s.Func.Tables) == 0 {
		return false
	}
	table := s.Func.TableAt(s.Func.Blocks[s.Func.BlockOf(id)].Last())
	return table != nil && table.Load == id
}

// DirectSpace returns the space that is plain from an operand alone, or Unknown.
func DirectSpace(a *x86.Access) Space {
	switch {
	case a.Mem.Seg != x86.NoSeg:
		return ThreadLocal
	case a.Mem.Base == x86.RSP:
		return Stack
	case a.Mem.Base == x86.RIP || a.Mem.Base == x86.NoReg && a.Mem.Index == x86.NoReg && uint64(a.Mem.Disp) < 1<<32:
		return Global
	}
	return Unknown
}
