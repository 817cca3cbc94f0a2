package view

import (
	"iter"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A line is one instruction with the parts of the plan that belong to it.
type line struct {
	addr       x86.Addr
	text       string
	depth      int  // of the loops around it
	startsLoop bool // it is the first instruction of a loop's header
	firstGuard memcheck.GuardID
	guards     []memcheck.Guard
	reentries  []memcheck.Reentry
	bounds     []memcheck.Bound
	accesses   []memcheck.Access
}

// lines yields the instructions of a function in order. It reuses the line.
func lines(prog *cfg.Program, f *cfg.Func, plan *memcheck.Plan) iter.Seq[*line] {
	return func(yield func(*line) bool) {
		loops := f.Dominators().Loops()
		guards, reentries, bounds, accesses := plan.Guards, plan.Reentries, plan.Bounds, plan.Accesses
		var l line
		for b := range f.Blocks {
			l.depth, l.startsLoop = 0, false
			if id := loops.Of[b]; id != cfg.NoLoop {
				l.depth, l.startsLoop = int(loops.Loops[id].Depth), loops.Loops[id].Header == cfg.BlockID(b)
			}
			for id := f.Blocks[b].First; id < f.Blocks[b].End; id++ {
				l.addr = f.Insts[id].Addr
				l.text = x86.Format(prog.Image.At(l.addr), l.addr)
				l.firstGuard = memcheck.GuardID(len(plan.Guards) - len(guards))
				l.guards = takeWhile(&guards, func(g *memcheck.Guard) bool { return g.Inst == id })
				l.reentries = takeWhile(&reentries, func(r *memcheck.Reentry) bool { return r.Inst == id })
				l.bounds = takeWhile(&bounds, func(b *memcheck.Bound) bool { return b.Inst == id })
				l.accesses = takeWhile(&accesses, func(a *memcheck.Access) bool { return a.Inst == id })
				if !yield(&l) {
					return
				}
				l.startsLoop = false
			}
		}
	}
}

// takeWhile removes from a list the leading items that match, and returns them.
func takeWhile[T any](list *[]T, matches func(*T) bool) (taken []T) {
	n := 0
	for n < len(*list) && matches(&(*list)[n]) {
		n++
	}
	taken, *list = (*list)[:n], (*list)[n:]
	return taken
}

// describeGuard gives a guard's claim, its edge if it stands on one, and its pass.
func describeGuard(f *cfg.Func, g *memcheck.Guard) string {
	text := g.String()
	if g.From != cfg.NoBlock {
		text += ", coming from " + edgeSource(f, g.From).String()
	}
	if g.Reason != memcheck.NoReason {
		text += " (" + g.Reason.String() + ")"
	}
	return text
}

// describeBound gives what a bound checks, its edge if it stands on one, and its verdict.
func describeBound(f *cfg.Func, b *memcheck.Bound) string {
	text := b.String()
	if b.From != cfg.NoBlock {
		text += ", coming from " + edgeSource(f, b.From).String()
	}
	return text + ": " + b.Verdict.String()
}

func describeReentry(r memcheck.Reentry) string {
	text, joint := "re-enter", " if "
	for i := range r.Guards {
		text, joint = text+joint+r.Guards[i].String(), "; "
	}
	return text
}

// edgeSource returns the address of the instruction from which the edges of a block lead.
func edgeSource(f *cfg.Func, from cfg.BlockID) x86.Addr {
	return f.Insts[f.Blocks[from].Last()].Addr
}

// listedVerdictsOf leaves out the verdict that every store has. The totals give it once.
func listedVerdictsOf(a *memcheck.Access) iter.Seq2[check, memcheck.Verdict] {
	return func(yield func(check, memcheck.Verdict) bool) {
		for c, v := range verdictsOf(a) {
			if v.Reason != memcheck.ReasonProtection && !yield(c, v) {
				return
			}
		}
	}
}

// describeVerdict names the kind of check too, unless it is the one that every access has.
func describeVerdict(c check, v memcheck.Verdict) string {
	if c == address {
		return v.String()
	}
	return c.String() + " " + v.String()
}
