package translate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Summary says what a translation covers.
type Summary struct {
	Functions    int         // translated
	Bytes        uint64      // of their original code
	Contracts    int         // of those functions, the string functions that are checked at their calls
	Checks       CheckCounts // of addresses
	Alignment    CheckCounts // zero unless strict alignment covers the image
	Bounds       CheckCounts // of variables
	Invalidation CheckCounts // zero unless it is checked
	Variables    string      // where their extents come from; empty if they are not checked
	Unchecked    []Gap       // by reason, then address
	NoDWARF      string      // why the image's DWARF is not carried over
	Coverage     Coverage    // for a fuzzer
	Warning      string      // of a doubtful option
}

// CheckCounts counts accesses by what became of one kind of check.
type CheckCounts struct {
	Accesses   int
	Discharged int // proved never to fail
	Covered    int // proved by another access's check
	Placed     int // guards, and checks in place
}

// Removed returns how many accesses have no check of their own.
func (c CheckCounts) Removed() int { return c.Discharged + c.Covered }

// Add adds other to c.
func (c *CheckCounts) Add(other CheckCounts) {
	c.Accesses += other.Accesses
	c.Discharged += other.Discharged
	c.Covered += other.Covered
	c.Placed += other.Placed
}

// A Gap is code that runs, or may run, with no checks.
type Gap struct {
	Addr   x86.Addr
	Size   uint64 // 0 if it is only a way into original code
	Name   string // of the function, if it has one
	Reason string
}

// Reasons for a Gap that is a failure of hoist's own.
const (
	notReencoded = "cannot be re-encoded: "
	noWayIn      = "no room for a jump, so unchecked when reached through a pointer"
)

// countChecks counts a plan's checks of address and of strict alignment. A guard that serves both
// counts for the check that placed it.
func countChecks(plan *memcheck.Plan) (address, alignment CheckCounts) {
	if plan == nil {
		return address, alignment
	}
	address.Placed = len(plan.Guards)
	for i := range plan.Accesses {
		a := &plan.Accesses[i]
		address.count(a.Address.Fate)
		if a.Alignment.Reason != memcheck.ReasonProcessor {
			alignment.count(a.Alignment.Fate)
		}
		if a.Invalidation.Fate == memcheck.Guarded {
			address.Placed--
		}
		if a.Alignment.Fate == memcheck.Guarded {
			address.Placed--
			alignment.Placed++
		}
	}
	return address, alignment
}

func countInvalidation(plan *memcheck.Plan) (counts CheckCounts) {
	for i := 0; i < len(plan.Accesses) && plan.Invalidation != memcheck.ByProtection; i++ {
		fate := plan.Accesses[i].Invalidation.Fate
		if counts.count(fate); fate == memcheck.Guarded {
			counts.Placed++
		}
	}
	return counts
}

func countBounds(plan *memcheck.Plan) (bounds CheckCounts) {
	for i := range plan.Bounds {
		bounds.count(plan.Bounds[i].Fate)
		if plan.Bounds[i].Fate == memcheck.Guarded {
			bounds.Placed++
		}
	}
	return bounds
}

func (c *CheckCounts) count(fate memcheck.Fate) {
	switch fate {
	case memcheck.NotRequired:
		return
	case memcheck.Discharged:
		c.Discharged++
	case memcheck.Covered:
		c.Covered++
	case memcheck.InPlace:
		c.Placed++
	}
	c.Accesses++
}

