package main

import (
	"fmt"
	"slices"

	"hoist/bench"
	"hoist/memcheck"
)

// optionalPasses returns the passes that can be turned off.
func optionalPasses() []memcheck.Reason {
	return slices.DeleteFunc(slices.Collect(memcheck.Optimizations()), func(p memcheck.Reason) bool { return p == memcheck.ReasonDirect })
}

// passVariants returns native, the lowest and highest levels, and the highest less each pass.
func passVariants() []bench.Variant {
	variants := []bench.Variant{bench.AtLevel(memcheck.None), bench.AtLevel(memcheck.Full)}
	for _, pass := range optionalPasses() {
		variants = append(variants, bench.Without(pass))
	}
	for i := range variants {
		variants[i].Count, variants[i].Options = true, nil // placed checks are not shown
	}
	return slices.Insert(variants, 0, bench.Variant{Name: bench.NativeName})
}

// passesMarkdown gives what comes back when each pass is off: probes as a share of level none's,
// and time as a share of native's.
func (r *results) passesMarkdown() string {
	table := bench.Table{{"pass", "what it does", "probes saved", "time saved"}}
	add := func(name, about, variant string) {
		saved := func(figure func(string) func(row) float64) string {
			return bench.Percent(r.rows.mean(figure(variant)) - r.rows.mean(figure(full)))
		}
		table.Add(name, about, saved(probesLeft), saved(leastSlowdown))
	}
	for _, pass := range optionalPasses() {
		add(pass.String(), pass.Summary(), bench.Without(pass).Name)
	}
	add("**all**", "`full` against `none`", none)
	return fmt.Sprintf("%s\n%v", r.conditions(), table)
}

// leastSlowdown compares shortest runs, because most passes save less than a median's noise.
func leastSlowdown(variant string) func(row) float64 {
	least := func(s *bench.Series) float64 { return s.Least().Seconds() }
	return func(r row) float64 { return of(variant, least)(r) / of(bench.NativeName, least)(r) }
}
