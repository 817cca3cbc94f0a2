package shadow

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/stack"
)

// An Origin says where an undefined value was made. Each aligned word of memory has one. From the
// top it holds a report.OriginKind and a bit that says that the word has not been moved. Then come
// a stack and a block's size, or for a frame a place in its function and the distance from the call frame address.
type Origin uint64

const (
	kindShift          = 62
	inPlace     Origin = 1 << 61
	depthBits          = 14
	sizeBits           = 29
	largestSize        = 1<<sizeBits - 1
)

// InBlock returns the origin of a block's bytes.
func InBlock(allocation stack.ID, size uintptr) Origin {
	return Origin(report.FromBlock)<<kindShift | Origin(allocation)<<sizeBits | Origin(min(size, largestSize))
}

// ByRequest returns the origin of bytes that the program has declared undefined.
func ByRequest(request stack.ID) Origin {
	return Origin(report.FromRequest)<<kindShift | Origin(request)<<sizeBits
}

// Kind returns the sort of origin.
func (o Origin) Kind() report.OriginKind { return report.OriginKind(o >> kindShift) }

// Stack returns the stack of a block or a request.
func (o Origin) Stack() stack.ID { return stack.ID(o >> sizeBits) }

// Size returns the size of a block, or 0 if it was too large to record.
func (o Origin) Size() uintptr { return uintptr(o & largestSize % largestSize) }

// PC returns the translated code that made a frame.
func (o Origin) PC() sys.Addr { return sys.Addr(o >> depthBits & (1<<47 - 1)) }

// Depth returns how far below the call frame address a frame's byte lay, or 0 if that is not known.
func (o Origin) Depth() uintptr { return uintptr(o & (1<<depthBits - 1)) }

//hoist:inline
func originOf(a sys.Addr) *Origin {
	if a < abi.LowEnd {
		return sys.At[Origin](a&^7 + lowOrigins)
	}
	if a >= mem.RuntimeEnd {
		a -= mem.RuntimeEnd - abi.HeapEnd // the runtime's tables need none
	}
	return sys.At[Origin](a&^7 - abi.HeapBase + abi.LowEnd)
}

// OriginAt returns the origin of an undefined byte.
func OriginAt(a sys.Addr) Origin {
	if !HasOrigins {
		return 0
	}
	o := *originOf(a)
	if o == 0 {
		if block, found := heap.Nearest(a); found {
			return InBlock(stack.ID(block.Allocation.Stack), block.Size)
		}
	}
	if o&inPlace != 0 {
		return o&^inPlace - Origin(a%8)
	}
	return o
}

// SetOrigin sets the origin of every word that n bytes at a touch.
//
//hoist:inline
func SetOrigin(a sys.Addr, n uintptr, o Origin) {
	for word := a &^ 7; HasOrigins && word < a.Plus(n); word += 8 {
		*originOf(word) = o
	}
}

// MakeFrame fills n bytes of a new frame, and marks them. top is the call frame address, or 0 if that is not known.
func MakeFrame(a sys.Addr, n uintptr, pc, top sys.Addr) {
	sys.Fill(a, n, abi.Unwritten)
	sys.Fill(Of(a), n, abi.Unwritten)
	for word := a &^ 7; HasOrigins && word < a.Plus(n); word += 8 {
		o := Origin(report.FromFrame)<<kindShift | Origin(pc)<<depthBits
		if depth := top - word; depth < 1<<depthBits {
			o |= inPlace | Origin(depth)
		}
		*originOf(word) = o
	}
}
