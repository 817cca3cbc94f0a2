package signature

import (
	"slices"

	"hoist/callconv/internal/idiom"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A variadic function stores the registers after its named parameters in a register save area, in
// which each has a fixed place:
//
//	mov [area+8], rsi  ...  mov [area+40], r9
//	test al, al
//	je skip
//	movaps [area+48], xmm0  ...  movaps [area+160], xmm7
//
// gcc leaves out the vectors, and the later integers, if va_arg cannot reach them.

// placeInSaveArea returns where paramRegs[i] is saved.
func placeInSaveArea(i int) int64 {
	return int64(i+max(0, i-MaxInts)) * slotSize
}

// savedParam returns the index in paramRegs of the parameter that an instruction stores, or -1.
func (e *extractor) savedParam(id cfg.InstID) int {
	src := e.f.Insts[id].Args[1]
	switch {
	case src.Kind != x86.KindReg || src.Size < slotSize:
		return -1
	case src.Reg.IsGPR():
		return slices.Index(paramRegs[:MaxInts], e.entryRegIn(id, src.Reg))
	}
	return paramIndex(src.Reg)
}

// entryRegIn returns the register whose value on entry a general register holds before
// instruction id, or NoReg.
func (e *extractor) entryRegIn(id cfg.InstID, reg x86.Reg) x86.Reg {
	if node := e.state.Node(e.state.Reg(id, reg)); node.Op == regstate.OpEntry && node.Block == 0 {
		return x86.GPR(int(node.Var))
	}
	return x86.NoReg
}

func (e *extractor) findVariadic() {
	area, ok := e.saveAreaOfVectors()
	if !ok {
		if area, ok = e.saveAreaOfList(); !ok {
			return
		}
	}
	e.variadic, e.named = true, Params{Ints: MaxInts}
	e.frame.varargSaves = map[cfg.InstID]bool{}
	firstVector := MaxVectors
	for _, store := range e.frame.stores {
		if i := e.savedParam(store.inst); i >= 0 && store.offset == area+placeInSaveArea(i) {
			e.frame.varargSaves[store.inst] = true
			if i < MaxInts {
				e.named.Ints = min(e.named.Ints, i)
			} else {
				firstVector = min(firstVector, i-MaxInts)
			}
		}
	}
	e.named.Vectors = firstVector % MaxVectors
	e.named.Stack = max(0, e.firstAddressedArg()-1)
}

// firstAddressedArg returns the number, from one, of the first incoming slot whose address is
// taken, or zero. In a variadic function the unnamed arguments start there.
func (e *extractor) firstAddressedArg() (first int) {
	for offset := range e.frame.addressed {
		if slot := int(offset / slotSize); slot > 0 && slot <= maxStackSlots && (first == 0 || slot < first) {
			first = slot
		}
	}
	return first
}

// saveAreaOfVectors finds the save area from the store of xmm7 that a test of al guards.
func (e *extractor) saveAreaOfVectors() (area int64, ok bool) {
	testsAL := false
	for id := range e.f.Blocks[0].End {
		if in := &e.f.Insts[id]; in.Op == x86.TEST && in.Args[0].Size == 1 && in.Args[0] == in.Args[1] {
			testsAL = testsAL || e.entryRegIn(id, in.Args[0].Reg) == x86.RAX
		}
	}
	for _, store := range e.frame.stores {
		if i := e.savedParam(store.inst); testsAL && i >= 0 && paramRegs[i] == x86.V7 {
			return store.offset - placeInSaveArea(i), true
		}
	}
	return 0, false
}

// saveAreaOfList finds the save area from va_start, which stores its address just after that of
// the arguments on the stack.
func (e *extractor) saveAreaOfList() (area int64, ok bool) {
	if e.firstAddressedArg() == 0 {
		return 0, false
	}
	pointers := map[int64]int64{} // frame offsets, by where they are stored
	for _, store := range e.frame.stores {
		if offset, ok := e.frameOffset(store.inst, x86.Mem{Base: idiom.WholeReg(e.f.Insts[store.inst].Args[1])}); ok {
			pointers[store.offset] = offset
		}
	}
	i := slices.IndexFunc(e.frame.stores, func(store frameStore) bool {
		area, found := pointers[store.offset]
		return found && area < 0 && pointers[store.offset-slotSize] > 0
	})
	if i < 0 {
		return 0, false
	}
	return pointers[e.frame.stores[i].offset], true
}
