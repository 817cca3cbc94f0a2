package memcheck

import "math/bits"

// Short spans whose ends are certain to be accessed are probed, a redzone apart. One gate finds
// that they are short, and makes the tests of the loop's trip count too.
//
//	    lea  rcx, [rsi-4]
//	    test rcx, ~0x7c             ; at most 124, and a multiple of 4
//	    jnz  long
//	    cmp  byte [rdi], poison
//	    je   long
//	1:  cmp  byte [rdi+rcx+3], poison
//	    je   long
//	    sub  rcx, 16
//	    jae  1b

// maxProbedSpan is about the length up to which probing a span is cheaper than looking it up.
const maxProbedSpan = 128

// cannotBeShort reports whether no gate would let a span be probed. The only sweep that one can
// measure rounds its steps down to a multiple of the stride.
func cannotBeShort(s *Span) bool {
	if w := s.Sweep; w != nil && (!s.Length.IsConst() || w.Down || w.Steps.IsConst() || !w.Stride.IsConst() || w.Stride.Const != 1<<w.Shift) {
		return true
	}
	return !s.Certain || s.Length.IsConst() && uint64(s.Length.Const-1) >= maxProbedSpan
}

// probeShortSpans gives each span of a batch its ShortSpan.
func probeShortSpans(spans []*Span, tests []*Guard) {
	var gate *Gate
	computed := 0 // starts, among the spans of the gate
	for _, s := range spans {
		s.Short = measure(s, tests)
		own, needs := s.Short.Gate, 1
		if s.Start.IsBased() {
			needs = 0
		}
		if computed += needs; gate == nil || computed > MaxComputedStarts || !gate.merge(own) {
			gate, computed = own, needs
		}
		s.Short.Gate = gate
	}
	for _, test := range tests {
		test.Test.ByGate = spans[0].Short.Gate.absorb(test)
	}
	for _, s := range spans {
		s.Short.Leading = s.Short.leadingOffsets()
	}
}

// measure restates a span's last byte in terms of a new gate's value. If it can, it takes that from
// one of the tests, which the gate can then absorb.
func measure(span *Span, tests []*Guard) *ShortSpan {
	g := &Gate{Allowed: maxProbedSpan - 1, Kept: -1, Step: Redzone}
	last := Expr{Terms: span.Length.Terms, Const: span.Length.Const - 1}
	if span.Sweep != nil {
		g.Value, g.Kept = span.Sweep.Steps, -span.Sweep.Stride.Const
	}
	if last.IsConst() {
		return &ShortSpan{Gate: g, Scale: 1, Last: last.Const}
	}
	for _, test := range tests {
		for scale := int64(1); test.Kind == AtMost && scale <= 8; scale *= 2 {
			if n, ok := last.Minus(test.Test.Value.Times(scale)); ok && 0 <= n && n < maxProbedSpan/2 {
				// A value that counts bytes is a multiple of the loop's stride, and so is its limit. The gate
				// demands that too, up to a redzone, since it saves leading probes. A wrong guess costs only time.
				unit := int64(1) << bits.TrailingZeros64(test.Test.Limit|Redzone)
				g.Value, g.Allowed, g.Step = test.Test.Value, g.Allowed/scale&^(unit-1), g.Step/scale
				return &ShortSpan{Gate: g, Scale: scale, Last: n}
			}
		}
	}
	g.Value = last
	return &ShortSpan{Gate: g, Scale: 1}
}

// merge has g stand for another gate too, if they test the same value.
func (g *Gate) merge(other *Gate) bool {
	if n, ok := g.Value.Minus(other.Value); !ok || n != 0 || g.Kept != other.Kept {
		return false
	}
	g.Allowed, g.Step = g.Allowed&other.Allowed, min(g.Step, other.Step)
	return true
}

// absorb reports whether a gate implies a test, and narrows it if that makes it so.
func (g *Gate) absorb(test *Guard) bool {
	n, ok := test.Test.Value.Minus(g.Value)
	switch limit := test.Test.Limit; {
	case !ok || g.Value.IsConst():
		return false
	case test.Kind == AtMost:
		return n >= 0 && uint64(n+maxProbedSpan) <= limit
	case n%int64(limit) == 0:
		g.Allowed &^= int64(limit - 1)
		return true
	}
	return false
}

// leadingOffsets returns the probes that reach to within a redzone of where the loop's may stop.
func (s *ShortSpan) leadingOffsets() []int32 {
	g := s.Gate
	if g.Value.IsConst() {
		return RedzoneApart(int32(s.Last + 1))
	}
	lowest := (g.Allowed&g.Kept)%g.Step*s.Scale + s.Last
	return RedzoneApart(int32(max(0, lowest-Redzone) + 1))
}

// RedzoneApart returns offsets whose probes prove size bytes.
func RedzoneApart(size int32) (offsets []int32) {
	for offset := int32(0); offset < size-1; offset += Redzone {
		offsets = append(offsets, offset)
	}
	return append(offsets, size-1)
}
