package memcheck_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/memcheck/verify"
	"hoist/x86/cfg"
)

var update = flag.Bool("update", false, "rewrite the golden plans in testdata")

func loadFixture(t *testing.T, pass memcheck.Reason) *cfg.Program {
	text, err := os.ReadFile(filepath.Join("testdata", pass.String()+".s"))
	require.NoError(t, err)
	return fixture.Assemble(t, string(text))
}

// verifiedPlans plans every function, and has the verifier prove each plan.
func verifiedPlans(t *testing.T, prog *cfg.Program, options memcheck.Options) (plans []*memcheck.Plan) {
	worker, verifier := memcheck.NewPlanner(prog, options).NewWorker(), verify.New(prog)
	for _, f := range prog.Funcs {
		plans = append(plans, worker.Plan(f))
		assert.NoError(t, verifier.Verify(plans[f.ID]))
	}
	return plans
}

func credits(plans []*memcheck.Plan, pass memcheck.Reason) bool {
	return slices.ContainsFunc(plans, func(plan *memcheck.Plan) bool {
		return slices.ContainsFunc(plan.Accesses, func(a memcheck.Access) bool { return a.Address.Reason == pass }) ||
			slices.ContainsFunc(plan.Guards, func(g memcheck.Guard) bool { return g.Reason == pass })
	})
}

func assertGolden(t *testing.T, pass memcheck.Reason, prog *cfg.Program, plans []*memcheck.Plan) {
	var listing strings.Builder
	for _, plan := range plans {
		fmt.Fprintf(&listing, "%s:\n%s", prog.Funcs[plan.Func], plan.Listing(prog))
	}
	golden := filepath.Join("testdata", pass.String()+".golden")
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(listing.String()), 0o644))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), listing.String())
}

func TestGoldenPlans(t *testing.T) {
	for pass := range memcheck.Optimizations() {
		t.Run(pass.String(), func(t *testing.T) {
			prog := loadFixture(t, pass)
			plans := verifiedPlans(t, prog, memcheck.Options{Level: memcheck.Full})
			assertGolden(t, pass, prog, plans)
		})
	}
}

func TestEachPassCanBeSwitchedOff(t *testing.T) {
	for pass := range memcheck.Optimizations() {
		t.Run(pass.String(), func(t *testing.T) {
			prog := loadFixture(t, pass)
			assert.True(t, credits(verifiedPlans(t, prog, memcheck.Options{Level: memcheck.Full}), pass))
			for off := range memcheck.Optimizations() {
				plans := verifiedPlans(t, prog, memcheck.Options{Level: memcheck.Full, Disabled: memcheck.ReasonSet(0).With(off)})
				assert.False(t, credits(plans, off) && off != memcheck.ReasonDirect, "without %s", off)
			}
		})
	}
}

func TestLevelNoneProbesBothEndsOfEveryAccess(t *testing.T) {
	testprog.SkipIfShort(t)
	for pass := range memcheck.Optimizations() {
		for _, plan := range verifiedPlans(t, loadFixture(t, pass), memcheck.Options{Level: memcheck.None}) {
			for _, a := range plan.Accesses {
				if a.Address.Reason == memcheck.ReasonDirect || a.Address.Fate == memcheck.InPlace {
					continue
				}
				require.Equal(t, memcheck.Guarded, a.Address.Fate)
				g := plan.Guards[a.Address.Guard]
				require.Equal(t, a.Descriptor.Size, g.Size)
				require.Equal(t, []int32{0, g.Size - 1}, []int32{g.Offsets[0], g.Offsets[len(g.Offsets)-1]})
			}
		}
	}
}

func TestLevelOfOverridesTheLevel(t *testing.T) {
	prog := loadFixture(t, memcheck.ReasonAffine)
	levelOf := func(f *cfg.Func) memcheck.Level { return memcheck.Level(f.ID % 3) }
	for _, plan := range verifiedPlans(t, prog, memcheck.Options{LevelOf: levelOf}) {
		require.Equal(t, levelOf(prog.Funcs[plan.Func]), plan.Level)
		require.Equal(t, plan.Level == memcheck.Full && len(prog.Funcs[plan.Func].Blocks) > 1, credits([]*memcheck.Plan{plan}, memcheck.ReasonAffine))
	}
}

func TestNames(t *testing.T) {
	for _, level := range []memcheck.Level{memcheck.None, memcheck.Local, memcheck.Full} {
		parsed, err := memcheck.ParseLevel(level.String())
		require.NoError(t, err)
		require.Equal(t, level, parsed)
	}
	for pass := range memcheck.Optimizations() {
		parsed, err := memcheck.ParseOptimization(pass.String())
		require.NoError(t, err)
		require.Equal(t, pass, parsed)
	}
	_, err := memcheck.ParseLevel("most")
	require.ErrorContains(t, err, "want none, local or full")
	_, err = memcheck.ParseOptimization("magic")
	require.ErrorContains(t, err, `unknown pass "magic"`)
}
