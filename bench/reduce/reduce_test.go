package reduce

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/translate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// reducePlanted reduces a problem that a fault in every optimised plan causes. The program is static, so
// the C library's functions are among the suspects.
func reducePlanted(t *testing.T, fault func(*cfg.Func, *memcheck.Plan), shows func(candidate string) bool) *Fixture {
	options := translate.Options{Checks: memcheck.Options{Level: memcheck.Full}}
	options.Revise = func(fn *cfg.Func, plan *memcheck.Plan) {
		if plan.Level != memcheck.None {
			fault(fn, plan)
		}
	}
	fixture, err := Run(Config{
		Program: testprog.Build(t, "musl-gcc", "testdata/ledger.c", "-O2", "-static"),
		Options: options,
		Test:    func(candidate string) (bool, error) { return shows(candidate), nil },
	})
	require.NoError(t, err)
	return fixture
}

func reloaded(t *testing.T, f *Fixture) (*Fixture, error) {
	var text strings.Builder
	require.NoError(t, f.WriteJSON(&text))
	return Load(fixture.File(t, text.String()))
}

func TestAFixtureIsPlannedAgainWithItsOptions(t *testing.T) {
	prog := fixture.Assemble(t, "function load\nmov eax, [rdi]\nret")
	options := memcheck.Options{Level: memcheck.Local, Policy: memcheck.Strict}
	plans := []*memcheck.Plan{memcheck.NewPlanner(prog, options).NewWorker().Plan(prog.Funcs[0])}
	loaded, err := reloaded(t, newFixture(prog, options, plans, nil))
	require.NoError(t, err)
	_, again, err := loaded.Plan()
	require.NoError(t, err)
	assert.Equal(t, plans, again)
}

func TestMissedErrorIsTracedToItsCheck(t *testing.T) {
	testprog.SkipIfShort(t)
	forgetsLastProbe := func(_ *cfg.Func, plan *memcheck.Plan) {
		for i := range plan.Guards {
			if g := &plan.Guards[i]; len(g.Offsets) > 1 {
				g.Offsets = g.Offsets[:1]
			}
		}
	}
	fixture := reducePlanted(t, forgetsLastProbe, func(candidate string) bool { return testprog.Run(t, candidate, "slip").Status == 0 })

	loaded, err := reloaded(t, fixture)
	require.NoError(t, err)
	require.Equal(t, fixture, loaded)
	require.Len(t, loaded.Functions, 1)
	audit := loaded.Functions[0]
	assert.Equal(t, "audit", audit.Name)
	require.Len(t, audit.Checks, 1)
	assert.Contains(t, audit.Checks[0].Instruction, "[rdi+0x10]")

	_, plans, err := loaded.Plan()
	require.NoError(t, err)
	assert.Contains(t, plans[0].Accesses, audit.Checks[0].Access, "the descriptor is intact")
}

func TestCrashIsTracedToItsFunction(t *testing.T) {
	testprog.SkipIfShort(t)
	// A guard that takes the registers that hold the record for dead ones.
	clobbersRegister := func(fn *cfg.Func, plan *memcheck.Plan) {
		if fn.Name != "debit" {
			return
		}
		g := &plan.Guards[0]
		*g = memcheck.Guard{Kind: memcheck.AtMost, Inst: g.Inst, From: g.From, Test: &memcheck.Test{Limit: 1 << 62}}
		g.Test.Value = memcheck.Expr{Terms: []memcheck.Term{{Coef: 3, Reg: x86.RSI}}}
		plan.Points[g.Inst].DeadRegs = x86.Regs(x86.RBX, x86.RDI)
	}
	fixture := reducePlanted(t, clobbersRegister, func(candidate string) bool {
		return strings.Contains(testprog.Run(t, candidate).Stderr, "SEGV")
	})
	require.Len(t, fixture.Functions, 1)
	assert.Equal(t, "debit", fixture.Functions[0].Name)
	assert.Len(t, fixture.Functions[0].Checks, 1)
}

func TestMinimizeFindsExactlyTheCulprits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := make([]int, rapid.IntRange(1, 3000).Draw(t, "n"))
		for i := range items {
			items[i] = i
		}
		culprits := rapid.SliceOfNDistinct(rapid.SampledFrom(items), 0, 3, rapid.ID).Draw(t, "culprits")
		trials := 0
		found, err := minimize(items, func(int) {}, func(subset []int) (bool, error) {
			trials++
			return !slices.ContainsFunc(culprits, func(c int) bool { return !slices.Contains(subset, c) }), nil
		})
		require.NoError(t, err)
		assert.ElementsMatch(t, culprits, found)
		assert.LessOrEqual(t, trials, 1+30*len(culprits))
	})
}
