package memcheck

import (
	"fmt"
	"iter"
)

// Reason names a reason for which a check was placed or dropped.
type Reason uint8

// The passes, in the order in which they get their turn.
const (
	NoReason Reason = iota // the check stands at its access, as at level None
	ReasonDirect
	ReasonSpace
	ReasonAffine
	ReasonTable
	ReasonNest
	ReasonFresh
	ReasonRepeat
	ReasonMerge
	ReasonAvailable
	ReasonAnticipate
	ReasonPartial
	ReasonInvariant
	ReasonAlign
	ReasonValue

	// These give reasons for verdicts on alignment and invalidation. No option turns them off.
	ReasonKnown
	ReasonProcessor
	ReasonProtection
	numReasons
)

// passes is the table of passes. Each runs at its level and above.
var passes = [numReasons]struct {
	name    string
	level   Level
	summary string
}{
	NoReason:         {"place", None, "checked at the access"},
	ReasonDirect:     {"direct", None, "addressed from rsp, rip, fs or a constant"},
	ReasonSpace:      {"space", Local, "derived from a stack, global or thread-local address"},
	ReasonAffine:     {"affine", Full, "one range check before a counted loop"},
	ReasonTable:      {"table", Full, "one range check before a loop, for a bounded index"},
	ReasonNest:       {"nest", Full, "one range check before a nest of loops"},
	ReasonFresh:      {"fresh", Full, "inside a block that was just allocated"},
	ReasonRepeat:     {"repeat", Local, "proved earlier in the block"},
	ReasonMerge:      {"merge", Local, "merged with a neighbour in the block"},
	ReasonAvailable:  {"available", Full, "proved on every path that leads here"},
	ReasonAnticipate: {"anticipate", Full, "merged with a neighbour in an earlier block"},
	ReasonPartial:    {"partial", Full, "proved on some paths, and now on the others"},
	ReasonInvariant:  {"invariant", Full, "checked once before the loop"},
	ReasonAlign:      {"align", Full, "alignment stands in for a probe"},
	ReasonValue:      {"value", Full, "the loaded register is tested, not the memory"},
	ReasonKnown:      {"known", None, "follows from the stack, a global's address, an allocation, a mask or a stride"},
	ReasonProcessor:  {"processor", None, "the processor tests it, and its fault is reported"},
	ReasonProtection: {"protection", None, "page protection finds writes to code"},
}

// steps is the pipeline. A step runs if any of its passes is on, or if it names none. The passes
// that have no step of their own act within cover, which is one sweep over the function.
var steps = [...]struct {
	serves ReasonSet
	run    func(*Worker)
}{
	{0, (*Worker).analyze},
	{0, (*Worker).collect},
	{1 << ReasonSpace, (*Worker).dischargeBySpace},
	{acrossBlocks, (*Worker).findWaits},
	{acrossBlocks, (*Worker).surveyLoops},
	{1<<ReasonAffine | 1<<ReasonTable, (*Worker).hoistRanges},
	{0, (*Worker).linkNeighbours},
	{0, (*Worker).demandAlignment},
	{1<<ReasonAnticipate | 1<<ReasonPartial | 1<<ReasonInvariant, (*Worker).anticipate},
	{1 << ReasonAlign, (*Worker).chooseAlignments},
	{0, (*Worker).cover},
	{acrossBlocks, (*Worker).dateLoopFacts},
	{0, (*Worker).markResumePoints},
	{acrossBlocks, (*Worker).offerReentries},
	{0, (*Worker).sortGuards},
}

// acrossBlocks holds the passes that rely on facts from other blocks.
const acrossBlocks ReasonSet = 1<<ReasonAffine | 1<<ReasonTable | 1<<ReasonAvailable | 1<<ReasonAlign

func (p Reason) String() string { return passes[p].name }

// Summary says in a few words what the pass does to a check.
func (p Reason) Summary() string { return passes[p].summary }

// Passes yields in order the passes that act on address checks, without NoReason.
func Optimizations() iter.Seq[Reason] {
	return func(yield func(Reason) bool) {
		for p := NoReason + 1; p < ReasonKnown && yield(p); p++ {
		}
	}
}

// ParseOptimization is the inverse of Reason.String.
func ParseOptimization(name string) (Reason, error) {
	for p := range Optimizations() {
		if p.String() == name {
			return p, nil
		}
	}
	return NoReason, fmt.Errorf("unknown pass %q", name)
}

// ReasonSet is a set of passes: bit p stands for Reason p.
type ReasonSet uint32

// Has reports whether p is in s.
func (s ReasonSet) Has(p Reason) bool { return s>>p&1 != 0 }

// With returns s with p added.
func (s ReasonSet) With(p Reason) ReasonSet { return s | 1<<p }

// enabled returns the passes that run. ReasonDirect always does, since no probe can carry a segment.
func enabled(level Level, disabled ReasonSet) (on ReasonSet) {
	if disabled.Has(ReasonAvailable) {
		disabled |= 1<<ReasonAnticipate | 1<<ReasonPartial | 1<<ReasonInvariant
	}
	if disabled.Has(ReasonAlign) {
		disabled |= 1 << ReasonValue
	}
	for p := range Optimizations() {
		if passes[p].level <= level && !disabled.Has(p) {
			on = on.With(p)
		}
	}
	return on.With(ReasonDirect)
}
