package main

import (
	"errors"
	"math"
	"slices"
	"strings"

	"hoist/bench"
	"hoist/bench/workload"
)

// The levels that tables refer to.
const none, local, full = "none", "local", "full"

// results is all that a session measured. A figure that is derived from something it did not
// measure is NaN.
type results struct {
	machine      string
	runs         int
	rows         rows
	start        *bench.Comparison // nil if not measured
	translations []translation     // from the smallest up
	tools        []toolRun
}

// A row is one workload's measurements.
type row struct {
	workload workload.Workload
	*bench.Comparison
}

type rows []row

func (r *results) faults() error {
	var faults []error
	for _, row := range r.rows {
		c := *row.Comparison
		c.Series = slices.DeleteFunc(slices.Clone(c.Series), isStrictReport)
		faults = append(faults, c.Faults())
	}
	if r.start != nil {
		faults = append(faults, r.start.Faults())
	}
	return errors.Join(faults...)
}

func (rs rows) where(keep func(row) bool) rows {
	return slices.DeleteFunc(slices.Clone(rs), func(r row) bool { return !keep(r) })
}

func (rs rows) inMean() rows { return rs.where(func(r row) bool { return r.workload.InMean() }) }

func (rs rows) drivers() rows { return rs.where(func(r row) bool { return r.workload.IsDriver() }) }

func (rs rows) in(set workload.Set) rows {
	return rs.where(func(r row) bool { return r.workload.Set == set })
}

func (rs rows) mean(figure func(row) float64) float64 { return bench.GeometricMean(rs, figure) }

// variants returns the variants that any row has, without native.
func (rs rows) variants() (all []bench.Variant) {
	for _, r := range rs {
		for _, s := range r.Series[1:] {
			if !slices.ContainsFunc(all, func(v bench.Variant) bool { return v.Name == s.Variant.Name }) {
				all = append(all, s.Variant)
			}
		}
	}
	// Not every row has the sanitizer, so it may have been met last.
	slices.SortStableFunc(all, func(a, b bench.Variant) int { return int(a.Tool) - int(b.Tool) })
	return all
}

func ratio(variant, base string) func(row) float64 {
	return func(r row) float64 { return r.Ratio(variant, base) }
}

func slowdown(variant string) func(row) float64 { return ratio(variant, bench.NativeName) }

// of makes a figure of a series into one of a row.
func of(variant string, figure func(*bench.Series) float64) func(row) float64 {
	return func(r row) float64 {
		if s := r.Of(variant); s != nil {
			return figure(s)
		}
		return math.NaN()
	}
}

func probes(variant string) func(row) float64 {
	return of(variant, func(s *bench.Series) float64 {
		if s.Executed == nil {
			return math.NaN()
		}
		return float64(s.Executed.Probes)
	})
}

// probesLeft is the fraction of level none's probes that a variant still executes.
func probesLeft(variant string) func(row) float64 {
	return func(r row) float64 { return probes(variant)(r) / probes(none)(r) }
}

// isStrictReport reports whether strict alignment stopped a workload. Programs for x86 may well
// make misaligned accesses, so that is a finding and not a fault.
func isStrictReport(s *bench.Series) bool {
	return s.Variant.Name == bench.StrictName && s.Fault != nil && strings.Contains(s.Samples[0].Stderr, "misaligned-access")
}
