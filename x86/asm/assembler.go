package asm

import (
	"fmt"
	"slices"

	"hoist/internal/reuse"
	"hoist/x86"
)

// An Assembler builds one Object at a time. Use one for each goroutine, and reuse it.
// The zero value is ready for Reset.
type Assembler struct {
	name     Symbol
	sections []section
	cur      *section
	labels   []label // by Label; the first is unused
	nodes    []draftNode
	faults   []fault
	externs  [64]Label // recent results of Extern, by a hash of the symbol
	relocs   []reloc   // scratch for Finish
}

// A section holds the bytes whose size is fixed, and separately the gaps: items that relaxation sizes.
type section struct {
	name   string
	index  uint16
	bytes  []byte
	gaps   []gap // the first is empty, so that every mark has a gap before it
	fixups []fixup
	align  uint32
	isCode bool // it was aligned with nops

	limit   uint32
	limited bool
	items   []mark // where each item starts, once there is a limit
}

// A mark is a place in a section before its gaps have sizes.
type mark struct {
	pos int32 // fixed bytes before it
	gap int32 // the last gap before it
}

type labelKind uint8

const (
	labelUnbound  labelKind = iota
	labelPlaced             // at mark in section
	labelAbsolute           // mark holds the two halves of an address
	labelNode               // mark.pos indexes the nodes
)

type label struct {
	mark
	section uint16
	kind    labelKind
}

func (l label) address() int64 { return int64(l.gap)<<32 | int64(uint32(l.pos)) }

// A draftNode is a value that the linker works out.
type draftNode struct {
	kind   nodeKind
	symbol Symbol
	value  Expr
	at     label
}

// A fault is an Error whose offset is not known yet.
type fault struct {
	at     label
	kind   error
	detail string
}

// New returns an Assembler that has been Reset.
func New(name Symbol, section string) *Assembler {
	a := new(Assembler)
	a.Reset(name, section)
	return a
}

// Reset starts a new object, whose name appears in errors, in the given section.
// Objects that were finished earlier stay valid; labels do not.
func (a *Assembler) Reset(name Symbol, section string) {
	a.name = name
	a.sections, a.nodes, a.faults = a.sections[:0], a.nodes[:0], a.faults[:0]
	a.labels = append(a.labels[:0], label{})
	a.Section(section)
}

// Section makes what follows go to the end of the named section.
func (a *Assembler) Section(name string) {
	for i := range a.sections {
		if a.sections[i].name == name {
			a.cur = &a.sections[i]
			return
		}
	}
	n := len(a.sections)
	a.sections = slices.Grow(a.sections, 1)[:n+1]
	s := &a.sections[n]
	*s = section{
		name: name, index: uint16(n), align: 1,
		bytes: s.bytes[:0], gaps: append(s.gaps[:0], gap{}), fixups: s.fixups[:0], items: s.items[:0],
	}
	a.cur = s
}

// CurrentSection returns the name of the section that is being added to.
func (a *Assembler) CurrentSection() string { return a.cur.name }

// Limit makes it an error for this object's part of the current section to exceed size bytes.
// Call it before adding to the section, so that the error can name the first item that crosses.
func (a *Assembler) Limit(size uint32) { a.cur.limit, a.cur.limited = size, true }

func (s *section) here() mark { return mark{int32(len(s.bytes)), int32(len(s.gaps) - 1)} }

func (a *Assembler) here() label { return label{a.cur.here(), a.cur.index, labelPlaced} }

// begin notes the start of an instruction or datum.
func (a *Assembler) begin() *section {
	s := a.cur
	if s.limited {
		s.items = append(s.items, s.here())
	}
	return s
}

func (a *Assembler) newLabel(l label) Label {
	*reuse.Extend(&a.labels) = l
	return Label(len(a.labels) - 1)
}

// NewLabel returns a label for Bind or Define to give a value later.
func (a *Assembler) NewLabel() Label { return a.newLabel(label{}) }

// Here returns a new label at the current place.
func (a *Assembler) Here() Label { return a.newLabel(a.here()) }

// IsHere reports whether nothing has been added since l was placed.
func (a *Assembler) IsHere(l Label) bool { return a.label(l) == a.here() }

// Abs returns a label at a fixed link-time address.
func (a *Assembler) Abs(addr x86.Addr) Label {
	return a.newLabel(label{mark: mark{int32(addr), int32(addr >> 32)}, kind: labelAbsolute})
}

// Bind puts l at the current place.
func (a *Assembler) Bind(l Label) { a.set(l, a.here()) }

// Define gives l the value of e, whose labels may get their own values later.
func (a *Assembler) Define(l Label, e Expr) {
	a.set(l, a.newNode(nodeLocal, Keyed("label", x86.Addr(l)), e))
}

// Export gives sym the value of e in all the objects that are linked with this one.
func (a *Assembler) Export(sym Symbol, e Expr) { a.newNode(nodeExport, sym, e) }

// Global exports the current place as sym, and returns a label for it.
func (a *Assembler) Global(sym Symbol) Label {
	l := a.Here()
	a.Export(sym, l.Expr())
	return l
}

// Extern returns a label for a symbol that some object exports, or that the Linker is given.
// A branch to it is always long.
func (a *Assembler) Extern(sym Symbol) Label {
	hash := uint(sym.Addr^sym.Addr>>6) + uint(len(sym.Name))
	if sym.Name != "" {
		hash += 7 * uint(sym.Name[len(sym.Name)-1])
	}
	recent := &a.externs[hash%uint(len(a.externs))]
	if l := a.label(*recent); l.kind == labelNode {
		if n := &a.nodes[l.pos]; n.kind == nodeImport && n.symbol == sym {
			return *recent
		}
	}
	*recent = a.newLabel(a.newNode(nodeImport, sym, Expr{}))
	return *recent
}

func (a *Assembler) newNode(kind nodeKind, sym Symbol, value Expr) label {
	a.nodes = append(a.nodes, draftNode{kind, sym, value, a.here()})
	return label{mark: mark{pos: int32(len(a.nodes) - 1)}, kind: labelNode}
}

// label returns what l stands for. One that this object never made is unbound.
func (a *Assembler) label(l Label) label {
	if uint(l) >= uint(len(a.labels)) {
		return label{}
	}
	return a.labels[l]
}

func (a *Assembler) set(l Label, value label) {
	switch {
	case l <= 0 || int(l) >= len(a.labels):
		a.failf(ErrUndefined, "label %d was not made by this assembler", l)
	case a.labels[l].kind != labelUnbound:
		a.failf(ErrDuplicate, "label %d already has a value", l)
	default:
		a.labels[l] = value
	}
}

func (a *Assembler) failf(kind error, format string, args ...any) {
	a.faults = append(a.faults, fault{a.here(), kind, fmt.Sprintf(format, args...)})
}

// reject records an instruction that has no encoding.
func (a *Assembler) reject(mnemonic string, operands ...Operand) {
	separator := " "
	for _, o := range operands {
		mnemonic += separator + o.String()
		separator = ", "
	}
	a.failf(ErrOperand, "%s", mnemonic)
}
