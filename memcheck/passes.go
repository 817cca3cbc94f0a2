package memcheck

import (
	"fmt"
	"time"
)

// A pass is one step of planning.
type pass struct {
	name string
	// serves holds the optimisations that need the pass. It is skipped if they are all off.
	serves ReasonSet
	// run gives the pass its inputs. Those that get the draft may change the plan.
	run func(w *Worker)
}

const (
	always ReasonSet = 0
	// withShadow is on whenever definedness is checked.
	withShadow ReasonSet = 1 << ReasonConstant
)

// passes is the pipeline, in order.
var passes = [...]pass{
	{"analyze", always, func(w *Worker) { w.analysis.analyze(w.planner.prog.Image, w.planner.summaries) }},
	{"collect", always, func(w *Worker) { w.collector.run(&w.draft, w.planner.summaries) }},
	{"pools", always, func(w *Worker) { checkForPools(&w.draft) }},
	{"space", 1 << ReasonSpace, func(w *Worker) { dischargeBySpace(&w.draft) }},
	{"waits", acrossBlocks, func(w *Worker) { w.analysis.markWaits(w.waits.Find(w.planner.summaries, &w.analysis.state)) }},
	{"loops", acrossBlocks, func(w *Worker) { w.loops.run(&w.analysis) }},
	{"ranges", 1<<ReasonAffine | 1<<ReasonTable, func(w *Worker) { w.ranges.run(&w.draft, &w.loops) }},
	{"bounds", always, func(w *Worker) { w.bounds.run(&w.draft, w.planner, &w.loops, &w.ranges) }},
	{"demands", withShadow, func(w *Worker) { w.demands.run(&w.draft, w.planner.summaries) }},
	{"frames", withShadow, func(w *Worker) { w.frameMarks.run(&w.draft) }},
	{"shadows", withShadow, func(w *Worker) { w.shadowOps.run(&w.draft, &w.demands, w.planner.spares[w.draft.plan.Func]) }},
	{"pairs", withShadow, func(w *Worker) { findPairs(&w.draft) }},
	{"neighbours", always, func(w *Worker) { w.neighbours.run(&w.analysis) }},
	{"strict", always, func(w *Worker) { demandAlignment(&w.draft) }},
	{"anticipation", 1<<ReasonPartial | 1<<ReasonInvariant, func(w *Worker) { w.anticipation.run(&w.analysis) }},
	{"hints", 1 << ReasonAlign, func(w *Worker) { w.hints.run(&w.analysis, &w.loops) }},
	{"cover", always, func(w *Worker) { w.coverage.run(&w.draft, &w.loops, &w.neighbours, &w.anticipation, &w.hints) }},
	{"invalidation", always, func(w *Worker) { w.invalidator.run(&w.draft, w.planner.prog, &w.loops) }},
	{"resume", always, func(w *Worker) { w.resumption.run(&w.draft, w.coverage.atHeaders) }},
	{"reentry", acrossBlocks, func(w *Worker) { offerReentries(&w.draft, w.coverage.atHeaders, w.resumption.relianceIn) }},
	{"sort", always, func(w *Worker) { w.draft.sortGuards() }},
	{"lower", always, func(w *Worker) { lower(w.analysis.fn, w.draft.plan, w.analysis.on) }},
}

// PassNames returns the names of the passes, in order.
func PassNames() (names []string) {
	for _, p := range passes {
		names = append(names, p.name)
	}
	return names
}

// runPasses is the driver. A panic names the pass and the function.
func (w *Worker) runPasses() {
	options := &w.planner.options
	var p *pass
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Errorf("pass %s of %v: %v", p.name, w.analysis.fn, cause))
		}
	}()
	for i := range passes {
		switch p = &passes[i]; {
		case p.serves != always && p.serves&w.analysis.on == 0:
		case options.Timer != nil:
			start := time.Now()
			p.run(w)
			options.Timer(p.name, time.Since(start))
		default:
			p.run(w)
		}
		if p.name == options.StopAfter {
			if w.draft.plan.Guards == nil {
				w.draft.sortGuards()
			}
			return
		}
	}
}
