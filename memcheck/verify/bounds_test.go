package verify_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/memcheck/objects"
	"hoist/memcheck/verify"
	"hoist/x86/cfg"
)

func bounds(p *memcheck.Plan) []memcheck.Bound { return p.Bounds }

func hasExtent(b *memcheck.Bound) bool { return len(b.Extents) > 0 }

func changingBound(from, to memcheck.Fate) mutation {
	return changing(bounds, func(b *memcheck.Bound) bool { return hasExtent(b) && b.Fate == from }, func(b *memcheck.Bound) { b.Fate = to })
}

// The C library has its debug file, so its plans have bounds of every fate.
func TestProvesBoundsAndRejectsTheirMutants(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const maxInsts = 1000
	prog := fixture.Load(t, testprog.Library(t, "libc.so.6"))
	known := objects.Read(prog.Image)
	require.Equal(t, objects.DWARF, known.Source)
	verifier, worker := verify.New(prog), memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full, Objects: known}).NewWorker()
	bounded := slices.DeleteFunc(slices.Clone(prog.Funcs), func(f *cfg.Func) bool {
		plan := worker.Plan(f)
		if len(plan.Bounds) > 0 {
			assert.NoError(t, verifier.Verify(plan), f.String())
		}
		return len(plan.Bounds) == 0 || len(f.Insts) > maxInsts
	})

	for _, m := range []struct {
		name  string
		wrong bool
		apply mutation
	}{
		{"let an index go one further", wrong, changing(bounds, hasExtent, func(b *memcheck.Bound) { b.Extents[0].Test.Limit++ })},
		{"let an index start sooner", wrong, changing(bounds, hasExtent, func(b *memcheck.Bound) { b.Extents[0].Test.Value.Const++ })},
		{"discharge a bound in place", suspect, changingBound(memcheck.InPlace, memcheck.Discharged)},
		{"discharge a hoisted bound", suspect, changingBound(memcheck.Guarded, memcheck.Discharged)},
		{"hoist a bound with no guard", suspect, changingBound(memcheck.InPlace, memcheck.Guarded)},
		{"call a bound a repeat", suspect, changingBound(memcheck.InPlace, memcheck.Covered)},
		{"lengthen a loop's span", suspect, changing(bounds,
			func(b *memcheck.Bound) bool { return b.From != cfg.NoBlock }, func(b *memcheck.Bound) { b.Operands[1].Const++ })},
	} {
		r, rejected := rand.New(rand.NewPCG(1, 2)), 0
		for _, f := range bounded {
			if rejected > 0 && !m.wrong {
				break
			}
			switch plan := worker.Plan(f); {
			case !m.apply(plan, r):
			case verifier.Verify(plan) != nil:
				rejected++
			case m.wrong:
				t.Errorf("%s: a mutant of %v is accepted", m.name, f)
			}
		}
		assert.Positive(t, rejected, m.name)
	}
}
