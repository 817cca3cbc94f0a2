package afl

import (
	"errors"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// constantIn returns the number or link-time address that a register holds before an instruction,
// if the one path that leads there shows it.
func constantIn(prog *cfg.Program, fn *cfg.Func, id cfg.InstID, reg x86.Reg) (value int64, known bool) {
	const maxBlocks = 16
	b := fn.BlockOf(id)
	for range maxBlocks {
		for id--; id >= fn.Blocks[b].First; id-- {
			switch in := &fn.Insts[id]; {
			case in.IsCall() && !regstate.CalleeSaved.Has(reg):
				return 0, false
			case !in.Writes.Has(reg):
			case in.Op == x86.LEA && in.Mem.Base == x86.RIP:
				return in.Mem.Disp, true
			case in.Op != x86.MOV || in.Args[0].Size < 4:
				return 0, false
			case in.Args[1].Kind == x86.KindImm:
				return in.Imm, true
			case in.Args[1].Kind == x86.KindReg:
				reg = in.Args[1].Reg
			case in.Mem.Base == x86.RIP:
				return slotValue(prog, x86.Addr(in.Mem.Disp))
			default:
				return 0, false
			}
		}
		if len(fn.Blocks[b].Preds) != 1 {
			break
		}
		b = fn.Blocks[b].Preds[0]
		id = fn.Blocks[b].End
	}
	return 0, false
}

// slotValue returns the address in the image that a slot holds at the start.
func slotValue(prog *cfg.Program, slot x86.Addr) (value int64, known bool) {
	if s := prog.Image.SlotSymbol(slot); s != nil && s.Defined {
		return int64(s.Addr), true
	}
	addr, known := prog.Image.Pointer(slot)
	return int64(addr), known
}

// Main returns a program's main function. In a stripped one, that is the first argument of the call
// that ends the start-up code. musl's is spread over two functions.
func Main(prog *cfg.Program) (*cfg.Func, error) {
	if s := prog.Image.Lookup("main"); s != nil && s.Defined {
		return prog.Find("main")
	}
	for fn, depth := prog.FuncAt(prog.Image.Entry), 0; fn != nil && depth < 2; depth++ {
		var next *cfg.Func
		for id := range fn.Insts {
			in := &fn.Insts[id]
			if !in.IsCall() && in.Flow != x86.Jump && in.Flow != x86.IndirectJump {
				continue
			}
			first, known := constantIn(prog, fn, cfg.InstID(id), x86.RDI)
			if main := prog.FuncAt(x86.Addr(first)); known && main != nil && main.Entry == x86.Addr(first) {
				return main, nil
			}
			if callee := prog.Callee(in).Func; next == nil && callee != fn {
				next = callee
			}
		}
		fn = next
	}
	return nil, errors.New("its main function cannot be found")
}
