package abi

import (
	"math"
	"unsafe"

	"hoist/internal/sys"
)

// An Object is a part of a frame or of an image that no correct access leaves. The objects of a list are
// sorted and do not overlap. Nothing is known of the bytes between them, other than their padding.
type Object struct {
	Start int64  // a link-time address, or an offset from the frame's CFA
	Size  uint32 // as it was declared
	// Reach is at least Size. It takes in whatever else may share the object's place.
	Reach uint32
	// Padding counts the bytes after Reach that are certain to belong to nothing.
	Padding              uint16
	Kind                 ObjectKind
	_                    uint8
	Line                 uint32
	Name, Function, File uint32 // offsets in Names
	_                    uint32
}

// An ObjectKind says how an object may be used.
type ObjectKind uint8

// The kinds. From Canary on, no pointer of the program's leads to one.
const (
	Array  ObjectKind = iota
	Record            // or a variable whose type is not known
	Scalar            // no index is meant to lead to it
	Canary
	SavedRegisters // with the return address
)

// End returns where the object's reach ends.
func (o *Object) End() int64 { return o.Start + int64(o.Reach) }

// Unbounded, and its negative, stand for the open ends of a Region.
const Unbounded = math.MaxInt64 / 4

// A Region is the stretch around a place: an object, its padding, or what lies between two objects.
type Region struct {
	Low, High int64
	Index     int // of the last object that starts at or before the place, or -1
	Part      RegionPart
}

// A RegionPart says what a Region is.
type RegionPart uint8

// The parts.
const (
	Unknown RegionPart = iota
	InObject
	InPadding
)

// RegionAt returns the region of a list of objects that holds a place.
func RegionAt(objects []Object, at int64) Region {
	low, high := 0, len(objects)
	for low < high {
		if middle := int(uint(low+high) / 2); objects[middle].Start <= at {
			low = middle + 1
		} else {
			high = middle
		}
	}
	r := Region{Low: -Unbounded, High: Unbounded, Index: low - 1}
	if low < len(objects) {
		r.High = objects[low].Start
	}
	if low > 0 {
		o := &objects[low-1]
		switch r.Low = o.End() + int64(o.Padding); {
		case at < o.End():
			r.Low, r.High, r.Part = o.Start, o.End(), InObject
		case at < r.Low:
			r.Low, r.High, r.Part = o.End(), r.Low, InPadding
		}
	}
	return r
}

// Anchors reports whether an address that code computes at a place is good evidence of the object there.
// An optimiser that folds a small constant into an index gives one near the end of the object before.
func (r Region) Anchors(objects []Object, at int64) bool {
	const margin = 16
	return r.Part == InObject && objects[r.Index].Kind < Scalar && (at == r.Low || r.High-at >= margin)
}

// Indexable reports whether an index may be meant to lead into the region. It may pick a byte of a
// scalar, unless its base anchors it elsewhere.
func (r Region) Indexable(objects []Object, anchored bool) bool {
	return r.Part == Unknown || r.Part == InObject && (objects[r.Index].Kind < Scalar || objects[r.Index].Kind == Scalar && !anchored)
}

// IsScannedFrom reports whether reads of some size that begin at a place in the region may be a
// conservative collector's. Those take words, from any address that lies at the end of the stack or the data.
func (r Region) IsScannedFrom(objects []Object, at, size int64) bool {
	return size == 8 && !(r.Part == InObject && objects[r.Index].Kind == Array && at-r.Low < size)
}

// A Frame describes the stack frame of a stretch of translated code. The table is sorted by Start.
type Frame struct {
	Start        Addr
	Size         uint32
	First, Count uint32 // its objects in Locals
	// Depth is how far below the CFA the frame's fixed part ends, with the red zone if it may be used.
	Depth uint32
	Flags FrameFlags
	_     uint32
}

// FrameFlags say what else is known of a frame.
type FrameFlags uint32

const (
	// Grows marks a frame that may go on below its fixed part, by alloca or by realignment.
	Grows FrameFlags = 1 << iota
	// Allocates marks one that has blocks of alloca there, which end where the fixed part begins.
	Allocates
	// NotesBlocks marks one that tells the runtime of each such block.
	NotesBlocks
)

// FrameAt returns the frame of the translated code at a, or nil.
func (h *Header) FrameAt(a Addr) *Frame {
	all := tableOf[Frame](h, h.Frames)
	if i := h.lastAtMost(h.Frames, unsafe.Sizeof(Frame{}), a); i >= 0 && uint64(a-all[i].Start) < uint64(all[i].Size) {
		return &all[i]
	}
	return nil
}

