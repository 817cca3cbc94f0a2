package asm

import (
	"slices"
	"sort"

	"hoist/internal/spill"
)

// An Object is assembled code and data that waits for addresses. It is immutable.
type Object struct {
	name   Symbol
	pieces []piece
	nodes  []node
}

// A piece is one object's part of a section.
type piece struct {
	name   string
	bytes  []byte // zeros follow, up to size
	relocs []reloc
	size   uint32
	align  uint32
	isCode bool
}

// A term is a value that an object learns at link time. Term 0 is zero; the addresses of
// the pieces follow, and then the values of the nodes.
type term int32

// A sum is an Expr in terms that outlive the Assembler.
type sum struct {
	constant    int64
	plus, minus term
}

// A reloc is a field that the linker fills.
type reloc struct {
	sum
	offset uint32
	field  field
	back   uint8
}

type nodeKind uint8

const (
	nodeImport nodeKind = iota
	nodeExport
	nodeLocal
)

// A node is a symbol that the object uses, or a symbol or label that it defines by a sum.
type node struct {
	symbol Symbol
	sum
	offset uint32 // where it was defined, in piece
	piece  uint16
	kind   nodeKind
}

// Name returns the name that the object was started with.
func (o *Object) Name() Symbol { return o.name }

// Size returns the size of the object's part of a section, which is 0 if it has none.
func (o *Object) Size(section string) uint32 {
	if i := o.find(section); i >= 0 {
		return o.pieces[i].size
	}
	return 0
}

func (o *Object) find(section string) int {
	return slices.IndexFunc(o.pieces, func(p piece) bool { return p.name == section })
}

func (o *Object) nodeTerm(i int) term { return term(1 + len(o.pieces) + i) }

func (o *Object) position(piece int, offset uint32) Position {
	return Position{o.name, Location{o.pieces[piece].name, offset}}
}

// Finish sizes the branches and returns the object. Any error is of type Errors; the object
// is returned even so, for a Linker to find the mistakes that remain. After Finish, only
// Locate, Offset and Reset may be called.
func (a *Assembler) Finish() (*Object, error) { return a.FinishInto(nil) }

// FinishInto is Finish, but keeps the object's bulk in a scratch file, which must outlive it.
func (a *Assembler) FinishInto(scratch *spill.File) (*Object, error) {
	f := finisher{Assembler: a, scratch: scratch, object: &Object{name: a.name, pieces: make([]piece, len(a.sections))}}
	for i := range a.sections {
		s := &a.sections[i]
		s.relax(a)
		f.object.pieces[i] = piece{name: s.name, align: s.align, isCode: s.isCode}
	}
	for _, fault := range a.faults {
		f.errs.add(f.position(fault.at), fault.kind, "%s", fault.detail)
	}
	for i := range a.sections {
		f.finishSection(&a.sections[i])
	}
	f.finishNodes()
	return f.object, f.errs.orNil()
}

// Locate returns where a label lies, after Finish. It returns the zero Location for a label
// that neither Bind nor Here placed.
func (a *Assembler) Locate(l Label) Location { return a.locate(a.label(l)) }

// Offset returns the Offset that Locate does.
func (a *Assembler) Offset(l Label) uint32 {
	if at := a.label(l); at.kind == labelPlaced {
		return uint32(a.sections[at.section].offset(at.mark))
	}
	return 0
}

func (a *Assembler) locate(l label) Location {
	if l.kind != labelPlaced {
		return Location{}
	}
	s := &a.sections[l.section]
	return Location{s.name, uint32(s.offset(l.mark))}
}

type finisher struct {
	*Assembler
	scratch *spill.File
	object  *Object
	errs    Errors
}

func (f *finisher) position(l label) Position { return Position{f.name, f.locate(l)} }

func (f *finisher) finishSection(s *section) {
	p := &f.object.pieces[s.index]
	size := s.offset(s.here())
	if s.limited && size > int64(s.limit) {
		f.reportLimit(s, size)
	}
	if size > maxSectionSize {
		f.errs.add(f.object.position(int(s.index), 0), ErrLimit, "%d bytes in one section of one object", size)
		return
	}
	stored := s.storedSize()
	p.size, p.bytes, p.relocs = uint32(size), spill.Make[byte](f.scratch, int(stored)), f.relocs[:0]
	var from, to int64
	for i := range s.gaps {
		g := &s.gaps[i]
		if to >= stored {
			break
		}
		to += int64(copy(p.bytes[to:], s.bytes[from:g.pos]))
		from = int64(g.pos)
		f.fillGap(s, g, to)
		to += int64(g.size)
	}
	copy(p.bytes[min(to, stored):], s.bytes[from:])
	for _, fix := range s.fixups {
		f.fill(s, reloc{offset: uint32(s.offset(fix.mark)), field: fix.field, back: fix.back}, fix.value)
	}
	f.relocs, p.relocs = p.relocs, spill.Clone(f.scratch, p.relocs)
}

