package memssa

import (
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// What code outside the function may read, by the System V ABI.
const (
	arguments = x86.RegSet(1<<x86.RDI|1<<x86.RSI|1<<x86.RDX|1<<x86.RCX|1<<x86.R8|1<<x86.R9) | 0xff<<x86.V0
	// al counts a variadic call's vector arguments, and r10 is a nested function's static chain.
	callReads = arguments | 1<<x86.RAX | 1<<x86.R10
	// The callee-saved registers go back to the caller, by a return or by way of a tail call.
	calleeSaved = x86.GPRs &^ regstate.CallerSaved
	returnReads = calleeSaved | 1<<x86.RAX | 1<<x86.RDX | 1<<x86.V0 | 1<<x86.V1 | 1<<x86.X87
)

// Build returns the SSA form of an analysed function, over every register but rsp, the promoted
// stack slots and memory.
func Build(state *regstate.State, callees regstate.Callees) *SSA {
	b := builder{f: state.Func, callees: callees, regs: x86.AllRegs.Without(x86.RSP), state: state}
	return b.build(state.Slots())
}

// BuildRegisters returns the SSA form of f over some registers only. It needs no register state.
// If old is not nil, its memory is used again, and it is no longer valid.
func BuildRegisters(f *cfg.Func, callees regstate.Callees, regs x86.RegSet, old *SSA) *SSA {
	b := builder{f: f, callees: callees, regs: regs}
	if old != nil {
		b.recycled = old.pool.emptied()
	}
	return b.build(nil)
}

type builder struct {
	*SSA
	f       *cfg.Func
	callees regstate.Callees
	regs    x86.RegSet
	state   *regstate.State // nil if memory is left out

	recycled pool
	block    cfg.BlockID
	inst     cfg.InstID
	list     []*Access
	touched  []x86.Access
}

func (b *builder) build(slots []regstate.Descriptor) *SSA {
	b.SSA = newSSA(newGraph(b.f), b.recycled)
	b.slots = slots
	b.list = b.pointers.take(4 * len(b.f.Insts))[:0]
	for b.block = range cfg.BlockID(len(b.f.Blocks)) {
		first, block := len(b.list), &b.f.Blocks[b.block]
		for b.inst = block.First; b.inst < block.End; b.inst++ {
			b.addInst(block)
		}
		b.accesses[b.block] = b.list[first:len(b.list):len(b.list)]
	}
	for b.block, b.inst = b.firstUnwinder, cfg.NoInst; int(b.block) < b.NumBlocks(); b.block++ {
		b.list = nil
		b.addRegs(Def, x86.AllRegs&^x86.GPRs|regstate.CallerSaved)
		b.accesses[b.block] = b.list
	}
	b.link()
	return b.SSA
}

func (b *builder) add(kind Kind, v Var, where *regstate.Descriptor) {
	a := b.newAccess(kind, v, b.block, b.inst)
	a.Where = where
	b.list = append(b.list, a)
}

func (b *builder) addRegs(kind Kind, regs x86.RegSet) {
	for reg := range (regs & b.regs).All() {
		b.add(kind, RegVar(reg), nil)
	}
}

func (b *builder) addInst(block *cfg.Block) {
	in := &b.f.Insts[b.inst]
	reads, writes := in.Reads, in.Writes
	var outsideReads, outsideWrites bool // code that we do not see touches memory
	switch {
	case in.IsCall():
		reads, writes = reads|callReads, b.callees.Effect(b.f, b.inst).Clobbers
		outsideReads, outsideWrites = true, true
	case regstate.EntersKernel(in):
		outsideReads, outsideWrites = true, true
	case in.Flow == x86.Return:
		reads, outsideReads = reads|returnReads, true
	case b.inst == block.Last() && (block.Exit == cfg.TailCall || block.Exit == cfg.IndirectTail || block.Exit == cfg.IndirectLocal):
		reads, outsideReads = reads|callReads|calleeSaved, true
	}
	b.addRegs(Use, reads)
	if b.state != nil {
		b.addMemory(in, outsideReads, outsideWrites)
	}
	b.addRegs(Def, writes)
}

// addMemory adds an instruction's accesses to slots and memory. As in LLVM, a definition of
// memory stands for any read by the same call, and an instruction that orders memory defines all of it.
func (b *builder) addMemory(in *x86.Inst, outsideReads, outsideWrites bool) {
	b.touched = in.Accesses(b.touched[:0])
	for i := range b.touched {
		if a := &b.touched[i]; a.Read && !(a.Implicit && outsideReads) {
			b.addTouch(Use, a)
		}
	}
	if outsideReads && !outsideWrites {
		b.add(Use, Memory, nil)
	}
	for i := range b.touched {
		if a := &b.touched[i]; a.Write && !(a.Implicit && outsideWrites) {
			b.addTouch(Def, a)
		}
	}
	if outsideWrites || in.Is(x86.Locked|x86.Fence|x86.Pause) {
		b.add(Def, Memory, nil)
	}
	if outsideWrites && b.state.FrameEscapes() {
		for i := range b.slots {
			b.add(Def, firstSlotVar+Var(i), nil)
		}
	}
}

// addTouch adds an access to each slot that a overlaps, and to memory unless a is exactly a slot.
func (b *builder) addTouch(kind Kind, a *x86.Access) {
	where, _ := b.state.DescribeAccess(b.inst, a)
	if a.Shape == x86.Gathered || a.Shape == x86.BitString {
		where.Exact, where.Offset = false, 0
	}
	isSlot := false
	// Any other way to reach the frame counts as an escape, which keeps a slot from promotion.
	if onStack(&where) && (where.Exact || a.Mem.Base == x86.RSP && a.Mem.Index == x86.NoReg) {
		for i := range b.slots {
			if slot := &b.slots[i]; mayOverlap(slot, &where) {
				b.add(kind, firstSlotVar+Var(i), nil)
				isSlot = isSlot || where.Exact && slot.Offset == where.Offset && slot.Size == where.Size
			}
		}
	}
	if !isSlot {
		b.add(kind, Memory, &where)
	}
}
