package asm

import "math"

type gapKind uint8

const (
	gapZeros gapKind = iota
	gapAlignData
	gapAlignCode
	gapJump
	gapJcc
	gapCounted   // jrcxz or a loop
	gapCounted32 // the same on ecx
)

var branchSizes = [...]struct{ short, long int32 }{
	gapJump:      {2, 5},
	gapJcc:       {2, 6},
	gapCounted:   {2, 9},
	gapCounted32: {3, 10},
}

// A gap is an item that is not stored among a section's bytes: a branch, padding or zeros.
type gap struct {
	total   int64 // size of this gap and all before it
	pos     int32 // fixed bytes before it
	size    int32
	region  int32 // alignments up to and including this gap
	target  Label
	align   int32
	maxSkip int32
	kind    gapKind
	op      byte // of a branch's short form
}

// maxSectionSize bounds one object's part of a section.
const maxSectionSize = math.MaxInt32

func (a *Assembler) addGap(g gap) {
	s := a.begin()
	g.pos = int32(len(s.bytes))
	s.gaps = append(s.gaps, g)
}

func (g *gap) isAlignment() bool   { return g.kind == gapAlignData || g.kind == gapAlignCode }
func (g *gap) isShortBranch() bool { return g.kind >= gapJump && g.size == branchSizes[g.kind].short }
func (g *gap) lengthen()           { g.size = branchSizes[g.kind].long }

func (s *section) offset(m mark) int64 { return int64(m.pos) + s.gaps[m.gap].total }

// maxSweeps keeps relaxation linear. Compiled code settles in a few sweeps; only a chain of
// branches that each push the one before out of reach needs more, and then all become long.
const maxSweeps = 32

// relax gives each gap its size. Branches start short and grow until all reach their targets.
func (s *section) relax(a *Assembler) {
	s.layOut(func(g *gap) bool {
		target := a.label(g.target)
		return target.kind != labelPlaced || target.section != s.index
	})
	for range maxSweeps {
		if !s.sweep(a.labels) {
			return
		}
	}
	s.layOut(func(*gap) bool { return true })
}

// layOut lengthens the short branches that it is told to, and sizes the padding to suit.
func (s *section) layOut(isFar func(*gap) bool) {
	var total int64
	var region int32
	for i := range s.gaps {
		g := &s.gaps[i]
		if g.isAlignment() {
			g.pad(total)
			region++
		} else if g.isShortBranch() && isFar(g) {
			g.lengthen()
		}
		total += int64(g.size)
		g.total, g.region = total, region
	}
}

func (g *gap) pad(before int64) {
	if g.size = int32(-(int64(g.pos) + before) & int64(g.align-1)); g.size > g.maxSkip {
		g.size = 0
	}
}

// sweep lengthens the branches that do not reach, and reports whether any size changed.
func (s *section) sweep(labels []label) (changed bool) {
	var total int64
	for i := range s.gaps {
		g := &s.gaps[i]
		size := g.size
		if g.isAlignment() {
			g.pad(total)
		} else if g.isShortBranch() && !s.reaches(i, total, labels[g.target].mark) {
			g.lengthen()
		}
		changed = changed || g.size != size
		total += int64(g.size)
		g.total = total
	}
	return changed
}

// reaches reports whether gap i, a short branch after gaps of the given size, may reach target.
func (s *section) reaches(i int, before int64, target mark) bool {
	g := &s.gaps[i]
	end := before + int64(g.size)
	distance := s.offset(target) - (int64(g.pos) + end)
	if int(target.gap) >= i {
		// This sweep has not moved the target yet. It will move as far as the branch has,
		// unless padding between them takes that up; the next sweep will know.
		if moved := end - g.total; moved < 0 || s.gaps[target.gap].region == g.region {
			distance += moved
		}
		return distance <= math.MaxInt8
	}
	return distance >= math.MinInt8
}

// putBranch writes a branch to b, which has its size, all but the displacement of a long one.
func (g *gap) putBranch(b []byte, distance int64) {
	if g.kind == gapCounted32 {
		b[0], b = 0x67, b[1:]
	}
	switch {
	case g.isShortBranch():
		b[0], b[1] = g.op, byte(distance)
	case g.kind == gapJump:
		b[0] = opJmpLong
	case g.kind == gapJcc:
		b[0], b[1] = 0x0f, g.op-opJccShort+opJccLong
	default:
		// jrcxz 1f; jmp 2f; 1: jmp target; 2:
		copy(b, []byte{g.op, 2, opJmpShort, 5, opJmpLong})
	}
}
