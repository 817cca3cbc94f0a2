package verify

import (
	"math/bits"
	"slices"

	"hoist/memcheck"
	"hoist/x86"
)

// checkAlignment requires of access i the alignment that the plan's policy demands. A discharged
// check is missing from the exact copy too, so no guard may help to prove it.
func (w *dataflow) checkAlignment(k *knowledge, i int) {
	a, listed := &w.accesses[i], &w.plan.Accesses[i]
	if w.plan.Policy != memcheck.Strict {
		return
	}
	demand := memcheck.NaturalAlignment(&w.fn.Insts[listed.Inst], a)
	switch fate := listed.Alignment.Fate; {
	case demand == 1 || fate == memcheck.InPlace:
	case fate == memcheck.Discharged:
		if !w.isAligned(nil, i, demand) {
			w.reject(listed.Inst, "the alignment of the %s is discharged, but is not known", describe(a))
		}
	case fate == memcheck.Guarded || fate == memcheck.Covered:
		if !w.isAligned(k.multiples, i, demand) {
			w.reject(listed.Inst, "on some path, no claim that still holds aligns the %s", describe(a))
		}
	default:
		w.reject(listed.Inst, "the %s has no alignment check", describe(a))
	}
}

func (p *proof) isAligned(known multiples, access, demand int) bool {
	if m := p.accesses[access].Mem; m.Base == x86.RSP && m.Index == x86.NoReg && demand <= memcheck.StackAlignment {
		return m.Disp%int64(demand) == 0
	}
	// Claims may contradict each other where a guard is certain to fail, so any one of them serves.
	n := bits.TrailingZeros(uint(demand))
	low := p.reduce(p.addresses[access], n)
	return low == constant(0) || slices.Contains(known, multiple{low, n})
}
