package memcheck_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/x86/cfg"
)

func TestAReusedWorkerGivesTheSamePlans(t *testing.T) {
	testprog.SkipIfShort(t)
	prog := fixture.Load(t, testprog.Library(t, "libc.so.6"))
	planner := memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full})
	reused := planner.NewWorker()
	plans := make([]*memcheck.Plan, len(prog.Funcs))
	for _, f := range slices.Backward(prog.Funcs) {
		plans[f.ID] = reused.Plan(f)
	}
	for _, f := range prog.Funcs {
		require.Equal(t, planner.NewWorker().Plan(f), plans[f.ID], "%s", f)
	}
}

func TestAFailureNamesThePassAndTheFunction(t *testing.T) {
	prog := fixture.Assemble(t, "function damaged\nret")
	worker := memcheck.NewPlanner(prog, memcheck.Options{}).NewWorker()
	prog.Funcs[0].Blocks[0].End++
	defer func() { require.Regexp(t, "^pass analyze of damaged: .*out of range", recover()) }()
	worker.Plan(prog.Funcs[0])
}

func TestHugeFunctions(t *testing.T) {
	testprog.SkipIfShort(t)
	for size, level := range map[int]memcheck.Level{100_000: memcheck.Full, 210_000: memcheck.Local} {
		prog := fixture.Assemble(t, fixture.Tangle(size))
		plan := memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full}).NewWorker().Plan(prog.Funcs[0])
		require.Equal(t, level, plan.Level)
		require.False(t, slices.ContainsFunc(plan.Accesses, func(a memcheck.Access) bool { return a.Address.Fate == memcheck.NotRequired }))
	}
}

func BenchmarkPlan(b *testing.B) {
	programs := map[string]*cfg.Program{
		"libc":   fixture.Load(b, testprog.Library(b, "libc.so.6")),
		"tangle": fixture.Assemble(b, fixture.Tangle(100_000)),
	}
	for name, prog := range programs {
		b.Run(name, func(b *testing.B) {
			worker, instructions := memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full}).NewWorker(), 0
			for b.Loop() {
				for _, f := range prog.Funcs {
					instructions += len(worker.Plan(f).Points)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(instructions), "ns/instruction")
		})
	}
}
