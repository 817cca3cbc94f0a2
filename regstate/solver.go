package regstate

import (
	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

// Direction is the way in which facts flow.
type Direction uint8

// The directions.
const (
	Forward Direction = iota
	Backward
)

// Problem is a monotone dataflow problem over facts of type T.
type Problem[T comparable] struct {
	Direction Direction
	// Transfer carries a fact through a block, in the problem's direction.
	Transfer func(cfg.BlockID, T) T
	// Meet combines the facts of two paths.
	Meet func(T, T) T
}

// Solver finds fixed points over a function's edges, those to landing pads included. It visits a
// block again only when its fact has changed. The zero value is ready, and may be reused.
type Solver[T comparable] struct {
	queue, later []cfg.BlockID
	queued       []bool
	// The blocks whose calls unwind to a pad form a list. Ids are stored plus one.
	firstThrower, nextThrower []cfg.BlockID
}

// Solve updates facts, which holds one for each block: at its start in a forward problem, at its
// end in a backward one. The caller sets the boundary facts, and Meet's identity elsewhere.
func (s *Solver[T]) Solve(f *cfg.Func, p Problem[T], facts []T) {
	s.start(f, p.Direction)
	var out T
	flowTo := func(b cfg.BlockID) {
		if met := p.Meet(facts[b], out); met != facts[b] {
			facts[b] = met
			if !s.queued[b] {
				s.queued[b] = true
				s.later = append(s.later, b)
			}
		}
	}
	for ; len(s.queue) > 0; s.queue, s.later = s.later, s.queue[:0] {
		for _, b := range s.queue {
			s.queued[b] = false
			out = p.Transfer(b, facts[b])
			s.neighbours(f, b, p.Direction, flowTo)
		}
	}
}

// start queues every block. Address order is close enough to the order of execution.
func (s *Solver[T]) start(f *cfg.Func, dir Direction) {
	n := len(f.Blocks)
	s.queue, s.queued, s.later = reuse.Resized(s.queue, n), reuse.Resized(s.queued, n), s.later[:0]
	s.firstThrower, s.nextThrower = reuse.Zeroed(s.firstThrower, n), reuse.Resized(s.nextThrower, n)
	for b := range cfg.BlockID(n) {
		s.queue[b], s.queued[b] = b, true
		if dir == Backward {
			s.queue[b] = cfg.BlockID(n-1) - b
		}
		if pad := f.Blocks[b].Pad; pad != cfg.NoBlock {
			s.nextThrower[b], s.firstThrower[pad] = s.firstThrower[pad], b+1
		}
	}
}

func (s *Solver[T]) neighbours(f *cfg.Func, b cfg.BlockID, dir Direction, visit func(cfg.BlockID)) {
	block := &f.Blocks[b]
	if dir == Forward {
		for _, succ := range block.Succs {
			visit(succ)
		}
		if block.Pad != cfg.NoBlock {
			visit(block.Pad)
		}
		return
	}
	for _, pred := range block.Preds {
		visit(pred)
	}
	for t := s.firstThrower[b]; t != 0; t = s.nextThrower[t-1] {
		visit(t - 1)
	}
}
