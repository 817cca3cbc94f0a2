package memcheck

import (
	"hoist/regstate"
	"hoist/x86"
)

// probe places a guard that proves wanted, whose start is mem, with as few probes as the
// current knowledge allows.
func (cv *coverage) probe(at place, mem x86.Mem, wanted extent, reason Reason, origin int32) proof {
	align, alignProof := cv.alignmentFor(at, wanted, origin)
	wanted, mem = widen(wanted, mem, align)
	first := len(cv.offsets)
	cv.offsets = appendProbes(cv.offsets, wanted, cv.known.spans, align)
	offsets := cv.offsets[first:]
	for i := range offsets {
		offsets[i] -= wanted.lo
	}
	if reason == NoReason && align.Modulus > 1 {
		reason = ReasonAlign
	}
	p := cv.addGuard(at, Guard{Kind: Probe, Reason: reason, Origin: origin, Mem: mem, Size: wanted.size(), Offsets: offsets})
	cv.relyOnAlignment(at, alignProof)
	for _, f := range cv.known.spans {
		if f.near(wanted) {
			cv.relyOnSpan(at, f.proof)
		}
	}
	cv.known.spans = cv.known.spans.add(fact{wanted, p})
	return p
}

// widen stretches a claim down to the start of its granule, which its probes prove anyway.
func widen(wanted extent, mem x86.Mem, align regstate.Alignment) (extent, x86.Mem) {
	lo := granuleStart(wanted.lo, align)
	mem.Disp -= int64(wanted.lo - lo)
	wanted.lo = lo
	return wanted, mem
}

// granuleStart returns the lowest offset that is certain to share a granule with offset.
func granuleStart(offset int32, align regstate.Alignment) int32 {
	return offset - (offset+int32(align.Residue))&(min(int32(align.Modulus), Granule)-1)
}

// appendProbes appends the offsets, from the root, whose bytes prove wanted. Align is the root's.
//
// A byte proves those below it in its granule, and all between itself and a proved byte that is
// at most a redzone away. So each probe goes as high as it can without leaving a gap.
func appendProbes(offsets []int32, wanted extent, known factList, align regstate.Alignment) []int32 {
	first := len(offsets)
	next, anchored := wanted.lo, false // all below next is proved; if anchored, so is next-1
	for {
		for grown := true; grown; {
			grown = false
			for _, f := range known {
				reaches := f.lo <= next || anchored && f.lo-next < Redzone
				if f.root == wanted.root && reaches && f.hi >= next && (f.hi > next || !anchored) {
					next, anchored, grown = f.hi, true, true
				}
			}
		}
		if next >= wanted.hi {
			break
		}
		reach := next
		if anchored {
			reach += Redzone - 1
		} else if below := highestBelow(known, wanted); below != nil {
			reach = max(reach, below.hi+Redzone-1)
		}
		offset := min(granuleStart(reach, align)+min(int32(align.Modulus), Granule), wanted.hi) - 1
		offsets = append(offsets, offset)
		next, anchored = offset+1, true
	}
	if len(offsets) == first {
		offsets = append(offsets, wanted.hi-1)
	}
	return offsets
}

// highestBelow returns the fact that ends just short of wanted, if there is one.
func highestBelow(known factList, wanted extent) *fact {
	for i := range known {
		if known[i].near(wanted) && known[i].hi <= wanted.lo {
			return &known[i]
		}
	}
	return nil
}
