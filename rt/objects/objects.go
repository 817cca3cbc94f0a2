// Package objects finds the variable that holds an address, on the calling thread's stack or in a module.
package objects

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

var (
	// enabled is set if the program was translated with bounds.
	enabled bool
	// mainStack is where the main thread's first frame ends.
	mainStack sys.Addr
)

// Start notes the stack pointer with which the process began.
func Start(sp sys.Addr) { mainStack = sp }

// Register adds a module that has just been mapped.
func Register(h *abi.Header) {
	enabled, Recents.Known = enabled || h.Flags&abi.HasBounds != 0, Recents.Known || h.Flags&abi.HasVariables != 0
	if globals := h.AllGlobals(); len(globals) > 0 {
		markImage(h.Loaded(abi.Addr(globals[0].Start)), h.Loaded(abi.Addr(globals[len(globals)-1].End()))+sys.PageSize)
	}
	if h.Data.Count != 0 {
		if Recents.Data == 0 { // the program comes first
			Recents.Data, Recents.DataSize = h.Loaded(h.Data.Addr), uintptr(h.Data.Count)
		}
		markImage(h.Loaded(h.Data.Addr), h.Loaded(h.Data.Addr+abi.Addr(h.Data.Count)))
	}
	Forget()
}

// An Area is a kind of place.
type Area uint8

// The areas.
const (
	Nowhere Area = iota // nothing is known of the address
	Image
	Frame
	Block // of alloca
	Dead  // a frame that has returned
)

// A Place is the region that holds an address. Its offsets count from Base.
type Place struct {
	abi.Region
	Area    Area
	Base    sys.Addr // the frame's CFA, or the module's bias
	Objects []abi.Object
	Module  *stack.Module
	Owner   stack.Frame // of a place on the stack
	frame   *abi.Frame
}

// Offset returns an address as the place's region and objects count it.
func (p *Place) Offset(a sys.Addr) int64 { return int64(a - p.Base) }

// Addr is the inverse of Offset.
func (p *Place) Addr(offset int64) sys.Addr { return p.Base + sys.Addr(offset) }

// Object returns the one that holds the place, or whose padding does, or nil.
func (p *Place) Object() *abi.Object {
	if p.Part == abi.Unknown {
		return nil
	}
	return &p.Objects[p.Index]
}

// Limits returns the offsets that an access may not pass which has begun in the place. Constants have no
// symbols, and may share their bytes with a variable, so in an image only a variable has limits, and all the data.
func (p *Place) Limits() (low, high int64) {
	if p.Area == Nowhere {
		return -abi.Unbounded, abi.Unbounded
	}
	if p.Area != Image || p.Part != abi.Unknown {
		return p.Low, p.High
	}
	data := p.Module.Header().Data
	if end := int64(data.Addr) + int64(data.Count); p.Low < end && p.High > int64(data.Addr) {
		return -abi.Unbounded, end
	}
	return -abi.Unbounded, abi.Unbounded
}

// Find returns the place of an address, as seen from a frame that has called the runtime.
//
//go:noinline
func Find(from stack.Frame, a sys.Addr) (p Place) {
	switch {
	case !enabled || heap.Holds(a):
	case a-from.SP < stackReach:
		p.findOnStack(from, a)
	case from.SP-a <= deadReach && isDead(from, a):
		p.Area, p.Owner = Dead, from
	case from.SP-a <= deadReach:
		p.Owner, p.Base, p.Region = from, a, abi.Region{High: 1}
	}
	if p.Area == Nowhere && enabled && !heap.Holds(a) && (p.Owner.PC == 0 || mayBeInImage(a)) {
		p.findInImage(a)
	}
	return p
}

func (p *Place) findInImage(a sys.Addr) {
	m := stack.ModuleAt(a)
	if m == nil {
		return
	}
	p.Area, p.Module, p.Base, p.Objects = Image, m, m.Bias, m.Header().AllGlobals()
	p.Region = abi.RegionAt(p.Objects, p.Offset(a))
	if data := m.Header().Data; p.Part == abi.Unknown && data.Count != 0 {
		// The ends of the data divide what is unknown.
		for _, edge := range [...]int64{int64(data.Addr), int64(data.Addr) + int64(data.Count)} {
			if edge <= p.Offset(a) {
				p.Low = max(p.Low, edge)
			} else {
				p.High = min(p.High, edge)
			}
		}
	}
}

// maxFrames limits a walk, since an address that is not on the stack at all would take it to the end.
const maxFrames = 256

func (p *Place) findOnStack(from stack.Frame, a sys.Addr) {
	f := from
	for range maxFrames {
		caller, known := f.Above()
		if !known {
			if !f.IsOutermost() { // the frames above, such as those that a signal has interrupted, may yet be seen
				p.Owner, p.Base, p.Region = from, a, abi.Region{High: 1 << fineBits}
			} else {
				p.Base = f.SP
			}
			return
		}
		if a >= caller.SP {
			f = caller
			continue
		}
		m := stack.ModuleAt(f.PC)
		if p.frame = m.Header().FrameAt(abi.Addr(f.PC - 1 - m.Bias)); p.frame == nil {
			p.Owner, p.Base, p.Region = f, f.SP, abi.Region{High: int64(caller.SP - f.SP)}
			return
		}
		p.Area, p.Module, p.Base, p.Owner, p.Objects = Frame, m, caller.SP, f, m.Header().LocalsOf(p.frame)
		p.Region = abi.RegionAt(p.Objects, p.Offset(a))
		if bottom := -int64(p.frame.Depth); p.Offset(a) < bottom {
			p.findBelow(from, a, bottom)
		} else if p.frame.Flags&abi.Allocates == 0 {
			p.Low = max(p.Low, bottom)
		}
		return
	}
	p.Owner, p.Base, p.Region = from, a, abi.Region{High: 1 << fineBits}
}

// findBelow serves an address below the fixed part of a frame.
func (p *Place) findBelow(from stack.Frame, a sys.Addr, bottom int64) {
	switch flags := p.frame.Flags; {
	case p.Part != abi.Unknown:
	case flags&abi.Grows == 0 && p.Owner == from && isDead(from, a):
		p.Area = Dead
	case flags&abi.Allocates != 0:
		p.Area, p.High = Block, bottom
		if start, size, noted := notedBlock(a); noted && flags&abi.NotesBlocks != 0 {
			if p.Low, p.High = p.Offset(start), p.Offset(start.Plus(size)); a >= start.Plus(size) {
				p.Area, p.Low, p.High = Frame, p.High, p.High+int64(-size%blockAlignment) // the rounding, which nothing proves unused
			}
		}
	}
}

// isDead reports whether an address below the frames lies on their own stack. It may belong to another,
// if they are those of a coroutine or of a signal's handler.
//
//go:noinline
func isDead(from stack.Frame, a sys.Addr) bool {
	const (
		firstFrame   = 64
		leastGap     = 64 << 20 // that the kernel leaves below the main thread's stack
		leastThreads = 16 << 10 // PTHREAD_STACK_MIN, which holds the thread's control block at its top
	)
	f := from
	for caller, known := f.Above(); known; caller, known = f.Above() {
		f = caller
	}
	if !f.IsOutermost() {
		return false
	}
	if mainStack-f.SP <= firstFrame {
		return mainStack-a < leastGap
	}
	top := threads.Pointer()
	return f.SP < top && top-a < leastThreads-sys.PageSize
}
