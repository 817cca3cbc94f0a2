package memcheck

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// usage is what the uses of a pointer suggest about its alignment. It only guides guesses, which
// are tested. Pointers that differ by multiples share one, that of their regstate.Congruence core.
type usage struct {
	widest   uint8 // of the scalar accesses that are aligned if the pointer is
	pointers bool  // it leads to pointers, which compilers always align
	typed    bool  // it has fields or elements, or leads to a counter or a real number
	fields   uint8 // how many aligned accesses are away from where it points
	summed   bool  // something of unknown alignment is added to it
	steps    uint8 // the low bits of the constants that are added to it in a register
	needed   bool  // it flows into a pointer that is worth a guess
	bytewise bool  // it moves by bytes, or is accessed at odd places
}

// manyFields is how many fields show a structure, even if it is also indexed by bytes.
const manyFields = 6

// matters reports whether a guess can depend on the usage.
func (u *usage) matters() bool { return u.widest != 0 || u.needed }

// isStream reports whether the pointer looks like a cursor into bytes, such as a parser has.
func (u *usage) isStream() bool {
	return !u.pointers && (u.bytewise || u.summed && u.fields < manyFields)
}

// alignmentHints decides which pointers are worth a test of alignment, and before which loops.
type alignmentHints struct {
	*analysis
	loops      *loopSurvey
	usages     []usage           // by core
	candidates [][]candidate     // by loop
	inputs     [8]regstate.Value // scratch
}

func (ah *alignmentHints) run(an *analysis, loops *loopSurvey) {
	ah.analysis, ah.loops = an, loops
	ah.usages, ah.candidates = reuse.Zeroed(ah.usages, ah.state.NumValues()), reuse.Zeroed(ah.candidates, len(loops.of))
	ah.observeUsage()
	for i := range ah.sites {
		if s := &ah.sites[i]; s.wantsAlignment() {
			ah.proposeToLoops(int32(i), ah.state.Congruence(s.root).Core)
		}
	}
}

// wantsAlignment reports whether the alignment of a site would save a probe, or must be proved.
func (s *site) wantsAlignment() bool { return s.open && s.size() > 1 || s.demand != 0 }

func (ah *alignmentHints) observeUsage() {
	for i := range ah.sites {
		if ah.sites[i].heap {
			ah.observeAccess(&ah.sites[i])
		}
	}
	for v := regstate.Value(len(ah.usages)) - 1; v >= 0; v-- {
		if ah.usages[v].matters() {
			for _, input := range ah.inputsOf(v) {
				ah.usageOf(input).needed = true
			}
		}
	}
	for v := range regstate.Value(len(ah.usages)) {
		if n := ah.state.Node(v); n.Op == regstate.OpLinear && n.Index != regstate.Zero {
			ah.observeSum(v, n.Linear)
		} else if u := &ah.usages[v]; u.matters() && !u.bytewise {
			u.bytewise = slices.ContainsFunc(ah.inputsOf(v), func(input regstate.Value) bool { return ah.misaligns(input, v) })
		}
	}
	for id := range ah.fn.Insts[:len(ah.fn.Insts)-1] {
		if in := &ah.fn.Insts[id]; (in.Op == x86.LEA || in.Op == x86.ADD) && in.Args[0].Kind == x86.KindReg && in.Args[0].Size == 8 {
			c := ah.state.Congruence(ah.state.Reg(cfg.InstID(id+1), in.Args[0].Reg))
			ah.usages[c.Core].steps |= c.Rest.Residue
		}
	}
}

func (ah *alignmentHints) usageOf(v regstate.Value) *usage {
	return &ah.usages[ah.state.Congruence(v).Core]
}

