package report

import (
	"hoist/internal/sys"
)

// Text lays reports out as AddressSanitizer does, and appends them to a buffer.
type Text struct {
	*sys.Text
	ASan bool // reports go by the sanitizers' names, which tools look for
}

// Phrase returns a short piece of a report, such as its headline, for the other formats.
func Phrase(write func(Text)) string {
	text := sys.NewText(make([]byte, 4*sys.MaxPath))
	write(Text{Text: &text})
	return text.String()
}

// Words that readers of the text look for.
const (
	InstructionLabel = "Faulting instruction: "
	addressSanitizer = "AddressSanitizer"
	rule             = "================================================================="
)

// The names of the families' functions.
var (
	AllocatorNames = [...]string{Malloc: "malloc", New: "operator new", NewArray: "operator new []"}
	ReleaserNames  = [...]string{Malloc: "free", New: "operator delete", NewArray: "operator delete []"}
)

// KindOfHeadline returns the kind that a headline starts with, or else KindCount.
func KindOfHeadline(headline string) (k Kind) {
	for ; k < KindCount; k++ {
		if _, found := sys.CutPrefix(headline, kinds[k].title); found {
			break
		}
	}
	return k
}

func (t Text) tool(sanitizer string) string {
	if t.ASan {
		return sanitizer
	}
	return "hoist"
}

// number appends words and a decimal number, and address words and a hexadecimal one.
func (t Text) number(words string, n uintptr) {
	t.Add(words)
	t.Decimal(n)
}

func (t Text) address(words string, a sys.Addr) {
	t.Add(words)
	t.Hex(uintptr(a))
}

func (t Text) prefix(pid uintptr) {
	t.number("==", pid)
	t.Add("==")
}

func (t Text) open(pid uintptr, severity, sanitizer string) {
	t.Add(rule, "\n")
	t.prefix(pid)
	t.Add(severity, ": ", t.tool(sanitizer), ": ")
}

// Report appends a report. Those of leaks go between LeakHeadline and LeakSummary.
func (t Text) Report(r *Report) {
	if r.Kind.Is(Leaked) {
		t.Headline(r)
		t.Add(" allocated from:\n")
		t.stack(r.Stack)
	} else {
		t.error(r)
	}
	t.Add(r.Suppression)
}

func (t Text) error(r *Report) {
	if r.Kind.Is(Warning) {
		t.open(r.Pid, "WARNING", addressSanitizer)
	} else {
		t.open(r.Pid, "ERROR", addressSanitizer)
	}
	t.Headline(r)
	if t.Add("\n"); r.Kind == Overlap {
		t.access(&r.Source, r)
	}
	if r.Kind.Is(HasAccess) {
		t.access(&r.Access, r)
	}
	if r.Kind == Uninitialized {
		t.Use(r)
		t.Add("\n")
	}
	if r.Kind == TypeMismatch {
		t.form("allocated", &r.Block.Form)
		t.form("deallocated", &r.Given)
	}
	if t.stack(r.Stack); r.Block.Start != 0 {
		t.block(r)
	} else if r.Variable.Start != 0 {
		t.address("", r.Address)
		t.Add(" is located ")
		t.Variable(r.Address, &r.Variable)
		t.Add("\n\n")
	} else if r.Kind == UseAfterReturn {
		t.address("", r.Address)
		t.Add(" is below the stack pointer, in a frame that has returned\n\n")
	} else if !r.Kind.Is(Crash|Warning) && r.Kind != Uninitialized {
		t.address("", r.Address)
		t.Add(" is not in or near a heap block\n\n")
	}
	if r.Origin.Kind != NoOrigin {
		t.Origin(&r.Origin)
		t.Add(":\n")
		t.stack(r.Origin.Stack)
	}
	for i := range r.Creations {
		t.Creation(r, &r.Creations[i])
		t.Add(" here:\n")
		t.stack(r.Creations[i].Creator.Stack)
	}
	if r.Instruction != "" {
		t.Add(InstructionLabel, r.Instruction, "\n")
	}
	if t.Add("SUMMARY: ", t.tool(addressSanitizer), ": ", r.Kind.String()); len(r.Stack) > 0 {
		t.Summary(&r.Stack[0])
	}
	t.Add("\n")
}

