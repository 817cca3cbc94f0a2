package emit

import (
	"hoist/abi"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// tableCopies redirects a function's jump tables. The instruction that loads an entry reads it
// from a copy instead, whose entries lead to translated code; all else stays as it was.
type tableCopies struct {
	byLoad map[cfg.InstID]*cfg.JumpTable
	// viaFallback holds the loads that must use the exact copy's table even in the fast copy.
	viaFallback map[cfg.InstID]bool
	copies      []tableCopy
	index       map[tableKey]asm.Label
}

type tableKey struct {
	addr, base x86.Addr
	entries    int
	from       *funcCopy
}

type tableCopy struct {
	table *cfg.JumpTable
	from  *funcCopy
	label asm.Label
}

func (c *tableCopies) reset(e *Emitter) {
	*c = tableCopies{}
	if len(e.fn.Tables) > 0 {
		c.byLoad, c.viaFallback, c.index = map[cfg.InstID]*cfg.JumpTable{}, map[cfg.InstID]bool{}, map[tableKey]asm.Label{}
	}
	for i := range e.fn.Tables {
		t := &e.fn.Tables[i]
		load := &e.fn.Insts[t.Load]
		canGuard := t.Bounded || t.Index != x86.NoReg
		if !canGuard || load.Op != x86.MOV && load.Op != x86.MOVSXD && load.Op != x86.ADD && load.Flow != x86.IndirectJump || load.Mem.Base == x86.RIP {
			e.escapes = append(e.escapes, e.fn.Insts[t.Jump].Addr)
			continue
		}
		c.byLoad[t.Load] = t
		// If a guard failed between load and jump, the exact copy would jump into the fast one.
		if t.Load != t.Jump && e.plan != nil {
			sameBlock := t.Load < t.Jump && e.fn.BlockOf(t.Load) == e.fn.BlockOf(t.Jump)
			if !sameBlock || e.firstGuard[t.Load+1] != e.firstGuard[t.Jump+1] || e.shadow != nil && e.firstOp[t.Load+1] != e.firstOp[t.Jump+1] {
				c.viaFallback[t.Load] = true
			}
		}
	}
}

// exactRoots adds the targets that the fast copy reaches through the exact one.
func (c *tableCopies) exactRoots(e *Emitter, roots []cfg.InstID) []cfg.InstID {
	for i := range e.fn.Tables {
		if t := &e.fn.Tables[i]; c.viaFallback[t.Load] {
			for _, b := range t.Targets {
				if b != cfg.NoBlock && !e.plan.Points[e.fn.Blocks[b].First].Resume {
					roots = append(roots, e.fn.Blocks[b].First)
				}
			}
		}
	}
	return roots
}

// load emits an instruction if it is the load of a table that is copied.
func (c *tableCopies) load(e *Emitter, id cfg.InstID) bool {
	if len(c.byLoad) == 0 || c.byLoad[id] == nil {
		return false
	}
	t, in, from := c.byLoad[id], &e.fn.Insts[id], e.current
	if c.viaFallback[id] {
		from = from.fallback
	} else if from.has != nil && !from.has(t.Jump) {
		from = from.resume // the exact copy has gone back to the fast one before the jump
	}
	done := e.NewLabel()
	e.mark(abi.Rewritten)
	if !t.Bounded {
		e.guardIndex(t, func() {
			e.mark(abi.Copied)
			e.verbatim(in)
			e.Jmp(done)
		})
	}
	entry := asm.PtrExpr(in.Mem, c.labelOf(e, t, from).Minus(e.Abs(t.Addr))).Sized(t.Kind.EntrySize())
	switch in.Op {
	case x86.MOV:
		e.Mov(asm.Reg(in.Args[0].Reg, int(in.Args[0].Size)), entry)
	case x86.MOVSXD:
		e.Movsxd(asm.R64(in.Args[0].Reg), entry)
	case x86.ADD:
		e.Add(asm.R64(in.Args[0].Reg), entry)
	default:
		e.JmpIndirect(entry)
	}
	e.Bind(done)
	return true
}

// guardIndex runs the original load, which leads to original code, if the index is past the copy.
func (e *Emitter) guardIndex(t *cfg.JumpTable, original func()) {
	limit := asm.Imm(int64(len(t.Targets)) * int64(t.Stride))
	if e.plan != nil && e.plan.Points[t.Load].LiveFlags&x86.StatusFlags == 0 {
		e.Cmp(asm.R64(t.Index), limit)
		e.Jcc(x86.CondAE, e.later(&e.stubs, original))
		return
	}
	restore := e.saveFlags(&site{}, x86.Regs(t.Index), x86.StatusFlags)
	e.Cmp(asm.R64(t.Index), limit)
	e.Jcc(x86.CondAE, e.later(&e.stubs, func() {
		restore()
		original()
	}))
	restore()
}

func (c *tableCopies) labelOf(e *Emitter, t *cfg.JumpTable, from *funcCopy) asm.Label {
	key := tableKey{t.Addr, t.Base, len(t.Targets), from}
	if c.index[key] == 0 {
		c.index[key] = e.NewLabel()
		c.copies = append(c.copies, tableCopy{t, from, c.index[key]})
	}
	return c.index[key]
}

func (c *tableCopies) emit(e *Emitter) {
	for _, copied := range c.copies {
		t := copied.table
		if e.Section(Tables); t.Kind == cfg.Absolute64 && e.Program.Image.PositionIndependent() {
			e.Section(Pointers)
		}
		e.AlignData(t.Kind.EntrySize())
		e.Bind(copied.label)
		base := e.Abs(t.Base)
		for i, b := range t.Targets {
			var target asm.Label
			if b == cfg.NoBlock {
				target = e.destination(e.Program.TableTarget(t, i))
			} else {
				target = e.blockLabel(copied.from, b)
			}
			switch t.Kind {
			case cfg.Absolute64:
				e.Data64(target.Expr())
			case cfg.Relative64:
				e.Data64(target.Minus(base))
			default:
				e.DataSigned32(target.Minus(base))
			}
		}
	}
}