// LocalsOf returns the objects of a frame.
func (h *Header) LocalsOf(f *Frame) []Object {
	return tableOf[Object](h, h.Locals)[f.First : f.First+f.Count]
}

// AllGlobals returns the objects of the image.
func (h *Header) AllGlobals() []Object { return tableOf[Object](h, h.Globals) }

// NameAt returns the string at an offset in Names.
func (h *Header) NameAt(offset uint32) string {
	return sys.CString(h.Loaded(h.Names.Addr).Plus(uintptr(offset)))
}

// A Bounding says how a check finds the object in which an access must stay. The check has two operands.
type Bounding uint8

// The boundings, with their operands.
const (
	// Presumed takes an address, and one in the object that the code seems to mean. An optimiser may have meant any
	// other that can be indexed, so the access is an error only if it touches none of those.
	Presumed Bounding = iota
	// Named takes the same, for code in which the object is beyond doubt.
	Named
	// Derived takes an address, and the pointer of the source program from which it was computed.
	Derived
	// Tracked takes an address, and that of the variable which holds such a pointer. Between two
	// assignments, all the accesses through a variable belong to one object.
	Tracked
	// Biased is Tracked for a variable that may point outside its object, as one that indexes an array from 1 does.
	Biased
	// Assigned takes the new value of such a variable, and its address.
	Assigned
	// Live takes an address that must not lie in a frame that has returned.
	Live
	// Swept takes the start and the length of bytes that are all accessed, and SweptDown the same if the last come first.
	Swept
	SweptDown
	// Stepped takes the address and the size of a store in a loop whose end is not known. It must not land on
	// the stack where no variable can be.
	Stepped
	// Allocated takes rsp and the length of a block of alloca that is about to be made below it. The block
	// takes that length plus the Use's size, rounded down to 16.
	Allocated
	// Pushed takes rsp and the length of the arguments that are about to be put below it, where blocks may have been.
	Pushed
	// Framed takes the start and the length of a new frame, which must not leave a stack that lies in the heap.
	Framed
)

var boundingNames = [...]string{
	"presumed", "named", "derived", "tracked", "biased", "assigned", "live", "swept", "swept down", "stepped", "allocated", "pushed", "framed",
}

func (b Bounding) String() string { return boundingNames[b] }

// WithBounding returns a Use for the entry CheckBound.
func (u Use) WithBounding(b Bounding) Use { return u | Use(b)<<lanesShift }

// Bounding is the inverse of WithBounding.
func (u Use) Bounding() Bounding { return Bounding(u >> lanesShift) }

// A Recent is a region that the runtime has lately looked up. It only ever lets an access pass, so threads share
// it with no lock, and one that is torn costs at worst a miss.
type Recent struct {
	Low, High sys.Addr
	// A frame is still there while Slot lies above the stack pointer and holds a return address into its code.
	// Any other region has a slot that always does.
	Slot, Code sys.Addr
	CodeSize   uintptr
	Open       bool // an access may leave the region
	_          [23]byte
}

// Recents is what translated code reads of the runtime's knowledge of variables.
type Recents struct {
	ByWord [RecentCount]Recent // by the number of an address's word
	ByPage [RecentCount]Recent // large regions, by that of its page
	// Known is set once a module other than the system's says where its variables lie. Until then,
	// only the string functions that write have their arguments looked up, if those lie on the stack or in Data.
	Known bool
	// Data and DataSize give the variables of the program itself.
	Data     sys.Addr
	DataSize uintptr
}

// RecentCount is a power of two.
const RecentCount = 512

// Writes reports whether a string function writes through its first argument.
func (c Contract) Writes() bool {
	c &^= Bounded | Wide
	return c <= ClearMemory || c == Copy || c == Append
}

// The entries that bounds use. CheckBound preserves every register, and takes a Bounding's operands in AX and BX
// and its Use in CX. RecentVariables is a Recents. The others are leaves.
const (
	CheckBound      Entry = "check.Bound"
	RecentVariables Entry = "objects.Recents"
	FitsVariable    Entry = "check.Fits"
	Together        Entry = "check.Together"
	Follows         Entry = "check.Follows"
	Reassign        Entry = "check.Reassign"
	Ends            Entry = "check.Ends"
	CopyStays       Entry = "check.CopyStays"
)
