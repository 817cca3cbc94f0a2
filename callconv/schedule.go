package callconv

import (
	"iter"

	"hoist/internal/parallel"
	"hoist/x86/cfg"
)

// forEachFunc visits every function, in parallel. newVisitor runs once for each worker, so a
// visitor can keep scratch space.
func forEachFunc(prog *cfg.Program, newVisitor func() func(*cfg.Func)) {
	const batch = 16
	parallel.For(len(prog.Funcs), batch, func(int) func(int) {
		visit := newVisitor()
		return func(i int) { visit(prog.Funcs[i]) }
	})
}

// funcQueue is a first-in, first-out set of functions.
type funcQueue struct {
	waiting []cfg.FuncID
	queued  []bool
}

func newFuncQueue(funcs int) *funcQueue { return &funcQueue{queued: make([]bool, funcs)} }

func (q *funcQueue) add(ids ...cfg.FuncID) {
	for _, id := range ids {
		if !q.queued[id] {
			q.queued[id] = true
			q.waiting = append(q.waiting, id)
		}
	}
}

// drain yields functions until none waits, including those added meanwhile.
func (q *funcQueue) drain() iter.Seq[cfg.FuncID] {
	return func(yield func(cfg.FuncID) bool) {
		for len(q.waiting) > 0 {
			id := q.waiting[0]
			q.waiting, q.queued[id] = q.waiting[1:], false
			if !yield(id) {
				return
			}
		}
	}
}
