package symbolize

import (
	"bufio"
	"cmp"
	"io"
	"strings"

	"hoist/internal/jsontext"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/report/jsonreport"
	"hoist/report/logs"
	"hoist/x86"
)

// complete reads a log. It resolves the frames that have no source line yet, and adds the faulting
// instruction to each report that lacks it.
func (s *Symbolizer) complete(log io.Reader, visit func(logs.Line)) error {
	var faulting string
	var previous logs.Role
	return logs.Scan(log, func(l logs.Line) {
		switch l.Role {
		case logs.Frame:
			raw := l.Frames[0]
			if raw.Module == "" || raw.File != "" {
				break
			}
			l.Frames = s.Resolve(raw.Module, x86.Addr(raw.Offset), raw.Function)
			for i := range l.Frames {
				l.Frames[i].PC = raw.PC
			}
			if previous == logs.Access {
				faulting = s.accessAt(raw.Module, x86.Addr(raw.Offset))
			}
		case logs.Variable:
			if owner := l.Owner(); Demangled(owner) != owner {
				l = logs.Classify(strings.Replace(l.Text, "function '"+owner, "function '"+Printable(Demangled(owner)), 1))
			}
		case logs.Headline, logs.Instruction:
			faulting = ""
		case logs.Summary:
			if faulting != "" {
				visit(logs.Classify(l.Prefix + report.InstructionLabel + faulting + "\n"))
			}
		}
		visit(l)
		previous = l.Role
	})
}

// Reports passes on each completed report of a log, and drops the rest.
func (s *Symbolizer) Reports(log io.Reader, emit func(*report.Report) error) error {
	var failure error
	reports := logs.Builder{Emit: func(r *report.Report) { failure = cmp.Or(failure, emit(r)) }}
	err := s.complete(log, reports.Add)
	reports.Flush()
	return cmp.Or(err, failure)
}

// JSON writes each report of a log as one object on a line of its own.
func (s *Symbolizer) JSON(w io.Writer, log io.Reader) error {
	out := jsontext.NewEncoder(w)
	return s.Reports(log, func(r *report.Report) error { return out.Encode(jsonreport.From(r)) })
}

// colors holds the parameters of a terminal's SGR sequence for each role that stands out.
var colors = [logs.RoleCount]string{
	logs.Headline: "1;31", logs.Access: "1;34", logs.Leak: "1;34", logs.Position: "1;32", logs.Variable: "1;32", logs.Event: "1;35",
	logs.Creation: "1;35", logs.Summary: "1",
}

// Text copies a log to w and completes the reports in it. Everything else passes unchanged.
func (s *Symbolizer) Text(w io.Writer, log io.Reader, color bool) error {
	out, buf := bufio.NewWriter(w), make([]byte, 1<<20)
	var number int
	var innermost *report.Frame // of the current report
	var previous logs.Role
	err := s.complete(log, func(l logs.Line) {
		if l.Role == logs.Frame && previous != logs.Frame {
			if number = 0; previous == logs.Headline || previous == logs.Access || previous == logs.Form {
				innermost = &l.Frames[0]
			}
		}
		text := sys.NewText(buf)
		switch layout := (report.Text{Text: &text}); {
		case l.Role == logs.Headline:
			innermost = nil
		case l.Role == logs.Summary && innermost != nil:
			layout.Add(l.Prefix, l.Verdict())
			layout.Summary(innermost)
			l.Text, innermost = text.String()+"\n", nil
		case l.Role == logs.Frame:
			for i := range l.Frames {
				layout.Add(l.Prefix)
				layout.Frame(number, &l.Frames[i])
				number++
			}
			l.Text = text.String()
		}
		if previous = l.Role; color && colors[l.Role] != "" {
			l.Text = "\x1b[" + colors[l.Role] + "m" + strings.TrimRight(l.Text, "\r\n") + logs.PlainColor + "\n"
		}
		if out.WriteString(l.Text); l.Role == logs.Summary {
			out.Flush()
		}
	})
	return cmp.Or(err, out.Flush())
}

// Printable escapes the control characters in text that may hold names from a binary.
func Printable(text string) string {
	escaped := sys.NewText(make([]byte, 4*len(text)+1))
	escaped.Name(text)
	return escaped.String()
}
