package shadow

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/heap"
)

// Undefined is the shadow of a byte that is undefined whatever it holds.
const Undefined = 0xff

const lowBits, highBits = 0x0101_0101_0101_0101, 0x8080_8080_8080_8080

// HasUnseenWriters is set once code that is not translated, or a part of the kernel that is not
// described, may write to memory. From then on a bit is undefined only while it holds its fill.
var HasUnseenWriters bool

// BytesEqual returns 0xff in each byte of a word that has a value.
func BytesEqual(word uint64, value byte) uint64 { return ^Nonzero(word ^ lowBits*uint64(value)) }

// Nonzero returns 0xff in each byte of a word that is not 0.
func Nonzero(word uint64) uint64 {
	return ((word&^highBits + ^uint64(highBits)) | word) & highBits >> 7 * 0xff
}

// Low returns a mask of the first n bytes of a word.
func Low(n uintptr) uint64 { return ^(^uint64(0) << (8 * n)) }

func rawWord(a sys.Addr) uint64 { return *sys.At[uint64](Of(a)) }

// IsMarked reports whether any of the n bytes at a, which are at most eight, may be undefined.
func IsMarked(a sys.Addr, n uintptr) bool { return rawWord(a)&Low(n) != 0 }

// Word returns the undefined bits of the n bytes at a, which are at most eight.
func Word(a sys.Addr, n uintptr) uint64 {
	if !IsMarked(a, n) {
		return 0
	}
	return decode(a, n)
}

//go:noinline
func decode(a sys.Addr, n uintptr) uint64 {
	if heap.Holds(a) {
		n = min(n, heap.Room(a)) // a bad access has its own report
	}
	for word := a &^ 7; word < a.Plus(n) && n > 0; word += 8 {
		notice(word)
	}
	raw := rawWord(a)
	return (raw | BytesEqual(raw, abi.Unwritten)) & Low(n)
}

// notice defines the bytes of an aligned word that something has written unseen. If one has lost its
// fill, another that seems to have kept it was most likely written with that value.
func notice(word sys.Addr) {
	raw := rawWord(word)
	strayPoison := BytesEqual(raw, abi.Poison)
	if strayPoison != 0 && heap.Holds(word) {
		raw &= Low(min(heap.Room(word), 8))
		strayPoison &= Nonzero(raw)
	}
	marked := BytesEqual(raw, abi.Unwritten)
	if raw == 0 || marked|strayPoison == 0 && !HasUnseenWriters {
		return
	}
	data := *sys.At[uint64](word)
	undefined := marked
	if HasUnseenWriters {
		undefined |= raw
	}
	changed := Nonzero((data^lowBits*abi.Unwritten)&undefined) & Nonzero((data^lowBits*uint64(heap.Fill()))&undefined)
	if changed == 0 {
		// A byte that was never filled can show no sign of a write.
		undefined &= BytesEqual(raw, Undefined)
	}
	// A copy from beyond a block brings the poison along with its shadow.
	undefined |= strayPoison & BytesEqual(data, abi.Poison)
	// Other threads may be using the other bytes.
	for rest := Nonzero(undefined) & lowBits; rest != 0; rest &= rest - 1 {
		*sys.At[byte](Of(word).Plus(uintptr(bits.TrailingZeros64(rest) / 8))) = 0
	}
}

// SetWord sets the undefined bits of the n bytes at a, which are at most eight.
func SetWord(a sys.Addr, n uintptr, undefined uint64) {
	const dropped = 0x40 // so that no pattern of bits reads as abi.Unwritten
	undefined &^= BytesEqual(undefined, abi.Unwritten) & (lowBits * dropped)
	switch n {
	case 8:
		*sys.At[uint64](Of(a)) = undefined
	case 4:
		*sys.At[uint32](Of(a)) = uint32(undefined)
	default:
		for i := range n {
			*sys.At[byte](Of(a).Plus(i)) = byte(undefined >> (8 * i))
		}
	}
}

// Settle follows a store of undefined bytes. Those that turn out to hold a fill are marked as unwritten.
func Settle(a sys.Addr, n uintptr) {
	for i := range n {
		if mark := sys.At[byte](Of(a).Plus(i)); *mark == Undefined {
			if value := *sys.At[byte](a.Plus(i)); value == abi.Unwritten || value == heap.Fill() {
				*mark = abi.Unwritten
			}
		}
	}
}

// CleanPrefix returns how many of the n bytes at a have no mark at all.
func CleanPrefix(a sys.Addr, n uintptr) uintptr {
	i := uintptr(0)
	for ; i+32 <= n; i += 32 {
		if w := sys.At[[4]uint64](Of(a).Plus(i)); w[0]|w[1]|w[2]|w[3] != 0 {
			break
		}
	}
	for ; i < n; i += 8 {
		if raw := rawWord(a.Plus(i)); raw != 0 {
			return min(i+uintptr(bits.TrailingZeros64(raw)/8), n)
		}
	}
	return n
}

// FirstUndefined returns the first of the n bytes at a that has an undefined bit.
func FirstUndefined(a sys.Addr, n uintptr) (first sys.Addr, found bool) {
	if !Enabled || !Covers(a, n) {
		return 0, false
	}
	for i := CleanPrefix(a, n); i < n; i += 1 + CleanPrefix(a.Plus(i+1), n-i-1) {
		if Word(a.Plus(i), 1) != 0 {
			return a.Plus(i), true
		}
	}
	return 0, false
}

// Define makes n bytes at a defined. It leaves the shadow of untouched memory untouched.
func Define(a sys.Addr, n uintptr) {
	for end := a.Plus(n); Enabled && a < end && Covers(a, n); {
		a = a.Plus(CleanPrefix(a, uintptr(end-a)))
		n = min(uintptr(end-a), 4*sys.PageSize)
		sys.Fill(Of(a), n, 0)
		a = a.Plus(n)
		n = uintptr(end - a)
	}
}

// Undefine makes n bytes at a undefined, whatever they hold.
func Undefine(a sys.Addr, n uintptr, origin Origin) {
	if Enabled && Covers(a, n) {
		sys.Fill(Of(a), n, Undefined)
		SetOrigin(a, n, origin)
	}
}

// Copy gives n bytes at to the definedness of those at from. The two may overlap.
func Copy(to, from sys.Addr, n uintptr) {
	if !Covers(from, n) {
		Define(to, n)
		return
	}
	if !Covers(to, n) {
		return
	}
	descends := to-from < sys.Addr(n)
	done := uintptr(0)
	for ; done+32 <= n && !descends && !HasOrigins; done += 32 {
		source, target := *sys.At[[4]uint64](Of(from).Plus(done)), sys.At[[4]uint64](Of(to).Plus(done))
		if (source[0]^target[0])|(source[1]^target[1])|(source[2]^target[2])|(source[3]^target[3]) != 0 {
			*target = source
		}
	}
	for ; done < n; done += 8 {
		at, size := done, min(n-done, 8)
		if descends {
			at = n - done - size
		}
		// Equal words are not stored, so that the pages of a sparse shadow stay shared.
		raw, old := rawWord(from.Plus(at))&Low(size), rawWord(to.Plus(at))&Low(size)
		if raw != 0 && HasOrigins {
			SetOrigin(to.Plus(at), size, OriginAt(from.Plus(at+uintptr(bits.TrailingZeros64(raw)/8))))
		}
		if raw != old && size == 8 {
			*sys.At[uint64](Of(to).Plus(at)) = raw
		} else if raw != old {
			copy(sys.Slice[byte](Of(to).Plus(at), size), sys.Slice[byte](sys.AddrOf(&raw), size))
		}
	}
}
