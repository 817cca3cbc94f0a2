package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A Table is rows of cells, of which the first row is the heading.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// String returns the table as Markdown, padded so that it also reads well on a terminal.
// Columns of figures are aligned on the right.
func (t Table) String() string {
	rule := make([]string, len(t[0]))
	rows := slices.Insert(slices.Clone(t), 1, rule)
	lines := make([]string, len(rows))
	for column := range rule {
		width, figures := t.measure(column)
		if rule[column] = strings.Repeat("-", width); figures {
			rule[column] = rule[column][1:] + ":"
		} else {
			width = -width
		}
		for i, row := range rows {
			lines[i] += fmt.Sprintf("| %*s ", width, cell(row, column))
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}

func (t Table) measure(column int) (width int, figures bool) {
	const narrowest = 3
	width = narrowest
	for i, row := range t {
		text := cell(row, column)
		width = max(width, utf8.RuneCountInString(text))
		figures = figures || i > 0 && text != "" && text[0] >= '0' && text[0] <= '9'
	}
	return width, figures
}

func cell(row []string, column int) string {
	if column >= len(row) {
		return ""
	}
	return strings.ReplaceAll(row[column], "|", `\|`)
}

// Missing stands in a cell for a figure that was not measured.
const Missing = "-"

// Figure formats a value, or returns Missing if it is NaN.
func Figure(format string, value float64) string {
	if math.IsNaN(value) {
		return Missing
	}
	return fmt.Sprintf(format, value)
}

// Times formats a ratio.
func Times(ratio float64) string {
	if ratio >= 10 {
		return Figure("%.1fx", ratio)
	}
	return Figure("%.2fx", ratio)
}

// Percent formats a fraction.
func Percent(fraction float64) string { return Figure("%.1f%%", 100*fraction) }

// Time formats a duration.
func Time(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 10:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// Count formats a number with its thousands apart.
func Count(n uint64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// Table returns a row for each variant.
func (c *Comparison) Table() Table {
	t := Table{{"variant", "time", "spread", "slowdown", "CPU", "memory", "checks placed", "probes run", "other checks run"}}
	for _, s := range c.Series {
		if s.Fault != nil {
			t.Add(s.Variant.Name, "differs")
			continue
		}
		placed, probes, others := Missing, Missing, Missing
		if s.Placed != nil {
			placed = Count(uint64(*s.Placed))
		}
		if e := s.Executed; e != nil {
			probes, others = Count(e.Probes), Count(e.Alignments+e.Ranges+e.Exact+e.Invalidations)
		}
		t.Add(s.Variant.Name, Time(s.Wall()), Percent(s.Spread()), Times(c.Slowdown(s.Variant.Name)), Time(s.CPU()), s.Peak().String(), placed, probes, others)
	}
	return t
}

// InvalidationTable returns a row for each variant that has invalidation checks, or nil.
func (c *Comparison) InvalidationTable() Table {
	t := Table{{"variant", "accesses that may touch code", "proved safe", "covered by another", "checks placed", "checks run"}}
	for _, s := range c.Series {
		if n := s.Invalidation; n.Accesses > 0 && s.Executed != nil {
			t.Add(s.Variant.Name, Count(uint64(n.Accesses)), Count(uint64(n.Discharged)), Count(uint64(n.Covered)), Count(uint64(n.Placed)), Count(s.Executed.Invalidations))
		}
	}
	if len(t) == 1 {
		return nil
	}
	return t
}
