package summary

import (
	"slices"

	"hoist/callconv/internal/idiom"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A variation says why a value may differ between the trips of a cycle. The greater one prevails.
type variation uint8

const (
	invariant variation = iota
	polled              // only because another thread stores
	recurrent           // because each trip computes it from the one before
)

// maxSlice is the number of instructions beyond which a condition is taken for a computation.
const maxSlice = 128

// A cycle is the paths from a header to some latches, after each of which the header runs again.
type cycle struct {
	blocks       []cfg.BlockID // the header first
	latches      []point
	written      x86.RegSet
	synchronises bool // one of its calls may
}

// A point is the part of a block up to and including an instruction.
type point struct {
	block   cfg.BlockID
	last    cfg.InstID
	carried bool // it lies in the trip before that of the use
}

// A slicer takes the backward slice of a branch within one cycle, through registers, flags and memory.
type slicer struct {
	summaries *Table
	f         *cfg.Func
	dom       *cfg.DomTree
	state     func() *regstate.State

	cycle
	bits        []uint64 // by block: a bit of its own if it is in the cycle, which has at most 64
	slice       []sliceNode
	sharedReads []cfg.InstID // the loads and calls that make the latest branch polled
	advance     cfg.BlockID  // where the recurrence of the latest branch computes its next value, if that is known
}

func (s *slicer) contains(b cfg.BlockID) bool { return b != cfg.NoBlock && s.bits[b] != 0 }

// A distance measures a chain of dependences.
type distance struct {
	trips int // how often it passes from a latch to the header
	steps int // how many of its instructions compute a new value, rather than copy one
}

type sliceNode struct {
	inst     cfg.InstID
	distance      // from the branch
	open     bool // its inputs are being visited
}

// enter makes current the cycle through those of some blocks that lead to the latches.
func (s *slicer) enter(header cfg.BlockID, latches []point, within func(cfg.BlockID) bool) {
	for _, b := range s.blocks {
		s.bits[b] = 0
	}
	s.cycle = cycle{blocks: s.blocks[:0], latches: latches}
	add := func(b cfg.BlockID) {
		if !s.contains(b) && within(b) {
			s.bits[b], s.blocks = 1<<len(s.blocks), append(s.blocks, b)
		}
	}
	add(header)
	for _, latch := range latches {
		add(latch.block)
	}
	for i := 0; i < len(s.blocks); i++ {
		block := &s.f.Blocks[s.blocks[i]]
		for id := block.First; id < block.End; id++ {
			if s.written |= s.f.Insts[id].Writes.Without(x86.RSP); s.f.Insts[id].IsCall() {
				callee := s.summaries.At(s.f, id)
				s.written, s.synchronises = s.written|callee.Clobbers, s.synchronises || callee.MayFree
			}
		}
		for j := 0; i > 0 && j < len(block.Preds); j++ {
			add(block.Preds[j])
		}
	}
}

func (s *slicer) writes(id cfg.InstID) x86.RegSet {
	if s.f.Insts[id].IsCall() {
		return s.summaries.At(s.f, id).Clobbers
	}
	return s.f.Insts[id].Writes.Without(x86.RSP)
}

// classify returns the variation of the branch that ends a block. If the slice holds only
// constants, the branches that choose among them decide.
//
//	while (!done) if (*flag) done = 1;
func (s *slicer) classify(b cfg.BlockID) variation {
	branches := append(make([]cfg.BlockID, 0, 8), b)
	s.advance = cfg.NoBlock
	for i := 0; i < len(branches); i++ {
		s.slice, s.sharedReads = s.slice[:0], s.sharedReads[:0]
		kind := s.visit(s.f.Blocks[branches[i]].Last(), distance{})
		if kind == polled || kind == recurrent && i == 0 {
			return kind
		}
		for j := 0; kind == invariant && j < len(s.slice); j++ {
			from := s.f.BlockOf(s.slice[j].inst)
			if above := s.dom.Idom[from]; from != branches[i] && s.contains(above) && !slices.Contains(branches, above) {
				branches = append(branches, above)
			}
		}
	}
	return invariant
}

// visit adds an instruction to the slice, and returns the variation that it brings.
func (s *slicer) visit(id cfg.InstID, d distance) variation {
	node := slices.IndexFunc(s.slice, func(n sliceNode) bool { return n.inst == id })
	if node < 0 {
		if node = len(s.slice); node == maxSlice {
			return recurrent
		}
		s.slice = append(s.slice, sliceNode{})
	} else if n := s.slice[node]; n.open && d.trips > n.trips && d.steps > n.steps {
		return recurrent
	} else if n.open || d.trips <= n.trips || n.trips > 1 {
		return invariant // only a visit from an earlier trip can find more
	}
	s.slice[node] = sliceNode{id, d, true}
	kind := s.visitInputs(id, d)
	if s.slice[node].open = false; kind == recurrent && s.advance == cfg.NoBlock && !isIdempotent(&s.f.Insts[id]) {
		s.advance = s.f.BlockOf(id)
	}
	return kind
}

func (s *slicer) visitInputs(id cfg.InstID, d distance) variation {
	in, computed := &s.f.Insts[id], distance{d.trips, d.steps + 1}
	if in.IsCall() {
		return s.visitCall(id, computed)
	}
	if !isIdempotent(in) {
		d = computed
	}
	var addresses x86.RegSet
	if in.MemArg() >= 0 {
		addresses = in.Mem.Regs()
	}
	kind := s.visitRegisters(id, addresses, computed)
	if kind != recurrent {
		kind = max(kind, s.visitRegisters(id, in.Reads.Without(idiom.MergedInto(in))&^addresses, d))
	}
	if flags := idiom.StatusRead(in); kind != recurrent && flags != 0 {
		kind = max(kind, s.visitDefinitions(id, d, func(def cfg.InstID) bool {
			return s.f.Insts[def].FlagsWritten&flags != 0 || s.f.Insts[def].IsCall()
		}))
	}
	if kind != recurrent && in.Is(x86.ReadsMem) {
		kind = max(kind, s.visitLoad(id, d))
	}
	return kind
}

// isIdempotent reports whether repeating an instruction on its own result changes nothing.
func isIdempotent(in *x86.Inst) bool {
	switch in.Op {
	case x86.MOV, x86.MOVZX, x86.MOVSX, x86.MOVSXD, x86.CDQE, x86.CMOVCC, x86.AND, x86.OR:
		return true
	}
	return false
}

// visitCall takes a callee that reads shared memory for a poll, whatever its arguments are. The
// result of any other depends on the arguments that were set for it in its block.
func (s *slicer) visitCall(id cfg.InstID, d distance) variation {
	if callee := s.summaries.At(s.f, id); callee.MayFree {
		return recurrent // the call is a synchronisation point already
	} else if callee.Loads {
		s.sharedReads = append(s.sharedReads, id)
		return polled
	}
	arguments, first := x86.Regs(x86.RDI), s.f.Blocks[s.f.BlockOf(id)].First
	for def := id - 1; def >= first && !s.f.Insts[def].IsCall(); def-- {
		arguments |= s.f.Insts[def].Writes & (integerArguments | x86.Regs(x86.V0, x86.V1))
	}
	return s.visitRegisters(id, arguments, d)
}

func (s *slicer) visitRegisters(use cfg.InstID, regs x86.RegSet, d distance) (kind variation) {
	for r := range (regs & s.written).All() {
		if kind != recurrent {
			kind = max(kind, s.visitDefinitions(use, d, func(def cfg.InstID) bool { return s.writes(def).Has(r) }))
		}
	}
	return kind
}

// visitLoad follows a load to the cycle's own stores to the same place.
func (s *slicer) visitLoad(id cfg.InstID, d distance) variation {
	load, state := &s.f.Insts[id], s.state()
	if load.MemArg() < 0 {
		return recurrent // a pop or a string instruction, which moves its pointer
	}
	place := s.pathOf(id, load.Mem, s.contains)
	kind := s.visitDefinitions(id, d, func(def cfg.InstID) bool {
		store := &s.f.Insts[def]
		return store.Is(x86.WritesMem) && store.MemArg() >= 0 && !store.IsCall() && s.pathOf(def, store.Mem, s.contains) == place
	})
	inImage := place.loads == 0 && (place.root == regstate.ImageBase || place.root == regstate.Zero)
	if state.Private(state.Address(id, load.Mem)) || inImage && s.summaries.prog.Image.ReadOnly(x86.Addr(place.offsets[0])) {
		return kind
	}
	s.sharedReads = append(s.sharedReads, id)
	return max(kind, polled)
}

// visitDefinitions visits the last instruction that defines something on each path to a use.
func (s *slicer) visitDefinitions(use cfg.InstID, d distance, defines func(cfg.InstID) bool) (kind variation) {
	points := append(make([]point, 0, 32), point{s.f.BlockOf(use), use - 1, false})
	var seen, seenCarried uint64
	wrapped := false
	add := func(p point) {
		set := &seen
		if p.carried {
			set = &seenCarried
		}
		if bit := s.bits[p.block]; bit&^*set != 0 {
			*set, points = *set|bit, append(points, p)
		}
	}
	for i := 0; i < len(points) && kind != recurrent; i++ {
		p := points[i]
		block, def := &s.f.Blocks[p.block], p.last
		for def >= block.First && !defines(def) {
			def--
		}
		switch {
		case def >= block.First && p.carried:
			kind = max(kind, s.visit(def, distance{d.trips + 1, d.steps}))
		case def >= block.First:
			kind = max(kind, s.visit(def, d))
		case p.block == s.blocks[0]:
			if !wrapped {
				points, wrapped = append(points, s.latches...), true
			}
		default:
			for _, pred := range block.Preds {
				add(point{pred, s.f.Blocks[pred].Last(), p.carried})
			}
		}
	}
	return kind
}

// An accessPath names a place by the way to it, so that a pointer may be loaded afresh for each use.
// From the root it adds offsets[loads] and loads a pointer, and so on down to offsets[0].
type accessPath struct {
	root    regstate.Value
	loads   int
	offsets [4]int64
}

// pathOf returns the path of an operand, through the loads in some blocks.
func (s *slicer) pathOf(id cfg.InstID, m x86.Mem, through func(cfg.BlockID) bool) (p accessPath) {
	state := s.state()
	for addr := state.Address(id, m); ; p.loads++ {
		p.root, p.offsets[p.loads] = state.Split(addr)
		n := state.Node(p.root)
		if n.Op != regstate.OpLoad || !through(n.Block) || p.loads == len(p.offsets)-1 {
			return p
		}
		addr = n.Base
	}
}
