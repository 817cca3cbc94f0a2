package memcheck

import (
	"fmt"
	"iter"
)

// Pass names a reason for which a check was placed or dropped.
type Pass uint8

// The passes, in the order in which they get their turn.
const (
	NoPass Pass = iota // the check stands at its access, as at level None
	PassDirect
	PassSpace
	PassAffine
	PassTable
	PassNest
	PassFresh
	PassRepeat
	PassMerge
	PassAvailable
	PassAnticipate
	PassPartial
	PassInvariant
	PassAlign
	PassValue

	// These give reasons for verdicts on alignment and invalidation. No option turns them off.
	PassKnown
	PassProcessor
	PassProtection
	numPasses
)

// passes is the table of passes. Each runs at its level and above.
var passes = [numPasses]struct {
	name    string
	level   Level
	summary string
}{
	NoPass:         {"place", None, "checked at the access"},
	PassDirect:     {"direct", None, "addressed from rsp, rip, fs or a constant"},
	PassSpace:      {"space", Local, "derived from a stack, global or thread-local address"},
	PassAffine:     {"affine", Full, "one range check before a counted loop"},
	PassTable:      {"table", Full, "one range check before a loop, for a bounded index"},
	PassNest:       {"nest", Full, "one range check before a nest of loops"},
	PassFresh:      {"fresh", Full, "inside a block that was just allocated"},
	PassRepeat:     {"repeat", Local, "proved earlier in the block"},
	PassMerge:      {"merge", Local, "merged with a neighbour in the block"},
	PassAvailable:  {"available", Full, "proved on every path that leads here"},
	PassAnticipate: {"anticipate", Full, "merged with a neighbour in an earlier block"},
	PassPartial:    {"partial", Full, "proved on some paths, and now on the others"},
	PassInvariant:  {"invariant", Full, "checked once before the loop"},
	PassAlign:      {"align", Full, "alignment stands in for a probe"},
	PassValue:      {"value", Full, "the loaded register is tested, not the memory"},
	PassKnown:      {"known", None, "follows from the stack, a global's address, an allocation, a mask or a stride"},
	PassProcessor:  {"processor", None, "the processor tests it, and its fault is reported"},
	PassProtection: {"protection", None, "page protection finds writes to code"},
}

// steps is the pipeline. A step runs if any of its passes is on, or if it names none. The passes
// that have no step of their own act within cover, which is one sweep over the function.
var steps = [...]struct {
	serves PassSet
	run    func(*Worker)
}{
	{0, (*Worker).analyze},
	{0, (*Worker).collect},
	{1 << PassSpace, (*Worker).dischargeBySpace},
	{acrossBlocks, (*Worker).findWaits},
	{acrossBlocks, (*Worker).surveyLoops},
	{1<<PassAffine | 1<<PassTable, (*Worker).hoistRanges},
	{0, (*Worker).linkNeighbours},
	{0, (*Worker).demandAlignment},
	{1<<PassAnticipate | 1<<PassPartial | 1<<PassInvariant, (*Worker).anticipate},
	{1 << PassAlign, (*Worker).chooseAlignments},
	{0, (*Worker).cover},
	{acrossBlocks, (*Worker).dateLoopFacts},
	{0, (*Worker).markResumePoints},
	{acrossBlocks, (*Worker).offerReentries},
	{0, (*Worker).sortGuards},
}

// acrossBlocks holds the passes that rely on facts from other blocks.
const acrossBlocks PassSet = 1<<PassAffine | 1<<PassTable | 1<<PassAvailable | 1<<PassAlign

func (p Pass) String() string { return passes[p].name }

// Summary says in a few words what the pass does to a check.
func (p Pass) Summary() string { return passes[p].summary }

// Passes yields in order the passes that act on address checks, without NoPass.
func Passes() iter.Seq[Pass] {
	return func(yield func(Pass) bool) {
		for p := NoPass + 1; p < PassKnown && yield(p); p++ {
		}
	}
}

// ParsePass is the inverse of Pass.String.
func ParsePass(name string) (Pass, error) {
	for p := range Passes() {
		if p.String() == name {
			return p, nil
		}
	}
	return NoPass, fmt.Errorf("unknown pass %q", name)
}

// PassSet is a set of passes: bit p stands for Pass p.
type PassSet uint32

// Has reports whether p is in s.
func (s PassSet) Has(p Pass) bool { return s>>p&1 != 0 }

// With returns s with p added.
func (s PassSet) With(p Pass) PassSet { return s | 1<<p }

// enabled returns the passes that run. PassDirect always does, since no probe can carry a segment.
func enabled(level Level, disabled PassSet) (on PassSet) {
	if disabled.Has(PassAvailable) {
		disabled |= 1<<PassAnticipate | 1<<PassPartial | 1<<PassInvariant
	}
	if disabled.Has(PassAlign) {
		disabled |= 1 << PassValue
	}
	for p := range Passes() {
		if passes[p].level <= level && !disabled.Has(p) {
			on = on.With(p)
		}
	}
	return on.With(PassDirect)
}
