package valgrind

import "hoist/report"

// undefined appends the headline of a use of an uninitialised value, and reports whether an address is to blame.
func (l *Layout) undefined(r *report.Report) (hasAddress bool) {
	switch r.Use {
	case report.AsCondition:
		l.kind("UninitCondition", "Conditional jump or move depends on uninitialised value(s)")
	case report.AsValue:
		l.kind("UninitValue", "Use of uninitialised value of size ")
		l.Decimal(r.Access.Size)
	case report.AsArgument:
		l.kind("SyscallParam", "Syscall param ", r.Parameter, " contains uninitialised byte(s)")
	case report.InBuffer:
		l.kind("SyscallParam", "Syscall param ", r.Parameter, " points to uninitialised byte(s)")
	default:
		l.kind("ClientCheck", "Uninitialised byte(s) found during client check request")
	}
	return r.Use >= report.InBuffer
}

func (l *Layout) origin(o *report.Origin) {
	if o.Kind == report.NoOrigin {
		return
	}
	l.open(" ", "auxwhat")
	if l.Add("Uninitialised value was created by ", o.Kind.Phrase()); o.Variable != "" {
		l.Add(" of ")
		l.name(o.Variable)
	}
	l.close("auxwhat")
	l.stack(o.Stack)
}

// OriginsHint ends a log that has shown an uninitialised value without its origin.
const OriginsHint = "Use --track-origins=yes to see where uninitialised values come from"
