package logs

import (
	"slices"
	"strings"

	"hoist/report"
)

// A Builder gathers lines into reports.
type Builder struct {
	// Emit gets each report once the next has begun, or at Flush.
	Emit func(*report.Report)

	pid           uintptr
	report        *report.Report
	stack         *[]report.Frame // where frames go now
	inSuppression bool
}

// Flush emits the report so far.
func (b *Builder) Flush() {
	if b.report != nil {
		b.Emit(b.report)
	}
	b.report, b.inSuppression = nil, false
}

// start begins a report, unless the line is the headline of a list of leaks.
func (b *Builder) start(headline string, r report.Report) {
	b.Flush()
	if r.Kind, r.Pid = report.KindOfHeadline(headline), b.pid; r.Kind != report.KindCount {
		b.report, b.stack = &r, &r.Stack
	}
}

// Add takes the next line.
func (b *Builder) Add(l Line) {
	switch f, r := l.fields, b.report; {
	case l.Role == Headline:
		b.pid = number(f[1])
		b.start(f[2], report.Report{
			Address: address(f[5]), PC: address(f[7]), BP: address(f[8]), SP: address(f[9]), Thread: thread(f[10]),
			Block: report.Block{Form: report.Form{Family: family(report.AllocatorNames[:], f[3])}},
			Given: report.Form{Size: -number(f[6]), Family: family(report.ReleaserNames[:], f[4])},
		})
	case l.Role == Leak:
		b.start(f[0], report.Report{Leak: report.Total{Bytes: number(f[1]), Blocks: number(f[2])}})
	case r == nil:
	case l.Role == Access:
		r.Source, r.Access, r.Thread = r.Access, report.Access{Addr: address(f[3]), Size: number(f[2]), Write: f[1] == "WRITE"}, thread(f[4])
	case l.Role == Form && f[1] == "":
		r.Block.Alignment = number(f[3])
	case l.Role == Form:
		if r.Given.Size, r.Given.Alignment = number(f[2]), number(f[3]); f[2] == "" {
			r.Given.Size = report.AnySize
		}
	case l.Role == Frame:
		*b.stack = append(*b.stack, l.Frames...)
	case l.Role == Position:
		r.Address, r.Block.Start, r.Block.Size = address(f[1]), address(f[3]), number(f[2])
	case l.Role == Variable:
		r.Address, r.Variable = address(f[1]), report.Variable{
			Storage: named(f[2], report.StorageCount), Name: unescape(f[3]), Function: unescape(f[4]), File: unescape(f[5]), Line: int(number(f[6])),
			Start: address(f[7]), Size: number(f[8]),
		}
	case l.Role == Event && f[1] == "freed":
		r.Block.Freed, r.Block.Free.Thread, b.stack = true, thread(f[2]), &r.Block.Free.Stack
	case l.Role == Event:
		r.Block.Allocation.Thread, b.stack = thread(f[2]), &r.Block.Allocation.Stack
	case l.Role == Use:
		r.Use, r.Parameter = named(f[1], report.UseCount), f[2]
	case l.Role == Origin:
		r.Origin, b.stack = report.Origin{Kind: named(f[1], report.OriginKindCount), Size: number(f[2]), Variable: unescape(f[3])}, &r.Origin.Stack
	case l.Role == Creation:
		r.Creations = append(r.Creations, report.Creation{Thread: thread(f[1]), Name: unescape(f[2]), Creator: report.Event{Thread: thread(f[3])}})
		b.stack = &r.Creations[len(r.Creations)-1].Creator.Stack
	case l.Role == Instruction:
		r.Instruction = f[1]
	default:
		b.addSuppression(l.Text)
	}
}

func (b *Builder) addSuppression(text string) {
	switch r := b.report; {
	case text == "{\n" && r.Suppression == "":
		b.inSuppression = true
	case r.Suppression == "{\n" && !strings.Contains(text, "<insert_a_suppression_name_here>"):
		r.Suppression, b.inSuppression = "", false // the program's own output
	}
	if b.inSuppression {
		b.report.Suppression += text
		b.inSuppression = text != "}\n"
	}
}

func thread(digits string) report.Thread {
	if digits == "?" {
		return report.UnknownThread
	}
	return report.Thread(number(digits))
}

// named returns the value below count that has a phrase, or else the last.
func named[T interface {
	~uint8
	Phrase() string
}](phrase string, count T) (value T) {
	for value < count-1 && value.Phrase() != phrase {
		value++
	}
	return value
}

func family(names []string, name string) report.Family {
	return report.Family(max(slices.Index(names, name), 0))
}
