package cfg

import (
	"iter"
	"slices"
	"sort"

	"hoist/internal/spill"
	"hoist/x86"
)

// gapRegions finds functions in the code that no unwind entry covers. It sweeps each gap and cuts
// it where something refers to a place that can start a function. A piece that the file does not
// declare to be code is kept only if all of it looks like code.
func (r *recovery) gapRegions() []*region {
	gaps := r.gaps()
	swept := make([]*region, len(gaps))
	r.parallel(len(gaps), func(e *explorer, i int) {
		swept[i] = &region{Range: gaps[i], insts: e.sweepGap(gaps[i])}
		r.summarize(swept[i])
	})
	r.noteMentions(swept)
	pieces, labels := make([][]*region, len(gaps)), make([][]pointer, len(gaps))
	r.parallel(len(gaps), func(_ *explorer, i int) { pieces[i], labels[i] = r.cutGap(swept[i]) })
	r.pointers = append(r.pointers, slices.Concat(labels...)...)
	return slices.Concat(pieces...)
}

// sweepGap counts the instructions first, since a program with no unwind data is one gap, and
// growing so large a slice would take several times its memory.
func (e *explorer) sweepGap(gap Range) []x86.Inst {
	if !slices.ContainsFunc(e.evidence.in(gap), func(k evidence) bool { return k&referenced != 0 }) && e.skipPadding(gap) == gap.End {
		return nil
	}
	count := 0
	for range e.gapInsts(gap) {
		count++
	}
	return slices.AppendSeq(spill.Make[x86.Inst](e.scratch, count)[:0], e.gapInsts(gap))
}

// gapInsts decodes bytes that may be data. It resynchronises at addresses that are known to be
// code, and after bytes that do not decode it resumes only at an address that something refers to.
func (e *explorer) gapInsts(gap Range) iter.Seq[x86.Inst] {
	code, known := e.img.Bytes(gap), e.evidence.in(gap)
	return func(yield func(x86.Inst) bool) {
		for offset, limit := 0, 0; offset < len(code); {
			for limit <= offset || limit < len(code) && known[limit]&(declared|called) == 0 {
				limit++
			}
			in, err := e.decoder.Decode(code[offset:limit], gap.Start+x86.Addr(offset))
			if err == nil && !isImplausible(code[offset:]) {
				if offset += int(in.Len); !yield(in) {
					return
				}
				continue
			}
			for offset++; offset < limit && known[offset]&referenced == 0 && (gap.Start+x86.Addr(offset))%functionAlignment != 0; {
				offset++
			}
		}
	}
}

// functionAlignment is the boundary on which compilers start functions when they pad at all.
const functionAlignment = 16

// skipPadding returns the first address in a range that is not padding, or its end.
func (e *explorer) skipPadding(span Range) x86.Addr {
	for code := e.img.Bytes(span); len(code) > 0; {
		in, err := e.decoder.Decode(code, span.Start)
		if err != nil || !isPadding(&in) {
			break
		}
		code, span.Start = code[in.Len:], in.End()
	}
	return span.Start
}

// gapCutter decides before which instructions of a gap a function starts.
type gapCutter struct {
	*recovery
	insts []x86.Inst
	// open is set for an instruction into which control does not fall.
	open []bool
	// certain holds, in order, 0, the instructions that start a function even if a branch crosses them, and len(insts).
	certain []int
	// spans is a difference array: its prefix sums count the local branches that cross each instruction.
	spans  []int32
	jumped []bool // by a jump that leaves its function
}

// cutGap returns the functions of a gap, and the labels that its hand-written tables name.
func (r *recovery) cutGap(gap *region) (regions []*region, labels []pointer) {
	if len(gap.insts) == 0 {
		return nil, nil
	}
	c := r.newGapCutter(gap.insts)
	var starts []int
	var spanning int32
	joined := -1 // a table's targets stay in its function, even behind a subroutine
	for i := range c.insts {
		spanning += c.spans[i]
		if i > joined && (c.isCertain(i) || c.open[i] && spanning == 0 && !c.followsCall(i) && (c.jumped[i] || r.evidence.has(c.insts[i].Addr, pointed|guessed|jumpedTo))) {
			starts = append(starts, i)
		}
		targets := c.computedTargets(i)
		for _, target := range targets {
			labels = append(labels, pointer{target: c.insts[target].Addr, kind: pointed})
		}
		joined = max(joined, c.farthestOwn(i, targets))
	}
	for n, first := range starts {
		end, limit := len(c.insts), gap.End
		if n+1 < len(starts) {
			end, limit = starts[n+1], c.insts[starts[n+1]].Addr
		}
		if reg := r.piece(c.insts[first:end:end], limit); reg != nil {
			r.summarize(reg)
			regions = append(regions, reg)
		}
	}
	return regions, labels
}

