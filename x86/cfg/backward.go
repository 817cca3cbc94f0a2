package cfg

import (
	"iter"

	"hoist/internal/reuse"
	"hoist/x86"
)

// backGraph holds the edges between instructions in reverse, for the proofs about jump tables.
// Node len(nodes) is a virtual node with edges from the jumps with unknown targets, and to the labels.
type backGraph struct {
	first []int32 // by node: 1 + its first edge
	edges []backEdge
	// proved holds the constants found since the edges were last built.
	proved map[query]x86.Addr

	operands []x86.Addr
	budget   int // steps left for this function, so that cost stays linear
}

type backEdge struct {
	from nodeID
	next int32
}

func (g *backGraph) reset(insts int) {
	const stepsPerInst, freeSteps = 400, 10_000
	g.operands, g.budget = nil, stepsPerInst*insts+freeSteps
}

func (g *backGraph) spend(steps int) bool {
	g.budget -= steps
	return g.budget >= 0
}

func (g *backGraph) add(from, to nodeID) {
	if to != noNode {
		g.edges = append(g.edges, backEdge{from, g.first[to]})
		g.first[to] = int32(len(g.edges))
	}
}

func (g *backGraph) preds(n nodeID) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		for i := g.first[n]; i != 0 && yield(g.edges[i-1].from); i = g.edges[i-1].next {
		}
	}
}

func (e *explorer) hub() nodeID { return nodeID(len(e.nodes)) }

func (e *explorer) buildBackGraph() {
	g := &e.graph
	g.first, g.edges, g.proved = reuse.Zeroed(g.first, len(e.nodes)+1), g.edges[:0], nil
	for i := range e.nodes {
		if n := &e.nodes[i]; n.reached {
			g.add(nodeID(i), n.next)
			g.add(nodeID(i), n.taken)
			g.add(nodeID(i), n.pad)
			if n.entry&Label != 0 {
				g.add(e.hub(), nodeID(i))
			}
		}
	}
	for _, j := range e.jumps {
		if j.table != nil {
			for _, target := range j.table.distinct {
				g.add(j.node, target)
			}
		} else if j.mayBeLocal() {
			g.add(j.node, e.hub())
		}
	}
	g.spend(len(g.edges))
}

// isOpen reports whether control may reach a node from outside the function.
func (e *explorer) isOpen(n nodeID) bool {
	if n == e.hub() {
		return e.graph.first[n] == 0
	}
	return e.nodes[n].entry&^(LandingPad|Label|Resume) != 0
}

// onlyPred returns the one instruction that can come just before n, or noNode.
func (e *explorer) onlyPred(n nodeID) nodeID {
	if i := e.graph.first[n]; i != 0 && e.nodes[n].entry == 0 && e.graph.edges[i-1].next == 0 {
		return e.graph.edges[i-1].from
	}
	return noNode
}

// place is a register or, if slot is set, the word at an offset from rsp or rbp.
type place struct {
	reg    x86.Reg
	slot   bool
	offset int32
}

// query asks what a place holds just before an instruction.
type query struct {
	at nodeID
	place
	// addend is what later instructions add to the value, as the large code model does.
	addend x86.Addr
	// doubtful is set on a path through a call that probably does not return.
	doubtful bool
}

// origin is what one step backwards reveals.
type origin uint8

const (
	earlier origin = iota // the value was in some place before the instruction
	literal               // the instruction makes a constant
	opaque
)

// constantBefore returns the address that a register holds on every path to an instruction.
//
// Compilers put unrelated code after a call that they know not to return, and that cannot always
// be known here. So an unknown value is ignored if it comes through a call that ends a function
// elsewhere, or in a register that the call may overwrite. A different constant never is.
func (e *explorer) constantBefore(n nodeID, reg x86.Reg) (value x86.Addr, ok bool) {
	g := &e.graph
	seen := map[query]bool{}
	agrees := func(v x86.Addr) bool {
		if value == 0 {
			value = v
		}
		return v == value
	}
	var ignored []x86.Addr
	for work := []query{{at: n, place: place{reg: reg}}}; len(work) > 0; {
		q := pop(&work)
		if q.at == e.hub() || e.nodes[q.at].leader {
			if seen[q] {
				continue
			}
			if v, known := g.proved[q]; known {
				if !agrees(v) {
					return 0, false
				}
				continue
			}
			seen[q] = true
		}
		if e.isOpen(q.at) && !q.doubtful {
			return 0, false
		}
		for pred := range g.preds(q.at) {
			switch before, v, from := e.stepBack(pred, q); {
			case !g.spend(1), from == opaque && !before.doubtful:
				return 0, false
			case from == earlier:
				work = append(work, before)
			case from == literal && before.doubtful:
				ignored = append(ignored, v)
			case from == literal && !agrees(v):
				return 0, false
			}
		}
	}
	for _, v := range ignored {
		if value != 0 && v != value && e.startsTable(v) {
			return 0, false
		}
	}
	if value != 0 && g.proved == nil {
		g.proved = map[query]x86.Addr{}
	}
	for q := range seen {
		if value != 0 && !q.doubtful {
			g.proved[q] = value
		}
	}
	return value, value != 0
}

// startsTable reports whether addr could be the address of one of the function's jump tables.
func (e *explorer) startsTable(addr x86.Addr) bool {
	return len(e.plausibleTargets(tableShape{addr, addr, Relative32}, 1))+len(e.plausibleTargets(tableShape{addr, 0, Absolute64}, 1)) > 0
}

