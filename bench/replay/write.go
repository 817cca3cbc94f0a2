package replay

import (
	"io"

	"hoist/internal/jsontext"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/report/jsonreport"
)

// WriteText writes each group with its innermost frames, and then the totals.
func (r *Result) WriteText(w io.Writer) error {
	text := sys.NewText(make([]byte, (len(r.Groups)+1)*64<<10))
	count := func(n int, noun string) {
		if text.Decimal(uintptr(n)); n == 1 {
			text.Add(" ", noun)
		} else {
			text.Add(" ", noun, "s")
		}
	}
	for _, g := range r.Groups {
		text.Add(g.Kind, ": ")
		count(g.Inputs, "input")
		text.Add("; the smallest has ")
		count(int(g.Smallest.Size), "byte")
		text.Add(": ")
		text.Name(g.Smallest.Path)
		text.Add("\n")
		for i, f := range g.Frames() {
			report.Text{Text: &text}.Frame(i, &f)
		}
		text.Add("\n")
	}
	count(r.Inputs, "input")
	text.Add(", ")
	text.Decimal(uintptr(r.Clean))
	text.Add(" clean, ")
	count(len(r.Groups), "distinct error")
	_, err := io.WriteString(w, text.String()+"\n")
	return err
}

// WriteJSON writes one object, in which each group has the whole report of its smallest input.
func (r *Result) WriteJSON(w io.Writer) error {
	type group struct {
		Kind     string             `json:"kind"`
		Inputs   int                `json:"inputs"`
		Smallest string             `json:"smallest"`
		Size     int64              `json:"size"`
		Report   *jsonreport.Report `json:"report,omitempty"`
	}
	groups := make([]group, len(r.Groups))
	for i, g := range r.Groups {
		if groups[i] = (group{g.Kind, g.Inputs, g.Smallest.Path, g.Smallest.Size, nil}); g.Report != nil {
			groups[i].Report = new(jsonreport.From(g.Report))
		}
	}
	return jsontext.NewEncoder(w).Encode(map[string]any{"inputs": r.Inputs, "clean": r.Clean, "groups": groups})
}
