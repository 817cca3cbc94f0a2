// Package report turns a memory error into text in AddressSanitizer's layout. Frames are printed
// at the original binary's addresses, as module+offset.
package report

import (
	"hoist/translate/rt/heap"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// Kind is a kind of error.
type Kind uint8

// The kinds of error.
const (
	Overflow Kind = iota
	UseAfterFree
	DoubleFree
	BadFree
	Mismatch
	WildAccess
	Misaligned
	Overlap
	StackOverflow
	BusError
	Arithmetic
	IllegalInstruction
	TypeMismatch
	NegativeSize
)

var kindNames = [...]string{
	Overflow:     "heap-buffer-overflow",
	UseAfterFree: "heap-use-after-free",
	DoubleFree:   "double-free",
	BadFree:      "bad-free",
	Mismatch:     "alloc-dealloc-mismatch",
	WildAccess:   "SEGV",
	Misaligned:   "misaligned-access",
	Overlap:      "param-overlap",

	StackOverflow:      "stack-overflow",
	BusError:           "BUS",
	Arithmetic:         "FPE",
	IllegalInstruction: "ILL",
	TypeMismatch:       "new-delete-type-mismatch",
	NegativeSize:       "negative-allocation-size",
}

// Name returns the kind's name in reports.
func (k Kind) Name() string { return kindNames[k] }

// IsWarning reports whether the kind is one that neither stops the program nor fails the run.
func (k Kind) IsWarning() bool { return k == NegativeSize }

// An Access is a read or a write of memory.
type Access struct {
	Addr  sys.Addr
	Size  uintptr // 0 if it is not known
	Write bool
	// ByKernel marks the buffer of a system call.
	ByKernel bool
	// CharSize is set for all that a string function uses of an argument, and Unterminated if it has found no end.
	CharSize     uint8
	Unterminated bool
}

// End returns the address after the last byte.
func (a Access) End() sys.Addr { return a.Addr.Plus(a.Size) }

// An Error is one memory error.
type Error struct {
	Kind   Kind
	Access Access    // for a free, only Addr is set
	Bad    sys.Addr  // the first byte that is wrong
	Given  heap.Form // by a call of the allocator
	Source Access    // for Overlap
	Fatal  bool      // a signal is about to end the process
	Thread heap.ThreadID
	Frame  stack.Frame
	Stack  stack.Trace
}

var (
	allocatorNames = [...]string{heap.Malloc: "malloc", heap.New: "operator new", heap.NewArray: "operator new []"}
	releaserNames  = [...]string{heap.Malloc: "free", heap.New: "operator delete", heap.NewArray: "operator delete []"}
)

// A Style is what the reports of a process have in common.
type Style struct {
	Pid     uintptr
	Callers int  // the most frames that a stack shows
	ASan    bool // reports go by the sanitizers' names, which tools look for
}

func (s *Style) tool(sanitizer string) string {
	if s.ASan {
		return sanitizer
	}
	return "hoist"
}

func (s *Style) prefix(t *sys.Text) {
	t.Add("==")
	t.Decimal(s.Pid)
	t.Add("==")
}

func (s *Style) open(t *sys.Text, severity, sanitizer string) {
	t.Add(rule, "\n")
	s.prefix(t)
	t.Add(severity, ": ", s.tool(sanitizer), ": ")
}

// rule is the first line of every report.
const rule = "================================================================="

const addressSanitizer = "AddressSanitizer"

// Counts appends the line that ends a run which went on after errors.
func (s *Style) Counts(t *sys.Text, errors, contexts, suppressed uintptr) {
	s.prefix(t)
	t.Add("ERROR SUMMARY: ")
	t.Decimal(errors)
	t.Add(" errors from ")
	t.Decimal(contexts)
	t.Add(" contexts (suppressed: ")
	t.Decimal(suppressed)
	t.Add(")\n")
}

// FailedChild appends the line that blames a process for the run's failure.
func (s *Style) FailedChild(t *sys.Text, pid uintptr, program string, reportFollows bool) {
	s.prefix(t)
	t.Add("hoist: the run fails because of process ")
	t.Decimal(pid)
	t.Add(" (")
	t.Name(program)
	if t.Add(")"); reportFollows {
		t.Add(", which reported this elsewhere:")
	}
	t.Add("\n")
}

// Error appends the report of e.
func (s *Style) Error(t *sys.Text, e *Error) {
	block, nearBlock := heap.Nearest(e.Bad)
	if e.Kind.IsWarning() {
		s.open(t, "WARNING", addressSanitizer)
	} else {
		s.open(t, "ERROR", addressSanitizer)
	}
	headline(t, e, block.Form)
	s.frames(t, e.Stack)
	if nearBlock {
		position(t, e.Bad, block)
		s.history(t, block)
	} else if e.Kind == Misaligned || !e.Fatal && !e.Kind.IsWarning() {
		t.Hex(uintptr(e.Bad))
		t.Add(" is not in or near a heap block\n\n")
	}
	t.Add("SUMMARY: ", s.tool(addressSanitizer), ": ", e.Kind.Name())
	if at, found := innermost(e.Stack); found {
		t.Add(" ")
		place(t, at)
		function(t, at)
	}
	t.Add("\n")
}

func headline(t *sys.Text, e *Error, block heap.Form) {
	switch e.Kind {
	case DoubleFree:
		t.Add("attempting double-free on ")
	case BadFree:
		t.Add("attempting free on address which was not malloc()-ed: ")
	case Mismatch:
		t.Add("alloc-dealloc-mismatch (", allocatorNames[block.Family], " vs ", releaserNames[e.Given.Family], ") on ")
	case TypeMismatch:
		t.Add(e.Kind.Name(), " on ")
	case NegativeSize:
		t.Add(e.Kind.Name(), ": the allocation fails, for the size -")
		t.Decimal(-e.Given.Size)
		t.Add(" (")
		t.Hex(e.Given.Size)
		t.Add(") in ")
		thread(t, e.Thread)
		t.Add("\n")
		return
	case Overlap:
		t.Add("param-overlap: the destination and the source share address ")
	default:
		accessHeadline(t, e)
		return
	}
	t.Hex(uintptr(e.Bad))
	t.Add(" in ")
	thread(t, e.Thread)
	t.Add("\n")
	if e.Kind == Overlap {
		access(t, e.Source, e.Thread)
		access(t, e.Access, e.Thread)
	}
	if e.Kind == TypeMismatch {
		form(t, "allocated", block)
		form(t, "deallocated", e.Given)
	}
}

func form(t *sys.Text, title string, f heap.Form) {
	t.Add("  the ", title, " type has ")
	if f.Size != heap.AnySize {
		t.Decimal(f.Size)
		t.Add(" bytes and ")
	}
	if f.Alignment == 0 || f.Alignment == heap.AnyAlignment {
		t.Add("the default alignment\n")
		return
	}
	t.Add("an alignment of ")
	t.Decimal(f.Alignment)
	t.Add("\n")
}

func accessHeadline(t *sys.Text, e *Error) {
	t.Add(e.Kind.Name(), " on ")
	if e.Fatal && e.Kind != Misaligned && e.Kind != StackOverflow {
		t.Add("unknown ")
	}
	t.Add("address ")
	t.Hex(uintptr(e.Bad))
	at, _ := innermost(e.Stack)
	t.Add(" at pc ")
	t.Hex(uintptr(at.PC()))
	t.Add(" bp ")
	t.Hex(uintptr(e.Frame.BP))
	t.Add(" sp ")
	t.Hex(uintptr(e.Frame.SP))
	if e.Kind == Arithmetic || e.Kind == IllegalInstruction {
		t.Add(" in ")
		thread(t, e.Thread)
		t.Add("\n")
		return
	}
	t.Add("\n")
	access(t, e.Access, e.Thread)
}

func access(t *sys.Text, a Access, by heap.ThreadID) {
	if a.Write {
		t.Add("WRITE of ")
	} else {
		t.Add("READ of ")
	}
	if a.Size == 0 {
		t.Add("unknown size")
	} else {
		t.Add("size ")
		t.Decimal(a.Size)
	}
	t.Add(" at ")
	t.Hex(uintptr(a.Addr))
	t.Add(" ")
	thread(t, by)
	t.Add("\n")
}

func thread(t *sys.Text, id heap.ThreadID) {
	t.Add("thread T")
	if id == heap.UnknownThread {
		t.Add("?")
	} else {
		t.Decimal(uintptr(id))
	}
}

func position(t *sys.Text, a sys.Addr, block heap.Block) {
	distance, where := a-block.Start, " bytes inside of "
	if a < block.Start {
		distance, where = block.Start-a, " bytes before "
	} else if a >= block.End() {
		distance, where = a-block.End(), " bytes after "
	}
	t.Hex(uintptr(a))
	t.Add(" is located ")
	t.Decimal(uintptr(distance))
	t.Add(where)
	t.Decimal(block.Size)
	t.Add("-byte region [")
	t.Hex(uintptr(block.Start))
	t.Add(",")
	t.Hex(uintptr(block.End()))
	t.Add(")\n")
}

func (s *Style) history(t *sys.Text, block heap.Block) {
	if block.Freed {
		s.event(t, "freed by ", block.Free)
		t.Add("previously ")
	}
	s.event(t, "allocated by ", block.Allocation)
}

func (s *Style) event(t *sys.Text, title string, e heap.Event) {
	t.Add(title)
	thread(t, e.Thread)
	t.Add(" here:\n")
	s.frames(t, stack.ID(e.Stack).Trace())
}
