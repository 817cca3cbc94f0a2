package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"

	"hoist/bench"
	"hoist/bench/workload"
)

// The chart's measures, in pixels.
const (
	chartWidth            = 760
	plotLeft, plotRight   = 140, 700
	plotTop, bottomMargin = 76, 12
	barHeight, groupGap   = 12, 8
)

// A tool is a variant as the chart shows it. The colours stay apart for colour-blind readers.
type tool struct{ variant, label, colour string }

func chartTools() []tool {
	return []tool{
		{full, "hoist", "#0072b2"},
		{bench.SanitizerName, "AddressSanitizer rebuild", "#e69f00"},
		{bench.MemcheckName, "Valgrind, with its defaults", "#a6adb5"},
	}
}

// A plot is a chart being drawn from the top down.
type plot struct {
	body      strings.Builder
	y         float64
	doublings float64 // that the axis spans
}

// chart draws each workload's slowdowns as bars from 1x, on a logarithmic axis.
func chart(all rows) string {
	p := &plot{y: plotTop, doublings: 1}
	for _, r := range all {
		for _, t := range chartTools() {
			if doublings := math.Ceil(math.Log2(r.Slowdown(t.variant))); doublings > p.doublings {
				p.doublings = doublings
			}
		}
	}
	p.heading("Geometric mean")
	groups := all.groups()
	for _, g := range slices.Backward(groups) {
		p.bars(g.name, g.rows)
	}
	for _, set := range []struct {
		title string
		rows  rows
	}{{"Tuning half", all.in(workload.Tuning)}, {"Held-out half", all.in(workload.HeldOut)}} {
		p.heading(set.title)
		for _, r := range set.rows {
			p.bars(r.Name, rows{r})
		}
	}
	return p.finish()
}

func (p *plot) x(slowdown float64) float64 {
	return plotLeft + (plotRight-plotLeft)*max(0, math.Log2(slowdown))/p.doublings
}

func (p *plot) text(x, y float64, attributes, text string) {
	fmt.Fprintf(&p.body, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes, html.EscapeString(text))
}

func (p *plot) rectangle(x, y, width, height float64, colour string) {
	fmt.Fprintf(&p.body, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n", x, y, width, height, colour)
}

func (p *plot) heading(title string) {
	p.text(12, p.y+14, `font-weight="bold"`, title)
	p.y += 22
}

func (p *plot) bars(label string, rs rows) {
	top := p.y
	for _, t := range chartTools() {
		if value := rs.mean(slowdown(t.variant)); !math.IsNaN(value) {
			p.rectangle(plotLeft, p.y, max(1, p.x(value)-plotLeft), barHeight-1, t.colour)
			p.text(p.x(value)+5, p.y+barHeight-2.5, `font-size="11"`, bench.Times(value))
			p.y += barHeight
		}
	}
	p.y = max(p.y, top+barHeight)
	p.text(plotLeft-8, (top+p.y)/2+4, `text-anchor="end"`, label)
	p.y += groupGap
}

// finish puts the title, legend and grid behind the bars, now that their height is known.
func (p *plot) finish() string {
	bars, height := p.body.String(), p.y+bottomMargin
	p.body.Reset()
	const title = "Run time over native (logarithmic; shorter is better)"
	fmt.Fprintf(&p.body, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" `+
		`font-family="sans-serif" font-size="13" fill="#1f2328" role="img">`+"\n<title>%s</title>\n", chartWidth, height, title)
	p.rectangle(0, 0, chartWidth, height, "#ffffff")
	p.text(12, 22, `font-size="15" font-weight="bold"`, title)
	x := 12.0
	for _, t := range chartTools() {
		p.rectangle(x, 34, 12, 12, t.colour)
		p.text(x+17, 45, "", t.label)
		x += 44 + 7*float64(len(t.label))
	}
	for doubling := range int(p.doublings) + 1 {
		at := p.x(float64(int(1) << doubling))
		p.rectangle(at-0.5, plotTop-2, 1, p.y-plotTop, "#e3e6ea")
		p.text(at, plotTop-7, `text-anchor="middle" font-size="11"`, fmt.Sprintf("%dx", 1<<doubling))
	}
	return p.body.String() + bars + "</svg>\n"
}
