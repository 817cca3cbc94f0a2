package report

// This file writes the headings and summaries around reports.

// LeakHeadline starts a list of leaks, of which none may be an error.
func (t Text) LeakHeadline(pid uintptr, isError bool) {
	if isError {
		t.open(pid, "ERROR", "LeakSanitizer")
		t.Add("detected memory leaks\n\n")
	} else {
		t.open(pid, "NOTE", "LeakSanitizer")
		t.Add("blocks were not freed\n\n")
	}
}

var totalLabels = [LeakKindCount]string{
	Definite:   "   definitely lost",
	Indirect:   "   indirectly lost",
	Possible:   "     possibly lost",
	Reachable:  "   still reachable",
	Suppressed: "        suppressed",
}

// Label returns the words for the kind's total, aligned to the right.
func (k LeakKind) Label() string { return totalLabels[k] }

// LeakTotals appends the totals of every kind, in Valgrind's words.
func (t Text) LeakTotals(pid uintptr, totals *[LeakKindCount]Total) {
	t.prefix(pid)
	t.Add("LEAK SUMMARY:\n")
	for kind := range totals {
		t.prefix(pid)
		t.Add(totalLabels[kind])
		t.number(": ", totals[kind].Bytes)
		t.number(" bytes in ", totals[kind].Blocks)
		t.Add(" blocks\n")
	}
}

// LeakSummary ends a list of leaks.
func (t Text) LeakSummary(listed Total, isError bool) {
	t.Add("SUMMARY: ", t.tool(addressSanitizer))
	if t.number(": ", listed.Bytes); isError {
		t.number(" byte(s) leaked in ", listed.Blocks)
	} else {
		t.number(" byte(s) not freed in ", listed.Blocks)
	}
	t.Add(" allocation(s).\n")
}

// Counts appends the line that ends a run which went on after errors.
func (t Text) Counts(pid, errors, contexts, suppressed uintptr) {
	t.prefix(pid)
	t.number("ERROR SUMMARY: ", errors)
	t.number(" errors from ", contexts)
	t.number(" contexts (suppressed: ", suppressed)
	t.Add(")\n")
}

// FailedChild appends the line that blames a process for the run's failure.
func (t Text) FailedChild(pid, child uintptr, program string, reportFollows bool) {
	t.prefix(pid)
	t.number("hoist: the run fails because of process ", child)
	t.Add(" (")
	t.Name(program)
	if t.Add(")"); reportFollows {
		t.Add(", which reported this elsewhere:")
	}
	t.Add("\n")
}
