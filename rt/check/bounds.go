package check

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/objects"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// A bounded is an access that may have left its variable.
type bounded struct {
	from stack.Frame
	failure.Access
}

// Bound decides about a bound that the quick tests could not prove. See abi.Bounding for its operands.
func Bound(r *self.Regs) {
	use, second := abi.Use(r.CX), sys.Addr(r.BX)
	b := bounded{r.Frame(), accessOf(use, r.AX, 1)}
	switch by := use.Bounding(); by {
	case abi.Presumed:
		anchor := objects.Find(b.from, second)
		b.checkIndexable(&anchor, anchor.Area != objects.Nowhere && anchor.Anchors(anchor.Objects, anchor.Offset(second)))
	case abi.Named:
		home := b.find(second)
		b.checkWithin(&home)
	case abi.Derived:
		b.checkDerived(second, false)
	case abi.Tracked, abi.Biased:
		b.checkTracked(second, by == abi.Biased)
	case abi.Live:
		if p := objects.Find(b.from, b.Addr); p.Area == objects.Dead {
			b.report(&p, b.Addr)
		}
	case abi.Swept, abi.SweptDown:
		b.checkSwept(r.BX, by == abi.SweptDown)
	case abi.Stepped:
		b.checkStepped()
	case abi.Allocated:
		taken := (r.BX + use.Size()) &^ 15
		objects.NoteBlock(b.Addr-sys.Addr(taken), r.BX, taken)
	case abi.Pushed:
		objects.NoteBlock(b.Addr-sys.Addr(r.BX), 0, r.BX)
	case abi.Framed:
		b.checkFrame(r.BX)
	}
}

func (b *bounded) find(a sys.Addr) objects.Place {
	p := objects.Find(b.from, a)
	p.Remember(a)
	return p
}

// mayStraddle recognises an aligned load of a word or more, which may lie partly outside a variable as outside a block.
func (b *bounded) mayStraddle() bool {
	return !b.Write && b.Size >= 4 && b.Size&(b.Size-1) == 0 && uintptr(b.Addr)&(b.Size-1) == 0
}

// mayScan reports whether the access may be part of a collector's scan that has begun at an address of a place.
func (b *bounded) mayScan(home *objects.Place, start sys.Addr) bool {
	return !b.Write && home.Area != objects.Block && home.Area != objects.Dead && home.IsScannedFrom(home.Objects, home.Offset(start), int64(b.Size))
}

// checkWithin reports an access that does not lie in a place.
func (b *bounded) checkWithin(home *objects.Place) {
	low, high := home.Limits()
	switch start, end := home.Offset(b.Addr), home.Offset(b.End()); {
	case home.Area == objects.Dead || home.Part == abi.InPadding:
		b.report(home, b.Addr)
	case low <= start && end <= high || b.mayStraddle() && low < end && start < high:
	case start < low:
		b.report(home, b.Addr)
	default:
		b.report(home, home.Addr(max(start, high)))
	}
}

// checkIndexable reports an access that touches what no index can be meant to reach.
func (b *bounded) checkIndexable(anchor *objects.Place, anchored bool) {
	var bad [2]sys.Addr
	var place objects.Place
	for i, a := range [...]sys.Addr{b.End() - 1, b.Addr} {
		if p := objects.Find(b.from, a); p.Area != objects.Nowhere && p.Area != objects.Dead && !p.Indexable(p.Objects, anchored) {
			bad[i], place = max(b.Addr, p.Addr(p.Low)), p
		}
	}
	switch {
	case bad[0]|bad[1] == 0 || b.mayStraddle() && min(bad[0], bad[1]) == 0:
	case bad[1] == 0:
		b.reportNear(anchor, &place, bad[0], anchored)
	default:
		b.reportNear(anchor, &place, bad[1], anchored)
	}
}

// farthest is how far from its variable an access is still taken to be meant for it. A difference of pointers may
// lead further, to another.
const farthest = 4096

// checkDerived trusts a pointer that is the start of a variable. Any other may have been moved out of its
// array on purpose, and that one may also be the end of the variable before.
func (b *bounded) checkDerived(pointer sys.Addr, biased bool) {
	home := b.find(pointer)
	switch size := sys.Addr(home.High - home.Low); {
	case home.Area == objects.Nowhere:
	case home.Area == objects.Dead:
		if p := objects.Find(b.from, b.Addr); p.Area == objects.Dead {
			b.report(&p, b.Addr)
		}
	case b.mayScan(&home, pointer):
	case home.Starts(pointer) && (b.Addr-pointer < size || b.Addr-pointer < size+farthest && !biased && !b.mayCountFromOne(&home)):
		b.checkWithin(&home)
	default:
		b.checkIndexable(&home, false)
	}
}

// mayCountFromOne reports whether a variable is so small that its address may stand for element 0 of the next.
func (b *bounded) mayCountFromOne(home *objects.Place) bool {
	return home.Area != objects.Block && (home.Object().Kind == abi.Scalar || home.High-home.Low <= int64(b.Size))
}

