package cfg

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"hoist/x86"
	"hoist/x86/image"
)

// goRegions returns the text of a Go program as skipped regions. C code that the system's linker
// added for cgo lies outside it.
func (r *recovery) goRegions() []*region {
	text, ok := findGoText(r.img)
	if !ok {
		return nil
	}
	var regions []*region
	for _, code := range r.img.Code() {
		if span := (Range{Start: max(code.Start, text.Start), End: min(code.End, text.End)}); span.Start < span.End {
			regions = append(regions, &region{Range: span, skip: GoCode})
		}
	}
	return regions
}

// findGoText reads the bounds of the text from the runtime's moduledata, which starts with a
// pointer to the table of program counters. Failing that, all of a Go program counts as text.
func findGoText(img *image.Image) (text Range, isGo bool) {
	const (
		buildInfoMark = "\xff Go buildinf:\x08"
		minPCOffset   = 20 * wordSize
	)
	data := img.Data()
	for _, span := range data {
		isGo = isGo || img.Writable(span.End-1) && bytes.Contains(img.Bytes(span), []byte(buildInfoMark))
	}
	if !isGo {
		return Range{}, false
	}
	for _, span := range data {
		for slot := range alignedWords(img, span) {
			if table, _ := img.Pointer(slot); isGoPCTable(img.At(table)) {
				text.Start, _ = img.Pointer(slot + minPCOffset)
				text.End, _ = img.Pointer(slot + minPCOffset + wordSize)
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

// v8Regions returns V8's embedded builtins as a skipped region. Its collector finds their frames by
// return address. They are a program's only large stretch of code without unwind data.
func (r *recovery) v8Regions() []*region {
	const minSize = 1 << 18
	gaps := slices.DeleteFunc(r.gaps(), func(gap Range) bool { return gap.Size() < minSize })
	isV8 := func(sym image.Symbol) bool { return sym.Defined && strings.HasPrefix(sym.Name, "_ZN2v87Isolate") }
	if len(gaps) == 0 || !slices.ContainsFunc(r.img.Symbols, isV8) {
		return nil
	}
	var regions []*region
	for _, gap := range gaps {
		regions = append(regions, &region{Range: gap, skip: V8Builtins})
	}
	return regions
}

// skipUnmovable marks the regions that work only at their own addresses.
func (r *recovery) skipUnmovable() {
	r.parallel(len(r.regions), func(_ *explorer, i int) {
		if reg := r.regions[i]; reg.skip == "" && !reg.plt {
			reg.skip = r.unmovable(reg)
		}
	})
	for _, p := range r.pointers {
		start, ok := r.restartableSequence(p)
		if !ok {
			continue
		}
		for _, addr := range []x86.Addr{start, p.target} {
			if reg := r.regionAt(addr); reg != nil {
				reg.skip = Restartable
			}
		}
	}
}

func (r *recovery) unmovable(reg *region) Reason {
	// Unwinders recognise a trampoline without unwind data by these bytes.
	const sigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" // mov rax, 15; syscall
	switch {
	case reg.fde != nil && reg.fde.CIE.SignalFrame, bytes.HasPrefix(r.img.Bytes(reg.Range), []byte(sigreturn)):
		return SignalFrame
	case len(r.img.RelocsIn(reg.Range)) > 0:
		return TextRelocation
	case reg.fde != nil && reg.fde.Rewritable() != nil:
		return BadUnwind
	}
	return ""
}

// restartableSequence returns the start of a critical section, if p is the abort_ip of a struct
// rseq_cs. The kernel demands a signature before the abort handler.
func (r *recovery) restartableSequence(p pointer) (start x86.Addr, ok bool) {
	const (
		structSize, startOffset, abortOffset = 32, 8, 24
		usualSignature                       = 0x53053053
	)
	if p.slot%structSize != abortOffset {
		return 0, false
	}
	before := r.img.At(p.target - 4)
	if signed := len(before) >= 4 && binary.LittleEndian.Uint32(before) == usualSignature; !signed {
		if s := r.img.Section("__rseq_cs"); s == nil || uint64(p.slot)-s.Addr >= s.Size {
			return 0, false
		}
	}
	return r.img.Pointer(p.slot - abortOffset + startOffset)
}

// usesReturnAddress recognises two kinds of call that need their original return address:
//
//	mov r10, size; mov r11, arguments; call __morestack; ret    split stacks resume after the ret
//	call f; mov r, [rsp-8]                                      load hardening compares it with a label
func (e *explorer) usesReturnAddress(call nodeID) bool {
	const reach = 8
	after := e.insts[call+1 : min(int(call)+1+reach, len(e.insts))]
	if len(after) > 0 && after[0].Op == x86.RET && call >= 2 &&
		e.insts[call-1].Args[0].Reg == x86.R11 && e.insts[call-2].Args[0].Reg == x86.R10 && e.insts[call].Flow == x86.Call {
		return true
	}
	end := e.insts[call].End()
	for i := range after {
		in := &after[i]
		if in.Addr != end || in.Flow != x86.Next || in.Writes.Has(x86.RSP) {
			break
		}
		if in.Mem.Base == x86.RSP && in.Mem.Index == x86.NoReg && in.Mem.Disp == -wordSize {
			return in.Op == x86.MOV && in.Args[1].Kind == x86.KindMem
		}
		end = in.End()
	}
	return false
}
