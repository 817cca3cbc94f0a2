// Package report is the one model of what hoist finds, with its layout as text. Package jsonreport
// writes the model as JSON, and package logs reads it back from text.
//
// The runtime links this package, so nothing in it allocates.
package report

import (
	"hoist/internal/sys"
)

// A Report is one error, or one group of leaked blocks.
type Report struct {
	Kind    Kind
	Pid     uintptr
	Thread  Thread
	Address sys.Addr // the first byte that is wrong
	Stack   []Frame  // innermost first; for a leak, the allocation's

	// For a kind that happens at an instruction.
	PC, BP, SP  sys.Addr
	Access      Access
	Instruction string
	CharSize    uintptr // not 0 if Access is the whole range of a string function
	Parameter   string  // of a system call, such as write(buf)

	Source   Access // for Overlap
	Given    Form   // what the releasing or allocating call has passed
	Leak     Total
	Loss     Loss
	Block    Block // the nearest to Address
	Variable Variable
	Use      Use // for Uninitialized
	Origin   Origin

	Creations []Creation // of the threads that the report mentions, but for the main one

	Suppression string
}

// A Loss places a leak among Valgrind's loss records.
type Loss struct {
	Indirect   uintptr // the bytes that are lost only through it
	Number, Of uintptr
	// Before is what the previous search found, if the record is shown as a change.
	Before *Before
}

// Before holds a loss record's earlier figures.
type Before struct {
	Total
	Indirect uintptr
}

// A Kind is a kind of report.
type Kind uint8

// The kinds. Those of leaks are in the order of LeakKind.
const (
	Overflow Kind = iota
	UseAfterFree
	Misaligned
	StackOverflow
	WildAccess
	BusError
	Arithmetic
	IllegalInstruction
	DoubleFree
	BadFree
	Mismatch
	TypeMismatch
	Overlap
	NegativeSize
	StackBufferOverflow
	StackUnderflow
	DynamicOverflow
	GlobalOverflow
	UseAfterReturn
	DirectLeak
	IndirectLeak
	PossibleLeak
	ReachableMemory
	NoAccess
	FailedCheck
	BadPool
	Uninitialized
	KindCount
)

// Traits say what the reports of a kind have in common.
type Traits uint8

// The traits.
const (
	AtInstruction Traits = 1 << iota // PC, BP and SP are known
	HasAccess
	Crash   // a signal ends the process, for a reason that is not the heap's
	Warning // the program goes on, and the run does not fail
	Leaked
)

var kinds = [KindCount]struct {
	name   string
	traits Traits
	title  string // starts the headline
}{
	Overflow:            {"heap-buffer-overflow", AtInstruction | HasAccess, "heap-buffer-overflow on address "},
	UseAfterFree:        {"heap-use-after-free", AtInstruction | HasAccess, "heap-use-after-free on address "},
	Misaligned:          {"misaligned-access", AtInstruction | HasAccess, "misaligned-access on address "},
	StackOverflow:       {"stack-overflow", AtInstruction | HasAccess | Crash, "stack-overflow on address "},
	WildAccess:          {"SEGV", AtInstruction | HasAccess | Crash, "SEGV on unknown address "},
	BusError:            {"BUS", AtInstruction | HasAccess | Crash, "BUS on unknown address "},
	Arithmetic:          {"FPE", AtInstruction | Crash, "FPE on unknown address "},
	IllegalInstruction:  {"ILL", AtInstruction | Crash, "ILL on unknown address "},
	DoubleFree:          {"double-free", 0, "attempting double-free on "},
	BadFree:             {"bad-free", 0, "attempting free on address which was not malloc()-ed: "},
	Mismatch:            {"alloc-dealloc-mismatch", 0, "alloc-dealloc-mismatch ("},
	TypeMismatch:        {"new-delete-type-mismatch", 0, "new-delete-type-mismatch on "},
	Overlap:             {"param-overlap", HasAccess, "param-overlap: the destination and the source share address "},
	NegativeSize:        {"negative-allocation-size", Warning, "negative-allocation-size: the allocation fails, for the size -"},
	StackBufferOverflow: {"stack-buffer-overflow", AtInstruction | HasAccess, "stack-buffer-overflow on address "},
	StackUnderflow:      {"stack-buffer-underflow", AtInstruction | HasAccess, "stack-buffer-underflow on address "},
	DynamicOverflow:     {"dynamic-stack-buffer-overflow", AtInstruction | HasAccess, "dynamic-stack-buffer-overflow on address "},
	GlobalOverflow:      {"global-buffer-overflow", AtInstruction | HasAccess, "global-buffer-overflow on address "},
	UseAfterReturn:      {"stack-use-after-return", AtInstruction | HasAccess, "stack-use-after-return on address "},
	DirectLeak:          {"direct-leak", Leaked, "Direct leak of "},
	IndirectLeak:        {"indirect-leak", Leaked, "Indirect leak of "},
	PossibleLeak:        {"possible-leak", Leaked, "Possible leak of "},
	ReachableMemory:     {"reachable-memory", Leaked, "Reachable memory of "},
	NoAccess:            {"use-after-poison", AtInstruction | HasAccess, "use-after-poison on address "},
	FailedCheck:         {"failed-client-check", 0, "failed-client-check: the program may not access "},
	BadPool:             {"bad-memory-pool", 0, "bad-memory-pool: the request cannot name a pool by "},
	Uninitialized:       {"use-of-uninitialized-value", AtInstruction, "use-of-uninitialized-value"},
}

