package valgrind

import (
	"hoist/internal/sys"
	"hoist/report"
)

// describeVariable ends the sentence about an address as Memcheck does, and adds one about the variable.
func (l *Layout) describeVariable(a sys.Addr, r *report.Report) {
	v := &r.Variable
	if r.Kind == report.GlobalOverflow {
		l.Add(" is in the data of a module")
	} else {
		l.number(" is on thread ", tid(r.Thread))
		l.Add("'s stack")
	}
	l.close("auxwhat")
	if l.open(" ", "auxwhat"); v.Start == 0 {
		l.Add("in a frame that has returned")
		l.close("auxwhat")
		return
	}
	distance, where := v.Position(a)
	l.amount("", distance)
	if l.Add(" bytes ", where, " ", v.Storage.Phrase()); v.Name != "" {
		l.Add(" ")
		l.name(v.Name)
	}
	if l.amount(" of size ", v.Size); v.Function != "" {
		l.Add(", in ")
		l.name(v.Function)
	}
	if v.File != "" {
		l.Add(", declared at ")
		l.name(sys.BaseName(v.File))
		l.number(":", uintptr(v.Line))
	}
	l.close("auxwhat")
}
