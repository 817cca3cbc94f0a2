package memcheck

import (
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// placeFor returns where the guard of site s should stand, and an operand there for the start of
// wanted. That is at the access, or a little earlier if the flags need no saving there.
//
//	cmp ecx, edx        ; probe rdi
//	mov eax, [rdi]
//	je  1f
func (w *Worker) placeFor(s *site, wanted extent) (at place, mem x86.Mem, ok bool) {
	const maxDistance = 16
	here := s.mem
	here.Disp += int64(wanted.lo - s.lo)
	latest := w.latestGuard(s)
	earliest := max(w.fn.Blocks[s.block].First, s.inst-maxDistance)
	for id := s.inst; id >= earliest && (id == s.inst || !w.insts[id].stops); id-- {
		flagsDead := w.plan.Points[id].LiveFlags == 0
		if id > latest || ok && !flagsDead {
			continue
		}
		if id != s.inst && w.guardedSince(id, s.root) {
			break
		}
		if operand, found := w.operandBefore(id, s, here, wanted); found {
			if at, mem, ok = (place{id, cfg.NoBlock}), operand, true; flagsDead {
				break
			}
		}
	}
	return at, mem, ok
}

// latestGuard returns the last instruction before which a guard for s may stand. Once a jump
// table's entry is loaded it names one copy of the function, so control must stay in that copy.
func (w *Worker) latestGuard(s *site) cfg.InstID {
	if block := &w.fn.Blocks[s.block]; block.Exit == cfg.TableJump {
		if table := w.fn.TableAt(block.Last()); table != nil && block.First <= table.Load && table.Load < s.inst {
			return table.Load
		}
	}
	return s.inst
}

// operandBefore restates mem, which names the start of wanted at site s, for an earlier point.
func (w *Worker) operandBefore(id cfg.InstID, s *site, mem x86.Mem, wanted extent) (x86.Mem, bool) {
	for r := range mem.Regs().All() {
		if w.state.Reg(id, r) != w.state.Reg(s.inst, r) || w.plan.Points[id].DeadRegs.Has(r) {
			return w.operand(id, wanted)
		}
	}
	return mem, true
}

// guardedSince reports whether a guard that one for root may rely on stands later in the block
// than instruction id.
func (w *Worker) guardedSince(id cfg.InstID, root regstate.Value) bool {
	core := w.state.Congruence(root).Core
	block := w.fn.BlockOf(id)
	for i := len(w.guards) - 1; i >= 0; i-- {
		g := &w.guards[i]
		origin := &w.sites[g.Origin]
		if g.From != cfg.NoBlock || origin.block != block || origin.inst <= id {
			break
		}
		if g.Inst > id && w.state.Congruence(origin.root).Core == core {
			return true
		}
	}
	return false
}
