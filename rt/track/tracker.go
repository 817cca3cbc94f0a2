// Package track follows undefined bits through the registers, one instruction at a time, while a
// thread runs in the tracking copies. It reports those that decide a branch, form an address or reach the kernel.
//
// Whenever a thread runs any other code, all its registers count as defined.
package track

import (
	"math"
	"math/bits"
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/threads"
)

// A vector holds the undefined bits of the widest register.
type vector [abi.VectorSize / 8]uint64

func (v *vector) bytes() *[abi.VectorSize]byte { return (*[abi.VectorSize]byte)(unsafe.Pointer(v)) }

// A machine is all that a signal's handler must leave as it was.
type machine struct {
	undefined abi.SlotSet // the registers whose shadows count
	// active is not set at the first instruction after the fast copy, which must be tracked even if all is defined.
	active bool
	idle   uint     // for how many branches, calls and returns the undefined registers have only been passed on
	stored struct { // undefined bytes that the last instruction has stored
		addr sys.Addr
		size uintptr
	}

	// The instruction that is being tracked.
	step   *abi.Step
	regs   *self.Regs
	values *abi.Values
	addr   sys.Addr
	origin shadow.Origin // of its undefined sources
	memory vector        // the undefined bits of its operand in memory

	shadows [abi.Slots]vector
	origins [abi.Slots]shadow.Origin
}

// A tracker is a thread's state.
type tracker struct {
	machine
	kept      [keptCalls]keptRegisters
	crossings [cachedCrossings]crossing
	unbound   unboundCall
	calls     [8]systemCall

	interrupted     [2]interruption
	lastInterrupted uint
}

// current returns the calling thread's tracker.
func current() *tracker { return trackerOf(sys.ThreadPointer()) }

//hoist:inline
func trackerOf(tcb sys.Addr) *tracker {
	if t := threads.Find(max(tcb, 1)); t != nil && t.Tracker != 0 {
		return sys.At[tracker](t.Tracker)
	}
	sys.Rarely()
	return newTracker()
}

// existing returns nil if the thread has no tracker yet.
func existing() *tracker {
	if t := threads.Find(max(sys.ThreadPointer(), 1)); t != nil {
		return sys.At[tracker](t.Tracker)
	}
	return nil
}

//go:noinline
func newTracker() *tracker {
	mask := sys.SetMask(sys.AllSignals)
	t := threads.Of(max(sys.ThreadPointer(), 1))
	if t != nil && t.Tracker == 0 {
		t.Tracker = mem.Map(unsafe.Sizeof(tracker{}))
	}
	if sys.SetMask(mask); t == nil || t.Tracker == 0 {
		self.GiveUp("mmap", "no memory is left to track uninitialised values")
	}
	return sys.At[tracker](t.Tracker)
}

// Forget makes all the thread's registers defined, because it goes on in code that is not tracked.
func Forget() {
	if !shadow.Enabled {
		return
	}
	if t := existing(); t != nil {
		t.leave()
	}
}

func (m *machine) leave() {
	m.undefined, m.active, m.stored.size = 0, false, 0
	m.publish()
}

// The thunk's frame is its return address, the program's rax, and the red zone.
const thunkFrame = 8 + 8 + redZone
const redZone = 128

// goTo makes the thunk return somewhere else.
func (m *machine) goTo(pc sys.Addr) { *sys.At[sys.Addr](m.regs.Frame().SP) = pc }

func (m *machine) general(slot abi.Slot) *uintptr {
	return &(*[16]uintptr)(unsafe.Pointer(m.regs))[(slot-abi.FirstGeneral)%16]
}

func (m *machine) sp() sys.Addr { return sys.Addr(*m.general(abi.RSP)) }

// longestIdle bounds the tracking of a register that nothing reads, but that might be an argument or a result.
// A stale one would otherwise go round an interpreter's loop for ever.
const longestIdle = 12

// Step runs before an instruction of a tracking copy, whose abi.Site is in AX.
//
//hoist:inline
func Step(r *self.Regs, tcb sys.Addr) {
	t := trackerOf(tcb)
	t.follow(r)
	t.publish()
}

// hasThreads is set once trackers have to share abi.UndefinedRegisters.
var hasThreads bool

