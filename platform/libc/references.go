package libc

import (
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
)

// references says which functions mention which addresses.
type references struct {
	prog *cfg.Program
	// users holds, by address, the functions that call it, jump to it, access it or take it.
	users map[x86.Addr][]*cfg.Func
	uses  [][]x86.Addr // the inverse, by FuncID
}

func findReferences(prog *cfg.Program) references {
	refs := references{prog, map[x86.Addr][]*cfg.Func{}, make([][]x86.Addr, len(prog.Funcs))}
	img := prog.Image
	for _, fn := range prog.Funcs {
		var uses []x86.Addr
		for i := range fn.Insts {
			in := &fn.Insts[i]
			if in.Flow == x86.Call || in.Flow == x86.Jump || in.Flow == x86.Branch {
				if prog.FuncAt(in.Target()) != fn {
					uses = append(uses, in.Target())
				}
			} else if !img.PositionIndependent() {
				uses = append(uses, x86.Addr(in.Imm), x86.Addr(in.Mem.Disp))
			} else if in.Mem.Base == x86.RIP {
				uses = append(uses, x86.Addr(in.Mem.Disp))
			}
		}
		uses = slices.DeleteFunc(uses, func(a x86.Addr) bool { return !img.Mapped(a) })
		slices.Sort(uses)
		refs.uses[fn.ID] = slices.Compact(uses)
		for _, a := range refs.uses[fn.ID] {
			refs.users[a] = append(refs.users[a], fn)
		}
	}
	return refs
}

// usersOfText returns the functions that refer to some constant bytes.
func (r *references) usersOfText(text string) []*cfg.Func {
	if at := r.prog.Image.FindText(text); at != 0 {
		return r.users[at]
	}
	return nil
}

// usersOfRange returns, in order, the functions that refer to any of size bytes.
func (r *references) usersOfRange(start, size x86.Addr) []*cfg.Func {
	return slices.DeleteFunc(slices.Clone(r.prog.Funcs), func(fn *cfg.Func) bool {
		return !slices.ContainsFunc(r.uses[fn.ID], func(a x86.Addr) bool { return a-start < size })
	})
}

// functionAt returns the function that starts at an address, or nil.
func (r *references) functionAt(entry x86.Addr) *cfg.Func {
	if fn := r.prog.FuncAt(entry); fn != nil && fn.Entry == entry {
		return fn
	}
	return nil
}

func makesSystemCall(fn *cfg.Func, number uintptr) bool {
	for id := range cfg.InstID(len(fn.Insts)) {
		if fn.Insts[id].Op != x86.SYSCALL {
			continue
		}
		if n, known := fn.SyscallNumber(id); known && n == number {
			return true
		}
	}
	return false
}
