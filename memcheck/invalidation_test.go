package memcheck_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/memcheck"
	"hoist/memcheck/verify"
)

func TestGoldenPlanOfInvalidation(t *testing.T) {
	prog := loadFixture(t, memcheck.ReasonProtection)
	assertGolden(t, memcheck.ReasonProtection, prog, verifiedPlans(t, prog, memcheck.Options{Level: memcheck.Full, Invalidation: memcheck.CheckStores}))
}

func TestInvalidationNeedsNoPass(t *testing.T) {
	prog := loadFixture(t, memcheck.ReasonProtection)
	for off := range memcheck.Optimizations() {
		options := memcheck.Options{Level: memcheck.Full, Invalidation: memcheck.CheckAccesses, Disabled: memcheck.ReasonSet(0).With(off)}
		for _, plan := range verifiedPlans(t, prog, options) {
			for _, a := range plan.Accesses {
				assert.True(t, a.Invalidation.Reason != off || off == memcheck.ReasonDirect, "without %s", off)
			}
		}
	}
}

func TestAPlanOfInvalidationAlone(t *testing.T) {
	prog := loadFixture(t, memcheck.ReasonProtection)
	worker, verifier := memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full, Invalidation: memcheck.CheckStores}).NewWorker(), verify.New(prog)
	for _, f := range prog.Funcs {
		plan := worker.PlanInvalidation(f)
		assert.NoError(t, verifier.Verify(plan))
		for _, g := range plan.Guards {
			assert.Equal(t, memcheck.NoCode, g.Kind)
		}
	}
}
