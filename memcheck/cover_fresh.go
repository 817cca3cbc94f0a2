package memcheck

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// learnFreshBlock makes the bytes of a new block known, if call allocates one of constant size.
// If the allocation failed, those bytes lie near address zero and outside the heap.
//
//	mov  edi, 24
//	call malloc
//	mov  [rax+16], rbx    ; no check
func (cv *coverage) learnFreshBlock(b cfg.BlockID, call cfg.InstID) {
	alloc := cv.insts[call].fresh
	size := int64(1)
	for _, r := range [...]x86.Reg{alloc.Size, alloc.Count} {
		if r != x86.NoReg {
			factor := cv.state.Linear(cv.state.Reg(call, r))
			if !factor.IsConst() || factor.Const <= 0 || factor.Const > maxOffset {
				return
			}
			size *= factor.Const
		}
	}
	after := cv.state.AtEnd(b)
	if call != cv.fn.Blocks[b].Last() {
		after = cv.state.Before(call + 1)
	}
	block := cv.extentAt(after[0], int32(min(size, maxOffset)))
	cv.known.spans = cv.known.spans.add(fact{block, unguarded})
}
