package memcheck

import (
	"hoist/callconv/summary"
	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/cfg"
)

// maxOptimized is the number of instructions above which a function drops to level Local.
const maxOptimized = 200_000

// Planner plans the functions of one program. It is safe for concurrent use.
type Planner struct {
	prog      *cfg.Program
	options   Options
	summaries *summary.Table
	pools     bool
	traits    imageTraits
	spares    []x86.RegSet // by function, if definedness is checked

	onlyInvalidation bool
}

// NewPlanner summarises the program's functions, once for all plans.
func NewPlanner(prog *cfg.Program, options Options) *Planner {
	if options.Hooks == nil {
		options.Hooks = hooks.Default(prog)
	}
	p := &Planner{prog, options, summary.New(prog, options.Hooks), options.Pools.AppliesTo(prog), traitsOf(prog.Image), nil, false}
	if options.Definedness != IgnoreUndefined {
		p.spares = findSpares(prog)
	}
	return p
}

// Hooks returns those that the plans assume.
func (p *Planner) Hooks() *hooks.Set { return p.options.Hooks }

// Summaries returns what the plans assume of each call.
func (p *Planner) Summaries() *summary.Table { return p.summaries }

// Worker plans one function after another, reusing its memory. Use one for each goroutine.
type Worker struct {
	planner  *Planner
	analysis analysis
	draft    draft

	// Each pass has its own state, which holds its results too.
	collector    collector
	waits        summary.WaitFinder
	loops        loopSurvey
	ranges       rangeHoister
	bounds       bounder
	neighbours   neighbours
	anticipation anticipation
	hints        alignmentHints
	coverage     coverage
	invalidator  invalidator
	resumption   resumption
	demands      demands
	frameMarks   frameMarks
	shadowOps    shadowOps

	invalidating *Worker // for PlanInvalidation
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
	plan := &Plan{Func: f.ID, Level: level, Policy: options.Policy, Pools: w.planner.pools, Points: make([]Point, len(f.Insts))}
	plan.Invalidation, plan.OnlyInvalidation = options.Invalidation, w.planner.onlyInvalidation
	w.analysis.fn, w.analysis.on, w.analysis.points = f, enabled(level, options.Disabled), plan.Points
	if options.Definedness != IgnoreUndefined {
		plan.Shadow, w.analysis.on = w.planner.newShadow(f), w.analysis.on|withShadow
	}
	w.draft.start(&w.analysis, plan)
	w.runPasses()
	return plan
}
