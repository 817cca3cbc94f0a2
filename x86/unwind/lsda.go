package unwind

import (
	"math"

	"hoist/x86"
)

// A CallSite says what happens when an exception passes through a call in [Start, End).
// Under C++'s personality, an exception at an address that no call site covers ends the program.
type CallSite struct {
	Start, End x86.Addr
	LandingPad x86.Addr // 0 if the exception just passes on
	Action     uint32   // 1 + offset in the action table; 0 for a plain cleanup
}

// CallSites decodes the call sites of the FDE's exception table, sorted and disjoint.
// It returns none if the FDE has no such table.
func (f *FDE) CallSites() ([]CallSite, error) {
	if f.LSDA == 0 {
		return nil, nil
	}
	l := f.readLSDA()
	if l.err != nil {
		return nil, f.wrap("exception table", l.err)
	}
	return l.sites, nil
}

// An lsda is an exception table whose header and call sites have been read. It is laid out as
//
//	header, call sites, actions, ... type 2, type 1, <typeBase> exception specifications
type lsda struct {
	reader
	sites        []CallSite
	typeEncoding encoding
	typeBase     int64
	actionBase   int64
}

func (f *FDE) readLSDA() lsda {
	l := lsda{reader: readerAt(f.CIE.table.mem, f.LSDA)}
	padBase := f.Start
	if enc := encoding(l.byte()); enc != encOmit {
		padBase = l.address(enc)
	}
	if l.typeEncoding = encoding(l.byte()); l.typeEncoding != encOmit {
		l.typeBase = int64(l.uleb())
		l.typeBase += int64(l.pos)
	}
	enc := encoding(l.byte())
	if enc&^encFormatMask != 0 {
		l.failf("unsupported call-site encoding %#x", uint8(enc))
	}
	table := l.sub(l.uleb())
	l.actionBase = int64(l.pos)
	if l.sites = f.readCallSites(&table, enc, padBase); table.err != nil {
		l.fail(table.err)
	}
	return l
}

func (f *FDE) readCallSites(r *reader, enc encoding, padBase x86.Addr) (sites []CallSite) {
	// Where clang splits a function, each part's table runs on into those of the later parts.
	for covered := f.Start; r.more() && covered < f.End; {
		site := CallSite{Start: f.Start + x86.Addr(r.value(enc))}
		site.End = site.Start + x86.Addr(r.value(enc))
		if pad := r.value(enc); pad != 0 {
			site.LandingPad = padBase + x86.Addr(pad)
		}
		action := r.uleb()
		site.Action = uint32(action)
		switch {
		case site.Start < covered || site.End < site.Start || site.End > f.End:
			r.failf("call site at %v is out of order or outside its function", site.Start)
		case site.LandingPad != 0 && f.CIE.table.Find(site.LandingPad) == nil:
			r.failf("landing pad %v is outside every function", site.LandingPad)
		case action > math.MaxInt32:
			r.failf("action %d is out of range", action)
		case site.Start < site.End:
			sites = append(sites, site)
		}
		covered = site.End
	}
	return sites
}

// handlers are the parts of an exception table that do not depend on where the code is.
type handlers struct {
	actions []byte
	types   []Pointer // types[i] is type i+1
	specs   []byte
}

// maxHandlerBytes bounds each part of handlers, whose ends are not recorded anywhere.
const maxHandlerBytes = 1 << 16

// handlers reads as much of the actions, types and specifications as the call sites reach.
func (l *lsda) handlers() (h handlers) {
	var actionsEnd, specsEnd int64
	var typeCount uint64
	seen := map[int64]bool{}
	for _, site := range l.sites {
		for at := int64(site.Action) - 1; site.Action != 0 && !seen[at] && l.err == nil; {
			seen[at] = true
			filter, next, end := l.action(at)
			at, actionsEnd = next, max(actionsEnd, end)
			if filter >= 0 {
				typeCount = max(typeCount, uint64(filter))
			} else if !seen[filter] {
				seen[filter] = true
				highest, end := l.specification(-filter - 1)
				typeCount, specsEnd = max(typeCount, highest), max(specsEnd, end)
			}
		}
	}
	h.actions = l.part(l.actionBase, actionsEnd)
	// Rust gives filters a meaning of its own and may leave out the types that they would name.
	if l.typeEncoding != encOmit {
		h.specs = l.part(l.typeBase, specsEnd)
		h.types = l.types(typeCount)
	}
	return h
}

// action reads the record at an offset in the action table. The last of a chain is its own next.
func (l *lsda) action(at int64) (filter, next, end int64) {
	l.seek(l.actionBase + at)
	filter = l.sleb()
	link := int64(l.pos) - l.actionBase
	next = at
	if delta := l.sleb(); delta != 0 {
		next = link + delta
	}
	if next < 0 {
		l.failf("an action lies before the action table")
	}
	return filter, next, int64(l.pos) - l.actionBase
}

// specification reads the list of types at an offset from typeBase.
func (l *lsda) specification(at int64) (highest uint64, end int64) {
	const longest = 256
	if l.typeEncoding == encOmit {
		return 0, 0
	}
	l.seek(l.typeBase + at)
	for range longest {
		index := l.uleb()
		if index == 0 {
			return highest, int64(l.pos) - l.typeBase
		}
		highest = max(highest, index)
	}
	l.failf("an exception specification has more than %d types", longest)
	return 0, 0
}

func (l *lsda) part(start, size int64) []byte {
	if size > maxHandlerBytes {
		l.failf("more than %d bytes of handlers", maxHandlerBytes)
	}
	l.seek(start)
	return l.bytes(uint64(size))
}

func (l *lsda) types(count uint64) []Pointer {
	if count == 0 || l.err != nil {
		return nil
	}
	width := int64(l.typeEncoding.width())
	if width == 0 || count > maxHandlerBytes || l.typeBase-int64(count)*width < l.actionBase {
		l.failf("type %d is outside the type table", count)
		return nil
	}
	types := make([]Pointer, count)
	for i := range types {
		l.seek(l.typeBase - int64(i+1)*width)
		types[i] = l.pointer(l.typeEncoding)
	}
	return types
}