// BeforeThread runs before the process starts a thread.
func BeforeThread() {
	if hasThreads = true; shadow.Enabled {
		shadow.SetUndefinedRegisters(math.MaxUint32)
	}
}

//hoist:inline
func (m *machine) publish() {
	if hasThreads {
		return
	}
	set := uint32(m.undefined)
	if m.undefined-1 >= math.MaxUint32 || m.stored.size != 0 {
		set = math.MaxUint32
	}
	shadow.SetUndefinedRegisters(set)
}

//hoist:inline
func (t *tracker) follow(r *self.Regs) {
	site, frame := sys.At[abi.Site](sys.Addr(r.AX)), r.Frame().SP
	if t.regs = r; t.stored.size != 0 {
		shadow.Settle(t.stored.addr, t.stored.size)
		t.stored.size = 0
	}
	if t.undefined &= site.Live; t.undefined&^abi.SlotSet(site.Passed) != 0 || t.undefined == 0 {
		t.idle = 0
	} else if t.idle >= longestIdle {
		sys.Rarely()
		t.undefined = 0
	}
	if t.undefined == 0 && t.active && site.Resume != 0 {
		t.active = false
		t.goTo(site.Resume.Addr())
		return
	}
	step, sp := sys.At[abi.Step](site.Step.Addr()), frame+thunkFrame
	if step.Traits&abi.HasValues != 0 {
		sys.Rarely()
		t.values = sys.At[abi.Values](sp)
		sp += sys.Addr(unsafe.Sizeof(abi.Values{})) + redZone
	}
	t.active, t.step = true, step
	r.AX, *t.general(abi.RSP) = *sys.At[uintptr](frame + 8), uintptr(sp)
	isUndefined := t.undefined&step.Reads != 0
	if step.Traits&(abi.ReadsMemory|abi.WritesMemory|abi.HasIndexes) != 0 {
		t.findAddress(site)
	}
	if step.Traits&abi.ReadsMemory != 0 && t.load(t.addr, uintptr(step.MemSize)) || step.A.Place == abi.OnStack && t.load(sp, uintptr(step.A.Size)) {
		isUndefined = true
	} else if isUndefined && shadow.HasOrigins {
		sys.Rarely()
		t.origin = t.originOf(step.Reads)
	}
	switch {
	case step.Propagation > abi.Floats:
		t.idle++
		t.control(site)
	case !isUndefined && step.Mask.Place == abi.Nowhere || step.Propagation == abi.Defines:
		t.defineAll()
	case !isUndefined && step.Traits&abi.HasIndexes == 0:
		sys.Rarely()
		t.defineChosen()
	case step.Propagation == abi.Floats:
		sys.Rarely()
		t.floats()
	case step.Propagation >= abi.Permutes:
		if t.vectors(); step.Dst.Place == abi.InMemory && step.Dst.Size >= 16 {
			t.idle = longestIdle // a whole vector that is stored is not also passed
		}
	default:
		t.integers()
	}
}

// StepDescending is Step for a function that may have set the direction flag.
func StepDescending(r *self.Regs) { Step(r, sys.ThreadPointer()) }

func (m *machine) originOf(slots abi.SlotSet) shadow.Origin {
	return m.origins[bits.TrailingZeros64(uint64(m.undefined&slots|1<<abi.FlagsSlot))]
}

// defineAll is the propagation of an instruction whose sources are all defined.
//
//hoist:inline
func (m *machine) defineAll() {
	step := m.step
	if step.Propagation == abi.Defines {
		sys.Rarely()
		if m.undefined &^= step.Writes &^ (1 << abi.X87Slot); step.MemSize == 0 && step.Traits&abi.WritesMemory != 0 {
			shadow.Define(m.addr, uintptr(step.Imm))
		}
	} else {
		m.undefined &^= step.Writes
	}
	if step.Traits&abi.WritesMemory != 0 && (step.Propagation != abi.ComparesAndExchanges || m.exchanges()) {
		m.clear(m.addr, uintptr(step.MemSize))
	}
	if step.Dst.Place == abi.OnStack {
		m.clear(m.sp()-sys.Addr(step.Dst.Size), uintptr(step.Dst.Size))
	}
}