// String returns the kind's name in summaries and in JSON.
func (k Kind) String() string { return kinds[k].name }

// Is reports whether the kind has any of some traits.
func (k Kind) Is(traits Traits) bool { return kinds[k].traits&traits != 0 }

// A Thread is numbered from 0, the main thread.
type Thread int

// UnknownThread stands for a thread whose number has not been kept.
const UnknownThread Thread = -1

// A Creation says who started a thread, and where.
type Creation struct {
	Thread  Thread
	Name    string // if the program has given it one
	Creator Event
}

// CreationOf returns what the report says of a thread, or nil.
func (r *Report) CreationOf(id Thread) *Creation {
	for i := range r.Creations {
		if r.Creations[i].Thread == id {
			return &r.Creations[i]
		}
	}
	return nil
}

// ThreadName returns the name that the program has given a thread, or "".
func (r *Report) ThreadName(id Thread) string {
	if c := r.CreationOf(id); c != nil {
		return c.Name
	}
	return ""
}

// A Frame is one function of a stack, at the original binary's addresses. Whatever is not known is empty.
type Frame struct {
	PC       sys.Addr
	Function string
	File     string
	Line     int
	Inlined  bool
	Module   string
	Offset   uint64 // a link-time address in Module
}

// An Access is a read or a write of memory.
type Access struct {
	Addr  sys.Addr
	Size  uintptr // 0 if it is not known
	Write bool
}

// End returns the address after the last byte.
func (a Access) End() sys.Addr { return a.Addr.Plus(a.Size) }

// Family is a set of functions that may release one another's blocks.
type Family uint8

// The families.
const (
	Malloc Family = iota + 1
	New
	NewArray
)

// A Form is how a block was allocated, or what a call that releases it claims about that.
type Form struct {
	Size      uintptr
	Alignment uintptr // 0 if none was given
	Family    Family
}

// The size and alignment in a release that does not pass them.
const AnySize, AnyAlignment = ^uintptr(0), ^uintptr(0)

// A Block is an allocation, live or freed. Start is 0 if there is none.
type Block struct {
	Start sys.Addr
	Form
	Freed            bool
	Allocation, Free Event
}

// Position says how far an address lies "before", "inside" or "after" the block.
func (b *Block) Position(a sys.Addr) (distance uintptr, where string) {
	switch end := b.Start.Plus(b.Size); {
	case a < b.Start:
		return uintptr(b.Start - a), "before"
	case a >= end:
		return uintptr(a - end), "after"
	}
	return uintptr(a - b.Start), "inside"
}

// An Event is the allocation or the release of a block, or the creation of a thread.
type Event struct {
	Thread Thread
	Stack  []Frame
}
