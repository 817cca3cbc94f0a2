package abi

import (
	"syscall"

	"hoist/internal/sys"
)

// The shadow has one byte for each byte of the program's memory. A set bit says that the bit is
// undefined. Translated code reaches it through gs, whose base is ShadowOffset.
//
// The low bits of the offset keep a byte and its shadow in different sets of the caches.
const ShadowOffset = 0x2000_0000_0000 + 0x15_5840

// The program's memory lies below LowEnd, or from HeapBase to HighEnd. Nothing else has a shadow.
const LowEnd, HighEnd sys.Addr = 0x0200_0000_0000, 0x5f80_0000_0000

// UserEnd is where the address space ends.
const UserEnd sys.Addr = 0x7fff_ffff_f000

// ProgramSpan is how far a position-independent program claims to reach, if it needs a shadow. The
// kernel puts its end at the top of the address space, and so its start below HighEnd.
const ProgramSpan = 1<<47 - HighEnd

// Unwritten fills a new frame and its shadow. As a shadow it says that the byte is undefined as long
// as it holds its fill, so that a write by the kernel or by untranslated code defines it.
//
// It lacks one bit, so a test of the shadow under a mask finds it unless that is the mask's only bit.
const Unwritten = 0xdf

// HasShadow reports whether the byte at a has a shadow.
func HasShadow(a sys.Addr) bool { return a < LowEnd || a-HeapBase < HighEnd-HeapBase }

// FrameThunkDepth is how far above its caller's stack pointer the entry MarkFrame finds the thunk's return address.
const FrameThunkDepth = 8

// ReservedSize is the address space that a process with a shadow keeps from the program.
const ReservedSize = uint64(HeapBase - LowEnd + UserEnd - HighEnd)

// WithShare returns the limit that the kernel must have on a resource, if the shadow takes a share of
// it. The share is more than any limit that a program means, so a limit shows whether it includes one.
func WithShare(limit syscall.Rlimit, share uint64) syscall.Rlimit {
	if limit.Cur < share {
		limit.Cur += share
	}
	if limit.Max < share {
		limit.Max += share
	}
	return limit
}

// UndefinedRegisters is where, from gs, the tracker leaves the low half of the SlotSet that is undefined. If
// that has nothing in common with a Site's Watched, the thunk serves the site by itself. It has every bit
// set if the tracker must see the next site, as it always must in a process with threads.
const UndefinedRegisters = -1 << 20
