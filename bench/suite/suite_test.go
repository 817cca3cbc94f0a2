package main

import (
	"encoding/xml"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/bench"
	"hoist/bench/workload"
	"hoist/internal/testprog"
)

func TestMain(m *testing.M) { testprog.Main(m) }

// figures gives a variant's milliseconds, megabytes and probes.
type figures map[string][3]int

func madeUp(t *testing.T, name string, measured figures) row {
	all := workload.All()
	r := row{all[slices.IndexFunc(all, func(w workload.Workload) bool { return w.Name == name })], &bench.Comparison{Name: name}}
	standard, err := bench.ParseVariants([]string{bench.SanitizerName, bench.MemcheckName})
	require.NoError(t, err)
	for _, v := range append(passVariants(), standard[1:]...) {
		if f, ok := measured[v.Name]; ok {
			s := &bench.Series{Variant: v, Samples: []bench.Sample{{Wall: time.Duration(f[0]) * time.Millisecond, Peak: bench.Bytes(f[1]) * bench.MB}}}
			if f[2] > 0 {
				s.Executed = &bench.Executed{Probes: uint64(f[2])}
			}
			r.Series = append(r.Series, s)
		}
	}
	return r
}

func madeUpResults(t *testing.T) *results {
	return &results{
		rows: rows{
			madeUp(t, "gzip", figures{"native": {100, 40}, none: {400, 0, 1000}, full: {100, 50, 100}, "no-affine": {200, 0, 400}, "valgrind-undefined": {1600}}),
			madeUp(t, "chase", figures{"native": {200, 40}, none: {800, 0, 1000}, full: {512, 162, 900}, "no-affine": {900, 0, 900}, "asan": {400, 300}, "valgrind-undefined": {2048}}),
		},
	}
}

func TestAFailedRunLeavesNoMean(t *testing.T) {
	r := madeUpResults(t)
	r.rows[1].Of(full).Fault = errors.New("crashed")
	page := r.markdown()
	assert.Regexp(t, `\*\*mean\*\* +\| all +\| +\| +4.00x \| +- \|`, page)
	assert.Contains(t, page, "chase: full: crashed")
	assert.Error(t, r.faults())
}

func TestPassShares(t *testing.T) {
	r := madeUpResults(t)
	r.rows = r.rows.inMean()
	page := r.passesMarkdown()
	assert.Regexp(t, `\| affine .* 30.0% \| +140.0% \|`, page)
	assert.Regexp(t, `\| \*\*all\*\* .* 70.0% \| +240.0% \|`, page)
}

func TestChartIsSVGWithBarsToScale(t *testing.T) {
	var svg struct {
		Rectangles []struct {
			Width float64 `xml:"width,attr"`
			Fill  string  `xml:"fill,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(chart(madeUpResults(t).rows.inMean())), &svg))
	assert.Subset(t, svg.Texts, []string{"gzip", "chase", "1.60x", "16.0x"})
	var widths []float64
	for _, r := range svg.Rectangles {
		if r.Fill == chartTools()[1].colour {
			widths = append(widths, r.Width)
		}
	}
	assert.Equal(t, []float64{(plotRight - plotLeft) / 4}, widths[1:], "after the legend, 2x on an axis up to 16x")
}

func TestThePageHasItsRegionsAndNamesEveryWorkload(t *testing.T) {
	content, err := os.ReadFile("../../docs/performance.md")
	require.NoError(t, err)
	page := string(content)
	for _, region := range []string{resultsRegion, passesRegion} {
		page, err = replaceRegion(page, region, "stale\n")
		require.NoError(t, err)
		page, err = replaceRegion(page, region, "fresh "+region+"\n")
		require.NoError(t, err)
	}
	assert.Regexp(t, `(?s)^# Performance.*fresh results.*fresh passes.*## Method`, page)
	assert.NotContains(t, page, "stale\n")
	for _, w := range workload.All() {
		assert.Regexp(t, `\| `+w.Name+` +\| `+string(w.Set)+` +\|`, page)
	}
	_, err = replaceRegion(page, "absent", "")
	assert.ErrorContains(t, err, "no region")
}

func runSuite(t *testing.T, flags string) string {
	c, err := parseFlags(append(strings.Fields(flags), "-small", "-runs=1", "-hoist", testprog.Hoist(t), "-work", t.TempDir()))
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, c.run(&out))
	return out.String()
}

func TestSuiteFillsEverySection(t *testing.T) {
	testprog.SkipIfShort(t)
	page := runSuite(t, "-workloads chase,poison,sparse,start,translation,tools -variants full,asan,valgrind -count full")
	assert.Equal(t, []string{
		"### Run time", "### Outside the mean", "### Heap patterns: CPU time and peak memory", "### CPU time and peak memory",
		"### Checks", "### Start-up", "### Translation", "### Other commands",
	}, regexp.MustCompile(`### .*`).FindAllString(page, -1))
	assert.Regexp(t, `\| chase +\| held-out \|.* ms( \| +[\d.]+x){3} \|`, page)
	assert.Regexp(t, `\| chase +\| full +\| +\d+ \| +[1-9][\d,]+ \|`, page)
	for _, command := range []string{"plan", "calls --func", "corpus", "symbolize"} {
		assert.Regexp(t, "`hoist "+command+"` +\\| libc ", page)
	}
}

func TestPrintedCommandsRun(t *testing.T) {
	testprog.SkipIfShort(t)
	out := testprog.Output(t, "sh", "-ec", runSuite(t, "-workloads lua -variants native -print"))
	assert.Regexp(t, `^\d+\t`, out)
}

func TestBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"-workloads luna":            `unknown workload "luna"`,
		"-variants fast":             `unknown variant "fast"`,
		"-variants full -count none": `cannot count "none"`,
		"-passes -variants full":     "chooses its own variants",
		"lua":                        `unexpected argument "lua"`,
	} {
		_, err := parseFlags(strings.Fields(flags))
		assert.ErrorContains(t, err, want)
	}
}
