package view

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"hoist/memcheck"
	"hoist/x86/cfg"
)

// WriteText writes each function's disassembly with its guards and verdicts, and then the totals.
func (s *Subject) WriteText(w io.Writer) error { return s.write(w, textFormat{s}) }

type textFormat struct{ *Subject }

// The columns at which the parts of a line start.
const (
	marksColumn   = 10
	codeColumn    = 16
	verdictColumn = 62
)

func (textFormat) begin(*bytes.Buffer) error { return nil }

func (t textFormat) function(out *bytes.Buffer, f *cfg.Func, plan *memcheck.Plan, own *totals) error {
	fmt.Fprintf(out, "%v %s: level %v, accesses %d, remaining checks %d\n", f.Entry, t.Name(f.String()), plan.Level, own.accesses, own.remaining)
	if why := t.Planner.Hooks().WhyUnchecked(f); why != "" {
		fmt.Fprintf(out, "%*snot checked: %s\n", codeColumn, "", why)
	}
	for l := range lines(t.Program, f, plan) {
		for i := range l.guards {
			text := describeGuard(f, &l.guards[i])
			if t.Forms {
				text += l.guards[i].Form()
			}
			fmt.Fprintf(out, "%*sg%d: %s\n", codeColumn, "", int(l.firstGuard)+i, text)
		}
		for _, r := range l.reentries {
			fmt.Fprintf(out, "%*s%s\n", codeColumn, "", describeReentry(r))
		}
		for i := range l.bounds {
			fmt.Fprintf(out, "%*s%s\n", codeColumn, "", describeBound(f, &l.bounds[i]))
		}
		writeLine(out, l)
	}
	return out.WriteByte('\n')
}

// writeLine avoids fmt, which would take longer than the planning.
func writeLine(out *bytes.Buffer, l *line) {
	start := out.Len()
	padTo := func(column int) { out.WriteString(strings.Repeat(" ", max(1, start+column-out.Len()))) }
	out.WriteString(l.addr.String())
	padTo(marksColumn)
	out.WriteString(strings.Repeat("|", min(l.depth, codeColumn-marksColumn-2)))
	if l.startsLoop {
		out.WriteByte('>')
	}
	padTo(codeColumn)
	out.WriteString(l.text)
	separator := ""
	for i := range l.accesses {
		for c, v := range listedVerdictsOf(&l.accesses[i]) {
			if separator == "" {
				padTo(verdictColumn)
			}
			out.WriteString(separator)
			out.WriteString(describeVerdict(c, v))
			separator = ", "
		}
		separator = "; "
	}
	out.WriteByte('\n')
}

func (textFormat) end(out *bytes.Buffer, all *totals) error {
	t := all.tally()
	fmt.Fprintf(out, "total: functions %d, instructions %d, accesses %d, remaining checks %d, probes %d\n",
		t.Functions, t.Instructions, t.Accesses, t.Remaining, t.Probes)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\ncheck\tfate\tpass\tcount\treason\n")
	for _, row := range t.Checks {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", row.Kind, row.Fate, row.Pass, row.Count, row.Reason)
	}
	fmt.Fprint(table, "\nguard\tpass\tcount\n")
	for _, row := range t.Guards {
		fmt.Fprintf(table, "%s\t%s\t%d\n", row.Kind, row.Pass, row.Count)
	}
	return table.Flush()
}
