package check

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/objects"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

const unlimited = ^uintptr(0) >> 3

// An operand is a pointer argument. Reading it through char stops at the end of its block, where
// the error is reported, so checking never touches memory that the program may not.
type operand struct {
	from   stack.Frame
	start  sys.Addr
	width  uintptr  // of a character
	room   uintptr  // how many characters are known to be accessible
	most   uintptr  // how many the heap allows, which is more while hidden bytes have not been looked for
	source sys.Addr // of a copy to it
	seen   uintptr  // how many characters the result depends on

	byKernel, endsAtNUL bool
	call                uint16 // as in failure.Access
	argument            uint8
}

func newOperand(r *self.Regs, start, width uintptr) operand {
	o := operand{from: r.Frame(), start: sys.Addr(start), width: width, room: unlimited, endsAtNUL: true}
	if heap.Holds(o.start) {
		o.room = heap.Room(o.start) >> (width / 2)
	} else {
		o.room = min(objects.Room(o.from, o.start), unlimited) >> (width / 2)
	}
	if o.most = o.room; pool.Hiding {
		o.room = 0
	}
	return o
}

// has reports whether character i and those before it are accessible.
func (o *operand) has(i uintptr) bool { return i < o.room || o.room < o.most && o.lookFurther(i) }

//go:noinline
func (o *operand) lookFurther(i uintptr) bool {
	const ahead = 64
	known, wanted := o.room, min(i+ahead, o.most)
	o.room = wanted
	if hidden, found := pool.FirstHidden(o.from, o.start.Plus(known*o.width), (wanted-known)*o.width); found {
		o.room = uintptr(hidden-o.start) / o.width
		o.most = o.room
	}
	return i < o.room
}

// use checks an access to the first n characters.
func (o *operand) use(n uintptr, write bool) bool {
	return n <= o.room || o.has(n-1) || o.check(n, write, false)
}

//go:noinline
func (o *operand) check(n uintptr, write, unterminated bool) bool {
	access := failure.Access{
		Addr: o.start, Size: n * o.width, Write: write, ByKernel: o.byKernel, Call: o.call, Argument: o.argument,
		CharSize: uint8(o.width), Unterminated: unterminated,
	}
	return !isLookAhead(o.from) && Range(o.from, access) && inVariable(o.from, access, o.source)
}

// isLookAhead recognises a call by which the C library's search for a substring measures more of
// the string than it needs. The search's own contract has been checked.
//
//go:noinline
func isLookAhead(from stack.Frame) bool {
	var buf [3]sys.Addr // the callee, perhaps a helper for long needles, and the search
	callee, _ := stack.Locate(from.PC)
	for _, pc := range stack.Walk(buf[:], from)[1:] {
		if at, _ := stack.Locate(pc); at.Module == callee.Module && (at.Function() == "strstr" || at.Function() == "strcasestr") {
			return true
		}
	}
	return false
}

// char returns character i, or 0 after reporting that it is out of bounds.
func (o *operand) char(i uintptr) uint32 {
	if o.seen = max(o.seen, i+1); !o.has(i) && !o.check(i+1, false, o.endsAtNUL) {
		return 0
	}
	if o.width == 1 {
		return uint32(*sys.At[byte](o.start.Plus(i)))
	}
	return *sys.At[uint32](o.start.Plus(4 * i))
}

// find returns the index of the first character below limit that is a or b, or else limit.
func (o *operand) find(a, b uint32, limit uintptr) uintptr {
	i := uintptr(0)
	if o.width == 1 {
		i = skipWords(o.start, min(limit, o.room), byte(a), byte(b))
	}
	for ; i < limit; i++ {
		if c := o.char(i); c == a || c == b || i >= o.room {
			break
		}
	}
	o.seen = max(o.seen, min(i+1, limit))
	return i
}

// requireDefined reports an undefined character among those that have been seen, and returns whether there is none.
func (o *operand) requireDefined() bool {
	first, found := shadow.FirstUndefined(o.start, o.seen*o.width)
	if found && !isLookAhead(o.from) {
		failure.ReportUndefined(o.from, report.AsCondition, failure.Access{}, 0, shadow.OriginAt(first))
	}
	return !found
}

func (o *operand) length(limit uintptr) uintptr { return o.find(0, 0, limit) }

// Length is strnlen, and reports a string that leaves its block.
func Length(r *self.Regs, start, limit uintptr) uintptr {
	s := newOperand(r, start, 1)
	return s.length(min(limit, unlimited))
}

