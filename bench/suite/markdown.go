package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"hoist/bench"
	"hoist/bench/workload"
)

// markdown returns the results as sections of a page. Those with nothing measured are left out.
func (r *results) markdown() string {
	all := r.rows.inMean()
	extra := r.rows.where(func(r row) bool { return !r.workload.InMean() && r.workload.Set != workload.Heap })
	var page strings.Builder
	page.WriteString(r.conditions())
	for _, section := range []struct {
		title string
		table bench.Table
	}{
		{"Run time", all.timeTable()},
		{"Outside the mean", extra.timeTable()},
		{"Heap patterns: CPU time and peak memory", r.rows.in(workload.Heap).resourceTable()},
		{"CPU time and peak memory", all.resourceTable()},
		{"Checks", r.rows.checkTable()},
		{"Start-up", r.startTable()},
		{"Translation", r.translationTable()},
		{"Other commands", r.toolTable()},
	} {
		if len(section.table) > 1 {
			fmt.Fprintf(&page, "\n### %s\n\n%v", section.title, section.table)
		}
	}
	if err := r.faults(); err != nil {
		fmt.Fprintf(&page, "\n### Runs that differed from native\n\n    %s\n",
			strings.ReplaceAll(err.Error(), "\n", "\n    "))
	}
	return page.String()
}

func (r *results) conditions() string {
	return fmt.Sprintf("Measured on %s. Timed runs of each variant: %d.\n", r.machine, r.runs)
}

// A group is rows that have a mean of their own.
type group struct {
	name string
	rows rows
}

func (rs rows) groups() []group {
	all := rs.inMean()
	groups := []group{{"tuning half", all.in(workload.Tuning)}, {"held-out half", all.in(workload.HeldOut)}, {"drivers", all.drivers()}}
	groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.rows) < 2 || len(g.rows) == len(all) })
	if len(all) > 1 {
		groups = append(groups, group{"all", all})
	}
	return groups
}

func (rs rows) timeTable() bench.Table {
	variants := rs.variants()
	table := bench.Table{{"workload", "set", bench.NativeName}}
	for _, v := range variants {
		table[0] = append(table[0], v.Name)
	}
	for _, r := range rs {
		native := r.Series[0]
		cells := []string{r.Name, string(r.workload.Set), bench.Time(native.Wall()) + spread(native)}
		for _, v := range variants {
			cells = append(cells, r.timeCell(v.Name))
		}
		table.Add(cells...)
	}
	if len(variants) == 0 {
		return table
	}
	for _, g := range rs.groups() {
		cells := []string{"**mean**", g.name, ""}
		for _, v := range variants {
			cells = append(cells, bench.Times(g.rows.mean(slowdown(v.Name))))
		}
		table.Add(cells...)
	}
	return table
}

func (r row) timeCell(variant string) string {
	i := slices.IndexFunc(r.Series, func(s *bench.Series) bool { return s.Variant.Name == variant })
	switch {
	case i < 0:
		return bench.Missing
	case isStrictReport(r.Series[i]):
		return "reports"
	case r.Series[i].Fault != nil:
		return "differs"
	}
	return bench.Times(r.Slowdown(variant)) + spread(r.Series[i])
}

func spread(s *bench.Series) string {
	if math.IsNaN(s.Spread()) {
		return ""
	}
	return fmt.Sprintf(" ±%.0f%%", 100*s.Spread())
}

// resourceTable leaves out hoist's other variants if it has full, from which they differ little.
func (rs rows) resourceTable() bench.Table {
	variants := rs.variants()
	if slices.ContainsFunc(variants, func(v bench.Variant) bool { return v.Name == full }) {
		variants = slices.DeleteFunc(variants, func(v bench.Variant) bool {
			return v.Tool == bench.Hoist && v.Name != full && v.Name != bench.UndefinedName
		})
	}
	variants = slices.Insert(variants, 0, bench.Variant{Name: bench.NativeName})
	table := bench.Table{{"workload"}}
	for _, v := range variants {
		table[0] = append(table[0], v.Name)
	}
	for _, r := range rs {
		cells := []string{r.Name}
		for _, v := range variants {
			if s := r.Of(v.Name); s != nil {
				cells = append(cells, fmt.Sprint(bench.Time(s.CPU()), ", ", s.Peak()))
			} else {
				cells = append(cells, bench.Missing)
			}
		}
		table.Add(cells...)
	}
	return table
}

func (rs rows) checkTable() bench.Table {
	table := bench.Table{{"workload", "variant", "placed", "probes", "of `none`'s", "alignments", "ranges", "exact"}}
	for _, r := range rs {
		for _, s := range r.Series {
			e, name, placed := s.Executed, s.Variant.Name, bench.Missing
			if s.Placed != nil {
				placed = bench.Count(uint64(*s.Placed))
			}
			if e != nil {
				table.Add(r.Name, name, placed, bench.Count(e.Probes), bench.Percent(probesLeft(name)(r)),
					bench.Count(e.Alignments), bench.Count(e.Ranges), bench.Count(e.Exact))
			} else if s.Variant.Count && s.Variant.Tool == bench.Hoist {
				table.Add(r.Name, name, placed, "not reported")
			}
		}
	}
	for _, g := range rs.groups() {
		if left := g.rows.mean(probesLeft(full)); !math.IsNaN(left) {
			table.Add("**mean**, "+g.name, full, "", "", bench.Percent(left))
		}
	}
	return table
}

func (r *results) startTable() bench.Table {
	if r.start == nil {
		return nil
	}
	table := bench.Table{{"`true`", "time"}}
	for _, v := range [][2]string{{bench.NativeName, "native"}, {full, "hoist, warm cache"}, {cold, "hoist, empty cache"}, {bench.ValgrindName, "Valgrind"}} {
		if s := r.start.Of(v[0]); s != nil {
			table.Add(v[1], bench.Time(s.Wall())+spread(s))
		}
	}
	return table
}

func (r *results) translationTable() bench.Table {
	table := bench.Table{{"image", "instructions", "x86asm", "translating", "ratio", "CPU", "peak memory"}}
	for _, t := range r.translations {
		table.Add(t.name, bench.Count(uint64(t.instructions)), bench.Time(t.decoding), bench.Time(t.Wall), bench.Times(float64(t.Wall)/float64(t.decoding)), bench.Time(t.CPU), t.Peak.String())
	}
	return table
}

func (r *results) toolTable() bench.Table {
	table := bench.Table{{"command", "image", "time", "CPU", "peak memory"}}
	for _, t := range r.tools {
		table.Add("`hoist "+t.command+"`", t.image, bench.Time(t.Wall), bench.Time(t.CPU), t.Peak.String())
	}
	return table
}
