package memcheck

import (
	"fmt"
	"iter"
)

// Reason says why a check was dropped, or why a guard stands where it does. Most reasons name an
// optimisation, which Options can switch off.
type Reason uint8

// The reasons. A ReasonSet may have been saved, so new ones go last.
const (
	NoReason Reason = iota // the check stands at its access, as at level None
	ReasonDirect
	ReasonSpace
	ReasonAffine
	ReasonTable
	ReasonNest
	_
	ReasonRepeat
	ReasonMerge
	ReasonAvailable
	ReasonByte
	ReasonPartial
	ReasonInvariant
	ReasonAlign
	ReasonValue

	// These are for verdicts on alignment and invalidation, and are no optimisations.
	ReasonKnown
	ReasonProcessor
	ReasonProtection

	ReasonBounded // for a Bound

	// These are for verdicts on definedness.
	ReasonConstant
	ReasonUnused
	ReasonCopied

	ReasonShadow // for a verdict on an address, where definedness is checked
	numReasons
)

// reasons describes each Reason. An optimisation is made at its level and above.
var reasons = [numReasons]struct {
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
	ReasonRepeat:     {"repeat", Local, "proved earlier in the block"},
	ReasonMerge:      {"merge", Local, "merged with a neighbour in the block"},
	ReasonAvailable:  {"available", Full, "proved on every path that leads here"},
	ReasonByte:       {"byte", Full, "a probed byte is compared once it is loaded"},
	ReasonPartial:    {"partial", Full, "proved on some paths, and now on the others"},
	ReasonInvariant:  {"invariant", Full, "checked once before the loop"},
	ReasonAlign:      {"align", Full, "alignment stands in for a probe"},
	ReasonValue:      {"value", Full, "the loaded register is tested, not the memory"},
	ReasonKnown:      {"known", None, "follows from the stack, a global's address, an allocation, a mask or a stride"},
	ReasonProcessor:  {"processor", None, "the processor tests it, and its fault is reported"},
	ReasonProtection: {"protection", None, "page protection finds writes to code"},
	ReasonConstant:   {"constant", None, "a constant or a return address"},
	ReasonUnused:     {"unused", None, "nothing reads the result"},
	ReasonCopied:     {"copied", Local, "the value only reaches stores, and its shadow goes with it"},
	ReasonShadow:     {"shadow", Full, "the test of its shadow finds the poison too"},
	ReasonBounded:    {"bounded", None, "the index is too small to leave the variable"},
}

// acrossBlocks holds the optimisations that rely on facts from other blocks.
const acrossBlocks ReasonSet = 1<<ReasonAffine | 1<<ReasonTable | 1<<ReasonAvailable | 1<<ReasonAlign

func (r Reason) String() string { return reasons[r].name }

// Summary says in a few words what became of a check.
func (r Reason) Summary() string { return reasons[r].summary }

// Passes yields in order the reasons that name an optimisation of address checks.
func Optimizations() iter.Seq[Reason] {
	return func(yield func(Reason) bool) {
		for r := NoReason + 1; r < ReasonKnown && (reasons[r].name == "" || yield(r)); r++ {
		}
	}
}

// ParseOptimization is the inverse of Reason.String.
func ParseOptimization(name string) (Reason, error) {
	for r := range Optimizations() {
		if r.String() == name {
			return r, nil
		}
	}
	return NoReason, fmt.Errorf("unknown pass %q", name)
}

// ReasonSet is a set of reasons, with a bit for each.
type ReasonSet uint32

// Has reports whether r is in s.
func (s ReasonSet) Has(r Reason) bool { return s>>r&1 != 0 }

// With returns s with r added.
func (s ReasonSet) With(r Reason) ReasonSet { return s | 1<<r }

// enabled returns the optimisations to make. ReasonDirect is always among them, since no probe can carry a segment.
func enabled(level Level, disabled ReasonSet) (on ReasonSet) {
	if disabled.Has(ReasonAvailable) {
		disabled |= 1<<ReasonPartial | 1<<ReasonInvariant
	}
	if disabled.Has(ReasonAlign) {
		disabled |= 1 << ReasonValue
	}
	for r := range Optimizations() {
		if reasons[r].level <= level && !disabled.Has(r) {
			on = on.With(r)
		}
	}
	return on.With(ReasonDirect)
}
