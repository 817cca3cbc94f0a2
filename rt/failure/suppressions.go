package failure

import (
	"hoist/internal/options"
	"hoist/internal/suppress"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/leak"
	"hoist/rt/self"
	"hoist/rt/stack"
)

var suppressions struct {
	files [options.MaxSuppressionFiles]string
	count int
	depth int // of the longest entry
}

// minMatchedFrames is the least number of frames that suppressions are matched against.
const minMatchedFrames = 24

func matchedFrames() int {
	return min(max(minMatchedFrames, suppressions.depth, int(self.Process.Options.Callers)), options.MaxCallers)
}

func LoadSuppressions() {
	o := &self.Process.Options
	for i, name := range o.Suppressions() {
		path := sys.NewText(reporting.path[:])
		o.AppendPath(&path, name)
		text, err := reporting.files.Read(path.String(), suppress.MaxFileSize)
		if err != 0 {
			self.GiveUp(path.String(), "cannot read the suppressions")
		}
		if line, problem := suppress.Check(text); problem != "" {
			path.Byte(':')
			path.Decimal(line)
			self.GiveUp(path.String(), problem)
		}
		suppressions.files[i], suppressions.count = text, i+1
		suppressions.depth = max(suppressions.depth, suppress.Depth(text))
	}
	if o.Leaks != options.NoLeaks && (suppressions.count > 0 || o.GenSuppressions && o.Callers == 0) {
		stack.KeepFrames(matchedFrames())
	}
	if asValgrind() && o.Leaks == options.FullLeaks {
		stack.KeepFrames(int(shownCallers())) // they tell the loss records apart
	}
}

// match returns the counter of the first entry that matches, or nil.
func match(e suppress.Error, frames []suppress.Frame) *counter {
	for file, text := range suppressions.files[:suppressions.count] {
		if label, found := suppress.Find(text, e, frames); found {
			return counterOfEntry(file, label)
		}
	}
	return nil
}

// suppressionFor tries the modules' own symbols first, and only then asks the hoist command for debug names.
func suppressionFor(e suppress.Error, trace stack.Trace) *counter {
	if suppressions.count == 0 {
		return nil
	}
	var names naming
	if entry := match(e, names.framesOf(trace)); entry != nil {
		return entry
	}
	names.start()
	names.ask(trace)
	names.fetch()
	entry := match(e, names.framesOf(trace))
	names.end()
	return entry
}

// markSuppressed marks the groups that an entry matches.
func markSuppressed(groups []leak.Group) {
	var own, better naming
	better.start()
	wanted := self.Process.Options.ShownLeaks | self.Process.Options.FailingLeaks
	for i := range groups {
		if wanted.Has(groups[i].Kind) {
			better.ask(groups[i].Stack.Trace())
		}
	}
	better.fetch()
	for i := range groups {
		g := &groups[i]
		var entry *counter
		if wanted.Has(g.Kind) {
			entry = match(leakClass(g), better.framesOf(g.Stack.Trace()))
		}
		if entry == nil {
			entry = match(leakClass(g), own.framesOf(g.Stack.Trace()))
		}
		if g.Suppressed = entry != nil; g.Suppressed {
			entry.count.Add(1)
		}
	}
	better.end()
}

func offerSuppression(t *sys.Text, e suppress.Error, trace stack.Trace) {
	if self.Process.Options.GenSuppressions {
		var own naming
		suppress.Generate(t, e, own.framesOf(trace))
	}
}

// errorClass says how Valgrind would class an error.
func errorClass(e *Error) suppress.Error {
	switch e.Kind {
	case report.DoubleFree, report.BadFree, report.Mismatch, report.TypeMismatch:
		return suppress.Error{Class: suppress.Free}
	case report.FailedCheck:
		return suppress.Error{Class: suppress.User}
	case report.BadPool:
		return suppress.Error{Class: suppress.Mempool}
	case report.Uninitialized:
		return undefinedClass(e)
	case report.NegativeSize:
		return suppress.Error{Class: suppress.FishyValue}
	case report.Overlap:
		// Valgrind's own strcpy overwrites the terminator that it is looking for, and runs on.
		runsAway := e.Access.Addr > e.Source.Addr && e.Access.Size == e.Source.Size && sys.Readable((e.Source.End()-1)&^7) && *sys.At[byte](e.Source.End() - 1) == 0
		return suppress.Error{Class: suppress.Overlap, RunsAway: runsAway}
	}
	if e.Access.ByKernel {
		return suppress.Error{Class: suppress.Param}
	}
	if e.Access.CharSize != 0 {
		return suppress.Error{Class: suppress.Addr}
	}
	return suppress.Error{Class: suppress.Addr, Size: e.Access.Size}
}

func leakClass(g *leak.Group) suppress.Error {
	return suppress.Error{Class: suppress.Leak, Leak: g.Kind}
}
