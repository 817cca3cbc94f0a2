package regstate

import (
	"math"
	"slices"

	"hoist/internal/reuse"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Var is a general register or a promoted stack slot.
type Var uint8

const (
	numRegs = 16
	maxVars = 64 // so that a varSet holds them all

	rsp = Var(x86.RSP - x86.RAX)
	rbp = Var(x86.RBP - x86.RAX)
)

// VarOf returns the variable of a general register.
func VarOf(r x86.Reg) Var { return Var(r - x86.RAX) }

type varSet uint64

const allVars = ^varSet(0)

func varsOf(regs x86.RegSet) varSet { return varSet(regs&x86.GPRs) >> x86.RAX }

func (set varSet) has(v Var) bool { return set>>v&1 != 0 }

// ssa holds the value of every variable at the edges of each block, and of every register
// before each instruction.
type ssa struct {
	numVars     int
	in, out     []Value // numVars for each block
	before      []Registers
	loopPhis    []varSet // by block: the variables that need a phi for the sake of back edges
	comparisons []Comparison
}

// Reg returns the value of a general register before an instruction.
func (s *State) Reg(id cfg.InstID, r x86.Reg) Value { return s.before[id][VarOf(r)] }

// Incoming returns the value that a phi takes when control comes from pred, if that is known.
func (s *State) Incoming(phi Value, pred cfg.BlockID) (v Value, ok bool) {
	v = s.out[int(pred)*s.numVars+int(s.nodes[phi].Var)]
	return v, v != unnamed
}

// Definition is where a register got its value.
type Definition struct {
	Block cfg.BlockID
	// Inst is cfg.NoInst if the value was there when Block began: it is an entry, or different
	// definitions may meet in it.
	Inst cfg.InstID
}

// Reaching returns the definition of a general register that reaches instruction id.
func (s *State) Reaching(id cfg.InstID, r x86.Reg) Definition {
	b := s.Func.BlockOf(id)
	for {
		for id--; id >= s.Func.Blocks[b].First; id-- {
			if s.writes(id).Has(r) {
				return Definition{b, id}
			}
		}
		if s.entry[b] || s.definedSinceDominator(b, r) {
			return Definition{b, cfg.NoInst}
		}
		b = s.Dom.Idom[b]
		id = s.Func.Blocks[b].End
	}
}

// definedSinceDominator reports whether a path to b from its immediate dominator writes r.
func (s *State) definedSinceDominator(b cfg.BlockID, r x86.Reg) bool {
	seen := map[cfg.BlockID]bool{s.Dom.Idom[b]: true}
	for work := slices.Clone(s.Func.Blocks[b].Preds); len(work) > 0; work = work[1:] {
		if p := work[0]; !seen[p] {
			seen[p] = true
			if s.entry[p] || s.regsWrittenIn(p).Has(r) {
				return true
			}
			work = append(work, s.Func.Blocks[p].Preds...)
		}
	}
	return false
}

// writes returns the registers that an instruction may change, a callee's included.
func (s *State) writes(id cfg.InstID) x86.RegSet {
	in := &s.Func.Insts[id]
	switch {
	case in.IsCall():
		return s.effects[id].Clobbers.Without(x86.RSP)
	case EntersKernel(in):
		return in.Writes | x86.Regs(x86.RAX, x86.RCX, x86.R11)
	}
	return in.Writes
}

func (s *State) regsWrittenIn(b cfg.BlockID) (regs x86.RegSet) {
	for id := s.Func.Blocks[b].First; id < s.Func.Blocks[b].End; id++ {
		regs |= s.writes(id)
	}
	return regs
}

func (s *State) row(table []Value, b cfg.BlockID) []Value {
	return table[int(b)*s.numVars:][:s.numVars]
}

// placePhis guesses the phis of loop headers: one for each variable that the loop writes, except
// rsp, which nearly every loop restores.
func (s *State) placePhis() {
	s.numVars = numRegs + len(s.slots)
	s.loopPhis = reuse.Zeroed(s.loopPhis, len(s.Func.Blocks))
	loops := s.Loops
	for b, loop := range loops.Of {
		if loop != cfg.NoLoop {
			written := varsOf(s.regsWrittenIn(cfg.BlockID(b)).Without(x86.RSP))
			s.loopPhis[loops.Loops[loop].Header] |= written | s.slotsWritten[b]
		}
	}
	for _, loop := range slices.Backward(loops.Loops) {
		if loop.Parent != cfg.NoLoop {
			s.loopPhis[loops.Loops[loop.Parent].Header] |= s.loopPhis[loop.Header]
		}
	}
}

// buildSSA evaluates the blocks in one sweep. If a back edge then brings a value that its header
// did not expect, it adds the phi and starts again; in the end with every phi there is.
func (s *State) buildSSA() {
	const maxRounds = 3
	f := s.Func
	s.in, s.out = reuse.Resized(s.in, len(f.Blocks)*s.numVars), reuse.Resized(s.out, len(f.Blocks)*s.numVars)
	s.before, s.comparisons = reuse.Resized(s.before, len(f.Insts)), reuse.Resized(s.comparisons, len(f.Blocks))
	for round := 1; ; round++ {
		s.resetValues()
		s.startFrame()
		for _, b := range s.Dom.Order {
			s.enter(b)
			s.evaluate(b)
		}
		if !s.addMissingPhis(round >= maxRounds) {
			return
		}
	}
}

// IsHeader reports whether a block is the header of a loop.
func (s *State) IsHeader(b cfg.BlockID) bool {
	loop := s.Loops.Of[b]
	return loop != cfg.NoLoop && s.Loops.Loops[loop].Header == b
}

// IsBackEdge reports whether an edge goes against the order of Dom.Order.
func (s *State) IsBackEdge(from, to cfg.BlockID) bool { return s.Dom.Rank(from) >= s.Dom.Rank(to) }

func (s *State) addMissingPhis(widen bool) (added bool) {
	for _, b := range s.Dom.Order {
		if !s.entry[b] && !s.IsHeader(b) {
			continue
		}
		for _, pred := range s.Func.Blocks[b].Preds {
			out := s.row(s.out, pred)
			for i, v := range s.row(s.in, b) {
				if v != out[i] && v != unnamed && !s.isMerge(v, b) {
					s.loopPhis[b] |= 1 << i
					added = true
				}
			}
		}
	}
	if added && widen {
		for _, b := range s.Dom.Order {
			if s.entry[b] || s.IsHeader(b) {
				s.loopPhis[b] = allVars
			}
		}
	}
	return added
}

func (s *State) isMerge(v Value, b cfg.BlockID) bool {
	n := &s.nodes[v]
	return n.Block == b && (n.Op == OpPhi || n.Op == OpEntry)
}

// enter sets the variables at the start of a block.
func (s *State) enter(b cfg.BlockID) {
	in := s.row(s.in, b)
	if s.entry[b] {
		s.enterFromOutside(b, in)
		return
	}
	phis, first := s.loopPhis[b], true
	for _, pred := range s.Func.Blocks[b].Preds {
		if s.IsBackEdge(pred, b) {
			continue
		}
		if first {
			copy(in, s.row(s.out, pred))
			first = false
			continue
		}
		for i, v := range s.row(s.out, pred) {
			if v != in[i] {
				phis |= 1 << i
				in[i] = min(in[i], v) // unnamed, if either is
			}
		}
	}
	for i := 0; phis != 0 && i < len(in); i, phis = i+1, phis>>1 {
		if phis&1 != 0 && in[i] != unnamed {
			in[i] = s.add(Node{Op: OpPhi, Var: Var(i), Block: b, Inst: cfg.NoInst, Max: s.capacity(i)})
		}
	}
}

// capacity returns the greatest value that a variable can hold.
func (s *State) capacity(v int) uint64 {
	if v < numRegs {
		return math.MaxUint64
	}
	return sizeMask(uint8(s.slots[v-numRegs].size))
}

func (s *State) enterFromOutside(b cfg.BlockID, in []Value) {
	for i := range in {
		in[i] = unnamed
		if i < numRegs {
			in[i] = s.add(Node{Op: OpEntry, Var: Var(i), Block: b, Inst: cfg.NoInst, Max: math.MaxUint64})
		}
	}
	if v, offset, ok := s.frameAtEntry(b); ok && !s.loopPhis[b].has(v) {
		in[v] = s.Number(Linear{Base: FrameBase, Const: offset})
	}
}
