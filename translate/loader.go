package translate

import (
	"encoding/binary"

	"hoist/translate/elfout"
	"hoist/x86"
	"hoist/x86/cfg"
)

// glibc's loader records its own extent from two symbols, and not from its program headers. An unwinder
// asks it which module holds an address, so that extent must include the loader's translated code.
// Else no exception, cancellation or backtrace could pass through the loader.

// ownEnd returns the instruction by which a function of the loader finds the loader's end, if it also finds its start.
func (j *job) ownEnd(fn *cfg.Func) (end *x86.Inst) {
	span, findsStart := j.img.Span(), false
	for i := range fn.Insts {
		if in := &fn.Insts[i]; in.Op == x86.LEA && in.Mem.Base == x86.RIP {
			if findsStart = findsStart || x86.Addr(in.Mem.Disp) == span.Start; x86.Addr(in.Mem.Disp) == span.End {
				end = in
			}
		}
	}
	if !findsStart || !j.Hooks.LoaderOnly() {
		return nil
	}
	return end
}

// extendLoader patches that instruction, whose function is not translated.
func (j *job) extendLoader(codeEnd x86.Addr) {
	for _, fn := range j.Program.Funcs {
		if in := j.ownEnd(fn); in != nil {
			distance := binary.LittleEndian.AppendUint32(nil, uint32(codeEnd-in.End()))
			j.result.file.Patches = append(j.result.file.Patches, elfout.Patch{Addr: in.Addr + x86.Addr(in.RelOff), Bytes: distance})
		}
	}
}
