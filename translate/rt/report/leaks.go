package report

import (
	"hoist/translate/rt/leak"
	"hoist/translate/rt/sys"
)

var leakNames = [leak.KindCount]struct{ title, total string }{
	leak.Definite:   {"Direct leak", "   definitely lost: "},
	leak.Indirect:   {"Indirect leak", "   indirectly lost: "},
	leak.Possible:   {"Possible leak", "     possibly lost: "},
	leak.Reachable:  {"Reachable memory", "   still reachable: "},
	leak.Suppressed: {"", "        suppressed: "},
}

// LeakHeadline appends the start of a report of leaks, which may list none that is an error.
func (s *Style) LeakHeadline(t *sys.Text, isError bool) {
	if isError {
		s.open(t, "ERROR", "LeakSanitizer")
		t.Add("detected memory leaks\n\n")
	} else {
		s.open(t, "NOTE", "LeakSanitizer")
		t.Add("blocks were not freed\n\n")
	}
}

// Leak appends one group of blocks.
func (s *Style) Leak(t *sys.Text, g *leak.Group) {
	t.Add(leakNames[g.Kind].title, " of ")
	t.Decimal(g.Bytes)
	t.Add(" byte(s) in ")
	t.Decimal(g.Blocks)
	t.Add(" object(s) allocated from:\n")
	s.frames(t, g.Stack.Trace())
}

// LeakTotals appends the totals of every kind, in Valgrind's words.
func (s *Style) LeakTotals(t *sys.Text, totals *[leak.KindCount]leak.Total) {
	s.prefix(t)
	t.Add("LEAK SUMMARY:\n")
	for kind := range totals {
		s.prefix(t)
		t.Add(leakNames[kind].total)
		t.Decimal(totals[kind].Bytes)
		t.Add(" bytes in ")
		t.Decimal(totals[kind].Blocks)
		t.Add(" blocks\n")
	}
}

// LeakSummary appends the end of a report of leaks.
func (s *Style) LeakSummary(t *sys.Text, leaked leak.Total, isError bool) {
	t.Add("SUMMARY: ", s.tool(addressSanitizer), ": ")
	t.Decimal(leaked.Bytes)
	if isError {
		t.Add(" byte(s) leaked in ")
	} else {
		t.Add(" byte(s) not freed in ")
	}
	t.Decimal(leaked.Blocks)
	t.Add(" allocation(s).\n")
}
