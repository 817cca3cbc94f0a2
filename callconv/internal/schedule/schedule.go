// Package schedule orders the work on the functions of a program.
package schedule

import (
	"iter"

	"hoist/internal/parallel"
	"hoist/x86/cfg"
)

// ForEachFunc visits every function, in parallel. newVisitor runs once for each worker, so a
// visitor can keep scratch space.
func ForEachFunc(prog *cfg.Program, newVisitor func() func(*cfg.Func)) {
	const batch = 16
	parallel.For(len(prog.Funcs), batch, func(int) func(int) {
		visit := newVisitor()
		return func(i int) { visit(prog.Funcs[i]) }
	})
}

// Queue is a first-in, first-out set of functions.
type Queue struct {
	waiting []cfg.FuncID
	queued  []bool
}

// NewQueue returns an empty queue for a program with so many functions.
func NewQueue(funcs int) *Queue { return &Queue{queued: make([]bool, funcs)} }

// Add queues those of some functions that are not waiting already.
func (q *Queue) Add(ids ...cfg.FuncID) {
	for _, id := range ids {
		if !q.queued[id] {
			q.queued[id] = true
			q.waiting = append(q.waiting, id)
		}
	}
}

// Drain yields functions until none waits, including those added meanwhile.
func (q *Queue) Drain() iter.Seq[cfg.FuncID] {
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
