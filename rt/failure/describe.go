package failure

import (
	"hoist/internal/kernel"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// An Error is what a failed check has found. It becomes a report only if it is shown.
type Error struct {
	Kind     report.Kind
	Fatal    bool        // a signal is about to end the process
	Access   Access      // for a free, only Addr is set
	Source   Access      // for report.Overlap
	Bad      sys.Addr    // the first byte that is wrong
	Given    report.Form // by a call of the allocator
	Variable report.Variable
	Use      report.Use // for report.Uninitialized
	Origin   shadow.Origin
	Frame    stack.Frame
	Stack    stack.Trace
}

// An Access is a read or a write of memory.
type Access struct {
	Addr  sys.Addr
	Size  uintptr // 0 if it is not known
	Write bool
	// ByKernel marks the buffer of a system call.
	ByKernel bool
	// Call and Argument then say which, for kernel.AppendParameter.
	Call     uint16
	Argument uint8
	// CharSize is set if this is a string function's whole access to an argument, and Unterminated if that has no NUL.
	CharSize     uint8
	Unterminated bool
}

// End returns the address after the last byte.
func (a Access) End() sys.Addr { return a.Addr.Plus(a.Size) }

// described holds the report that is being written. The reporting lock guards it.
var described struct {
	report    report.Report
	stacks    [3][options.MaxCallers]report.Frame
	parameter [64]byte
}

func describe(e *Error) *report.Report {
	r := newReport(e.Kind, e.Stack)
	r.Thread, r.Address, r.Given, r.BP, r.SP = threadNumber(threads.OwnID()), e.Bad, e.Given, e.Frame.BP, e.Frame.SP
	r.Access = report.Access{Addr: e.Access.Addr, Size: e.Access.Size, Write: e.Access.Write}
	r.Variable, r.Use, r.Origin = e.Variable, e.Use, describeOrigin(e.Origin)
	lackedOrigin = lackedOrigin || e.Kind == report.Uninitialized && e.Origin == 0
	r.Source = report.Access{Addr: e.Source.Addr, Size: e.Source.Size}
	if r.CharSize = uintptr(e.Access.CharSize); e.Access.ByKernel {
		name := sys.NewText(described.parameter[:])
		kernel.AppendParameter(&name, uintptr(e.Access.Call), e.Access.Argument)
		r.Parameter = name.String()
	}
	if len(r.Stack) > 0 {
		r.PC = r.Stack[0].PC
	}
	if block, found := pool.Nearest(e.Bad); found {
		r.Block.Start, r.Block.Form, r.Block.Freed = block.Start, block.Form, block.Freed
		if r.Block.Allocation = describeEvent(block.Allocation, &described.stacks[1]); block.Freed {
			r.Block.Free = describeEvent(block.FreeEvent(), &described.stacks[2])
		}
	}
	describeCreations(r)
	return r
}

func newReport(kind report.Kind, trace stack.Trace) *report.Report {
	r := &described.report
	*r = report.Report{}
	r.Kind, r.Pid, r.Stack = kind, sys.Pid(), describeStack(trace, &described.stacks[0])
	return r
}

func threadNumber(id heap.ThreadID) report.Thread {
	if id == heap.UnknownThread {
		return report.UnknownThread
	}
	return report.Thread(id)
}

func describeEvent(e heap.Event, buf *[options.MaxCallers]report.Frame) report.Event {
	return report.Event{Thread: threadNumber(e.Thread), Stack: describeStack(stack.ID(e.Stack).Trace(), buf)}
}

// shownCallers returns how many frames of a stack a report has.
func shownCallers() uintptr {
	const own, valgrinds = 48, 12
	switch callers := self.Process.Options.Callers; {
	case callers != 0:
		return callers
	case asValgrind():
		return valgrinds
	}
	return own
}

func describeStack(trace stack.Trace, buf *[options.MaxCallers]report.Frame) []report.Frame {
	// Template instances have names of any length, and a report must still fit its buffer.
	const longestName = 1000
	places := trace.Visible(named.places[:shownCallers()])
	for i, at := range places {
		name := at.Function()
		if buf[i] = (report.Frame{PC: at.PC(), Function: name[:min(len(name), longestName)]}); at.Module != nil {
			buf[i].Module, buf[i].Offset = at.Module.Path, uint64(at.Addr)
		}
	}
	return buf[:len(places)]
}