// Headline appends the words that say what has happened.
func (t Text) Headline(r *Report) {
	switch t.Add(kinds[r.Kind].title); {
	case r.Kind.Is(Leaked):
		t.number("", r.Leak.Bytes)
		t.number(" byte(s) in ", r.Leak.Blocks)
		t.Add(" object(s)")
		return
	case r.Kind == Uninitialized:
	case r.Kind == NegativeSize:
		t.number("", -r.Given.Size)
	case r.Kind == Mismatch:
		t.Add(AllocatorNames[r.Block.Family], " vs ", ReleaserNames[r.Given.Family])
		t.address(") on ", r.Address)
	default:
		t.address("", r.Address)
	}
	if r.Kind.Is(AtInstruction) {
		t.address(" at pc ", r.PC)
		t.address(" bp ", r.BP)
		t.address(" sp ", r.SP)
	}
	if !r.Kind.Is(AtInstruction) || !r.Kind.Is(HasAccess) {
		t.Add(" in thread ")
		t.NamedThread(r, r.Thread)
	}
}

// Thread appends the number of a thread.
func (t Text) Thread(id Thread) {
	if id == UnknownThread {
		t.Add("T?")
	} else {
		t.number("T", uintptr(id))
	}
}

// NamedThread appends the number of one of a report's threads, and its name if it has one.
func (t Text) NamedThread(r *Report, id Thread) {
	t.Thread(id)
	if name := r.ThreadName(id); name != "" {
		t.Add(" (")
		t.Name(name)
		t.Add(")")
	}
}

// Creation appends the words that say who created one of a report's threads.
func (t Text) Creation(r *Report, c *Creation) {
	t.Add("Thread ")
	t.NamedThread(r, c.Thread)
	t.Add(" created by ")
	t.Thread(c.Creator.Thread)
}

func (t Text) access(a *Access, r *Report) {
	if a.Write {
		t.Add("WRITE of ")
	} else {
		t.Add("READ of ")
	}
	if a.Size == 0 {
		t.Add("unknown size")
	} else {
		t.number("size ", a.Size)
	}
	t.address(" at ", a.Addr)
	t.Add(" thread ")
	t.NamedThread(r, r.Thread)
	t.Add("\n")
}

func (t Text) form(title string, f *Form) {
	if t.Add("  the ", title, " type has "); f.Size != AnySize {
		t.number("", f.Size)
		t.Add(" bytes and ")
	}
	if f.Alignment == 0 || f.Alignment == AnyAlignment {
		t.Add("the default alignment")
	} else {
		t.number("an alignment of ", f.Alignment)
	}
	t.Add("\n")
}

func (t Text) block(r *Report) {
	a, b := r.Address, &r.Block
	distance, where := b.Position(a)
	t.address("", a)
	t.number(" is located ", distance)
	if t.Add(" bytes ", where); where == "inside" {
		t.Add(" of")
	}
	t.number(" ", b.Size)
	t.address("-byte region [", b.Start)
	t.address(",", b.Start.Plus(b.Size))
	if t.Add(")\n"); b.Freed {
		t.event(r, "freed", &b.Free)
		t.Add("previously ")
	}
	t.event(r, "allocated", &b.Allocation)
}

func (t Text) event(r *Report, title string, e *Event) {
	t.Add(title, " by thread ")
	t.NamedThread(r, e.Thread)
	t.Add(" here:\n")
	t.stack(e.Stack)
}

func (t Text) stack(frames []Frame) {
	for i := range frames {
		t.Frame(i, &frames[i])
	}
	if len(frames) == 0 {
		t.Add("    <empty stack>\n")
	}
	t.Add("\n")
}

// Frame appends the line of a frame.
func (t Text) Frame(number int, f *Frame) {
	t.number("    #", uintptr(number))
	t.address(" ", f.PC)
	t.function(f)
	t.place(f)
	t.Add("\n")
}

// Summary appends the innermost frame as the last line of a report has it.
func (t Text) Summary(f *Frame) {
	t.place(f)
	t.function(f)
}

func (t Text) function(f *Frame) {
	if f.Function != "" {
		t.Add(" in ")
		t.Name(f.Function)
	}
}

// place appends the source line, or else the module. Given both, the usual parsers of such frames lose the file.
func (t Text) place(f *Frame) {
	switch t.Add(" "); {
	case f.File != "":
		t.Name(f.File)
		t.number(":", uintptr(f.Line))
	case f.Module != "":
		t.Add("(")
		t.Name(f.Module)
		t.address("+", sys.Addr(f.Offset))
		t.Add(")")
	default:
		t.Add("(<unknown module>)")
	}
}
