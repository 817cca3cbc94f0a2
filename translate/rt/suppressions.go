package rt

import (
	"hoist/translate/rt/leak"
	"hoist/translate/rt/options"
	"hoist/translate/rt/report"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/suppress"
	"hoist/translate/rt/sys"
)

// matchedFrames is how deep a suppression can see. It is as many as an entry of Valgrind's may have.
const matchedFrames = 24

var suppressions struct {
	files [options.MaxSuppressionFiles]string
	count int

	// These are guarded by the reporting lock.
	places [matchedFrames]stack.Location
	frames [matchedFrames]suppress.Frame
}

func loadSuppressions() {
	o := &process.options
	for i, name := range o.Suppressions() {
		path := sys.NewText(reporting.path[:])
		o.AppendPath(&path, name)
		text, err := reporting.shelf.Read(path.String(), suppress.MaxFileSize)
		if err != 0 {
			giveUp(path.String(), "cannot read the suppressions")
		}
		if line, problem := suppress.Check(text); problem != "" {
			path.Byte(':')
			path.Decimal(line)
			giveUp(path.String(), problem)
		}
		suppressions.files[i], suppressions.count = text, i+1
	}
	if o.Leaks != options.NoLeaks && o.Callers == 0 && (suppressions.count > 0 || o.GenSuppressions) {
		stack.KeepFrames(matchedFrames)
	}
}

func isSuppressed(e suppress.Error, trace stack.Trace) bool {
	if suppressions.count == 0 {
		return false
	}
	frames := namedFrames(trace)
	for _, text := range suppressions.files[:suppressions.count] {
		if suppress.Matches(text, e, frames) {
			return true
		}
	}
	return false
}

func offerSuppression(t *sys.Text, e suppress.Error, trace stack.Trace) {
	if process.options.GenSuppressions {
		suppress.Generate(t, e, namedFrames(trace))
	}
}

func namedFrames(trace stack.Trace) []suppress.Frame {
	places := trace.Visible(suppressions.places[:])
	for i, at := range places {
		f := &suppressions.frames[i]
		if *f = (suppress.Frame{Function: at.Function()}); at.Module != nil {
			f.Path, f.Object = at.Module.Path, at.Module.RealPath()
		}
	}
	return suppressions.frames[:len(places)]
}

// errorClass says how Valgrind would class an error.
func errorClass(e *report.Error) suppress.Error {
	switch e.Kind {
	case report.DoubleFree, report.BadFree, report.Mismatch:
		return suppress.Error{Class: suppress.Free}
	}
	const syscallInstruction = "\x0f\x05"
	for _, at := range e.Stack.Visible(suppressions.places[:1]) {
		if sys.Readable(at.PC()) && sys.String(at.PC(), 2) == syscallInstruction {
			return suppress.Error{Class: suppress.Param}
		}
	}
	return suppress.Error{Class: suppress.Addr, Size: e.Access.Size}
}

func leakClass(g *leak.Group) suppress.Error {
	return suppress.Error{Class: suppress.Leak, Leak: g.Kind}
}
