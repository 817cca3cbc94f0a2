package report

import (
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// Template instances have names of any length; a report must still fit its buffer.
const maxNameLength = 1000

func (s *Style) frames(t *sys.Text, trace stack.Trace) {
	number := uintptr(0)
	for _, pc := range trace {
		at, visible := stack.Locate(pc)
		if !visible || number >= uintptr(s.Callers) {
			continue
		}
		t.Add("    #")
		t.Decimal(number)
		t.Add(" ")
		t.Hex(uintptr(at.PC()))
		function(t, at)
		t.Add(" ")
		place(t, at)
		t.Add("\n")
		number++
	}
	if number == 0 {
		t.Add("    <empty stack>\n")
	}
	t.Add("\n")
}

func innermost(trace stack.Trace) (stack.Location, bool) {
	for _, pc := range trace {
		if at, visible := stack.Locate(pc); visible {
			return at, true
		}
	}
	return stack.Location{}, false
}

func function(t *sys.Text, at stack.Location) {
	if name := at.Function(); name != "" {
		t.Add(" in ")
		t.Name(name[:min(len(name), maxNameLength)])
	}
}

func place(t *sys.Text, at stack.Location) {
	if at.Module == nil {
		t.Add("(<unknown module>)")
		return
	}
	t.Add("(")
	t.Name(at.Module.Path)
	t.Add("+")
	t.Hex(uintptr(at.Addr))
	t.Add(")")
}
