package view

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"hoist/memcheck"
)

// A check is one of the four kinds of verdict that an access has, or that of a bound.
type check uint8

const (
	address check = iota
	alignment
	invalidation
	definedness
	bound
)

func (c check) String() string {
	return [...]string{"address", "alignment", "invalidation", "definedness", "bound"}[c]
}

// verdictsOf yields the verdicts of the checks that an access requires.
func verdictsOf(a *memcheck.Access) iter.Seq2[check, memcheck.Verdict] {
	return func(yield func(check, memcheck.Verdict) bool) {
		for c, v := range [...]memcheck.Verdict{a.Address, a.Alignment, a.Invalidation, a.Definedness} {
			if v.Fate != memcheck.NotRequired && !yield(check(c), v) {
				return
			}
		}
	}
}

type outcome struct {
	check check
	fate  memcheck.Fate
	pass  memcheck.Reason
}

type placement struct {
	kind memcheck.GuardKind
	pass memcheck.Reason
}

// totals counts what the plans of some functions hold.
type totals struct {
	functions, instructions, accesses int
	probes                            int // bytes that Probe guards compare
	remaining                         int // guards, and checks in place
	outcomes                          map[outcome]int
	placements                        map[placement]int
}

func count(plan *memcheck.Plan) *totals {
	t := &totals{
		functions: 1, instructions: len(plan.Points), accesses: len(plan.Accesses), remaining: len(plan.Guards),
		outcomes: map[outcome]int{}, placements: map[placement]int{},
	}
	for i := range plan.Accesses {
		for c, v := range verdictsOf(&plan.Accesses[i]) {
			t.outcomes[outcome{c, v.Fate, v.Reason}]++
			if v.Fate == memcheck.InPlace || c == definedness && v.Fate == memcheck.Guarded {
				t.remaining++
			}
		}
	}
	for i := range plan.Bounds {
		b := &plan.Bounds[i]
		if t.outcomes[outcome{bound, b.Fate, b.Reason}]++; b.Fate == memcheck.InPlace {
			t.remaining++
		}
	}
	for i := range plan.Guards {
		g := &plan.Guards[i]
		t.placements[placement{g.Kind, g.Reason}]++
		t.probes += len(g.Offsets)
	}
	return t
}

func (t *totals) add(u *totals) {
	if t.outcomes == nil {
		t.outcomes, t.placements = map[outcome]int{}, map[placement]int{}
	}
	t.functions += u.functions
	t.instructions += u.instructions
	t.accesses += u.accesses
	t.probes += u.probes
	t.remaining += u.remaining
	for key, n := range u.outcomes {
		t.outcomes[key] += n
	}
	for key, n := range u.placements {
		t.placements[key] += n
	}
}

// A tally is totals in the order in which every view shows them.
type tally struct {
	Functions    int        `json:"functions"`
	Instructions int        `json:"instructions"`
	Accesses     int        `json:"accesses"`
	Remaining    int        `json:"remaining"`
	Probes       int        `json:"probes"`
	Checks       []tallyRow `json:"checks"`
	Guards       []tallyRow `json:"guards"`
}

type tallyRow struct {
	Kind   string `json:"kind"`
	Fate   string `json:"fate,omitempty"`
	Pass   string `json:"pass"`
	Reason string `json:"reason"`
	Count  int    `json:"count"`
}

func (t *totals) tally() tally {
	out := tally{t.functions, t.instructions, t.accesses, t.remaining, t.probes, []tallyRow{}, []tallyRow{}}
	for _, o := range slices.SortedFunc(maps.Keys(t.outcomes), func(a, b outcome) int {
		return cmp.Or(cmp.Compare(a.check, b.check), cmp.Compare(a.fate, b.fate), cmp.Compare(a.pass, b.pass))
	}) {
		out.Checks = append(out.Checks, tallyRow{o.check.String(), o.fate.String(), o.pass.String(), o.pass.Summary(), t.outcomes[o]})
	}
	for _, p := range slices.SortedFunc(maps.Keys(t.placements), func(a, b placement) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.pass, b.pass))
	}) {
		out.Guards = append(out.Guards, tallyRow{p.kind.String(), "", p.pass.String(), p.pass.Summary(), t.placements[p]})
	}
	return out
}
