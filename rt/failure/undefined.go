package failure

import (
	"hoist/internal/options"
	"hoist/internal/suppress"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/objects"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

// ReportUndefined reports the use of an uninitialised value. at is where it lies in memory, if the use is of a range.
//
//go:noinline
func ReportUndefined(from stack.Frame, use report.Use, access Access, at sys.Addr, origin shadow.Origin) {
	e := Error{Kind: report.Uninitialized, Use: use, Origin: origin, Access: access, Bad: at, Frame: from}
	if at != 0 {
		if place := objects.Find(from, at); place.Object() != nil {
			_, e.Variable = place.Describe(at)
		}
	}
	Report(&e, false)
}

var originFrames [options.MaxCallers]report.Frame

// lackedOrigin is set once an uninitialised value has been shown without one.
var lackedOrigin bool

func describeOrigin(origin shadow.Origin) (o report.Origin) {
	switch o.Kind = origin.Kind(); o.Kind {
	case report.FromBlock, report.FromRequest:
		o.Size, o.Stack = origin.Size(), describeStack(origin.Stack().Trace(), &originFrames)
	case report.FromFrame:
		pc := [1]sys.Addr{origin.PC()}
		o.Variable, o.Stack = objects.NameInFrame(origin.PC(), origin.Depth()), describeStack(pc[:], &originFrames)
	}
	return o
}

func undefinedClass(e *Error) suppress.Error {
	switch e.Use {
	case report.AsCondition:
		return suppress.Error{Class: suppress.Cond}
	case report.AsValue:
		return suppress.Error{Class: suppress.Value, Size: e.Access.Size}
	case report.AsChecked:
		return suppress.Error{Class: suppress.User}
	}
	return suppress.Error{Class: suppress.Param}
}
