package symbolize

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"hoist/internal/jsontext"
)

// A Report is one error, or one group of leaked blocks. Addresses are hexadecimal strings,
// since many readers of JSON cannot hold 64-bit numbers.
type Report struct {
	Kind        string  `json:"kind"`
	Message     string  `json:"message"`
	Warning     bool    `json:"warning,omitempty"` // it does not fail the run
	Pid         int     `json:"pid"`
	Thread      string  `json:"thread,omitempty"`
	Address     string  `json:"address,omitempty"`
	Access      *Access `json:"access,omitempty"`
	Instruction string  `json:"instruction,omitempty"`
	Leak        *Leak   `json:"leak,omitempty"`
	Stack       []Frame `json:"stack"`
	Block       *Block  `json:"block,omitempty"`
	Freed       *Event  `json:"freed,omitempty"`
	Allocated   *Event  `json:"allocated,omitempty"`
	Suppression string  `json:"suppression,omitempty"`
}

// An Access is a read or a write.
type Access struct {
	Type    string `json:"type"`
	Size    int    `json:"size,omitempty"`
	Address string `json:"address"`
}

// A Leak counts the blocks that one stack allocated.
type Leak struct {
	Bytes  int `json:"bytes"`
	Blocks int `json:"blocks"`
}

// A Block is the one nearest to a report's address, which lies Distance bytes before, after or inside it.
type Block struct {
	Start    string `json:"start"`
	Size     int    `json:"size"`
	Position string `json:"position"`
	Distance int    `json:"distance"`
}

// An Event is the allocation or the release of a block.
type Event struct {
	Thread string  `json:"thread"`
	Stack  []Frame `json:"stack"`
}

// JSON writes each report of a log as one object on a line of its own, and drops the rest.
func (s *Symbolizer) JSON(w io.Writer, log io.Reader) error {
	b := builder{out: jsontext.NewEncoder(w)}
	err := s.scan(log, b.add)
	b.start(nil)
	return errors.Join(err, b.err)
}

// A builder gathers the lines of one report at a time.
type builder struct {
	out           *json.Encoder
	err           error
	pid           int
	report        *Report
	stack         *[]Frame // where frames go now
	inSuppression bool
}

// start writes the report so far, unless it is only the headline of leaks, and starts the next.
func (b *builder) start(next *Report) {
	if b.report != nil && b.report.Kind != "" && b.err == nil {
		b.err = b.out.Encode(b.report)
	}
	if b.report, b.inSuppression = next, false; next != nil {
		next.Pid, next.Stack, b.stack = b.pid, []Frame{}, &next.Stack
	}
}

func (b *builder) add(l logLine) {
	f, r := l.fields, b.report
	switch {
	case l.role == headline:
		b.start(nil)
		b.pid = number(f[1])
		b.start(&Report{Message: f[2], Address: f[3], Thread: f[4], Warning: strings.HasPrefix(f[0], "=="+f[1]+"==WARNING")})
	case l.role == leak:
		kind := strings.ToLower(strings.ReplaceAll(f[1], " ", "-"))
		b.start(&Report{Kind: kind, Message: strings.TrimSuffix(f[0], " allocated from:"), Leak: &Leak{number(f[2]), number(f[3])}})
	case r == nil:
	case l.role == access:
		r.Access, r.Thread = &Access{strings.ToLower(f[1]), number(f[2]), f[3]}, f[4]
	case l.role == frame:
		b.addFrames(l)
	case l.role == position:
		r.Block = &Block{Start: f[4], Size: number(f[3]), Position: f[2], Distance: number(f[1])}
	case l.role == event && f[1] == "freed":
		r.Freed = &Event{f[2], []Frame{}}
		b.stack = &r.Freed.Stack
	case l.role == event:
		r.Allocated = &Event{f[2], []Frame{}}
		b.stack = &r.Allocated.Stack
	case l.role == instruction:
		r.Instruction = f[1]
	case l.role == summary && r.Address != "":
		if r.Kind = f[2]; r.Warning {
			r.Address = "" // the number is a size
		}
	default:
		b.addSuppression(l.text)
	}
}

func (b *builder) addFrames(l logLine) {
	f := l.fields
	if l.frames == nil {
		l.frames = []Frame{{Function: unescape(f[3]), File: unescape(f[4]), Line: number(f[5]), Module: unescape(f[6])}}
		if f[7] != "" {
			l.frames[0].Offset = "0x" + f[7]
		}
	}
	for _, frame := range l.frames {
		frame.PC = f[2]
		*b.stack = append(*b.stack, frame)
	}
}

func (b *builder) addSuppression(text string) {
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

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
