package signature

import (
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
)

// x87State is the depth of the x87 stack, counted from the latest call.
type x87State struct {
	depth    int
	lastSite int32 // -1 before the first call
}

// traceX87 finds results in st0. The x87 stack is empty at each call, so popping more than was
// pushed since takes the callee's result, and what is left at a return is the function's own.
func (e *extractor) traceX87() {
	f := e.f
	if !slices.ContainsFunc(f.Insts, func(in x86.Inst) bool { return in.Writes.Has(x86.X87) }) {
		return
	}
	seen := make([]bool, len(f.Blocks))
	var visit func(cfg.BlockID, x87State)
	visit = func(b cfg.BlockID, state x87State) {
		seen[b] = true
		block := &f.Blocks[b]
		for id := block.First; id < block.End; id++ {
			if site, ok := e.siteAt[id]; ok && f.Insts[id].IsCall() {
				state = x87State{lastSite: site}
			} else if state.depth += x87Change(&f.Insts[id]); state.depth < 0 {
				if state.depth = 0; state.lastSite >= 0 {
					e.sites[state.lastSite].popsX87 = true
				}
			}
		}
		e.leavesX87 = e.leavesX87 || block.Exit == cfg.Return && state.depth > 0
		for _, succ := range block.Succs {
			if !seen[succ] {
				visit(succ, state)
			}
		}
	}
	visit(0, x87State{lastSite: -1})
}
