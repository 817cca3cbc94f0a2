// Package view shows check plans to people and to other programs.
//
// It takes a program, the functions to show and a planner. It gives a listing, JSON or one
// self-contained HTML page. Functions are planned in parallel and written in order as they are
// done, so the output is never held in memory.
package view

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"hoist/internal/parallel"
	"hoist/memcheck"
	"hoist/x86/cfg"
)

// Subject is what a view shows.
type Subject struct {
	Program *cfg.Program
	Funcs   []*cfg.Func
	Planner *memcheck.Planner
	// Title names the binary, and Name gives the name to show for a symbol. Both must be fit for
	// a terminal. Name is called concurrently.
	Title string
	Name  func(symbol string) string
	// Forms adds to the listing the form of each guard's code.
	Forms bool
	// Check, if not nil, sees each plan first, concurrently. An error from it ends the output.
	Check func(*memcheck.Plan) error
}

// A format writes the parts of one view. Only function is called concurrently.
type format interface {
	begin(out *bytes.Buffer) error
	function(out *bytes.Buffer, f *cfg.Func, plan *memcheck.Plan, own *totals) error
	end(out *bytes.Buffer, all *totals) error
}

// A batch is a run of functions that one goroutine renders.
type batch struct {
	funcs  []*cfg.Func
	text   bytes.Buffer
	totals totals
	err    error
	done   chan struct{}
}

// nextBatch takes enough functions from the start of funcs to be worth handing over.
func nextBatch(funcs []*cfg.Func) *batch {
	const instructions = 4096
	n := 0
	for size := 0; n < len(funcs) && size < instructions; n++ {
		size += len(funcs[n].Insts)
	}
	return &batch{funcs: funcs[:n], done: make(chan struct{})}
}

func (s *Subject) write(w io.Writer, form format) error {
	workers := runtime.GOMAXPROCS(0)
	work, ordered := make(chan *batch, 2*workers), make(chan *batch, 2*workers)
	group, ctx := errgroup.WithContext(context.Background())
	group.Go(func() error { return writeInOrder(w, form, ordered) })
	for range workers {
		group.Go(func() error {
			planner := s.Planner.NewWorker()
			for b := range work {
				b.err = s.render(b, planner, form)
				close(b.done)
			}
			return nil
		})
	}
	for rest := s.Funcs; len(rest) > 0 && ctx.Err() == nil; {
		b := nextBatch(rest)
		rest = rest[len(b.funcs):]
		select {
		case ordered <- b:
			work <- b
		case <-ctx.Done():
		}
	}
	close(work)
	close(ordered)
	return group.Wait()
}

func (s *Subject) render(b *batch, planner *memcheck.Worker, form format) (err error) {
	defer parallel.Catch(func(p *parallel.Panic) { err = p })
	for _, f := range b.funcs {
		plan, err := s.plan(planner, f)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", s.Title, s.Name(f.String()), err)
		}
		own := count(plan)
		b.totals.add(own)
		if err := form.function(&b.text, f, plan, own); err != nil {
			return err
		}
	}
	return nil
}

// plan gives an empty plan to a function that is emitted with none.
func (s *Subject) plan(planner *memcheck.Worker, f *cfg.Func) (*memcheck.Plan, error) {
	if s.Planner.Hooks().WhyUnchecked(f) != "" {
		return &memcheck.Plan{Func: f.ID, Points: make([]memcheck.Point, len(f.Insts))}, nil
	}
	plan := planner.Plan(f)
	if s.Check == nil {
		return plan, nil
	}
	return plan, s.Check(plan)
}

func writeInOrder(w io.Writer, form format, batches <-chan *batch) error {
	var frame bytes.Buffer
	if err := form.begin(&frame); err != nil {
		return err
	}
	if _, err := frame.WriteTo(w); err != nil {
		return err
	}
	var all totals
	for b := range batches {
		if <-b.done; b.err != nil {
			return b.err
		}
		all.add(&b.totals)
		if _, err := b.text.WriteTo(w); err != nil {
			return err
		}
	}
	if err := form.end(&frame, &all); err != nil {
		return err
	}
	_, err := frame.WriteTo(w)
	return err
}
