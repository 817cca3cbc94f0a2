package unwind

import (
	"errors"
	"fmt"
	"math"
	"sort"

	"hoist/x86"
)

// A Span is new code that stands for one original instruction. It ends where the next begins.
type Span struct {
	Offset     uint32   // from the start of the fragment
	StackShift int32    // bytes by which rsp is lower here than at the original instruction
	Origin     x86.Addr // the instruction whose row and call site apply
	Pushes     Pushes
}

// Pushes says which registers new code has pushed in order to use them. For each it holds the
// StackShift just after the push, in words, or zero.
type Pushes [RIP]uint8

// Push notes a push that has made the StackShift the given one. Only a register's first one saves it.
func (p *Pushes) Push(r Reg, shift int32) {
	if p[r] == 0 && r != RSP {
		p[r] = uint8(shift / addressSize)
	}
}

// Raise forgets what lies below rsp once the StackShift has fallen to the given one.
func (p *Pushes) Raise(shift int32) {
	for r, words := range p {
		if int32(words)*addressSize > shift {
			p[r] = 0
		}
	}
}

// A Fragment holds the unwind tables of one range of new code, before addresses are assigned.
type Fragment struct {
	size       uint32
	cie        cieKey
	program    []byte
	exceptions *exceptionTable // nil if the original had none
}

// An Encoder makes Fragments. It keeps the last FDE decoded, so give it the fragments of an FDE
// in a row. The zero value is ready; use one for each goroutine.
type Encoder struct {
	source  source
	program programWriter
	sites   []newSite

	row, site interval // the last ones looked up
}

// An interval is a range of original addresses over which a look-up gives index.
type interval struct {
	start, end x86.Addr
	index      int
}

func (i interval) has(addr x86.Addr) bool { return i.start <= addr && addr < i.end }

// Encode describes size bytes of new code that were made from the code of fde.
//
// The spans are in order of Offset, and the first also covers what precedes it. Each Origin lies
// in the FDE or at its end. A landing pad is entered with no StackShift. If fde is nil, the code
// is glue: its return address is at rsp+StackShift, and Origins mean nothing.
func (e *Encoder) Encode(fde *FDE, size uint32, spans []Span) (*Fragment, error) {
	if err := e.start(fde); err != nil {
		return nil, err
	}
	if fde != nil && size > 0 && len(spans) == 0 {
		return nil, errors.New("a fragment has no spans")
	}
	return e.encodeSpans(size, spans)
}

// EncodeGlue is Encode for glue whose first row is not a function's. No rule is an expression.
func (e *Encoder) EncodeGlue(entry Row, size uint32, spans []Span) (*Fragment, error) {
	e.start(nil)
	e.source.rows[0] = entry
	return e.encodeSpans(size, spans)
}

func (e *Encoder) encodeSpans(size uint32, spans []Span) (*Fragment, error) {
	var start uint32
	var described *Span // the last that was added
	for i := range spans {
		span, end := &spans[i], size
		if i+1 < len(spans) {
			end = spans[i+1].Offset
		}
		if end < span.Offset {
			return nil, fmt.Errorf("span %d, at offset %#x, is out of order or outside its fragment", i, span.Offset)
		}
		if start == end {
			continue
		}
		if described != nil && e.changesNothing(span, described) {
			if e.site.index >= 0 {
				e.sites[len(e.sites)-1].end = end
			}
		} else if err := e.add(span, start, end); err != nil {
			return nil, fmt.Errorf("span %d, for %v: %w", i, span.Origin, err)
		}
		start, described = end, span
	}
	return e.finish(size), nil
}

func (e *Encoder) start(fde *FDE) error {
	if fde == nil {
		e.source = source{rows: append(e.source.rows[:0], EntryRow())}
	} else if fde != e.source.fde {
		if err := e.source.load(fde); err != nil {
			return err
		}
	}
	e.program.reset(&e.source)
	e.sites, e.row, e.site = e.sites[:0], interval{}, interval{}
	return nil
}

// changesNothing reports whether a span has the row, the call site and the stack of the one before it.
func (e *Encoder) changesNothing(span, before *Span) bool {
	return span.StackShift == before.StackShift && span.Pushes == before.Pushes && e.row.has(span.Origin) && e.site.has(span.Origin) &&
		(e.source.fde == nil || span.Origin <= e.source.fde.End)
}

// add describes the code from start to end.
func (e *Encoder) add(span *Span, start, end uint32) error {
	if fde := e.source.fde; fde != nil && (span.Origin < fde.Start || span.Origin > fde.End) {
		return fmt.Errorf("it lies outside the FDE of %v", fde.Start)
	}
	row := e.rowAt(span.Origin)
	argsSize := int64(row.ArgsSize)
	if site := e.siteAt(span.Origin); site != nil {
		e.addSite(newSite{start, end, site.LandingPad, site.Action})
		if site.LandingPad != 0 {
			// The unwinder pops this much, which undoes the shift on the way to the pad.
			argsSize += int64(span.StackShift)
		}
	}
	if argsSize < 0 {
		return errors.New("rsp is raised where an exception can land")
	}
	to := position{row: row, shift: span.StackShift, argsSize: argsSize}
	if span.Pushes != (Pushes{}) {
		to.notePushes(span.Pushes, e.source.fde == nil)
	}
	e.program.moveTo(start, to)
	return nil
}

// EncodeRows describes size bytes of code that has no original. Each row's Addr is an offset, and no rule is an expression.
func (e *Encoder) EncodeRows(size uint32, rows Rows) *Fragment {
	e.start(nil)
	for i := range rows {
		e.program.moveTo(uint32(rows[i].Addr), position{row: &rows[i]})
	}
	return e.finish(size)
}

func (e *Encoder) rowAt(addr x86.Addr) *Row {
	rows := e.source.rows
	if !e.row.has(addr) {
		i := rows.index(addr)
		e.row = interval{rows[i].Addr, math.MaxUint64, i}
		if i+1 < len(rows) {
			e.row.end = rows[i+1].Addr
		}
	}
	return &rows[e.row.index]
}

// siteAt returns the call site that covers addr, or nil in a gap.
func (e *Encoder) siteAt(addr x86.Addr) *CallSite {
	if !e.site.has(addr) {
		e.site = findSite(e.source.sites, addr)
	}
	if e.site.index < 0 {
		return nil
	}
	return &e.source.sites[e.site.index]
}

// findSite returns the call site around addr, or the gap around it with a negative index.
func findSite(sites []CallSite, addr x86.Addr) interval {
	i := sort.Search(len(sites), func(i int) bool { return sites[i].End > addr })
	gap := interval{0, math.MaxUint64, -1}
	if i < len(sites) {
		if sites[i].Start <= addr {
			return interval{sites[i].Start, sites[i].End, i}
		}
		gap.end = sites[i].Start
	}
	if i > 0 {
		gap.start = sites[i-1].End
	}
	return gap
}

func (e *Encoder) addSite(site newSite) {
	if n := len(e.sites); n > 0 {
		if last := &e.sites[n-1]; last.end == site.start && last.pad == site.pad && last.action == site.action {
			last.end = site.end
			return
		}
	}
	e.sites = append(e.sites, site)
}

func (e *Encoder) finish(size uint32) *Fragment {
	f := &Fragment{size: size, program: append([]byte(nil), e.program.out...)}
	if fde := e.source.fde; fde != nil {
		f.cie = cieKey{fde.CIE.Personality, fde.LSDA != 0, fde.CIE.SignalFrame}
		if fde.LSDA != 0 {
			f.exceptions = newExceptionTable(e.sites, e.source.handlers)
		}
	}
	return f
}
