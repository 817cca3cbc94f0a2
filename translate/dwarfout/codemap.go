package dwarfout

import (
	"cmp"
	"slices"
	"sort"

	"hoist/x86"
	"hoist/x86/image"
)

// A Piece is new code that stands for the original's byte at Origin.
type Piece struct {
	image.Range
	Origin x86.Addr
	// IsHead marks the place that every path to the instruction passes, in one copy of its function.
	// A breakpoint belongs there.
	IsHead bool
}

// A CodeMap says where the original's code has gone.
type CodeMap struct {
	pieces []Piece       // by origin, then address
	kept   []image.Range // code that runs as it was, sorted
}

// NewCodeMap takes over its arguments.
func NewCodeMap(pieces []Piece, kept []image.Range) *CodeMap {
	slices.SortFunc(pieces, func(a, b Piece) int { return cmp.Or(cmp.Compare(a.Origin, b.Origin), byStart(a.Range, b.Range)) })
	return &CodeMap{pieces, merge(kept)}
}

func byStart(a, b image.Range) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
}

// merge sorts ranges in place, joins those that touch, and drops empty ones.
func merge(ranges []image.Range) []image.Range {
	slices.SortFunc(ranges, byStart)
	merged := ranges[:0]
	for _, r := range ranges {
		if n := len(merged); n > 0 && r.Start <= merged[n-1].End {
			merged[n-1].End = max(merged[n-1].End, r.End)
		} else if r.Start < r.End {
			merged = append(merged, r)
		}
	}
	return merged
}

// piecesOf returns the pieces that stand for an original range.
func (m *CodeMap) piecesOf(r image.Range) []Piece {
	rest := m.pieces[sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].Origin >= r.Start }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Origin >= r.End })]
}

// keptOf returns the parts of an original range that have no translation.
func (m *CodeMap) keptOf(r image.Range) (parts []image.Range) {
	for _, kept := range m.kept[sort.Search(len(m.kept), func(i int) bool { return m.kept[i].End > r.Start }):] {
		if kept.Start >= r.End {
			break
		}
		parts = append(parts, image.Range{Start: max(kept.Start, r.Start), End: min(kept.End, r.End)})
	}
	return parts
}

// ranges returns all the code for some original ranges. The range with the start of the first one
// comes first, since that is how DWARF gives the entry of a function.
func (m *CodeMap) ranges(original ...image.Range) (all []image.Range) {
	for _, r := range original {
		for _, p := range m.piecesOf(r) {
			all = append(all, p.Range)
		}
		all = append(all, m.keptOf(r)...)
	}
	if all = merge(all); len(all) > 1 {
		entry := m.head(original[0].Start)
		if i := slices.IndexFunc(all, func(r image.Range) bool { return r.Contains(entry) }); i > 0 {
			all[0], all[i] = all[i], all[0]
		}
	}
	return all
}

// head returns where the first copy has the instruction at an address, or else that address.
func (m *CodeMap) head(original x86.Addr) x86.Addr {
	for _, p := range m.piecesOf(image.Range{Start: original, End: original + 1}) {
		if p.IsHead {
			return p.Start
		}
	}
	return original
}

// returnAddress returns what the first copy has for the address after a call.
func (m *CodeMap) returnAddress(original x86.Addr) x86.Addr {
	if lastBytes := m.piecesOf(image.Range{Start: original - 1, End: original}); len(lastBytes) > 0 {
		return lastBytes[0].End
	}
	return original
}
