package stack

import (
	"unsafe"

	"hoist/translate/rt/module"
	"hoist/translate/rt/sys"
)

// ID names a stack in the depot. Zero is the empty stack.
type ID uint32

// Depth is how many frames the depot keeps of a stack: the allocator's function and its callers.
const Depth = 9

// A saved stack also says where each return address was, so that a later stack can be compared
// with it by independent loads, without the chain of dependent ones that a walk is.
type saved struct {
	returns [Depth]sys.Addr // past the end, the first again, so that a comparison needs no length
	offsets [Depth]int32    // from the first frame's SP; only valid if no frame is found through rbp
	next    ID              // in the same bucket
	length  uint8
	_       [15]byte
}

const (
	bucketBits = 17
	recentBits = 13
	maxStacks  = 1 << 23 // a gigabyte; later stacks are not kept
	goldenMix  = 0x9e3779b97f4a7c15
)

var depot struct {
	// recent remembers the last stacks that had a given innermost caller and stack pointer.
	recent  [1 << recentBits][2]ID
	buckets [1 << bucketBits]ID
	count   ID
	area    sys.Area
}

func (id ID) saved() *saved {
	return sys.At[saved](sys.DepotBase.Plus(uintptr(id) * unsafe.Sizeof(saved{})))
}

// Trace fills buf, which holds Depth entries, with a saved stack.
func (id ID) Trace(buf Trace) Trace {
	n := 0
	for ; id != 0 && n < int(id.saved().length); n++ {
		buf[n] = id.saved().returns[n] - 1
	}
	return buf[:n]
}

// matches reports whether f has the saved stack. It stops at the first difference, because
// only the frames that matched vouch that the next offset is inside the stack.
//
//hoist:inline
func (s *saved) matches(f Frame) bool {
	return s.returns[0] == f.PC && s.has(f, 1) && s.has(f, 2) && s.has(f, 3) && s.has(f, 4) &&
		s.has(f, 5) && s.has(f, 6) && s.has(f, 7) && s.has(f, 8)
}

func (s *saved) has(f Frame, i int) bool {
	return *sys.At[sys.Addr](f.SP + sys.Addr(s.offsets[i])) == s.returns[i]
}

// Save returns the id of the stack of f, the frame of an allocator's function.
//
//hoist:inline
func Save(f Frame) ID {
	key := uint64(*sys.At[sys.Addr](f.SP)) ^ uint64(f.SP)<<20
	recent := &depot.recent[key*goldenMix>>(64-recentBits)]
	for _, id := range recent {
		if id != 0 && id.saved().matches(f) {
			return id
		}
	}
	id, comparable := saveByWalk(f)
	if comparable {
		recent[0], recent[1] = id, recent[0]
	}
	return id
}

//go:noinline
//hoist:inline
func saveByWalk(f Frame) (id ID, comparable bool) {
	if depth != 0 {
		return saveDeep(f, depth), false
	}
	var s saved
	var hash uint64
	top, base := f.SP, module.FromSP
	comparable = true
	for i := range Depth {
		if f.PC == 0 {
			s.returns[i], s.offsets[i] = s.returns[0], s.offsets[0]
			continue
		}
		s.length++
		comparable = comparable && base == module.FromSP
		s.returns[i], s.offsets[i] = f.PC, int32(f.SP-8-top)
		hash = (hash ^ uint64(f.PC)) * goldenMix
		if i < Depth-1 {
			rule := ruleAfterCall(f.PC)
			f, base = f.caller(rule), rule.Base()
		}
	}
	bucket := &depot.buckets[hash>>(64-bucketBits)]
	for id := *bucket; id != 0; id = id.saved().next {
		if id.saved().sameReturns(&s) {
			return id, comparable
		}
	}
	return insert(bucket, &s), comparable
}

func (s *saved) sameReturns(other *saved) bool {
	var difference sys.Addr
	for i := range Depth {
		difference |= s.returns[i] ^ other.returns[i]
	}
	return difference == 0
}

// insert publishes a stack only once it is whole, because readers take no lock. Two threads
// may insert the same stack, which is harmless.
func insert(bucket *ID, s *saved) (id ID) {
	lock.Lock()
	if next := depot.count + 1; next < maxStacks && depot.area.Grow(sys.DepotBase, uintptr(next+1)*unsafe.Sizeof(*s)) {
		id, depot.count = next, next
		s.next = *bucket
		*id.saved() = *s
		*bucket = id
	}
	lock.Unlock()
	return id
}

// A detached entry of a stack holds a module's number and an original address in place of a
// translated one, whose tables went with the module.
const (
	detached     sys.Addr = 1 << 63
	detachedBits          = 48
)

func detachStacks(m *Module, number uintptr) {
	for id := ID(1); id <= depot.count; id++ {
		for i, pc := range &id.saved().returns {
			if m.low <= pc && pc < m.high {
				at, _ := Locate(pc - 1)
				id.saved().returns[i] = (detached | sys.Addr(number)<<detachedBits | sys.Addr(at.Addr)) + 1
			}
		}
	}
}
