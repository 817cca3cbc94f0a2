package failure

import (
	"hoist/internal/options"
	"hoist/internal/suppress"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// shown is guarded by the reporting lock.
var shown struct {
	count       uintptr // of reports, which XML numbers
	thread      report.Thread
	frames      [8 * options.MaxCallers]report.Frame // of the report that is being written, with inlined ones
	used        int
	suppression [32 << 10]byte
}

// showError is printError in Valgrind's layouts.
func showError(e *Error, c *counter) {
	const errorLimit = 1000
	if self.Process.Options.Valgrind.ErrorLimit && shown.count >= errorLimit {
		if shown.count == errorLimit {
			shown.count++
			valgrindText().Line("More than 1000 different errors detected. Further ones are only counted; --error-limit=no shows them.")
			flushValgrind()
		}
		return
	}
	r := describe(e)
	stacks := [...]*[]report.Frame{&r.Stack, &r.Block.Allocation.Stack, &r.Block.Free.Stack, &r.Origin.Stack}
	var names naming
	names.start()
	for _, frames := range &stacks {
		names.askFrames(*frames)
	}
	names.fetch()
	shown.used = 0
	for i, frames := range &stacks {
		var accessSize uintptr
		if *frames, accessSize = names.resolve(*frames); i == 0 && r.Access.Size == 0 {
			r.Access.Size, e.Access.Size = accessSize, accessSize // which a fault does not give
		}
	}
	omitStacks(&r.Block)
	showReport(r, errorClass(e), e.Stack, c)
	names.end()
}

// omitStacks applies --keep-stacktraces.
func omitStacks(b *report.Block) {
	v := &self.Process.Options.Valgrind
	if !v.KeepAllocation {
		b.Allocation.Stack = nil
	}
	if !v.KeepFree {
		b.Free.Stack = nil
	}
}

// showReport prints a report whose frames have been resolved. An error's counter keeps it for the lists at the end.
func showReport(r *report.Report, class suppress.Error, trace stack.Trace, c *counter) {
	suppression := sys.NewText(shown.suppression[:])
	offerSuppression(&suppression, class, trace)
	r.Suppression = suppression.String()
	l, isError := valgrindLayout(), !r.Kind.Is(report.Leaked)
	l.Error(r, shown.count, isError && r.Thread != shown.thread)
	if isError {
		shown.thread = r.Thread
	}
	if c != nil && c.line == 0 {
		if c.isShown, c.unique = true, shown.count; self.Process.Options.Valgrind.ErrorList && !l.XML {
			c.text = mem.Keep(l.String()[:max(len(l.String())-len(r.Suppression), 0)])
		}
	}
	shown.count++
	flushValgrind()
}

// askFrames is ask for the frames of a report.
func (n *naming) askFrames(frames []report.Frame) {
	text := sys.NewText(reporting.text[:])
	for i := range frames {
		if f := &frames[i]; f.Module != "" {
			appendQuestion(&text, f.Module, uintptr(f.Offset), f.Function)
		}
	}
	n.draft.Write(text.String())
}

// resolve returns frames with their source lines and the functions that are inlined there, and the
// size of the access in the innermost. They last until shown.used is reset.
func (n *naming) resolve(frames []report.Frame) (resolved []report.Frame, accessSize uintptr) {
	v, first := &self.Process.Options.Valgrind, shown.used
	for i := range frames {
		f, functions := frames[i], uintptr(0)
		if f.Module != "" {
			var size uintptr
			if functions, size = n.place(); i == 0 {
				accessSize = size
			}
		}
		for left := max(functions, 1); left > 0; left-- {
			if functions > 0 {
				var named suppress.Frame
				line := n.function(&named)
				if f.Function = named.Function; v.Demangle {
					f.Function = named.Demangled
				}
				if v.Inlined || left == functions {
					f.File, f.Line = named.File, line
				}
			}
			if f.Inlined = left > 1; shown.used < len(shown.frames) && (v.Inlined || !f.Inlined) {
				shown.frames[shown.used] = f
				shown.used++
			}
		}
	}
	return shown.frames[first:shown.used], accessSize
}

// askStack and resolveStack serve a report that has one stack. The frames last until the next call of either.
func (n *naming) askStack(trace stack.Trace) { n.askFrames(describeStack(trace, &described.stacks[0])) }

func (n *naming) resolveStack(trace stack.Trace) []report.Frame {
	shown.used = 0
	frames, _ := n.resolve(describeStack(trace, &described.stacks[0]))
	return frames
}