var callerSaved = x86.Regs(x86.RAX, x86.RCX, x86.RDX, x86.RSI, x86.RDI, x86.R8, x86.R9, x86.R10, x86.R11)

// stepBack carries a query over the instruction n, which comes just before it.
func (e *explorer) stepBack(n nodeID, after query) (before query, value x86.Addr, from origin) {
	before = query{n, after.place, after.addend, after.doubtful}
	if n == e.hub() {
		return before, 0, earlier
	}
	in := &e.insts[n]
	switch {
	case in.IsCall():
		joins := e.nodes[n].next == after.at && e.onlyPred(e.skipNops(after.at)) == noNode
		clobbered := !after.slot && callerSaved.Has(after.reg)
		before.doubtful = before.doubtful || joins && (clobbered || e.calleeEvidence(in)&(endsRegion|neverReturns) != 0)
		if clobbered && (in.Flow == x86.IndirectCall || after.reg == x86.RAX) {
			return before, 0, opaque
		}
		return before, 0, earlier // gcc keeps values in the registers that a local callee leaves alone
	case after.slot:
		before.place, value, from = slotBefore(in, after.place)
	case in.Writes.Has(after.reg):
		if reg, offset, isSum := e.offsetSum(n); isSum {
			before.reg, before.addend = reg, after.addend+offset
			return before, 0, earlier
		}
		before.place, value, from = e.source(in)
	}
	if from == literal && in.Op == x86.MOV && e.img.PositionIndependent() {
		from = opaque
	}
	return before, value + after.addend, from
}

// skipNops returns the first instruction from n on that is not padding within its block.
func (e *explorer) skipNops(n nodeID) nodeID {
	for isPadding(&e.insts[n]) && e.nodes[n].next != noNode && e.onlyPred(n) != noNode && e.graph.spend(1) {
		n = e.nodes[n].next
	}
	return n
}

// source returns where the value comes from that an instruction puts in its destination register.
func (e *explorer) source(in *x86.Inst) (place, x86.Addr, origin) {
	dst, src := in.Args[0], in.Args[1]
	switch {
	case in.Op == x86.LEA && dst.Size == wordSize && in.Mem.Base == x86.RIP:
		return place{}, x86.Addr(in.Mem.Disp), literal
	case in.Op == x86.MOV && dst.Size >= 4 && src.Kind == x86.KindImm && in.Imm > 0:
		return place{}, x86.Addr(in.Imm), literal
	case in.Op == x86.MOV && dst.Size == wordSize && src.Kind == x86.KindReg:
		return place{reg: src.Reg}, 0, earlier
	case in.Op == x86.MOV && dst.Size == wordSize && src.Kind == x86.KindMem:
		if slot, ok := frameSlot(in.Mem); ok && (slot.reg == x86.RSP || e.hasFramePointer()) {
			return slot, 0, earlier
		}
	case in.Op == x86.POP && dst.Size == wordSize && dst.Reg != x86.RSP:
		return place{reg: x86.RSP, slot: true}, 0, earlier
	}
	return place{}, 0, opaque
}

// hasFramePointer reports whether the prologue points rbp at the stack.
func (e *explorer) hasFramePointer() bool {
	const prologue = 16
	for i := range min(prologue, len(e.insts)) {
		if in := &e.insts[i]; in.Op == x86.MOV && in.Args[0].Reg == x86.RBP && in.Args[1].Reg == x86.RSP {
			return true
		}
	}
	return false
}

func frameSlot(m x86.Mem) (place, bool) {
	ok := (m.Base == x86.RSP || m.Base == x86.RBP) && m.Index == x86.NoReg && m.Seg == x86.NoSeg && !m.Addr32
	return place{m.Base, true, int32(m.Disp)}, ok
}

// slotBefore carries a stack slot back over an instruction. It assumes that a slot whose address
// is not taken is written only through rsp or rbp.
func slotBefore(in *x86.Inst, slot place) (place, x86.Addr, origin) {
	if named, ok := frameSlot(in.Mem); ok && named.reg == slot.reg {
		size := int32(in.Args[0].Size)
		overlaps := in.Is(x86.WritesMem) && named.offset < slot.offset+wordSize && slot.offset < named.offset+max(size, wordSize*int32(in.MemArg()))
		switch whole := overlaps && in.Op == x86.MOV && named == slot && size == wordSize; {
		case whole && in.Args[1].Kind == x86.KindReg:
			return place{reg: in.Args[1].Reg}, 0, earlier
		case whole && in.Imm > 0:
			return place{}, x86.Addr(in.Imm), literal
		case overlaps && in.Op != x86.PUSH, in.Op == x86.LEA && named == slot:
			return place{}, 0, opaque
		}
	}
	if !in.Writes.Has(slot.reg) {
		return slot, 0, earlier
	}
	growth, ok := in.StackGrowth()
	switch {
	case slot.reg != x86.RSP || !ok || in.IsCall() || in.Op == x86.PUSH && slot.offset == 0 && in.Args[0].Kind != x86.KindReg:
		return place{}, 0, opaque
	case in.Op == x86.PUSH && slot.offset == 0:
		return place{reg: in.Args[0].Reg}, 0, earlier
	}
	slot.offset -= int32(growth)
	if slot.offset < -redZone || slot.offset > maxFrame {
		return place{}, 0, opaque
	}
	return slot, 0, earlier
}

const redZone, maxFrame = 128, 1 << 20
