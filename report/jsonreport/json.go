// Package jsonreport writes reports as JSON. Users store these objects, so a field is never renamed or removed.
package jsonreport

import (
	"fmt"

	"hoist/report"
)

// A Report is one error, or one group of leaked blocks. Addresses are hexadecimal strings,
// since many readers of JSON cannot hold 64-bit numbers.
type Report struct {
	Kind        string    `json:"kind"`
	Message     string    `json:"message"`
	Warning     bool      `json:"warning,omitempty"` // it does not fail the run
	Pid         uintptr   `json:"pid"`
	Thread      string    `json:"thread,omitempty"`
	Address     string    `json:"address,omitempty"`
	Access      *Access   `json:"access,omitempty"`
	Instruction string    `json:"instruction,omitempty"`
	Leak        *Leak     `json:"leak,omitempty"`
	Stack       []Frame   `json:"stack"`
	Block       *Block    `json:"block,omitempty"`
	Variable    *Variable `json:"variable,omitempty"`
	Freed       *Event    `json:"freed,omitempty"`
	Allocated   *Event    `json:"allocated,omitempty"`
	Use         string    `json:"use,omitempty"`
	Parameter   string    `json:"parameter,omitempty"`
	Origin      *Origin   `json:"origin,omitempty"`
	Threads     []Thread  `json:"threads,omitempty"`
	Suppression string    `json:"suppression,omitempty"`
}

// An Access is a read or a write.
type Access struct {
	Type    string  `json:"type"`
	Size    uintptr `json:"size,omitempty"`
	Address string  `json:"address"`
}

// A Leak counts the blocks that one stack allocated.
type Leak struct {
	Bytes  uintptr `json:"bytes"`
	Blocks uintptr `json:"blocks"`
}

// A Block is the one nearest to a report's address, which lies Distance bytes before, after or inside it.
type Block struct {
	Start    string  `json:"start"`
	Size     uintptr `json:"size"`
	Position string  `json:"position"`
	Distance uintptr `json:"distance"`
}

// A Variable is the one on the stack or in an image that is nearest to a report's address, as a Block is.
type Variable struct {
	Storage string `json:"storage"`
	Block
	Name     string `json:"name,omitempty"`
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// An Event is the allocation or the release of a block, or the creation of a thread.
type Event struct {
	Thread string  `json:"thread"`
	Stack  []Frame `json:"stack"`
}

// An Origin says where an uninitialised value was made.
type Origin struct {
	Kind     string  `json:"kind"`
	Size     uintptr `json:"size,omitempty"`
	Variable string  `json:"variable,omitempty"`
	Stack    []Frame `json:"stack"`
}

// A Thread is one that the report mentions, other than the main thread.
type Thread struct {
	Thread  string `json:"thread"`
	Name    string `json:"name,omitempty"`
	Created *Event `json:"created"`
}

// A Frame is one function of a stack.
type Frame struct {
	PC       string `json:"pc,omitempty"`
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Inlined  bool   `json:"inlined,omitempty"`
	Module   string `json:"module,omitempty"`
	Offset   string `json:"offset,omitempty"`
}

// From returns the object for a report.
func From(r *report.Report) Report {
	out := Report{
		Kind: r.Kind.String(), Message: report.Phrase(func(t report.Text) { t.Headline(r) }), Warning: r.Kind.Is(report.Warning),
		Pid: r.Pid, Instruction: r.Instruction, Stack: stack(r.Stack), Suppression: r.Suppression,
	}
	if r.Kind.Is(report.Leaked) {
		out.Leak = &Leak{r.Leak.Bytes, r.Leak.Blocks}
		return out
	}
	if out.Thread = thread(r.Thread); r.Kind != report.NegativeSize && (r.Kind != report.Uninitialized || r.Block.Start != 0 || r.Variable.Start != 0) {
		out.Address = hex(r.Address)
	}
	if r.Kind.Is(report.HasAccess) {
		out.Access = &Access{map[bool]string{false: "read", true: "write"}[r.Access.Write], r.Access.Size, hex(r.Access.Addr)}
	}
	if v := &r.Variable; v.Start != 0 {
		distance, where := v.Position(r.Address)
		out.Variable = &Variable{v.Storage.String(), Block{hex(v.Start), v.Size, where, distance}, v.Name, v.Function, v.File, v.Line}
	}
	if b := &r.Block; b.Start != 0 {
		distance, where := b.Position(r.Address)
		if out.Block, out.Allocated = (&Block{hex(b.Start), b.Size, where, distance}), event(b.Allocation); b.Freed {
			out.Freed = event(b.Free)
		}
	}
	if r.Kind == report.Uninitialized {
		out.Use, out.Parameter = r.Use.String(), r.Parameter
	}
	if o := &r.Origin; o.Kind != report.NoOrigin {
		out.Origin = &Origin{o.Kind.String(), o.Size, o.Variable, stack(o.Stack)}
	}
	for _, c := range r.Creations {
		out.Threads = append(out.Threads, Thread{thread(c.Thread), c.Name, event(c.Creator)})
	}
	return out
}

func hex[T ~uintptr | ~uint64](n T) string { return fmt.Sprintf("%#x", n) }

func thread(id report.Thread) string { return report.Phrase(func(t report.Text) { t.Thread(id) }) }

func event(e report.Event) *Event { return &Event{thread(e.Thread), stack(e.Stack)} }

func stack(frames []report.Frame) []Frame {
	out := make([]Frame, len(frames))
	for i, f := range frames {
		if out[i] = (Frame{hex(f.PC), f.Function, f.File, f.Line, f.Inlined, f.Module, ""}); f.Module != "" {
			out[i].Offset = hex(f.Offset)
		}
	}
	return out
}