// Call checks a call of a string function, whose Contract is in AX.
func Call(r *self.Regs) {
	contract, width, mask := abi.Contract(r.AX), uintptr(1), uint32(0xff)
	if contract&abi.Wide != 0 {
		width, mask = 4, ^uint32(0)
	}
	limit := unlimited
	if contract&abi.Bounded != 0 {
		limit = min(r.DX, unlimited)
	}
	first, second := newOperand(r, r.DI, width), newOperand(r, r.SI, width)
	if contract&^abi.Bounded <= abi.CopyApartOrSame {
		first.source = second.start
	}
	wanted := uint32(r.SI) & mask
	switch kind := contract &^ (abi.Bounded | abi.Wide); kind {
	case abi.CopyMemory:
		_ = second.use(limit, false) && first.use(limit, true)
	case abi.CopyApart, abi.CopyApartOrSame:
		if second.use(limit, false) && (kind == abi.CopyApart || r.DI != r.SI) {
			checkCopy(&first, &second, limit, limit)
		}
	case abi.SetMemory:
		first.use(limit, true)
	case abi.ClearMemory:
		first.use(min(r.SI, unlimited), true)
	case abi.FindByte:
		first.endsAtNUL = false
		first.find(wanted, wanted, limit)
	case abi.FindLastByte:
		first.use(limit, false)
	case abi.Measure:
		if contract&abi.Bounded != 0 {
			limit = min(r.SI, unlimited)
		}
		first.length(limit)
	case abi.FindChar:
		first.find(wanted, 0, unlimited)
	case abi.CompareMemory, abi.Compare, abi.CompareFolded:
		first.endsAtNUL, second.endsAtNUL = kind != abi.CompareMemory, kind != abi.CompareMemory
		checkComparison(&first, &second, limit, kind)
	case abi.Copy:
		n := second.length(limit) + 1
		if contract&abi.Bounded == 0 {
			limit = n
		}
		checkCopy(&first, &second, limit, min(n, limit))
	case abi.Append:
		kept := first.length(unlimited)
		end, n := newOperand(r, r.DI+kept*width, width), second.length(limit)+1
		if end.use(n, true) {
			checkCopy(&first, &second, kept+n, min(n, limit))
		}
	case abi.SpanIn, abi.SpanNotIn:
		checkSpan(&first, &second, kind == abi.SpanIn)
	case abi.Search, abi.SearchFolded:
		checkSearch(&first, &second, kind == abi.SearchFolded)
	}
	_ = first.requireDefined() && second.requireDefined()
}

// checkCopy checks the characters that are written, and that none is among those that are read.
func checkCopy(to, from *operand, written, read uintptr) {
	if !to.use(written, true) {
		return
	}
	target := failure.Access{Addr: to.start, Size: written * to.width, Write: true}
	source := failure.Access{Addr: from.start, Size: read * from.width}
	if shared := max(target.Addr, source.Addr); shared < min(target.End(), source.End()) {
		failure.Report(&failure.Error{Kind: report.Overlap, Access: target, Source: source, Bad: shared, Frame: to.from}, false)
	}
}

func checkComparison(a, b *operand, limit uintptr, kind abi.Contract) {
	for i := equalWords(a, b, limit, kind); i < limit; i++ {
		x, y := a.char(i), b.char(i)
		if kind == abi.CompareFolded {
			x, y = lower(x), lower(y)
		}
		if x != y || x == 0 && kind != abi.CompareMemory || i >= min(a.room, b.room) {
			return
		}
	}
}

// equalWords skips the whole words at the start of two operands that cannot end a comparison.
func equalWords(a, b *operand, limit uintptr, kind abi.Contract) (i uintptr) {
	for limit = min(limit, a.room, b.room); a.width == 1 && i+8 <= limit; i += 8 {
		x, y := a.start.Plus(i), b.start.Plus(i)
		if max(x%sys.PageSize, y%sys.PageSize) > sys.PageSize-8 { // the next page need not be there
			if !equalBytes(x, y, kind) {
				break
			}
		} else if word := *sys.At[uint64](x); word != *sys.At[uint64](y) || kind != abi.CompareMemory && shadow.BytesEqual(word, 0) != 0 {
			break
		}
	}
	a.seen, b.seen = i, i
	return i
}

func equalBytes(x, y sys.Addr, kind abi.Contract) bool {
	for i := range sys.Addr(8) {
		if c := *sys.At[byte](x + i); c != *sys.At[byte](y + i) || c == 0 && kind != abi.CompareMemory {
			return false
		}
	}
	return true
}

func lower(c uint32) uint32 {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func checkSpan(s, set *operand, inSet bool) {
	var member [4]uint64
	for i := range set.length(unlimited) {
		c := byte(set.char(i))
		member[c/64] |= 1 << (c % 64)
	}
	for i := uintptr(0); ; i++ {
		if c := byte(s.char(i)); c == 0 || (member[c/64]>>(c%64)&1 != 0) != inSet {
			return
		}
	}
}

// mayMatchFolded does not know the locale, so it lets any two bytes beyond ASCII match.
func mayMatchFolded(a, b uint32) bool { return lower(a) == lower(b) || a&b >= 0x80 }

func checkSearch(s, needle *operand, folded bool) {
	n := needle.length(unlimited)
	for start := uintptr(0); ; start++ {
		i := uintptr(0)
		for ; i < n; i++ {
			c := s.char(start + i)
			if c == 0 {
				return
			}
			if wanted := needle.char(i); c != wanted && !(folded && mayMatchFolded(c, wanted)) {
				break
			}
		}
		if i == n {
			return
		}
	}
}
