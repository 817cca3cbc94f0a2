package stack

import (
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// ID names a stack in the depot. Zero is the empty stack.
type ID uint32

// Depth is how many frames the depot keeps of a stack by default: the allocator's function and its callers.
const Depth = 9

// A saved stack is this header, and then its Trace.
type saved struct {
	fingerprint fingerprint // 0 once it names a module that has been unloaded
	length      uintptr
}

const (
	idBits = 26 // a gigabyte; later stacks are not kept
	idUnit = unsafe.Sizeof(saved{})
)

var depot struct {
	index  *index
	count  uintptr // of stacks
	used   ID      // in units of idUnit, without the one that ID 0 stands for
	area   mem.Area
	deeper int // how many frames are kept beyond Depth
	// placeholder, if not 0, stands for every stack that a memo does not know.
	placeholder ID
}

// KeepFrames has stacks saved with n frames from now on, if that is more than before.
func KeepFrames(n int) { depot.deeper = max(depot.deeper, n-Depth) }

// KeepNoFrames has allocations save no stacks from now on, for a process whose reports nobody reads.
func KeepNoFrames() { depot.placeholder = insert(Frame{}, 1, 0) }

func (id ID) address() sys.Addr { return mem.DepotBase.Plus(uintptr(id) * idUnit) }
func (id ID) saved() *saved     { return sys.At[saved](id.address()) }

// Trace returns a saved stack. It belongs to the depot.
func (id ID) Trace() Trace {
	if id == 0 {
		return nil
	}
	return sys.Slice[sys.Addr]((id + 1).address(), id.saved().length)
}

func unitsFor(frames uintptr) ID { return ID(1 + sys.RoundUp(8*frames, idUnit)/idUnit) }

// next returns the stack that was saved after id. It exists if it is at most depot.used.
func (id ID) next() ID {
	if id == 0 {
		return 1
	}
	return id + unitsFor(id.saved().length)
}

// A fingerprint is a hash of a stack's return addresses, and stands for the stack.
type fingerprint uint64

func (fp fingerprint) with(pc sys.Addr) fingerprint { return (fp + fingerprint(pc)) * goldenRatio }

//hoist:inline
func fingerprintOf(from Frame) (fp fingerprint) {
	f := walker{Frame: from}
	for range Depth + depot.deeper - 1 {
		if fp, f = fp.with(f.PC), f.step(ruleAfterCall(f.PC)); f.PC == 0 {
			return fp
		}
	}
	return fp.with(f.PC)
}

// intern returns the id of the stack of f, whose fingerprint is fp, or 0 if there is no room for it.
//
//hoist:inline
func intern(f Frame, fp fingerprint, previous ID) ID {
	// Programs often repeat a sequence of stacks, and a look-up in a large index misses the cache.
	if id := previous.next(); id <= depot.used && id.saved().fingerprint == fp {
		return id
	}
	if x := depot.index; x != nil {
		if _, id := x.find(fp); id != 0 {
			return id
		}
	}
	return insert(f, fp, uintptr(Depth+depot.deeper))
}

// SaveDeep saves more of a stack than an allocation keeps, and does not trust the frames.
func SaveDeep(f Frame) ID {
	var buf [32]sys.Addr
	trace, fp := walker{f, abi.Inferred}.fill(buf[:]), fingerprint(len(buf))
	for _, pc := range trace {
		fp = fp.with(pc)
	}
	return insert(f, fp, uintptr(len(trace)))
}

// insert publishes a stack only once it is whole, because readers take no lock.
func insert(f Frame, fp fingerprint, frames uintptr) (id ID) {
	lock.Lock()
	if end := 1 + depot.used + unitsFor(frames); end < 1<<idBits && depot.area.Grow(mem.DepotBase, uintptr(end)*idUnit) && makeRoomInIndex() {
		var place *indexEntry
		if place, id = depot.index.find(fp); id == 0 {
			id = 1 + depot.used
			*id.saved() = saved{fp, uintptr(len(Walk(sys.Slice[sys.Addr]((id+1).address(), frames), f)))}
			depot.used, depot.count = id.next()-1, depot.count+1
			*place = newIndexEntry(fp, id)
		}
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
	changed := false
	for id := ID(1); id <= depot.used; id = id.next() {
		trace := id.Trace()
		for i, pc := range trace {
			if m.low <= pc && pc < m.high {
				at, _ := Locate(pc)
				trace[i] = detached | sys.Addr(number)<<detachedBits | sys.Addr(at.Addr)
				id.saved().fingerprint, changed = 0, true // another module may come to the same addresses
			}
		}
	}
	if changed {
		depot.index.rebuild()
	}
}