func (b *bounded) checkTracked(variable sys.Addr, biased bool) {
	word, tag := firstAccessOf(variable)
	first := sys.Addr(*word ^ tag)
	if *word == 0 || first>>addressBits != 0 {
		b.checkDerived(*sys.At[sys.Addr](variable), biased)
		*word = tag | uint64(b.Addr)%(1<<addressBits)
		return
	}
	switch home := b.find(first); {
	case b.mayScan(&home, first):
	case home.Offset(b.Addr) < home.Low-farthest || home.Offset(b.Addr) >= home.High+farthest:
		b.checkIndexable(&home, false)
	default:
		b.checkWithin(&home)
	}
}

// checkSwept reports the first of the accesses to a span that will leave the variable in which they begin.
func (b *bounded) checkSwept(length uintptr, down bool) {
	if length < b.Size || length > heap.MaxSize {
		return
	}
	start, last := b.Addr, b.Addr.Plus(length-b.Size)
	if down {
		b.Addr = last
	}
	home := b.find(b.Addr)
	low, high := home.Limits()
	switch size := int64(b.Size); {
	case home.Area == objects.Nowhere || b.mayScan(&home, b.Addr):
		return
	case home.Area == objects.Dead || home.Part == abi.InPadding:
	case down && home.Offset(start) < low:
		b.Addr = max(last-sys.Addr((home.Offset(last)-low)/size*size+size), start)
		if b.mayStraddle() && b.Addr > start {
			b.Addr -= sys.Addr(size) * sys.Addr(min(max(home.Offset(b.End())-low, 0), 1))
		}
	case !down && home.Offset(last)+size > high:
		b.Addr = min(start+sys.Addr((high-home.Offset(start))/size*size), last)
		if b.mayStraddle() && b.Addr < last && home.Offset(b.Addr) < high {
			b.Addr += sys.Addr(size)
		}
	}
	if whole := (failure.Access{Addr: start, Size: length, Write: b.Write}); !copiesStack(&home, whole, 0) {
		b.checkWithin(&home)
	}
}

func (b *bounded) checkStepped() {
	home := objects.Find(b.from, b.Addr)
	if home.Area == objects.Dead || home.OnStack() && !home.Indexable(home.Objects, false) {
		b.report(&home, b.Addr)
		return
	}
	// The loop will go on from here, and should not have to walk the stack for each word.
	const ahead = 256
	for a := b.Addr; a-b.Addr < ahead && (a == b.Addr || home.Offset(a) < home.High); a = (a + 8) &^ 7 {
		home.Remember(a)
	}
}

// checkFrame reports a frame that begins in a block of the heap and does not fit there.
func (b *bounded) checkFrame(length uintptr) {
	top := b.Addr.Plus(length - 1)
	if block, found := heap.Nearest(top); found && !block.Freed && top < block.End() && b.Addr < block.Start && block.Start <= top {
		b.Size = uintptr(block.Start - b.Addr)
		failure.Report(&failure.Error{Kind: report.Overflow, Access: b.Access, Bad: block.Start - 1, Frame: b.from}, false)
	}
}

// inVariable reports an error if the buffer of a string function or a system call leaves the variable that
// holds its first byte, and returns whether it is valid. source is what a copy reads, or 0.
//
//go:noinline
func inVariable(from stack.Frame, access failure.Access, source sys.Addr) bool {
	if heap.Holds(access.Addr) || access.Size == 0 || access.Size <= objects.Room(from, access.Addr) {
		return true
	}
	b, home := bounded{from, access}, objects.Find(from, access.Addr)
	_, high := home.Limits()
	switch {
	case home.Area == objects.Dead || home.Part == abi.InPadding:
		b.report(&home, b.Addr)
	case home.Area == objects.Nowhere || access.Size <= uintptr(high-home.Offset(b.Addr)) || copiesStack(&home, access, source):
		return true
	default:
		b.report(&home, home.Addr(high))
	}
	return false
}

// copiesStack recognises the saving or restoring of whole frames, as continuations and some coroutines do. It begins at
// no array and passes the return address, and what it writes holds return addresses.
func copiesStack(home *objects.Place, access failure.Access, source sys.Addr) bool {
	if o := home.Object(); !home.OnStack() || o != nil && o.Kind == abi.Array || access.End() < home.Base && access.Size < heap.MaxSize || access.Unterminated {
		return false
	}
	if !access.Write || source == 0 {
		return !access.Write && home.Area != objects.Block
	}
	for at := uintptr(-access.Addr % 8); at+8 <= min(access.Size, 1<<16) && sys.Readable(source.Plus(at+7)&^7); at += 8 {
		if stack.IsReturnAddress(*sys.At[sys.Addr](source.Plus(at))) {
			return true
		}
	}
	return false
}

// reportNear blames the variable that the code seems to mean, or else the one next to the bad byte.
func (b *bounded) reportNear(anchor, hit *objects.Place, bad sys.Addr, anchored bool) {
	if anchored || anchor.Area == objects.Block {
		hit = anchor
	}
	b.report(hit, bad)
}

//go:noinline
func (b *bounded) report(p *objects.Place, bad sys.Addr) {
	e := failure.Error{Access: b.Access, Bad: bad, Frame: b.from}
	e.Kind, e.Variable = p.Describe(bad)
	failure.Report(&e, false)
}