func (j *job) summarize() {
	s := &j.result.Summary
	if known := j.objects(); known != nil {
		s.Variables = known.Source.String()
	}
	gap := func(addr x86.Addr, size uint64, name, reason string) {
		s.Unchecked = append(s.Unchecked, Gap{addr, size, name, reason})
	}
	for _, fn := range j.Program.Funcs {
		var size uint64
		for _, part := range fn.Parts {
			size += part.Size()
		}
		outcome := &j.outcomes[fn.ID]
		switch {
		case j.Hooks.LoaderOnly() || j.Hooks.LeftAlone[fn.ID] != "":
			gap(fn.Entry, size, fn.Name, j.Hooks.WhyUnchecked(fn))
		case !j.Translated[fn.ID]:
			gap(fn.Entry, size, fn.Name, "not selected")
		case outcome.failure != nil:
			gap(fn.Entry, size, fn.Name, notReencoded+outcome.failure.Error())
		default:
			s.Functions++
			s.Bytes += size
			s.Checks.Add(outcome.checks)
			s.Alignment.Add(outcome.alignment)
			s.Invalidation.Add(outcome.invalidation)
			s.Bounds.Add(outcome.bounds)
			if j.Hooks.ByContract(fn) {
				s.Contracts++
			}
			// An unpatchable label is a guess at an unknown jump target. Other targets may be missed, if code also falls into them.
			if !j.Hooks.ByContract(fn) && slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return e.Kind&cfg.Label != 0 && !e.Patchable }) {
				gap(fn.Entry, 0, fn.Name, "an indirect jump with unknown targets may lead to original code")
			}
			for _, entry := range fn.Entries {
				if j.Stranded[entry.Addr] && !isOnlyLabel(entry) {
					gap(entry.Addr, 0, fn.Name, noWayIn)
				} else if j.Stranded[entry.Addr] {
					gap(entry.Addr, 0, fn.Name, "a label with no room for a jump, so unchecked when another function jumps to it")
				}
			}
			for _, jump := range outcome.unit.Escapes {
				gap(jump, 0, fn.Name, "a jump table that cannot be copied leads to original code")
			}
		}
	}
	if fn := j.Hooks.InlinedIn; fn != nil {
		gap(fn.Entry, 0, fn.Name, "the blocks of its allocator, which is inlined here and so cannot be replaced")
	}
	for _, skipped := range j.Program.Skipped {
		gap(skipped.Start, skipped.Size(), skipped.Name, string(skipped.Reason))
	}
	slices.SortStableFunc(s.Unchecked, func(a, b Gap) int { return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Addr, b.Addr)) })
}

// notice returns what a process says, as it loads the image, of code that should be checked and is not.
func (j *job) notice() string {
	switch {
	case !j.options.NoChecks && j.flags&abi.HasGo != 0 && (j.Hooks.GoSyscall == 0 || j.Hooks.GoExit == 0):
		return "not checked: its children, because it was built by a version of Go that hoist does not know"
	case j.Hooks.InlinedIn != nil:
		return "not checked: the blocks of its own allocator, which is inlined into its code and cannot be replaced"
	case j.Hooks.LacksAllocator:
		return "not checked: it is statically linked and has no malloc; the programs that it runs are"
	case j.isPoorlyCovered():
		return "not checked: a large part of its code; `hoist translate` says why"
	}
	failures := slices.DeleteFunc(slices.Clone(j.result.Summary.Unchecked), func(g Gap) bool {
		if g.Reason == string(cfg.BadUnwind) && j.onlyCalls(g) {
			return true
		}
		return !slices.Contains([]cfg.Reason{cfg.Undecodable, cfg.BadUnwind, cfg.ReadsOwnAddress, noWayIn}, cfg.Reason(g.Reason)) &&
			!strings.HasPrefix(g.Reason, notReencoded)
	})
	if len(failures) == 0 || j.Hooks.LoaderOnly() || j.options.NoChecks {
		return ""
	}
	first, more := failures[0], ""
	if len(failures) > 1 {
		more = fmt.Sprintf(", and %d more that `hoist translate -v` lists", len(failures)-1)
	}
	if first.Name != "" {
		first.Name = fmt.Sprintf(" %.60q", first.Name)
	}
	return fmt.Sprintf("not checked: the function%s at %v (%.80s)%s", first.Name, first.Addr, first.Reason, more)
}

// onlyCalls reports whether a gap has nothing to check, as with the stubs in which glibc 2.17
// waits for a lock: they set up arguments, call, and jump back.
func (j *job) onlyCalls(g Gap) bool {
	for at, end := g.Addr, g.Addr+x86.Addr(g.Size); at < end; {
		in, err := x86.Decode(j.img.At(at), at)
		isDirect := in.Flow == x86.Call || in.Flow == x86.Jump
		isLocal := in.Args[0].Kind != x86.KindMem && (in.Args[1].Kind != x86.KindMem || in.Mem.Base == x86.RSP)
		if err != nil || !(isDirect || in.Op == x86.LEA || isLocal && slices.Contains([]x86.Op{x86.MOV, x86.ADD, x86.SUB}, in.Op)) {
			return false
		}
		at += x86.Addr(in.Len)
	}
	return true
}

// isPoorlyCovered reports whether over a tenth of the compiled code is left untranslated.
func (j *job) isPoorlyCovered() bool {
	var lost, unreached uint64
	for _, skipped := range j.Program.Skipped {
		switch skipped.Reason {
		case cfg.GoCode, cfg.V8Builtins, cfg.SignalFrame:
		case cfg.NotCode:
			unreached += skipped.Size()
		default:
			lost += skipped.Size()
		}
	}
	// More unreached bytes than this are not just tables, but code with data mixed in, as GHC writes it.
	const mostTables = 1 << 18
	if unreached > mostTables && len(j.img.Sections) > 0 {
		lost += unreached
	}
	return !j.Hooks.LoaderOnly() && j.options.Only == nil && 9*lost > j.result.Summary.Bytes
}
