package summary

import (
	"hoist/callconv/internal/idiom"
	"hoist/callconv/internal/schedule"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Bounds on the functions that are examined as wrappers of an allocator.
const (
	maxWrapperInsts = 64
	maxWrapperSteps = 256
)

// findWrappers sets Fresh for functions like xmalloc, which return an allocator's block untouched.
func (s *Table) findWrappers(callers [][]cfg.FuncID) {
	queue := schedule.NewQueue(len(callers))
	for _, f := range s.prog.Funcs {
		queue.Add(f.ID)
	}
	for id := range queue.Drain() {
		f, summary := s.prog.Funcs[id], &s.byFunc[id]
		if len(f.Insts) > maxWrapperInsts || len(f.Entries) > 1 || s.replaced[id] || summary.Fresh.Exists() {
			continue
		}
		w := wrapperSearch{summaries: s, f: f, steps: maxWrapperSteps}
		var start wrapperPath
		for reg := range integerArguments.All() {
			start.holds[reg] = reg
		}
		if w.follow(0, start) && w.fresh.Exists() {
			summary.Fresh = w.fresh
			queue.Add(callers[id]...)
		}
	}
}

// theBlock stands in wrapperPath.holds for the allocator's result.
const theBlock = x86.RIP

// A wrapperPath is the state along one path through a candidate.
type wrapperPath struct {
	holds    [x86.V0]x86.Reg // the parameter that each general register holds, theBlock, or NoReg
	fresh    Allocation      // in terms of the candidate's parameters
	tested   bool            // ZF says whether the block is null
	rejected bool            // the path may go on, but must not return
}

type wrapperSearch struct {
	summaries *Table
	f         *cfg.Func
	steps     int
	fresh     Allocation // what the paths so far agree on
}

// follow reports whether every path from block b either never returns or returns the block.
func (w *wrapperSearch) follow(b cfg.BlockID, path wrapperPath) bool {
	block := &w.f.Blocks[b]
	if w.steps -= int(block.End - block.First); w.steps < 0 {
		return false
	}
	for id := block.First; id < block.End; id++ {
		in := &w.f.Insts[id]
		if tail := id == block.Last() && leaves(w.f, block) && block.Exit != cfg.Return; tail && block.Next != 0 {
			return false
		} else if tail || in.IsCall() {
			path.call(w.summaries.At(w.f, id))
		} else {
			path.step(in)
		}
	}
	if leaves(w.f, block) {
		return w.accept(path)
	}
	last := &w.f.Insts[block.Last()]
	for _, succ := range block.Succs {
		next := path
		if path.tested && last.Op == x86.JCC && block.Taken != block.Fall &&
			(last.Cond == x86.CondNE && succ == block.Taken || last.Cond == x86.CondE && succ == block.Fall) {
			next.fresh.MayBeNull = false
		}
		if !w.follow(succ, next) {
			return false
		}
	}
	return true
}

func (w *wrapperSearch) accept(path wrapperPath) bool {
	if path.rejected || path.holds[x86.RAX] != theBlock ||
		w.fresh.Exists() && (w.fresh.Size != path.fresh.Size || w.fresh.Count != path.fresh.Count) {
		return false
	}
	path.fresh.MayBeNull = path.fresh.MayBeNull || w.fresh.MayBeNull
	w.fresh = path.fresh
	return true
}

func (p *wrapperPath) call(callee Summary) {
	size, count := p.holds[callee.Fresh.Size], p.holds[callee.Fresh.Count]
	if p.fresh.Exists() || size == x86.NoReg || count == x86.NoReg && callee.Fresh.Count != x86.NoReg {
		p.rejected = true
		return
	}
	for reg := range (callee.Clobbers & x86.GPRs).All() {
		p.holds[reg] = x86.NoReg
	}
	p.holds[x86.RAX], p.fresh = theBlock, Allocation{Size: size, Count: count, MayBeNull: callee.Fresh.MayBeNull}
}

func (p *wrapperPath) step(in *x86.Inst) {
	dst, src := idiom.WholeReg(in.Args[0]), idiom.WholeReg(in.Args[1])
	switch {
	case in.Op == x86.MOV && dst.IsGPR() && src.IsGPR():
		p.holds[dst] = p.holds[src]
		return
	case in.Op == x86.TEST && dst == src && p.holds[dst] == theBlock:
		p.tested = true
		return
	}
	p.tested = p.tested && in.FlagsWritten == 0
	p.rejected = p.rejected || regstate.MaySynchronise(in)
	for reg := range (in.Reads & x86.GPRs).All() {
		p.rejected = p.rejected || p.holds[reg] == theBlock // it may escape
	}
	for reg := range (in.Writes & x86.GPRs).All() {
		p.holds[reg] = x86.NoReg
	}
}
