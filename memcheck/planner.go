package memcheck

import (
	"hoist/callconv"
	"hoist/x86/cfg"
)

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
type Worker struct{ *Planner }

// NewWorker returns a new Worker.
func (p *Planner) NewWorker() *Worker { return &Worker{p} }

// Plan plans a function of the planner's program.
func (w *Worker) Plan(f *cfg.Func) *Plan { return &Plan{Func: f.ID} }