// piece makes a region of the instructions up to limit, or returns nil if they may be data.
func (r *recovery) piece(insts []x86.Inst, limit x86.Addr) *region {
	reg := &region{Range: Range{Start: insts[0].Addr, End: limit}, insts: insts}
	if r.evidence.has(reg.Start, declared) {
		return reg
	}
	last := lastReal(insts)
	if last == nil || !mayEndCode(last) {
		return nil
	}
	// Zeros may follow, where a section ends.
	reg.End = insts[len(insts)-1].End()
	if !isZeros(r.img.Bytes(Range{Start: reg.End, End: limit})) || !r.looksLikeCode(insts, reg.Range) {
		return nil
	}
	return reg
}

func isZeros(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}

func (r *recovery) newGapCutter(insts []x86.Inst) *gapCutter {
	n := len(insts)
	c := &gapCutter{recovery: r, insts: insts, open: make([]bool, n), certain: []int{0}, spans: make([]int32, n+1), jumped: make([]bool, n)}
	open := true
	for i := range insts {
		in := &insts[i]
		open = open || in.Addr != insts[i-1].End()
		c.open[i] = open
		if !isPadding(in) {
			open = mayEndCode(in)
		}
		if i > 0 && c.isCertain(i) {
			c.certain = append(c.certain, i)
		}
	}
	c.certain = append(c.certain, n)
	for k := range c.certain[1:] {
		c.findSpans(c.certain[k], c.certain[k+1])
	}
	return c
}

func (c *gapCutter) isCertain(i int) bool {
	known := c.evidence.get(c.insts[i].Addr)
	return known&declared != 0 || known&(called|pointedFromFDE) != 0 && c.open[i]
}

// followsCall reports whether an instruction is the return address of a call that may return.
func (c *gapCutter) followsCall(i int) bool {
	return i > 0 && c.insts[i-1].IsCall() && c.insts[i-1].End() == c.insts[i].Addr && c.calleeEvidence(&c.insts[i-1])&neverReturns == 0
}

// indexOf returns the index of the instruction at addr, or -1.
func (c *gapCutter) indexOf(addr x86.Addr) int {
	if i := sort.Search(len(c.insts), func(i int) bool { return c.insts[i].Addr >= addr }); i < len(c.insts) && c.insts[i].Addr == addr {
		return i
	}
	return -1
}

// findSpans records the branches that originate between two certain starts.
func (c *gapCutter) findSpans(first, end int) {
	span := func(from, to int) bool {
		inside := first <= to && to < end
		if inside {
			c.spans[min(from, to)+1]++
			c.spans[max(from, to)+1]--
		}
		return inside
	}
	hasTables := slices.ContainsFunc(c.insts[first:end], func(in x86.Inst) bool { return in.Flow == x86.IndirectJump })
	seen := map[x86.Addr]bool{}
	for i := first; i < end; i++ {
		in := &c.insts[i]
		if in.Flow == x86.IndirectJump {
			// The label from which a jump measures its target belongs with the jump.
			for _, before := range strideOf(c.insts[first : i+1]) {
				if addr, kind := c.operandAddress(&before); kind&(pointed|guessed) != 0 {
					span(i, c.indexOf(addr))
				}
			}
		}
		if in.Flow == x86.Jump || in.Flow == x86.Branch {
			to := c.indexOf(in.Target())
			if to >= 0 && (in.Flow == x86.Jump && (to == first || c.evidence.has(in.Target(), pointed)) || !span(i, to)) {
				c.jumped[to] = true
			}
		} else if addr, kind := c.operandAddress(in); kind != 0 && hasTables {
			// Labels in a table belong with the code that uses the table.
			for target := range (tableShape{addr: addr, kind: Absolute64}).entries(c.img, seen) {
				if !c.evidence.covers(target) || !span(i, c.indexOf(target)) {
					break
				}
			}
		}
	}
}
