package emit

import (
	"cmp"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// A labelMap leads the indirect jumps of one part to its translated labels. It is made only where
// some label gets no jump in the original code, since the target would otherwise run unchecked.
// It has an entry for each original byte: zero, or the offset of code that goes to the label there.
type labelMap struct {
	cfg.Range
	table    asm.Label
	arrivals map[x86.Addr]asm.Label
}

// lookupRegs are the registers that a look-up borrows: for the flags, the target, and a base.
var lookupRegs = x86.Regs(x86.RAX, x86.RCX, x86.RDX)

// mapLabels lists the parts that need a map.
func (e *Emitter) mapLabels() map[*cfg.Part]*labelMap {
	var maps map[*cfg.Part]*labelMap
	for _, entry := range e.fn.Entries {
		if e.plan == nil || entry.Kind&cfg.Label == 0 || entry.Patchable && !e.Stranded[entry.Addr] {
			continue
		}
		if maps == nil {
			maps = map[*cfg.Part]*labelMap{}
		}
		part := e.fn.PartAt(entry.Addr)
		maps[part] = &labelMap{Range: part.Range}
	}
	return maps
}

// lookUpLabel precedes an indirect jump, and goes on to it if the target is not in the map.
func (e *Emitter) lookUpLabel(b cfg.BlockID, jump *x86.Inst) {
	m := e.labelMaps[e.part]
	if m == nil || e.fn.Blocks[b].Exit != cfg.IndirectLocal || jump.Args[0].Size != 8 || jump.Args[0].Reg == x86.RSP || jump.Mem.Base == x86.RIP {
		return
	}
	target, base, missed := asm.R64(x86.RCX), asm.R64(x86.RDX), e.NewLabel()
	e.mark(abi.Rewritten) // the look-up may take the jump's place
	e.spill(lookupRegs)
	if m.table == 0 {
		e.addArrivals(m)
	}
	if jump.Args[0].Kind == x86.KindReg {
		e.Mov(target, asm.R64(jump.Args[0].Reg))
	} else {
		e.Mov(target, asm.Ptr(e.rebased(jump.Mem, 0)))
	}
	e.flagsToRAX(x86.StatusFlags)
	e.Lea(base, asm.At(e.Abs(m.Start).Expr()))
	e.Sub(target, base)
	e.Cmp(target, asm.Imm(int64(m.Size())))
	e.Jcc(x86.CondAE, missed)
	e.Lea(base, asm.At(m.table.Expr()))
	e.Movsxd(target, asm.Ptr(x86.Mem{Base: x86.RDX, Index: x86.RCX, Scale: 4}).Sized(4))
	e.Jrcxz(missed)
	e.Add(target, base)
	e.JmpIndirect(target)
	e.Bind(missed)
	e.endLookup()
}

func (e *Emitter) endLookup() {
	e.flagsFromRAX(x86.StatusFlags)
	e.popAll(lookupRegs)
	e.lower(-e.shift)
}

func (e *Emitter) addArrivals(m *labelMap) {
	m.table, m.arrivals = e.NewLabel(), map[x86.Addr]asm.Label{}
	for _, entry := range e.fn.Entries {
		if entry.Kind&cfg.Label != 0 && m.Contains(entry.Addr) {
			m.arrivals[entry.Addr] = e.later(&e.stubs, func() {
				e.at(entry.Addr, e.shift)
				e.endLookup()
				e.Jmp(e.destination(entry.Addr))
			})
		}
	}
}

func (e *Emitter) emitLabelMaps() {
	for i := range e.fn.Parts {
		m := e.labelMaps[&e.fn.Parts[i]]
		if m == nil || m.table == 0 {
			continue
		}
		e.Section(Tables)
		e.AlignData(4)
		e.Bind(m.table)
		for addr := m.Start; addr < m.End; addr++ {
			e.DataSigned32(cmp.Or(m.arrivals[addr], m.table).Minus(m.table))
		}
	}
}
