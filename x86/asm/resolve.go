package asm

import (
	"cmp"
	"slices"
	"strings"
)

// A state says how far the value of a term has been worked out.
type state uint8

const (
	pending state = iota
	active        // it waits for the terms that it depends on
	known
	undefined // an import that nothing defines: each use is an error
	broken    // it depends on a mistake that has been reported
)

func (l *Linker) node(r ref) *node { return &l.units[r.unit].nodes[r.node] }

func (l *Linker) position(r ref) Position {
	n := l.node(r)
	return l.units[r.unit].position(int(n.piece), n.offset)
}

func (l *Linker) state(r ref) *state {
	u := &l.units[r.unit]
	return &u.states[u.nodeTerm(int(r.node))]
}

func (l *Linker) collectExports(unit int32) {
	for i := range l.units[unit].nodes {
		r := ref{unit, int32(i)}
		n := l.node(r)
		if n.kind != nodeExport {
			continue
		}
		if first, ok := l.exports[n.symbol]; ok {
			l.errs.add(l.position(r), ErrDuplicate, "%v is already defined at %v", n.symbol, l.position(first))
		} else {
			l.exports[n.symbol] = r
		}
	}
}

// Resolve works out every symbol and checks every field, once the sections are placed.
// Any error is of type Errors. It may be called again after sections have moved.
func (l *Linker) Resolve() error {
	r := resolver{Linker: l, found: slices.Clone(l.errs)}
	r.placePieces()
	// Definitions come first, so that the many imports then need one look-up each.
	for i := range l.units {
		for j := range l.units[i].nodes {
			if start := (ref{int32(i), int32(j)}); l.node(start).kind != nodeImport {
				r.resolve(start)
			}
		}
	}
	byUnit := make([]Errors, len(l.units))
	l.eachUnit(func(i int) {
		l.resolveImports(int32(i))
		byUnit[i] = l.units[i].check()
	})
	errs := append(r.found, slices.Concat(byUnit...)...)
	l.resolved = len(errs) == 0
	return errs.orNil()
}

type resolver struct {
	*Linker
	found Errors
	path  []ref // the active nodes; each depends on the next
}

func (r *resolver) placePieces() {
	reported := make([]bool, len(r.sections))
	for i := range r.units {
		u := &r.units[i]
		clear(u.states)
		u.states[0] = known
		for j, slot := range u.slots {
			s, t := &r.sections[slot.section], pieceTerm(uint16(j))
			u.values[t], u.states[t] = int64(r.slotAddr(slot)), known
			switch placed := r.placed[slot.section]; {
			case reported[slot.section]:
			case !placed && s.Size > 0:
				r.found.add(u.position(j, 0), ErrUndefined, "section %s has no address", s.Name)
				reported[slot.section] = true
			case uint64(s.Addr)%s.Align != 0:
				r.found.add(u.position(j, 0), ErrRange, "section %s at %v is not aligned to %d", s.Name, s.Addr, s.Align)
				reported[slot.section] = true
			}
			if reported[slot.section] {
				u.states[t] = broken
			}
		}
	}
}

// resolve works out a node and all that it depends on, depth first and without recursion.
func (r *resolver) resolve(start ref) {
	if *r.state(start) == pending {
		r.enter(start)
	}
	for len(r.path) > 0 {
		top := r.path[len(r.path)-1]
		next, ok := r.unresolvedInput(top)
		switch {
		case !ok:
			r.settle(top)
			r.path = r.path[:len(r.path)-1]
		case *r.state(next) == active:
			r.reportCycle(next)
		default:
			r.enter(next)
		}
	}
}

func (r *resolver) enter(n ref) {
	*r.state(n) = active
	r.path = append(r.path, n)
}

func (r *resolver) unresolvedInput(of ref) (ref, bool) {
	u, n := &r.units[of.unit], r.node(of)
	if n.kind == nodeImport {
		export, ok := r.exports[n.symbol]
		return export, ok && *r.state(export) <= active
	}
	for _, t := range [...]term{n.plus, n.minus} {
		if u.states[t] <= active {
			return ref{of.unit, int32(t - u.nodeTerm(0))}, true
		}
	}
	return ref{}, false
}

// settle gives a node its value, once its inputs have theirs.
func (r *resolver) settle(at ref) {
	u, n := &r.units[at.unit], r.node(at)
	if n.kind == nodeImport {
		r.resolveImport(at)
		return
	}
	t := u.nodeTerm(int(at.node))
	u.values[t], u.states[t] = u.evaluate(n.sum), known
	if !u.isKnown(n.sum) {
		u.reportUndefined(&r.found, n.sum, r.position(at))
		u.states[t] = broken
	}
}

// reportCycle reports the part of the path from first on, and takes it off the path.
func (r *resolver) reportCycle(first ref) {
	var names []string
	for {
		top := r.path[len(r.path)-1]
		r.path, *r.state(top) = r.path[:len(r.path)-1], broken
		if n := r.node(top); n.kind != nodeImport {
			names = append(names, n.symbol.String())
		}
		if top == first {
			break
		}
	}
	slices.Reverse(names)
	r.found.add(r.position(first), ErrCycle, "%s -> %s", strings.Join(names, " -> "), names[0])
}

func (l *Linker) resolveImports(unit int32) {
	for i := range l.units[unit].nodes {
		if at := (ref{unit, int32(i)}); *l.state(at) == pending {
			l.resolveImport(at)
		}
	}
}

func (l *Linker) resolveImport(at ref) {
	u, sym := &l.units[at.unit], l.node(at).symbol
	t := u.nodeTerm(int(at.node))
	addr, ok := l.Lookup(sym)
	u.values[t], u.states[t] = int64(addr), known
	if !ok {
		u.states[t] = undefined
		if _, exported := l.exports[sym]; exported {
			u.states[t] = broken
		}
	}
}

func (u *unit) isKnown(s sum) bool { return u.states[s.plus] == known && u.states[s.minus] == known }

func (u *unit) reportUndefined(errs *Errors, s sum, at Position) {
	for _, t := range [...]term{s.plus, s.minus} {
		if u.states[t] == undefined {
			errs.add(at, ErrUndefined, "%v", u.nodes[t-u.nodeTerm(0)].symbol)
		}
	}
}

// check finds the fields that cannot be filled.
func (u *unit) check() (errs Errors) {
	for i := range u.pieces {
		placed := u.states[pieceTerm(uint16(i))] == known
		for j := range u.pieces[i].relocs {
			r := &u.pieces[i].relocs[j]
			if !u.isKnown(r.sum) {
				u.reportUndefined(&errs, r.sum, u.position(i, r.start()))
			} else if v := u.fieldValue(i, r); placed && !r.field.holds(v) {
				errs.addRange(u.position(i, r.start()), r.field, v)
			}
		}
	}
	slices.SortStableFunc(errs, func(a, b Error) int {
		return cmp.Or(cmp.Compare(a.Position.Section, b.Position.Section), cmp.Compare(a.Position.Offset, b.Position.Offset))
	})
	return errs
}
