package memcheck_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/memcheck"
)

func TestGoldenPlanOfStrictAlignment(t *testing.T) {
	prog := loadFixture(t, memcheck.ReasonKnown)
	assertGolden(t, memcheck.ReasonKnown, prog, verifiedPlans(t, prog, memcheck.Options{Level: memcheck.Full, Policy: memcheck.Strict}))
}

func TestStrictAlignmentNeedsNoPass(t *testing.T) {
	prog := loadFixture(t, memcheck.ReasonKnown)
	for off := range memcheck.Optimizations() {
		options := memcheck.Options{Level: memcheck.Full, Policy: memcheck.Strict, Disabled: memcheck.ReasonSet(0).With(off)}
		for _, plan := range verifiedPlans(t, prog, options) {
			for _, a := range plan.Accesses {
				assert.NotEqual(t, off, a.Alignment.Reason)
			}
		}
	}
}

func TestDefaultVerdictsNeedNoCode(t *testing.T) {
	prog := loadFixture(t, memcheck.ReasonKnown)
	byProcessor := 0
	for _, plan := range verifiedPlans(t, prog, memcheck.Options{Level: memcheck.Full}) {
		for _, a := range plan.Accesses {
			if a.Alignment.Fate != memcheck.NotRequired {
				assert.Equal(t, "discharged (processor)", a.Alignment.String())
				byProcessor++
			}
			want := "not required"
			if prog.Funcs[plan.Func].Insts[a.Inst].Accesses(nil)[a.Index].Write {
				want = "discharged (protection)"
			}
			assert.Equal(t, want, a.Invalidation.String())
		}
	}
	assert.Equal(t, 1, byProcessor)
}
