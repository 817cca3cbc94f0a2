package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"hoist/bench"
	"hoist/bench/workload"
)

// A target is a limit on a figure.
type target struct {
	what     string
	bound    bound
	limit    float64
	measured float64
	format   func(float64) string
}

type bound string

const (
	atMost  bound = "at most"
	atLeast bound = "at least"
	below   bound = "below"
)

func (t target) met() bool {
	return t.bound == atMost && t.measured <= t.limit || t.bound == atLeast && t.measured >= t.limit || t.bound == below && t.measured < t.limit
}

func (r *results) targetTable() bench.Table {
	table := bench.Table{{"what", "target", "measured", "verdict"}}
	for _, t := range slices.Concat(r.timeTargets(), r.memoryTargets(), r.specialTargets(), r.costTargets()) {
		if math.IsNaN(t.measured) || math.IsNaN(t.limit) {
			continue
		}
		verdict := "**missed**"
		if t.met() {
			verdict = "met"
		}
		table.Add(t.what, fmt.Sprint(t.bound, " ", t.format(t.limit)), t.format(t.measured), verdict)
	}
	return table
}

func (r *results) timeTargets() []target {
	all := r.rows.inMean()
	drivers := all.drivers()
	overhead := func(variant string) float64 { return drivers.mean(slowdown(variant)) - 1 }
	clean := all.where(func(r row) bool { return !slices.ContainsFunc(r.Series, isStrictReport) })
	return []target{
		{"run time, mean", atMost, 1.5, all.mean(slowdown(full)), bench.Times},
		{"run time, mean: the goal", atMost, 1.2, all.mean(slowdown(full)), bench.Times},
		{"run time, worst workload", atMost, 2.2, all.worst(slowdown(full)), bench.Times},
		{"overhead on the drivers, against half of ASan's", atMost, overhead(bench.SanitizerName) / 2, overhead(full), bench.Percent},
		{"time over ASan's, worst driver", atMost, 1, drivers.worst(ratio(full, bench.SanitizerName)), bench.Times},
		{"Valgrind's time over hoist's, mean", atLeast, 10, all.mean(ratio(bench.ValgrindName, full)), bench.Times},
		{"run time with no checks, mean", atMost, 1.03, all.mean(slowdown(bench.NoChecksName)), bench.Times},
		{"probes that `full` saves over `none`, mean", atLeast, 0.6, 1 - all.mean(probesLeft(full)), bench.Percent},
		{fmt.Sprintf("`--align=strict` over the default, mean of the %d clean workloads", len(clean)), atMost, 1.1, clean.mean(ratio(bench.StrictName, full)), bench.Times},
	}
}

// isStrictReport reports whether strict alignment stopped a workload. Programs for x86 may well
// make misaligned accesses, so that is a finding and not a fault.
func isStrictReport(s *bench.Series) bool {
	return s.Variant.Name == bench.StrictName && s.Fault != nil && strings.Contains(s.Samples[0].Stderr, "misaligned-access")
}

func (r *results) memoryTargets() []target {
	all := r.rows.inMean()
	allowance := func(r row) float64 { return 1.5*megabytes(bench.NativeName)(r) + 40 }
	return []target{
		{"peak memory, mean, against 1.5x native plus 40 MB", atMost, all.mean(allowance), all.mean(megabytes(full)), inMegabytes},
		{"peak memory on the drivers, mean, against ASan's", below, all.drivers().mean(megabytes(bench.SanitizerName)), all.drivers().mean(megabytes(full)), inMegabytes},
	}
}

func inMegabytes(n float64) string { return bench.Figure("%.0f MB", n) }

func (r *results) specialTargets() []target {
	scaling := func(variant string) float64 {
		return r.rows.named(workload.TwoThreads).mean(seconds(variant)) / r.rows.named(workload.OneThread).mean(seconds(variant))
	}
	const noise = 1.05
	return []target{
		{"dense numeric loops, worst", atMost, 1.1, r.rows.in(workload.Numeric).worst(slowdown(full)), bench.Times},
		{"short loops, `full` over `local`", atMost, noise, r.rows.named(workload.ShortLoops).worst(ratio(full, local)), bench.Times},
		{"data made of the poison byte", atMost, 4, r.rows.named(workload.Poison).worst(slowdown(full)), bench.Times},
		{"two allocating threads over one, against native's plus 5%", atMost, noise * scaling(bench.NativeName), scaling(full), bench.Times},
	}
}

func (r *results) costTargets() (targets []target) {
	if r.start != nil {
		targets = append(targets,
			target{"Valgrind's start over a warm `hoist run true`", atLeast, 20, r.start.Ratio(bench.ValgrindName, full), bench.Times},
			target{"a cold `hoist run true` over Valgrind's start", atMost, 5, r.start.Ratio(cold, bench.ValgrindName), bench.Times})
	}
	peak := func(t translation) float64 { return float64(t.Peak) / float64(bench.MB) }
	return append(targets,
		target{"translating over decoding, worst image", atMost, 15, largest(r.translations, translation.overDecoding), bench.Times},
		target{"peak memory of translating, worst image", below, 3 << 10, largest(r.translations, peak), inMegabytes},
		target{"time to translate ten times the code", atMost, 12, tenfold(r.translations), bench.Times})
}

func (t translation) overDecoding() float64 { return float64(t.Wall) / float64(t.decoding) }

// tenfold returns what ten times the code costs, by the power law through the first and last images.
func tenfold(ts []translation) float64 {
	if len(ts) < 2 {
		return math.NaN()
	}
	small, large := ts[0], ts[len(ts)-1]
	return math.Pow(10, math.Log(float64(large.Wall)/float64(small.Wall))/math.Log(float64(large.instructions)/float64(small.instructions)))
}
