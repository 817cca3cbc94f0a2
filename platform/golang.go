package platform

import (
	"bytes"

	"hoist/x86/image"
)

// GoText reads the bounds of the text from the runtime's moduledata, which starts with a
// pointer to the table of program counters. Failing that, all of a Go program counts as text.
func GoText(img *image.Image) (text image.Range, isGo bool) {
	const (
		word          = 8
		buildInfoMark = "\xff Go buildinf:\x08"
		minPCOffset   = 20 * word
	)
	data := img.Data()
	for _, span := range data {
		isGo = isGo || img.Writable(span.End-1) && bytes.Contains(img.Bytes(span), []byte(buildInfoMark))
	}
	if !isGo {
		return image.Range{}, false
	}
	for _, span := range data {
		for slot := range img.Words(span) {
			if table, _ := img.Pointer(slot); isGoPCTable(img.At(table)) {
				text.Start, _ = img.Pointer(slot + minPCOffset)
				text.End, _ = img.Pointer(slot + minPCOffset + word)
				if text.Start < text.End && img.Executable(text.Start) && img.Executable(text.End-1) {
					return text, true
				}
			}
		}
	}
	return img.Span(), true
}

// isGoPCTable recognises the header of each version of the table: a magic number from 0xfffffff0
// up, two zeros, and the sizes of an instruction and of a pointer.
func isGoPCTable(data []byte) bool {
	return len(data) >= 8 && data[0] >= 0xf0 && string(data[1:8]) == "\xff\xff\xff\x00\x00\x01\x08"
}

// GoSyscallCode starts the routine through which Go's package syscall enters the kernel, since
// Go 1.19: four moves that arrange the arguments, and the system call.
const GoSyscallCode = "\x49\x89\xf2\x48\x89\xfa\x48\x89\xce\x48\x89\xdf" + "\x0f\x05"

// The fields of Go's runtime that lead to a thread's system stack: g.m, m.g0 and g.sched.sp.
const GoThreadField, GoSystemField, GoStackField = 48, 0, 56

// KnowsGoLayout reports whether the text of a Go program uses those same fields. Its runtime
// switches to the system stack in mcall, which is written in assembly:
//
//	mov rbx, [r14+GoThreadField]
//	mov rsi, [rbx+GoSystemField]
//	...
//	mov rsp, [r14+GoStackField]
func KnowsGoLayout(text []byte) bool {
	const reach = 64
	findSystem, switchStack := []byte{0x49, 0x8b, 0x5e, GoThreadField, 0x48, 0x8b, 0x33}, []byte{0x49, 0x8b, 0x66, GoStackField}
	for {
		var found bool
		if _, text, found = bytes.Cut(text, findSystem); !found {
			return false
		}
		if bytes.Contains(text[:min(len(text), reach)], switchStack) {
			return true
		}
	}
}

// GoExitCode is the routine by which Go ends the process: two moves, and the system call.
const GoExitCode = "\x8b\x7c\x24\x08\xb8\xe7\x00\x00\x00\x0f\x05"
