// Package parallel shares the steps of a loop among the processors.
package parallel

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// For visits each number below n, in batches of the given size. newVisitor runs once for each worker,
// whose number is below GOMAXPROCS, so a visitor can keep scratch space. If a visitor panics, no more
// batches start, and For panics on the caller's goroutine with a *Panic.
func For(n, batch int, newVisitor func(worker int) func(i int)) {
	var next atomic.Int64
	var first atomic.Pointer[Panic]
	var workers sync.WaitGroup
	for worker := range min(runtime.GOMAXPROCS(0), (n+batch-1)/batch) {
		workers.Go(func() {
			defer Catch(func(p *Panic) { first.CompareAndSwap(nil, p) })
			visit := newVisitor(worker)
			for first.Load() == nil {
				start := int(next.Add(int64(batch))) - batch
				if start >= n {
					return
				}
				for i := start; i < min(start+batch, n); i++ {
					visit(i)
				}
			}
		})
	}
	workers.Wait()
	if p := first.Load(); p != nil {
		panic(p)
	}
}

// A Panic is a fault in hoist itself, with the place where it first showed.
type Panic struct {
	Value any
	Place string
}

func (p *Panic) Error() string { return fmt.Sprintf("internal error in %s: %v", p.Place, p.Value) }

// Catch, when deferred, stops a panic and hands it over.
func Catch(handle func(*Panic)) {
	switch value := recover().(type) {
	case nil:
	case *Panic:
		handle(value)
	default:
		handle(&Panic{value, origin()})
	}
}

// origin names the function that is panicking.
func origin() string {
	const ownFrames = 3 // Callers, origin and Catch
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		if !more || strings.HasPrefix(frame.Function, "hoist/") || strings.HasPrefix(frame.Function, "main.") {
			return fmt.Sprintf("%s (%s:%d)", frame.Function, filepath.Base(frame.File), frame.Line)
		}
	}
}
