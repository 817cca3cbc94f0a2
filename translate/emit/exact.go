package emit

import (
	"cmp"
	"slices"

	"hoist/internal/reuse"
	"hoist/memcheck"
	"hoist/x86/cfg"
)

// exactness says whether an instruction has an exact copy, and how much its speed matters.
type exactness uint8

const (
	noCopy exactness = iota
	// compact code calls a thunk for every access. Only a probe that has found real poison leads
	// there, and that nearly always ends in a report.
	compact
	// probed code has probes of its own. A correct program gets there when a speculation fails.
	probed
)

// findExactCode marks what can run between a failed guard and the next point of resumption.
func (e *Emitter) findExactCode() {
	e.exactness = reuse.Zeroed(e.exactness, len(e.fn.Insts))
	if e.plan == nil {
		return
	}
	for _, level := range []exactness{probed, compact} {
		var work []cfg.InstID
		for i := range e.plan.Guards {
			if g := &e.plan.Guards[i]; (g.Kind == memcheck.Probe) == (level == compact) {
				work = append(work, g.Inst)
			}
		}
		if level == probed {
			work = e.tables.exactRoots(e, work)
		}
		for len(work) > 0 {
			id := work[len(work)-1]
			work = e.markExact(id, level, work[:len(work)-1])
		}
	}
}

// markExact marks from id to the end of its block or a point of resumption, and adds what follows to work.
func (e *Emitter) markExact(id cfg.InstID, level exactness, work []cfg.InstID) []cfg.InstID {
	block := &e.fn.Blocks[e.fn.BlockOf(id)]
	for {
		if e.exactness[id] != noCopy {
			return work
		}
		e.exactness[id] = level
		if id++; id == block.End {
			break
		}
		if e.plan.Points[id].Resume {
			return work
		}
	}
	for _, succ := range block.Succs {
		if first := e.fn.Blocks[succ].First; !e.plan.Points[first].Resume {
			work = append(work, first)
		}
	}
	return work
}

// resumesSoon reports whether the exact copy, entered at an instruction, makes only a few checks
// before it leaves. A probe there needs no stub, and stubs are a large part of a translation.
func (e *Emitter) resumesSoon(id cfg.InstID) bool {
	insts, checks := 64, 3 // what all the paths may take together; a cycle uses it up
	var walk func(b cfg.BlockID, id cfg.InstID) bool
	walk = func(b cfg.BlockID, id cfg.InstID) bool {
		block := &e.fn.Blocks[b]
		for {
			for _, a := range e.plan.Accesses[e.firstAccess[id]:e.firstAccess[id+1]] {
				if a.Address.Fate != memcheck.Discharged {
					checks--
				}
			}
			if insts--; insts < 0 || checks < 0 {
				return false
			}
			if id++; id == block.End {
				break
			}
			if e.plan.Points[id].Resume {
				return true
			}
		}
		for _, succ := range block.Succs {
			if first := e.fn.Blocks[succ].First; !e.plan.Points[first].Resume && !walk(succ, first) {
				return false
			}
		}
		return true
	}
	return walk(e.fn.BlockOf(id), id)
}

func (e *Emitter) hasExactCopy(id cfg.InstID) bool { return e.exactness[id] != noCopy }

func (e *Emitter) startSlowPart() {
	e.Section(Slow)
	e.begin(e.part.FDE, "")
}

// startExactBlock tries, at the header of a loop, to get back to the fast copy.
func (e *Emitter) startExactBlock(b cfg.BlockID) {
	e.arrive(b)
	id := e.fn.Blocks[b].First
	byInst := func(r memcheck.Reentry, id cfg.InstID) int { return cmp.Compare(r.Inst, id) }
	if i, found := slices.BinarySearchFunc(e.plan.Reentries, id, byInst); found {
		e.guardGroup(e.plan.Reentries[i].Guards, id)
		e.Jmp(e.blockLabel(e.current.resume, b))
	}
}
