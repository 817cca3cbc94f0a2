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
func (cv *coverage) placeFor(s *site, wanted extent) (at place, mem x86.Mem, ok bool) {
	const maxDistance = 16
	here := s.mem
	here.Disp += int64(wanted.lo - s.lo)
	latest := cv.latestGuard(s)
	earliest := max(cv.fn.Blocks[s.block].First, s.inst-maxDistance)
	for id := s.inst; id >= earliest && (id == s.inst || !cv.insts[id].barrier); id-- {
		flagsDead := cv.points[id].LiveFlags == 0
		if id > latest || ok && !flagsDead {
			continue
		}
		if id != s.inst && cv.guardedSince(id, s.root) {
			break
		}
		if operand, found := cv.operandBefore(id, s, here, wanted); found {
			if at, mem, ok = (place{id, cfg.NoBlock}), operand, true; flagsDead {
				break
			}
		}
	}
	return at, mem, ok
}

// latestGuard returns the last instruction before which a guard for s may stand. The entry that
// is loaded from a jump table leads into one copy of the function, so no guard may follow the load.
func (an *analysis) latestGuard(s *site) cfg.InstID {
	if block := &an.fn.Blocks[s.block]; block.Exit == cfg.TableJump {
		if table := an.fn.TableAt(block.Last()); table != nil && block.First <= table.Load && table.Load < s.inst {
			return table.Load
		}
	}
	return s.inst
}

// operandBefore restates mem, which names the start of wanted at site s, for an earlier point.
func (cv *coverage) operandBefore(id cfg.InstID, s *site, mem x86.Mem, wanted extent) (x86.Mem, bool) {
	for r := range mem.Regs().All() {
		if cv.state.Reg(id, r) != cv.state.Reg(s.inst, r) || cv.points[id].DeadRegs.Has(r) {
			return cv.operand(id, wanted)
		}
	}
	return mem, true
}

// guardedSince reports whether the block has a guard about root after instruction id. A new guard
// for root may rely on that one, and so must not move above it.
func (cv *coverage) guardedSince(id cfg.InstID, root regstate.Value) bool {
	core := cv.state.Congruence(root).Core
	block := cv.fn.BlockOf(id)
	for i := len(cv.guards) - 1; i >= 0; i-- {
		g := &cv.guards[i]
		origin := &cv.sites[g.Origin]
		if g.From != cfg.NoBlock || origin.block != block || origin.inst <= id {
			break
		}
		if g.Inst > id && cv.state.Congruence(origin.root).Core == core {
			return true
		}
	}
	return false
}
