package memcheck

import (
	"iter"

	"hoist/x86/image"

	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// An analysis is what every pass knows of the function that is being planned.
type analysis struct {
	fn       *cfg.Func
	on       ReasonSet // the optimisations that may be made
	state    regstate.State
	points   []Point     // those of the plan
	position []position  // by instruction; from 1
	insts    []instFacts // by instruction, and one more
	sites    []site      // parallel to Plan.Accesses
}

// analyze computes values, liveness, dominators and loops.
func (an *analysis) analyze(img *image.Image, callees regstate.Callees) {
	an.state.Analyze(img, an.fn, callees)
	an.position = reuse.Resized(an.position, len(an.fn.Insts))
	next := position(1)
	for _, b := range an.state.Dom.Order {
		for id := an.fn.Blocks[b].First; id < an.fn.Blocks[b].End; id++ {
			live := an.state.Live(id)
			an.points[id], an.position[id] = Point{DeadRegs: x86.GPRs &^ live.Regs, LiveFlags: live.Flags}, next
			next++
		}
	}
}

// markWaits makes the end of a wait for another thread kill what is known, as a fence does.
func (an *analysis) markWaits(ends []cfg.BlockID) {
	for _, b := range ends {
		facts := &an.insts[an.fn.Blocks[b].Last()]
		facts.frees, facts.barrier = true, true
	}
}

// place is where a guard stands: see Guard.Inst and Guard.From.
type place struct {
	inst cfg.InstID
	from cfg.BlockID
}

func (an *analysis) edge(from, to cfg.BlockID) place { return place{an.fn.Blocks[to].First, from} }

// canGuard reports whether guards may stand on an edge.
func (an *analysis) canGuard(from, to cfg.BlockID) bool {
	block := &an.fn.Blocks[from]
	return (block.Fall == to) != (block.Taken == to) && an.fn.Insts[block.Last()].Op != x86.XBEGIN
}

func (an *analysis) registers(at place) *regstate.Registers {
	if at.from != cfg.NoBlock {
		return an.state.AtEnd(at.from)
	}
	return an.state.Before(at.inst)
}

// usable returns the registers that a guard may read. A dead one may have served as scratch.
func (an *analysis) usable(at place) x86.RegSet { return x86.GPRs &^ an.points[at.inst].DeadRegs }

// operand names the start of e where control enters instruction id.
func (an *analysis) operand(id cfg.InstID, e extent) (x86.Mem, bool) {
	return an.state.Operand(an.state.Before(id), an.usable(place{inst: id}), e.root, int64(e.lo))
}

// positionOf returns the last point that comes before a guard.
func (an *analysis) positionOf(at place) position {
	if at.from != cfg.NoBlock {
		return an.position[an.fn.Blocks[at.from].Last()]
	}
	return an.position[at.inst]
}

// dominatingPoint returns the last point that every path to b passes. Guards that only some of them meet
// stand after it.
func (an *analysis) dominatingPoint(b cfg.BlockID) position {
	if idom := an.state.Dom.Idom[b]; idom != cfg.NoBlock {
		return an.position[an.fn.Blocks[idom].Last()]
	}
	return 0
}

func (an *analysis) extentAt(addr regstate.Value, size int32) extent {
	root, offset := an.state.Split(addr)
	if offset < -maxOffset || offset > maxOffset {
		root, offset = addr, 0
	}
	return extent{root, int32(offset), int32(offset) + size}
}

// siteRange returns the indexes of a block's sites.
func (an *analysis) siteRange(b cfg.BlockID) (first, end int32) {
	block := &an.fn.Blocks[b]
	return an.insts[block.First].firstSite, an.insts[block.End].firstSite
}

// sitesIn yields the sites of some blocks.
func (an *analysis) sitesIn(blocks []cfg.BlockID) iter.Seq2[int32, *site] {
	return func(yield func(int32, *site) bool) {
		for _, b := range blocks {
			for i, end := an.siteRange(b); i < end; i++ {
				if !yield(i, &an.sites[i]) {
					return
				}
			}
		}
	}
}

func (an *analysis) definedAtStart(v regstate.Value, b cfg.BlockID) bool {
	n := an.state.Node(v)
	return n.Op == regstate.OpPhi && n.Block == b
}

func (an *analysis) registerCongruentTo(at place, core regstate.Value, modulus uint8, likely x86.Reg) x86.Reg {
	regs, usable := an.registers(at), an.usable(at)
	serves := func(r x86.Reg) bool {
		c := an.state.Congruence(regs[regstate.VarOf(r)])
		return c.Core == core && c.Rest.MultipleOf(int(modulus))
	}
	if usable.Has(likely) && serves(likely) {
		return likely
	}
	for r := range usable.All() {
		if serves(r) {
			return r
		}
	}
	return x86.NoReg
}

func (an *analysis) registerForAlignment(b cfg.BlockID, f fact) x86.Reg {
	return an.registerCongruentTo(place{an.fn.Blocks[b].First, cfg.NoBlock}, f.root, uint8(f.hi), x86.NoReg)
}

// decidingCore returns the value that makes site s aligned by being a multiple of s.demand, if
// there is one.
func (an *analysis) decidingCore(s *site) (regstate.Value, bool) {
	c := an.state.Congruence(s.root)
	return c.Core, c.Rest.MultipleOf(int(s.demand)) && s.lo%int32(s.demand) == 0
}
