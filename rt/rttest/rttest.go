// Package rttest lets a part of the runtime run inside a test, as if that were a translated program
// that goes on after errors.
package rttest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/report/logs"
	"hoist/rt/heap"
	"hoist/rt/self"
)

// Start sets the options, and returns a function that takes the reports since its last call.
// The runtime knows a thread by its thread pointer, so the test stays on one.
func Start(t *testing.T, options string) func() []report.Report {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	log := filepath.Join(t.TempDir(), "log")
	heap.Start(heap.Tuning{})
	self.Process.Pid = sys.Pid()
	self.Process.Options.Reset()
	_, problem := self.Process.Options.Parse("keep_going=1:log_file=" + log + ":" + options)
	require.Empty(t, problem)
	return func() (reports []report.Report) {
		if file, err := os.Open(log); err == nil {
			b := logs.Builder{Emit: func(r *report.Report) { reports = append(reports, *r) }}
			require.NoError(t, logs.Scan(file, b.Add))
			b.Flush()
			file.Close()
			require.NoError(t, os.Remove(log))
		}
		return reports
	}
}

var (
	site      sys.Addr
	callStack [64]sys.Addr
)

// Caller returns a call from a place that is new each time, so that no error counts as a repeat.
func Caller() self.Caller {
	site += sys.PageSize
	return self.Caller{PC: site, SP: sys.AddrOf(&callStack[len(callStack)/2]), TCB: 1}
}

var registers struct {
	self.Regs
	_ [64]sys.Addr // the caller's stack
}

// Regs is Caller for an entry point that takes registers. They last until the next call.
func Regs(r self.Regs) *self.Regs {
	r.PC = Caller().PC
	registers.Regs = r
	return &registers.Regs
}
