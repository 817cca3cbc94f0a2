package platform

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"hoist/x86"
	"hoist/x86/image"
)

// The runtimes of Go, Mono, Dart, V8 and OCaml look return addresses up in tables of their own, so
// their code cannot move.

// IsManaged reports whether an image was compiled ahead of time for Mono or Dart.
func IsManaged(img *image.Image) bool {
	return img.Lookup("mono_aot_file_info") != nil || img.Lookup("_kDartVmSnapshotInstructions") != nil
}

// IsDumped recognises a program that a process has written from its own memory, as GNU Common Lisp does: its bss has become data.
// Its heap goes on at the break, which must follow that data, where a translation has its code.
func IsDumped(img *image.Image) bool {
	bss, data := img.Lookup("__bss_start"), img.Lookup("_edata")
	return !img.PositionIndependent() && bss != nil && data != nil && data.Addr > bss.Addr &&
		!slices.ContainsFunc(img.Progs, func(p elf.ProgHeader) bool { return p.Type == elf.PT_LOAD && p.Memsz > p.Filesz }) &&
		slices.ContainsFunc(img.Imports(), func(s *image.Symbol) bool { return s.Name == "sbrk" })
}

// MinV8Builtins is the least size of V8's embedded code.
const MinV8Builtins = 1 << 18

// IsV8Builtins recognises that code by its many tests of the stack, "cmp rsp, [r13 + d]".
func IsV8Builtins(code []byte) bool {
	const minTests = 100
	return len(code) >= MinV8Builtins && bytes.Count(code, []byte("\x49\x3b\x65"))+bytes.Count(code, []byte("\x49\x3b\xa5")) >= minTests
}

// OCamlModules returns the code of each module that symbols show.
func OCamlModules(img *image.Image) (code []image.Range) {
	for _, sym := range img.Symbols {
		if module, ok := strings.CutSuffix(sym.Name, "code_begin"); ok && sym.Defined && strings.HasPrefix(module, "caml") {
			if end := img.Lookup(module + "code_end"); end != nil {
				code = append(code, image.Range{Start: sym.Addr, End: end.Addr})
			}
		}
	}
	return code
}

// IsOCaml recognises a plug-in by its header, and the runtime by the variable that it reads.
func IsOCaml(img *image.Image) bool {
	return img.Lookup("caml_plugin_header") != nil || img.FindText("OCAMLRUNPARAM\x00") != 0
}

// IsOCamlFrame reports whether the pointer in a slot is to the end of a call, and is followed by the size of
// a frame, with flags in its two low bits, or by the mark of a call from C.
func IsOCamlFrame(img *image.Image, slot, target x86.Addr) bool {
	const fromC, stackAlignment, flags = 0xffff, 16, 3
	after := img.At(slot + 8)
	if slot == 0 || len(after) < 2 || !img.Writable(slot) {
		return false
	}
	size := binary.LittleEndian.Uint16(after)
	return (size == fromC || size&^flags != 0 && size&^flags%stackAlignment == 0) && endsCall(img, target)
}

func endsCall(img *image.Image, addr x86.Addr) bool {
	const shortest, longest = 2, 7
	for start := addr - longest; start <= addr-shortest; start++ {
		if in, err := x86.Decode(img.At(start), start); err == nil && in.IsCall() && in.End() == addr {
			return true
		}
	}
	return false
}
