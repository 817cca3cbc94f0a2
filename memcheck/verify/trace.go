package verify

import (
	"slices"

	"hoist/memcheck"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// variables holds the values of the general registers, and then of the frame's slots.
type variables []value

const numRegs = 16

func (vars variables) reg(r x86.Reg) value { return vars[r.Num()] }

// trace is what running the function on symbols has shown.
type trace struct {
	executed    bool          // the rest is complete, so that the inputs of phis are known
	start, end  []variables   // by block
	phis        map[term]bool // those that are needed for the sake of edges that come later
	addresses   []value       // by access
	claims      []claim       // by guard
	extentTests [][]value     // by bound and extent
	comparisons []comparison  // by block: what the flags describe at its end
	sizes       map[term]bool // atoms that were taken from rsp, as by alloca, and so are no pointers
	spinTests   map[cfg.InstID]bool
}

// A claim is a guard whose operands have been evaluated where it stands.
type claim struct {
	*memcheck.Guard
	subject               value // the first address, or the number that is tested
	length, steps, stride value // of a Range
}

// execute gives a value to every address and to every operand of a guard. It runs once without
// slots, to see which of them are private.
func (p *proof) execute() {
	p.ids, p.bounds = map[node]int32{}, newInference(anything(), p.narrow)
	p.phis, p.sizes = map[term]bool{}, map[term]bool{}
	p.addresses, p.claims = make([]value, len(p.accesses)), make([]claim, len(p.plan.Guards))
	p.comparisons, p.extentTests = make([]comparison, len(p.fn.Blocks)), make([][]value, len(p.plan.Bounds))
	p.findFrameAtEntries()
	if p.runUntilStable(); p.chooseSlots() {
		clear(p.phis)
		p.runUntilStable()
	}
	for i := range p.plan.Guards {
		if g := &p.plan.Guards[i]; g.From != cfg.NoBlock {
			p.claims[i] = p.evaluate(g, p.end[g.From])
		}
	}
	p.executed, p.bounds, p.origins = true, newInference(anything(), p.narrow), newInference(origin{}, p.deriveOrigin)
}

// runUntilStable assumes that loops change nothing, and adds a phi wherever that proves false.
func (p *proof) runUntilStable() {
	const maxRounds = 16 // rounds, after which every variable gets a phi
	n, count := numRegs+len(p.slots), len(p.fn.Blocks)
	rows := slices.Collect(slices.Chunk(make(variables, 2*count*n), n))
	p.start, p.end = rows[:count], rows[count:]
	for round := 1; ; round++ {
		p.survey = survey{lowestTaken: map[term]int64{}}
		clear(p.sizes)
		for _, b := range p.dom.Order {
			p.enter(b)
			p.run(b)
		}
		if !p.addPhis(round >= maxRounds) {
			return
		}
	}
}

func phiAt(b cfg.BlockID, variable int) term {
	return term{kind: phi, index: uint16(variable), id: int32(b)}
}

func inputAt(b cfg.BlockID, variable int) term {
	return term{kind: input, index: uint16(variable), id: int32(b)}
}

func (t term) isPhiOf(b cfg.BlockID) bool { return t.kind == phi && t.id == int32(b) }

func (p *proof) enter(b cfg.BlockID) {
	vars, first := p.start[b], true
	late := p.fn.EntryAt(b) != nil // some edge into b has not been looked at
	if late {
		p.enterFromOutside(b, vars)
		first = false
	}
	for _, pred := range p.fn.Blocks[b].Preds {
		switch {
		case p.isBackEdge(pred, b):
			late = true
		case first:
			copy(vars, p.end[pred])
			first = false
		default:
			for i, v := range p.end[pred] {
				if v != vars[i] {
					vars[i] = p.join(b, i, v, vars[i])
				}
			}
		}
	}
	for i := 0; late && i < len(vars); i++ {
		if p.phis[phiAt(b, i)] {
			vars[i] = phiAt(b, i).value()
		}
	}
}

// join returns what a variable holds where two values meet. A slot that is used at both sizes
// often differs only in the half that nothing reads.
func (p *proof) join(b cfg.BlockID, variable int, x, y value) value {
	if variable >= numRegs && p.low(x) == p.low(y) {
		return p.plus(p.extend(x, zeroExtended), 1<<32, inputAt(b, variable).value())
	}
	return phiAt(b, variable).value()
}

func (p *proof) addPhis(everywhere bool) (added bool) {
	for _, e := range p.backEdges() {
		for i, v := range p.start[e.To] {
			if merged := phiAt(e.To, i); v.root != merged && (everywhere || v != p.end[e.From][i]) {
				p.phis[merged], added = true, true
			}
		}
	}
	return added
}

func (p *proof) backEdges() (edges []cfg.Edge) {
	for _, b := range p.dom.Order {
		for _, pred := range p.fn.Blocks[b].Preds {
			if p.isBackEdge(pred, b) {
				edges = append(edges, cfg.Edge{From: pred, To: b})
			}
		}
	}
	return edges
}

// choices returns the values of which a phi or a conditional move is one, if they are all known.
func (p *proof) choices(atom term) (values []value) {
	b := cfg.BlockID(atom.id)
	switch {
	case atom.kind == either:
		return []value{p.nodes[atom.id].x, p.nodes[atom.id].y}
	case atom.kind != phi || p.fn.EntryAt(b) != nil:
		return nil
	}
	for _, pred := range p.fn.Blocks[b].Preds {
		if v := p.end[pred][atom.index]; v != atom.value() {
			values = append(values, v)
		}
	}
	return values
}

func (p *proof) address(vars variables, m x86.Mem) value {
	v := constant(m.Disp)
	if m.Base.IsGPR() {
		v = vars.reg(m.Base).shifted(m.Disp)
	} else if m.Base == x86.RIP && p.prog.Image.PositionIndependent() {
		v.root.kind = imageBase
	}
	if m.Index.IsGPR() {
		v = p.plus(v, int64(m.Scale), vars.reg(m.Index))
	}
	if m.Addr32 {
		v = p.extend(v, zeroExtended)
	}
	return v
}

// evaluate reads the operands of a guard.
func (p *proof) evaluate(g *memcheck.Guard, vars variables) claim {
	c := claim{Guard: g}
	unknown := false
	expr := func(e memcheck.Expr) value {
		total := constant(e.Const)
		for _, t := range e.Terms {
			v, known := p.operand(t, vars)
			total, unknown = p.plus(total, t.Coef, v), unknown || !known
		}
		return total
	}
	switch g.Kind {
	case memcheck.Probe, memcheck.NoCode:
		c.subject = p.address(vars, g.Mem)
	case memcheck.Align:
		c.subject = vars.reg(g.Reg)
	case memcheck.Range:
		c.subject, c.length = expr(g.Span.Start), expr(g.Span.Length)
		if sweep := g.Span.Sweep; sweep != nil {
			c.steps, c.stride = expr(sweep.Steps), expr(sweep.Stride)
		}
	default:
		c.subject = expr(g.Test.Value)
	}
	if unknown {
		return claim{Guard: &memcheck.Guard{Kind: memcheck.Align, Modulus: 1}} // which claims nothing
	}
	return c
}

func (p *proof) operand(t memcheck.Term, vars variables) (value, bool) {
	if t.Reg == x86.RIP {
		return p.address(vars, x86.Mem{Base: x86.RIP}), true
	}
	v := vars.reg(t.Reg)
	if t.Slot {
		size := uint8(4)
		if t.Ext == regstate.Whole {
			size = 8
		}
		i, tracked := p.slotVariable(v.shifted(int64(t.Disp)), size)
		if !tracked {
			return v, false
		}
		v = vars[i]
	}
	switch t.Ext {
	case regstate.Zero32:
		v = p.extend(v.shifted(int64(t.Bias)), zeroExtended)
	case regstate.Sign32:
		v = p.extend(v.shifted(int64(t.Bias)), signExtended)
	}
	return v, true
}
