package emit

import (
	"hoist/internal/reuse"
	"hoist/memcheck"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// A funcCopy describes one copy of a function's code. The stack is the same in all of them, so
// control may move between them at any instruction.
type funcCopy struct {
	// guarded is set if the copy has the plan's guards. Any other makes each check in place.
	guarded bool
	// fallback is where a guard that fails in this copy leads, and resume where control goes at a
	// point of resumption. Either may be the copy itself.
	fallback, resume *funcCopy

	has        func(cfg.InstID) bool // nil if it has every instruction
	startPart  func()                // chooses the section and begins the fragment
	startBlock func(cfg.BlockID)     // emits what precedes a block, and binds its arrival

	// By instruction, made on demand: where edges lead, and where code goes on past startBlock.
	arrivals, bodies []asm.Label
}

// checkingCopies returns the copies that a plan describes.
func (e *Emitter) checkingCopies() []*funcCopy {
	fast := &funcCopy{guarded: true, startPart: e.startFastPart, startBlock: e.startFastBlock}
	exact := &funcCopy{has: e.hasExactCopy, startPart: e.startSlowPart, startBlock: e.startExactBlock}
	fast.fallback, fast.resume, exact.fallback, exact.resume = exact, fast, exact, fast
	if e.Definedness != memcheck.IgnoreUndefined {
		e.tracking = e.newTrackingCopy()
		return []*funcCopy{fast, e.tracking, exact}
	}
	return []*funcCopy{fast, exact}
}

func (c *funcCopy) reset(insts int) {
	c.arrivals, c.bodies = reuse.Zeroed(c.arrivals, insts), reuse.Zeroed(c.bodies, insts)
}

func (e *Emitter) labelIn(labels []asm.Label, id cfg.InstID) asm.Label {
	if labels[id] == 0 {
		labels[id] = e.NewLabel()
	}
	return labels[id]
}

// successor returns the copy in which control goes on, if it reaches an instruction in c.
func (e *Emitter) successor(c *funcCopy, id cfg.InstID) *funcCopy {
	if c.resume != c && e.plan.Points[id].Resume {
		return c.resume
	}
	return c
}

// blockLabel returns where an edge from copy c to a block leads.
func (e *Emitter) blockLabel(c *funcCopy, b cfg.BlockID) asm.Label {
	first := e.fn.Blocks[b].First
	return e.labelIn(e.successor(c, first).arrivals, first)
}

func (e *Emitter) entryLabel(b cfg.BlockID) asm.Label { return e.blockLabel(e.copies[0], b) }

// failLabel returns where a guard before an instruction goes if it fails.
func (e *Emitter) failLabel(id cfg.InstID) asm.Label { return e.labelIn(e.current.fallback.bodies, id) }

// emitCopy emits the current copy of the current part.
func (e *Emitter) emitCopy() {
	c := e.current
	c.startPart()
	for b := e.part.FirstBlock; b < e.part.EndBlock; b++ {
		block := &e.fn.Blocks[b]
		e.noteEncoding(b)
		for id := block.First; id < block.End; id++ {
			if c.has != nil && !c.has(id) {
				continue
			}
			if id == block.First {
				c.startBlock(b)
			} else {
				e.atHead(e.fn.Insts[id].Addr)
			}
			if e.shadow != nil || e.hasExactCopy(id) || id > block.First && e.hasExactCopy(id-1) { // control may change copies here
				e.Bind(e.labelIn(c.bodies, id))
			}
			if e.instruction(b, id); id == block.Last() {
				e.fallThrough(b)
			} else if next := e.successor(c, id+1); next != c {
				e.at(e.fn.Insts[id+1].Addr, 0)
				e.Jmp(e.labelIn(next.bodies, id+1))
			}
		}
	}
	if e.flush(&e.detours); c == e.copies[len(e.copies)-1] {
		e.flush(&e.stubs)
	}
	e.end()
}

// arrive binds the label to which the edges into a block of the current copy lead.
func (e *Emitter) arrive(b cfg.BlockID) {
	e.atHead(e.fn.BlockAddr(b))
	e.Bind(e.labelIn(e.current.arrivals, e.fn.Blocks[b].First))
}

func (e *Emitter) startFastPart() {
	if e.part.Cold {
		e.Section(Cold)
	} else {
		e.Section(Hot)
		e.Align(16)
	}
	e.begin(e.part.FDE, "")
	if entry := e.fn.EntryAt(e.part.FirstBlock); e.part.FDE != nil && e.part.FDE.LSDA != 0 && (e.part.Cold || entry != nil && entry.Kind&cfg.LandingPad != 0) {
		// An exception table cannot name the first byte as a landing pad.
		e.at(e.fn.BlockAddr(e.part.FirstBlock), 0)
		e.Bytes([]byte{0x90})
	}
}

func (e *Emitter) startFastBlock(b cfg.BlockID) {
	e.alignLoop(b)
	e.hook(b)
	e.arrive(b)
}