// storedSize returns the size without the zero gaps at the end.
func (s *section) storedSize() int64 {
	last := s.here()
	for last.gap > 0 && s.gaps[last.gap].pos == last.pos && s.gaps[last.gap].kind <= gapAlignData {
		last.gap--
	}
	return s.offset(last)
}

func (f *finisher) fillGap(s *section, g *gap, start int64) {
	if g.kind <= gapAlignData {
		return
	}
	end := start + int64(g.size)
	switch b := f.object.pieces[s.index].bytes[start:end]; {
	case g.kind == gapAlignCode:
		fillWithNops(b)
	case g.isShortBranch():
		g.putBranch(b, s.offset(f.labels[g.target].mark)-end)
	default:
		g.putBranch(b, 0)
		back := len(b) - fieldRelative.size()
		f.fill(s, reloc{offset: uint32(start) + uint32(back), field: fieldRelative, back: uint8(back)}, distanceTo(g.target))
	}
}

// fill writes the field of r if its value is known by now, and otherwise leaves it to the linker.
func (f *finisher) fill(s *section, r reloc, value Expr) {
	p := &f.object.pieces[s.index]
	r.sum = f.sum(value, int(s.index), r.start())
	if r.field == fieldRelative && r.plus == pieceTerm(s.index) {
		r.field, r.plus, r.constant = fieldSigned32, 0, r.constant-int64(r.offset)
	}
	switch {
	case r.field == fieldRelative || r.plus != 0 || r.minus != 0:
		p.relocs = append(p.relocs, r)
	case r.field.holds(r.constant):
		r.field.put(p.bytes[r.offset:], r.constant)
	default:
		f.errs.addRange(f.object.position(int(s.index), r.start()), r.field, r.constant)
	}
}

// start returns the offset of the item that holds the field.
func (r *reloc) start() uint32 { return r.offset - uint32(r.back) }

func (list *Errors) addRange(at Position, f field, v int64) {
	list.add(at, ErrRange, "%#x does not fit a field of %d bits", v, 8*f.size())
}

func pieceTerm(index uint16) term { return 1 + term(index) }

// sum translates an expression that is used at an offset in a piece.
func (f *finisher) sum(e Expr, piece int, offset uint32) sum {
	plus, added := f.term(e.plus(), piece, offset)
	minus, subtracted := f.term(e.minus(), piece, offset)
	if plus == minus && plus < f.object.nodeTerm(0) {
		plus, minus = 0, 0
	}
	return sum{e.constant + added - subtracted, plus, minus}
}

// term returns the value of a label as a term plus a constant.
func (f *finisher) term(l Label, piece int, offset uint32) (term, int64) {
	if l == 0 {
		return 0, 0
	}
	switch value := f.label(l); value.kind {
	case labelPlaced:
		return pieceTerm(value.section), f.sections[value.section].offset(value.mark)
	case labelAbsolute:
		return 0, value.address()
	case labelNode:
		return f.object.nodeTerm(int(value.pos)), 0
	}
	f.errs.add(f.object.position(piece, offset), ErrUndefined, "label %d has no value", max(l, 0))
	return pieceTerm(uint16(piece)), 0 // a nearby address, so that no range error follows
}

func (f *finisher) finishNodes() {
	f.object.nodes = make([]node, len(f.nodes))
	for i := range f.nodes {
		n := &f.nodes[i]
		offset := f.locate(n.at).Offset
		f.object.nodes[i] = node{n.symbol, f.sum(n.value, int(n.at.section), offset), offset, n.at.section, n.kind}
	}
}

func (f *finisher) reportLimit(s *section, size int64) {
	var start int64
	next := sort.Search(len(s.items), func(i int) bool { return s.offset(s.items[i]) > int64(s.limit) })
	if next > 0 {
		start = s.offset(s.items[next-1])
	}
	f.errs.add(f.object.position(int(s.index), uint32(start)), ErrLimit,
		"this item is the first to cross %d bytes, of %d in all", s.limit, size)
}
