package memcheck

import (
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// habit is what a function's use of a pointer suggests about its alignment. It only guides
// guesses, which are tested.
type habit struct {
	widest   uint8 // of the scalar accesses that are aligned if the pointer is
	pointers bool  // it leads to pointers, which compilers always align
	typed    bool  // it has fields or elements, or leads to a counter or a real number
	fields   uint8 // how many aligned accesses are away from where it points
	summed   bool  // something of unknown alignment is added to it
	steps    uint8 // the low bits of the constants that are added to it in a register
	bytewise bool  // it moves by bytes, or is accessed at odd places
}

// manyFields is how many make a structure, even if it is also indexed by bytes.
const manyFields = 6

func (h habit) isStream() bool {
	return !h.pointers && (h.bytewise || h.summed && h.fields < manyFields)
}

func (w *Worker) studyHabits() {
	w.habits = reuse.Zeroed(w.habits, w.state.NumValues())
	for i := range w.sites {
		if w.plan.Accesses[i].Descriptor.Space.MayBeHeap() {
			w.observeAccess(&w.sites[i])
		}
	}
	for v := range regstate.Value(len(w.habits)) {
		w.observeValue(v)
	}
	for id := range w.fn.Insts[:len(w.fn.Insts)-1] {
		if in := &w.fn.Insts[id]; (in.Op == x86.LEA || in.Op == x86.ADD) && in.Args[0].Kind == x86.KindReg && in.Args[0].Size == 8 {
			c := w.state.Congruence(w.state.Reg(cfg.InstID(id+1), in.Args[0].Reg))
			w.habits[c.Core].steps |= c.Rest.Residue
		}
	}
}

func (w *Worker) habitOf(v regstate.Value) *habit { return &w.habits[w.state.Congruence(v).Core] }

func (w *Worker) observeAccess(s *site) {
	c, in := w.state.Congruence(s.addr), &w.fn.Insts[s.inst]
	h, size := &w.habits[c.Core], uint8(min(s.size(), 16))
	if n := w.state.Node(c.Core); n.Op == regstate.OpLoad {
		w.habitOf(n.Base).pointers = true
	}
	switch {
	case size <= 1 || size > 8 || size&(size-1) != 0:
	case in.Op == x86.MOVBE || !c.Rest.MultipleOf(int(min(size, 4))):
		h.bytewise = true
	case c.Rest.MultipleOf(int(size)):
		h.widest = max(h.widest, size)
		h.pointers = h.pointers || in.Flow == x86.IndirectCall || in.Flow == x86.IndirectJump
		updates := in.Is(x86.ReadsMem) && in.Is(x86.WritesMem)
		if s.addr != c.Core && h.fields < manyFields {
			h.fields++
		}
		h.typed = h.typed || h.fields > 0 || updates || in.Op == x86.MOVSD || in.Op == x86.MOVSS
	}
}

// observeValue looks for sums of unaligned parts, and for the phis into which they flow.
func (w *Worker) observeValue(v regstate.Value) {
	const maxInputs = 8
	switch n := w.state.Node(v); {
	case n.Op == regstate.OpLinear && n.Index != regstate.Zero && w.state.Congruence(v).Core == v:
		w.habits[v].bytewise = true
		if n.Scale == 1 {
			w.habitOf(n.Base).summed, w.habitOf(n.Index).summed = true, true
		}
	case n.Op == regstate.OpSelect:
		w.habits[v].bytewise = w.habits[v].bytewise || w.spoils(n.Base, v) || w.spoils(n.Index, v)
	case n.Op == regstate.OpPhi:
		preds := w.fn.Blocks[n.Block].Preds
		for _, pred := range preds[:min(len(preds), maxInputs)] {
			if input, ok := w.state.Incoming(v, pred); ok && w.spoils(input, v) {
				w.habits[v].bytewise = true
			}
		}
	}
}

// spoils reports whether input is unlikely to have the alignment that v, into which it flows, needs.
func (w *Worker) spoils(input, v regstate.Value) bool {
	c := w.state.Congruence(input)
	h := w.habits[c.Core]
	sum := c.Core != regstate.Zero && w.state.Node(c.Core).Op == regstate.OpLinear
	return !c.Rest.MultipleOf(int(max(w.habits[v].widest, 1))) || sum || c.Core != regstate.Zero && h.isStream()
}

// guess returns the number of which core is probably a multiple, or 0.
func (w *Worker) guess(core regstate.Value) uint8 {
	h := w.habits[core]
	if known := w.state.Alignment(core); known.Modulus >= h.widest || known.Residue != 0 {
		return 0
	}
	if h.pointers || h.typed && !h.isStream() && h.steps%h.widest == 0 {
		return h.widest
	}
	return 0
}
