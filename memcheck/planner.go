package memcheck

import (
	"cmp"
	"slices"

	"hoist/callconv"
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// maxOptimized is the number of instructions above which a function drops to level Local.
const maxOptimized = 200_000

// Planner plans the functions of one program. It is safe for concurrent use.
type Planner struct {
	prog      *cfg.Program
	options   Options
	summaries *callconv.Summaries
}

// NewPlanner summarises the program's functions, once for all plans.
func NewPlanner(prog *cfg.Program, options Options) *Planner {
	return &Planner{prog, options, callconv.Summarize(prog)}
}

// Worker plans one function after another, reusing its memory. Use one for each goroutine.
type Worker struct {
	planner *Planner
	fn      *cfg.Func
	plan    *Plan
	on      ReasonSet
	state   regstate.State
	waits   callconv.WaitFinder

	inventory
	loopSurvey
	ranges
	anticipation
	alignment
	coverage
	reliances

	// The plan's guards, in the order in which they were placed, and their offsets.
	guards  []Guard
	offsets []int32
	order   []GuardID
	newID   []GuardID
}

// NewWorker returns a new Worker.
func (p *Planner) NewWorker() *Worker { return &Worker{planner: p} }

// Plan plans a function of the planner's program.
func (w *Worker) Plan(f *cfg.Func) *Plan {
	options := &w.planner.options
	level := options.Level
	if options.LevelOf != nil {
		level = options.LevelOf(f)
	}
	if len(f.Insts) > maxOptimized {
		level = min(level, Local)
	}
	w.fn, w.plan, w.on = f, &Plan{Func: f.ID, Level: level, Policy: options.Policy}, enabled(level, options.Disabled)
	w.guards, w.offsets = w.guards[:0], w.offsets[:0]
	for _, step := range steps {
		if step.serves == 0 || step.serves&w.on != 0 {
			step.run(w)
		}
	}
	return w.plan
}

func (w *Worker) analyze() {
	w.state.Analyze(w.planner.prog.Image, w.fn, w.planner.summaries)
	w.plan.Points = make([]Point, len(w.fn.Insts))
	for id := range w.plan.Points {
		live := w.state.Live(cfg.InstID(id))
		w.plan.Points[id] = Point{DeadRegs: x86.GPRs &^ live.Regs, LiveFlags: live.Flags}
	}
	w.numberPoints()
}

// place is where a guard stands: see Guard.Inst and Guard.From.
type place struct {
	inst cfg.InstID
	from cfg.BlockID
}

func (w *Worker) edge(from, to cfg.BlockID) place { return place{w.fn.Blocks[to].First, from} }

// canGuard reports whether guards may stand on an edge.
func (w *Worker) canGuard(from, to cfg.BlockID) bool {
	block := &w.fn.Blocks[from]
	return (block.Fall == to) != (block.Taken == to) && w.fn.Insts[block.Last()].Op != x86.XBEGIN
}

func (w *Worker) registers(at place) *regstate.Registers {
	if at.from != cfg.NoBlock {
		return w.state.AtEnd(at.from)
	}
	return w.state.Before(at.inst)
}

// usable returns the registers that a guard may read. A dead one may have served as scratch.
func (w *Worker) usable(at place) x86.RegSet { return x86.GPRs &^ w.plan.Points[at.inst].DeadRegs }

// operand names the start of e where control enters instruction id.
func (w *Worker) operand(id cfg.InstID, e extent) (x86.Mem, bool) {
	return w.state.Operand(w.state.Before(id), w.usable(place{inst: id}), e.root, int64(e.lo))
}

// addGuard places a guard, and returns what a fact that comes from it should record.
func (w *Worker) addGuard(at place, g Guard) proof {
	g.Inst, g.From = at.inst, at.from
	w.guards = append(w.guards, g)
	return proof{GuardID(len(w.guards) - 1), w.positionOf(at)}
}

// sortGuards copies the guards to the plan, in its order.
func (w *Worker) sortGuards() {
	w.order, w.newID = reuse.Zeroed(w.order, len(w.guards)), reuse.Zeroed(w.newID, len(w.guards))
	for i := range w.order {
		w.order[i] = GuardID(i)
	}
	slices.SortFunc(w.order, func(a, b GuardID) int {
		g, h := &w.guards[a], &w.guards[b]
		if g.Inst != h.Inst {
			return int(g.Inst - h.Inst)
		}
		return cmp.Or(cmp.Compare(uint32(g.From), uint32(h.From)), int(a-b))
	})
	w.plan.Guards = make([]Guard, len(w.guards))
	offsets := make([]int32, 0, len(w.offsets))
	for i, old := range w.order {
		g := &w.plan.Guards[i]
		*g, w.newID[old] = w.guards[old], GuardID(i)
		if g.Kind == Probe {
			offsets = append(offsets, g.Offsets...)
			g.Offsets = slices.Clip(offsets[len(offsets)-len(g.Offsets):])
		}
	}
	for i := range w.plan.Accesses {
		for _, verdict := range [...]*Verdict{&w.plan.Accesses[i].Address, &w.plan.Accesses[i].Alignment} {
			if verdict.Guard != NoGuard {
				verdict.Guard = w.newID[verdict.Guard]
			}
		}
	}
}
