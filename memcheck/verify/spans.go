package verify

import (
	"cmp"
	"slices"

	"hoist/memcheck"
)

// A span is the bytes from root+lo up to, but not including, root+hi.
type span struct {
	root   term
	lo, hi int64
}

// maxOffset keeps the ends of spans far from wrapping.
const maxOffset = 1 << 60

func (p *proof) spanAt(addr value, size int64) span {
	if addr.offset < -maxOffset || addr.offset > maxOffset {
		addr = p.intern(node{kind: displaced, x: addr}).value()
	}
	return span{addr.root, addr.offset, addr.offset + size}
}

func (p *proof) bytesOf(access int) span {
	return p.spanAt(p.addresses[access], int64(p.accesses[access].Size))
}

func (s span) overlaps(t span) bool { return s.root == t.root && s.lo < t.hi && t.lo < s.hi }

// spans is a sorted set of addressable bytes. Where fewer bytes than a redzone lie between two
// of them, those are addressable too, and are in the set.
type spans []span

// from returns the index of the first span that has the root and ends at or after hi, or of
// where it would be.
func (set spans) from(root term, hi int64) int {
	i, _ := slices.BinarySearchFunc(set, hi, func(s span, hi int64) int {
		return cmp.Or(cmp.Compare(s.root.key(), root.key()), cmp.Compare(s.hi, hi))
	})
	return i
}

// about returns the part of the set that has a root.
func (set spans) about(root term) spans {
	return set[set.from(root, -2*maxOffset):set.from(root, 4*maxOffset)]
}

func (set spans) covers(s span) bool {
	i := set.from(s.root, s.hi)
	return i < len(set) && set[i].root == s.root && set[i].lo <= s.lo
}

// with may overwrite the set.
func (set spans) with(s span) spans { return set.bridging(s, memcheck.Redzone) }

// joined is with for a set that holds only the bytes that were put in it.
func (set spans) joined(s span) spans { return set.bridging(s, 1) }

// bridging adds a span, and any gap beside it that is shorter than some bytes.
func (set spans) bridging(s span, gap int64) spans {
	first := set.from(s.root, s.lo-gap+1)
	end := first
	for ; end < len(set) && set[end].root == s.root && set[end].lo-s.hi < gap; end++ {
		s.lo, s.hi = min(s.lo, set[end].lo), max(s.hi, set[end].hi)
	}
	return slices.Replace(set, first, end, s)
}

func (set spans) common(other spans) (both spans) {
	for _, s := range set {
		for _, t := range other[other.from(s.root, s.lo+1):] {
			if t.root != s.root || t.lo >= s.hi {
				break
			}
			both = append(both, span{s.root, max(s.lo, t.lo), min(s.hi, t.hi)})
		}
	}
	return both
}