func (ah *alignmentHints) observeAccess(s *site) {
	c, in := ah.state.Congruence(s.addr), &ah.fn.Insts[s.inst]
	u, size := &ah.usages[c.Core], uint8(min(s.size(), 16))
	if n := ah.state.Node(c.Core); n.Op == regstate.OpLoad {
		ah.usageOf(n.Base).pointers = true
	}
	switch {
	case size <= 1 || size > 8 || size&(size-1) != 0:
	case in.Op == x86.MOVBE || !c.Rest.MultipleOf(int(min(size, 4))):
		u.bytewise = true
	case c.Rest.MultipleOf(int(size)):
		u.widest = max(u.widest, size)
		u.pointers = u.pointers || in.Flow == x86.IndirectCall || in.Flow == x86.IndirectJump
		updates := in.Is(x86.ReadsMem) && in.Is(x86.WritesMem)
		if s.addr != c.Core && u.fields < manyFields {
			u.fields++
		}
		u.typed = u.typed || u.fields > 0 || updates || in.Op == x86.MOVSD || in.Op == x86.MOVSS
	}
}

// observeSum notes a sum of parts whose alignment is unknown.
func (ah *alignmentHints) observeSum(v regstate.Value, sum regstate.Linear) {
	if ah.state.Congruence(v).Core == v {
		if ah.usages[v].bytewise = true; sum.Scale == 1 {
			ah.usageOf(sum.Base).summed, ah.usageOf(sum.Index).summed = true, true
		}
	}
}

// inputsOf returns the first few inputs of a phi or a conditional move.
func (ah *alignmentHints) inputsOf(v regstate.Value) []regstate.Value {
	inputs := ah.inputs[:0]
	switch n := ah.state.Node(v); n.Op {
	case regstate.OpSelect:
		inputs = append(inputs, n.Base, n.Index)
	case regstate.OpPhi:
		preds := ah.fn.Blocks[n.Block].Preds
		for _, pred := range preds[:min(len(preds), len(ah.inputs))] {
			if input, ok := ah.state.Incoming(v, pred); ok {
				inputs = append(inputs, input)
			}
		}
	}
	return inputs
}

// misaligns reports whether input is unlikely to have the alignment that v, into which it flows, needs.
func (ah *alignmentHints) misaligns(input, v regstate.Value) bool {
	c := ah.state.Congruence(input)
	u := ah.usages[c.Core]
	sum := c.Core != regstate.Zero && ah.state.Node(c.Core).Op == regstate.OpLinear
	return !c.Rest.MultipleOf(int(max(ah.usages[v].widest, 1))) || sum || c.Core != regstate.Zero && u.isStream()
}

// guess returns the number of which core is probably a multiple, or 0.
func (ah *alignmentHints) guess(core regstate.Value) uint8 {
	u := ah.usages[core]
	if known := ah.state.Alignment(core); known.Modulus >= u.widest || known.Residue != 0 {
		return 0
	}
	if u.pointers || u.typed && !u.isStream() && u.steps%u.widest == 0 {
		return u.widest
	}
	return 0
}

// candidate is a loop-invariant core whose alignment might be tested before the loop.
type candidate struct {
	core    regstate.Value
	site    int32
	uses    float32 // in each iteration
	modulus uint8
}

// proposeToLoops proposes the core of site i to each loop around it in which it is invariant.
func (ah *alignmentHints) proposeToLoops(i int32, core regstate.Value) {
	const maxLevels = 8
	b := ah.sites[i].block
	loop := ah.state.Loops.Of[b]
	modulus := ah.guess(core)
	if s := &ah.sites[i]; s.demand != 0 {
		if _, decides := ah.decidingCore(s); decides {
			modulus = max(modulus, s.demand)
		}
	}
	if loop == cfg.NoLoop || modulus == 0 {
		return
	}
	for range maxLevels {
		if loop == cfg.NoLoop || !ah.state.Invariant(core, loop) {
			return
		}
		list, uses := ah.candidates[loop], float32(conditionalFrequency)
		if ah.loops.everyIteration(b, loop) || ah.state.Loops.Of[b] != loop {
			uses = 1
		}
		if j := slices.IndexFunc(list, func(c candidate) bool { return c.core == core }); j >= 0 {
			list[j].uses += uses
			list[j].modulus = max(list[j].modulus, modulus)
		} else if len(list) < maxFacts {
			ah.candidates[loop] = append(list, candidate{core, i, uses, modulus})
		}
		loop = ah.state.Loops.Loops[loop].Parent
	}
}
