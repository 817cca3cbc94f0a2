package asm

import (
	"fmt"
	"slices"

	"hoist/internal/parallel"
	"hoist/x86"
)

// A Section is the parts with one name of all the objects, in their order.
type Section struct {
	Name     string
	Size     uint64
	FileSize uint64 // what follows is reserved, and zero
	Align    uint64
	Addr     x86.Addr // once it is placed
}

// A Linker joins objects. Ask it for the sizes of the sections, Place each, Resolve, and Write.
// After Resolve, it is safe for concurrent use.
type Linker struct {
	units    []unit
	sections []Section
	placed   []bool // by section
	exports  map[Symbol]ref
	given    map[Symbol]x86.Addr
	errs     Errors // those found before Resolve
	resolved bool
}

// A unit is an object and what the linker knows of it.
type unit struct {
	*Object
	slots  []slot  // by piece
	values []int64 // by term
	states []state // by term
}

// A slot is where a piece goes.
type slot struct {
	section int
	padding uint32 // before it
	offset  uint64
}

// A ref is a node of a unit.
type ref struct{ unit, node int32 }

// Link lays out the sections of the objects, which it knows from then on by their index.
func Link(objects []*Object) *Linker {
	l := &Linker{
		units:   make([]unit, len(objects)),
		exports: make(map[Symbol]ref, len(objects)),
		given:   map[Symbol]x86.Addr{},
	}
	for i, o := range objects {
		terms := o.nodeTerm(len(o.nodes))
		l.units[i] = unit{o, make([]slot, len(o.pieces)), make([]int64, terms), make([]state, terms)}
		for j := range o.pieces {
			l.units[i].slots[j] = l.allot(&o.pieces[j])
		}
		l.collectExports(int32(i))
	}
	l.placed = make([]bool, len(l.sections))
	return l
}

func (l *Linker) find(name string) int {
	return slices.IndexFunc(l.sections, func(s Section) bool { return s.Name == name })
}

func (l *Linker) allot(p *piece) slot {
	i := l.find(p.name)
	if i < 0 {
		i, l.sections = len(l.sections), append(l.sections, Section{Name: p.name, Align: 1})
	}
	s, align := &l.sections[i], uint64(p.align)
	padding := -s.Size & (align - 1)
	offset := s.Size + padding
	s.Size, s.Align = offset+uint64(p.size), max(s.Align, align)
	if len(p.bytes) > 0 {
		s.FileSize = offset + uint64(len(p.bytes))
	}
	return slot{i, uint32(padding), offset}
}

// Sections returns the sections, in the order in which the objects first name them.
func (l *Linker) Sections() []Section { return slices.Clone(l.sections) }

// Section returns the named section, which is empty if no object has it.
func (l *Linker) Section(name string) Section {
	if i := l.find(name); i >= 0 {
		return l.sections[i]
	}
	return Section{Name: name, Align: 1}
}

// Place gives a section its address, which must be a multiple of its alignment.
func (l *Linker) Place(section string, addr x86.Addr) {
	if i := l.find(section); i >= 0 {
		l.sections[i].Addr, l.placed[i] = addr, true
	}
}

// Limit makes it an error for a section to exceed size bytes. The error's position is the first
// byte too many, and it names the nearest exported symbol before that.
func (l *Linker) Limit(section string, size uint64) {
	for i := range l.units {
		u := &l.units[i]
		j := u.find(section)
		if j < 0 || u.slots[j].offset+uint64(u.pieces[j].size) <= size {
			continue
		}
		offset := uint32(size - min(size, u.slots[j].offset))
		l.errs.add(u.position(j, offset), ErrLimit, "%v is the first to cross %d bytes, of %d in all",
			u.itemAt(j, offset), size, l.Section(section).Size)
		return
	}
}

// itemAt returns the nearest exported symbol at or before a place, or else the object's name.
func (o *Object) itemAt(piece int, offset uint32) Symbol {
	item, start := o.name, int64(0)
	for _, n := range o.nodes {
		inPiece := n.kind == nodeExport && n.plus == pieceTerm(uint16(piece)) && n.minus == 0
		if inPiece && start <= n.constant && n.constant <= int64(offset) {
			item, start = n.symbol, n.constant
		}
	}
	return item
}

// Define gives a value to a symbol that no object exports. Call it before Resolve.
func (l *Linker) Define(sym Symbol, addr x86.Addr) {
	if r, ok := l.exports[sym]; ok {
		l.errs.add(l.position(r), ErrDuplicate, "%v is also given to the linker", sym)
	} else if _, ok := l.given[sym]; ok {
		l.errs.add(Position{}, ErrDuplicate, "%v is given to the linker twice", sym)
	}
	l.given[sym] = addr
}

// Addr returns the address of a location in an object, once its section is placed.
// It returns 0 if the object has no such section.
func (l *Linker) Addr(object int, at Location) x86.Addr {
	u := &l.units[object]
	i := u.find(at.Section)
	if i < 0 {
		return 0
	}
	return l.slotAddr(u.slots[i]) + x86.Addr(at.Offset)
}

func (l *Linker) slotAddr(s slot) x86.Addr { return l.sections[s.section].Addr + x86.Addr(s.offset) }

// Lookup returns the value of a symbol, after Resolve.
func (l *Linker) Lookup(sym Symbol) (x86.Addr, bool) {
	if r, ok := l.exports[sym]; ok {
		u := &l.units[r.unit]
		t := u.nodeTerm(int(r.node))
		return x86.Addr(u.values[t]), u.states[t] == known
	}
	addr, ok := l.given[sym]
	return addr, ok
}

// Write fills the start of buf with the FileSize bytes of a section, after Resolve has succeeded.
func (l *Linker) Write(section string, buf []byte) error {
	size := l.Section(section).FileSize
	if !l.resolved {
		return fmt.Errorf("section %s is written before its symbols are resolved", section)
	}
	if uint64(len(buf)) < size {
		return fmt.Errorf("section %s needs %d bytes, not %d", section, size, len(buf))
	}
	l.eachUnit(func(i int) {
		u := &l.units[i]
		if j := u.find(section); j >= 0 {
			u.write(j, buf[:size])
		}
	})
	return nil
}

func (u *unit) write(index int, section []byte) {
	p, s := &u.pieces[index], u.slots[index]
	clip := func(offset uint64) uint64 { return min(offset, uint64(len(section))) }
	var filler byte
	if p.isCode {
		filler = 0xcc // int3
	}
	for i := s.offset - uint64(s.padding); i < clip(s.offset); i++ {
		section[i] = filler
	}
	b := section[clip(s.offset):clip(s.offset+uint64(p.size))]
	clear(b[copy(b, p.bytes):])
	for i := range p.relocs {
		r := &p.relocs[i]
		r.field.put(b[r.offset:], u.fieldValue(index, r))
	}
}

func (u *unit) fieldValue(piece int, r *reloc) int64 {
	v := u.evaluate(r.sum)
	if r.field == fieldRelative {
		v -= u.values[pieceTerm(uint16(piece))] + int64(r.offset)
	}
	return v
}

func (u *unit) evaluate(s sum) int64 { return s.constant + u.values[s.plus] - u.values[s.minus] }

// eachUnit calls visit with the index of every unit, in parallel.
func (l *Linker) eachUnit(visit func(int)) {
	const batch = 64
	parallel.For(len(l.units), batch, func(int) func(int) { return visit })
}
