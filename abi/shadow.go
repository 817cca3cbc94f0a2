package abi

import "hoist/internal/sys"

// The shadow has one byte for each byte of the program's memory. A set bit says that the bit is
// undefined. Translated code reaches it through gs, whose base is ShadowOffset.
//
// The low bits of the offset keep a byte and its shadow in different sets of the caches.
const ShadowOffset = 0x2000_0000_0000 + 0x15_5840

// The program's memory lies below LowEnd, or from HeapBase to HighEnd. Nothing else has a shadow.
const LowEnd, HighEnd sys.Addr = 0x0200_0000_0000, 0x5f80_0000_0000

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
