// Package sarif writes reports as a log in SARIF 2.1.0, which code hosts show on a pull request.
//
// A log is Begin, then its results with Separator between them, then End. So it can be written as
// reports come, and extended by cutting End off.
package sarif

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"hoist/report"
)

// The fixed parts of a log.
const (
	Separator = ","
	End       = "\n]}]}\n"
)

// Begin returns the start of a log, with a rule for each kind of report.
func Begin() string {
	type rule struct {
		ID          string  `json:"id"`
		Description message `json:"shortDescription"`
	}
	var rules []rule
	for kind := range report.KindCount {
		rules = append(rules, rule{kind.String(), message{kind.String()}})
	}
	return fmt.Sprintf(`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"hoist","rules":%s}},"results":[`, encode(rules))
}

type (
	result struct {
		RuleID    string     `json:"ruleId"`
		Level     string     `json:"level"`
		Message   message    `json:"message"`
		Locations []location `json:"locations,omitempty"`
		Stacks    []stack    `json:"stacks"`
	}
	message struct {
		Text string `json:"text"`
	}
	stack struct {
		Message message `json:"message"`
		Frames  []frame `json:"frames"`
	}
	frame struct {
		Location location `json:"location"`
		Module   string   `json:"module,omitempty"`
	}
	location struct {
		Physical physicalLocation  `json:"physicalLocation,omitzero"`
		Logical  []logicalLocation `json:"logicalLocations,omitempty"`
	}
	physicalLocation struct {
		Artifact artifact `json:"artifactLocation"`
		Region   region   `json:"region,omitzero"`
	}
	artifact struct {
		URI  string `json:"uri"`
		Base string `json:"uriBaseId,omitempty"`
	}
	region struct {
		StartLine int `json:"startLine"`
	}
	logicalLocation struct {
		Name string `json:"fullyQualifiedName"`
	}
)

// Result returns the result for a report, on a line of its own.
func Result(r *report.Report) string {
	headline := report.Phrase(func(t report.Text) { t.Headline(r) })
	out := result{RuleID: r.Kind.String(), Level: "error", Message: message{headline}, Stacks: []stack{stackOf(inThread("here", r, r.Thread), r.Stack)}}
	switch {
	case r.Kind.Is(report.Warning) || r.Kind == report.PossibleLeak:
		out.Level = "warning"
	case r.Kind == report.ReachableMemory:
		out.Level = "note"
	}
	if r.Kind == report.Uninitialized {
		out.Message.Text += ". " + report.Phrase(func(t report.Text) { t.Use(r) })
	}
	if o := &r.Origin; o.Kind != report.NoOrigin {
		out.Stacks = append(out.Stacks, stackOf(report.Phrase(func(t report.Text) { t.Origin(o) }), o.Stack))
	}
	if v := &r.Variable; v.Start != 0 {
		out.Message.Text += ", " + report.Phrase(func(t report.Text) { t.Variable(r.Address, v) })
	}
	if b := &r.Block; b.Start != 0 {
		distance, where := b.Position(r.Address)
		out.Message.Text += fmt.Sprintf(", %d bytes %s a block of %d bytes", distance, where, b.Size)
		if b.Freed {
			out.Stacks = append(out.Stacks, stackOf(inThread("freed", r, b.Free.Thread), b.Free.Stack))
		}
		out.Stacks = append(out.Stacks, stackOf(inThread("allocated", r, b.Allocation.Thread), b.Allocation.Stack))
	}
	for i := range r.Creations {
		title := report.Phrase(func(t report.Text) { t.Creation(r, &r.Creations[i]) })
		out.Stacks = append(out.Stacks, stackOf(title, r.Creations[i].Creator.Stack))
	}
	out.Locations = blame(out.Stacks[0].Frames)
	return "\n" + encode(out)
}

// inThread adds the thread to the title of a stack, unless the report has only the main one.
func inThread(title string, r *report.Report, id report.Thread) string {
	if len(r.Creations) == 0 {
		return title
	}
	return title + " in thread " + report.Phrase(func(t report.Text) { t.NamedThread(r, id) })
}

// blame chooses the innermost frame in a repository, or else in any source file, or else in any module.
func blame(frames []frame) []location {
	for _, fits := range []func(frame) bool{
		func(f frame) bool { return f.Location.Physical.Artifact.Base != "" },
		func(f frame) bool { return f.Location.Physical.Region.StartLine != 0 },
		func(f frame) bool { return f.Module != "" },
	} {
		if i := slices.IndexFunc(frames, fits); i >= 0 {
			return []location{frames[i].Location}
		}
	}
	return nil
}

func stackOf(title string, frames []report.Frame) stack {
	out := stack{message{title}, make([]frame, len(frames))}
	for i, f := range frames {
		at := &out.Frames[i].Location
		if out.Frames[i].Module = f.Module; f.File != "" {
			at.Physical = physicalLocation{sourceFile(f.File), region{f.Line}}
		} else if f.Module != "" {
			at.Physical.Artifact.URI = uri(f.Module)
		}
		if f.Function != "" {
			at.Logical = []logicalLocation{{f.Function}}
		}
	}
	return out
}

// sourceFile names a file from the root of its Git repository, as code hosts need it.
func sourceFile(path string) artifact {
	for root := filepath.Dir(path); filepath.IsAbs(root) && root != "/"; root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			return artifact{uri(filepath.Clean(path)[len(root)+1:]), "%SRCROOT%"}
		}
	}
	return artifact{URI: uri(path)}
}

func uri(path string) string {
	u := url.URL{Path: path}
	if filepath.IsAbs(path) {
		u.Scheme = "file"
	}
	return u.String()
}

func encode(value any) string {
	text, _ := json.Marshal(value) // it holds only strings and numbers
	return string(text)
}
