package verify_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/randprog"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/memcheck/verify"
	"hoist/translate"
	"hoist/translate/bundle"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A mutation damages a plan at a random place, and reports whether it found one.
type mutation func(*memcheck.Plan, *rand.Rand) bool

// choose returns the index of a random item that suits, or -1.
func choose[T any](r *rand.Rand, items []T, suits func(*T) bool) int {
	for _, i := range r.Perm(len(items)) {
		if suits(&items[i]) {
			return i
		}
	}
	return -1
}

func changing[T any](list func(*memcheck.Plan) []T, suits func(*T) bool, change func(*T)) mutation {
	return func(p *memcheck.Plan, r *rand.Rand) bool {
		i := choose(r, list(p), suits)
		if i >= 0 {
			change(&list(p)[i])
		}
		return i >= 0
	}
}

func guards(p *memcheck.Plan) []memcheck.Guard      { return p.Guards }
func accesses(p *memcheck.Plan) []memcheck.Access   { return p.Accesses }
func points(p *memcheck.Plan) []memcheck.Point      { return p.Points }
func reentries(p *memcheck.Plan) []memcheck.Reentry { return p.Reentries }

func ofKind(kind memcheck.GuardKind) func(*memcheck.Guard) bool {
	return func(g *memcheck.Guard) bool { return g.Kind == kind }
}

func dropping(kind memcheck.GuardKind) mutation {
	return func(p *memcheck.Plan, r *rand.Rand) bool {
		i := choose(r, p.Guards, ofKind(kind))
		if i >= 0 {
			p.Guards = slices.Delete(p.Guards, i, i+1)
		}
		return i >= 0
	}
}

func always[T any](*T) bool { return true }

func isGated(g *memcheck.Guard) bool {
	return g.Span != nil && g.Span.Short != nil && !g.Span.Short.Gate.Value.IsConst()
}

func changingFusion(from, to memcheck.Fusion) mutation {
	return changing(guards, func(g *memcheck.Guard) bool { return g.Fusion == from }, func(g *memcheck.Guard) { g.Fusion = to })
}

func changingAlignment(from, to memcheck.Fate) mutation {
	return changing(accesses, func(a *memcheck.Access) bool { return a.Alignment.Fate == from }, func(a *memcheck.Access) { a.Alignment.Fate = to })
}

func changingInvalidation(from, to memcheck.Fate) mutation {
	return changing(accesses, func(a *memcheck.Access) bool { return a.Invalidation.Fate == from }, func(a *memcheck.Access) { a.Invalidation.Fate = to })
}

// The plans to mutate. At level Local no probe relies on alignment.
var (
	none   = &memcheck.Options{Level: memcheck.None}
	full   = &memcheck.Options{Level: memcheck.Full}
	strict = &memcheck.Options{Level: memcheck.Local, Policy: memcheck.Strict}
	stores = &memcheck.Options{Level: memcheck.Full, Invalidation: memcheck.CheckStores}
)

// Every mutant of some mutations is wrong. The others may give a right plan, since the planner
// places some guards that a stronger proof can do without.
const wrong, suspect = true, false

var mutations = []struct {
	name    string
	options *memcheck.Options
	wrong   bool
	apply   mutation
}{
	{"drop a lone probe", none, wrong, dropping(memcheck.Probe)},
	{"drop a probe", full, suspect, dropping(memcheck.Probe)},
	{"drop an alignment test", full, suspect, dropping(memcheck.Align)},
	{"drop a range", full, suspect, dropping(memcheck.Range)},
	{"drop a limit", full, suspect, dropping(memcheck.AtMost)},
	{"drop a test of divisibility", full, suspect, dropping(memcheck.Multiple)},
	{"drop a probed byte", full, suspect, changing(guards,
		func(g *memcheck.Guard) bool { return len(g.Offsets) > 1 }, func(g *memcheck.Guard) { g.Offsets = g.Offsets[1:] })},
	{"claim a byte more", full, suspect, changing(guards, ofKind(memcheck.Probe), func(g *memcheck.Guard) { g.Size++ })},
	{"shift a probe", full, suspect, changing(guards, ofKind(memcheck.Probe), func(g *memcheck.Guard) { g.Mem.Disp-- })},
	{"probe what is not accessed", none, wrong, changing(guards, ofKind(memcheck.Probe), func(g *memcheck.Guard) {
		for end := g.Size + 1<<16; g.Size < end; {
			g.Size += memcheck.Redzone
			g.Offsets = append(g.Offsets, g.Size-1)
		}
	})},
	{"test any probe by value", none, suspect, changing(guards, ofKind(memcheck.Probe), func(g *memcheck.Guard) { g.ByValue = true })},
	{"weaken an alignment test", full, suspect, changing(guards, ofKind(memcheck.Align), func(g *memcheck.Guard) { g.Modulus /= 2 })},
	{"shorten a range", full, suspect, changing(guards, ofKind(memcheck.Range), func(g *memcheck.Guard) {
		g.Span.Length.Const, g.Span.Certain, g.Span.Short = g.Span.Length.Const-1, false, nil
	})},
	{"start a range later", full, suspect, changing(guards, ofKind(memcheck.Range), func(g *memcheck.Guard) {
		g.Span.Start.Const, g.Span.Certain, g.Span.Short = g.Span.Start.Const+1, false, nil
	})},
	{"turn a sweep round", full, wrong, changing(guards,
		func(g *memcheck.Guard) bool { return g.Span != nil && g.Span.Sweep != nil },
		func(g *memcheck.Guard) { g.Span.Sweep.Down = !g.Span.Sweep.Down })},
	{"add a point of resumption", full, suspect, changing(points,
		func(p *memcheck.Point) bool { return !p.Resume }, func(p *memcheck.Point) { p.Resume = true })},
	{"re-enter without a test", full, suspect, changing(reentries,
		func(r *memcheck.Reentry) bool { return len(r.Guards) > 0 }, func(r *memcheck.Reentry) { r.Guards = nil })},
	{"discharge a guarded access", full, suspect, changing(accesses,
		func(a *memcheck.Access) bool { return a.Address.Fate == memcheck.Guarded },
		func(a *memcheck.Access) { a.Address.Fate = memcheck.Discharged })},
	{"require no check", full, wrong, changing(accesses, always, func(a *memcheck.Access) { a.Address.Fate = memcheck.NotRequired })},
	{"call every register dead", full, wrong, changing(points, always, func(p *memcheck.Point) { p.DeadRegs = x86.GPRs })},
	{"call the flags dead", full, wrong, changing(points,
		func(p *memcheck.Point) bool { return p.LiveFlags != 0 }, func(p *memcheck.Point) { p.LiveFlags = 0 })},

	{"widen a gate", full, suspect, changing(guards, isGated, func(g *memcheck.Guard) { g.Span.Short.Gate.Allowed |= 3 })},
	{"lengthen a gate's step", full, suspect, changing(guards, isGated, func(g *memcheck.Guard) { g.Span.Short.Gate.Step++ })},
	{"skip a short span's first byte", full, suspect, changing(guards, isGated, func(g *memcheck.Guard) { g.Span.Short.Leading = nil })},
	{"stop short of a span's end", full, wrong, changing(guards, isGated, func(g *memcheck.Guard) { g.Span.Short.Last-- })},
	{"leave a test to the gate", full, suspect, changing(guards,
		func(g *memcheck.Guard) bool { return g.Test != nil && !g.Test.ByGate }, func(g *memcheck.Guard) { g.Test.ByGate = true })},
	{"batch a guard", full, suspect, changing(guards,
		func(g *memcheck.Guard) bool { return !g.Batched }, func(g *memcheck.Guard) { g.Batched = true })},
	{"fuse a plain probe", none, wrong, changingFusion(memcheck.Unfused, memcheck.ByComparison)},
	{"compare a low byte that is not probed", full, wrong, changing(guards,
		func(g *memcheck.Guard) bool { return g.Fusion == memcheck.ByLowByte }, func(g *memcheck.Guard) { g.Mem.Disp += int64(g.Size) })},
	{"compare the word for its low byte", full, wrong, changingFusion(memcheck.ByLowByte, memcheck.ByComparison)},
	{"rely on a test that does not follow", full, wrong, changingFusion(memcheck.ByComparison, memcheck.ByAlignment)},
	{"leave a test to a load that does not make it", full, wrong, changingFusion(memcheck.ByAlignment, memcheck.ByComparison)},

	{"drop a strict test", strict, suspect, dropping(memcheck.Align)},
	{"drop a strict test of a sum", strict, suspect, dropping(memcheck.Multiple)},
	{"weaken a strict test", strict, suspect, changing(guards, ofKind(memcheck.Align), func(g *memcheck.Guard) { g.Modulus /= 2 })},
	{"shift a strict test", strict, suspect, changing(guards, ofKind(memcheck.Multiple), func(g *memcheck.Guard) { g.Test.Value.Const++ })},
	{"discharge a guarded alignment", strict, suspect, changingAlignment(memcheck.Guarded, memcheck.Discharged)},
	{"discharge a covered alignment", strict, suspect, changingAlignment(memcheck.Covered, memcheck.Discharged)},
	{"require no alignment", strict, wrong, changingAlignment(memcheck.Guarded, memcheck.NotRequired)},

	{"drop a test for code", stores, suspect, dropping(memcheck.NoCode)},
	{"shorten a test for code", stores, suspect, changing(guards, ofKind(memcheck.NoCode), func(g *memcheck.Guard) { g.Size-- })},
	{"shift a test for code", stores, suspect, changing(guards, ofKind(memcheck.NoCode), func(g *memcheck.Guard) { g.Mem.Disp++ })},
	{"discharge a guarded store", stores, suspect, changingInvalidation(memcheck.Guarded, memcheck.Discharged)},
	{"require no invalidation", stores, wrong, changingInvalidation(memcheck.Covered, memcheck.NotRequired)},

	{"misplace an access", full, wrong, changing(accesses, always, func(a *memcheck.Access) { a.Inst++ })},
	{"misplace a guard", full, wrong, changing(guards, always, func(g *memcheck.Guard) { g.Inst = -5 })},
	{"name no edge", full, wrong, changing(guards, always, func(g *memcheck.Guard) { g.From = 1 << 20 })},
	{"confuse a guard's kind", full, wrong, changing(guards, ofKind(memcheck.Probe), func(g *memcheck.Guard) { g.Kind = memcheck.Range })},
	{"misplace a re-entry", full, wrong, changing(reentries, always, func(r *memcheck.Reentry) { r.Inst = 1 << 20 })},
	{"name no function", full, wrong, func(p *memcheck.Plan, _ *rand.Rand) bool { p.Func = -1; return true }},
}

func TestRejectsWrongMutantsOfRealPlans(t *testing.T) {
	const maxInsts = 400
	wanted := 100
	if testing.Short() {
		wanted = 5
	}
	prog := fixture.Load(t, testprog.Library(t, "libc.so.6"))
	verifier, workers := verify.New(prog), map[*memcheck.Options]*memcheck.Worker{}
	for _, options := range []*memcheck.Options{none, full, strict, stores} {
		workers[options] = memcheck.NewPlanner(prog, *options).NewWorker()
	}
	for _, m := range mutations {
		r := rand.New(rand.NewPCG(1, 2))
		rejected := 0
		for _, i := range r.Perm(len(prog.Funcs)) {
			f := prog.Funcs[i]
			if len(f.Insts) > maxInsts || rejected == wanted || rejected > 0 && !m.wrong {
				continue
			}
			switch plan := workers[m.options].Plan(f); {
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

// weaken tries every mutation a few times on a function's plan, and keeps each that the verifier accepts.
func weaken(worker *memcheck.Worker, verifier *verify.Verifier, f *cfg.Func) (weakest *memcheck.Plan, accepted int) {
	const tries = 4
	var kept []int // each trial names a mutation, and seeds it
	replay := func(trials []int) (plan *memcheck.Plan, applies bool) {
		plan = worker.Plan(f)
		for _, trial := range trials {
			applies = mutations[trial/tries].apply(plan, rand.New(rand.NewPCG(uint64(trial), 0)))
		}
		return plan, applies
	}
	for trial := range len(mutations) * tries {
		if mutant, applies := replay(append(kept, trial)); applies && verifier.Verify(mutant) == nil {
			kept = append(kept, trial)
		}
	}
	weakest, _ = replay(kept)
	return weakest, len(kept)
}

// Each mutant is either rejected, or is run on correct and faulty cases and changes no result.
func TestAcceptedMutantsAreHarmless(t *testing.T) {
	testprog.SkipIfShort(t)
	for seed, options := range []*memcheck.Options{full, full, full, full, strict} {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			program := randprog.New(uint64(seed), 20, false)
			binary, cases := program.Build(t), program.Cases(t, 8)
			run := func(revise func(*cfg.Func, *memcheck.Plan)) (results [][]string) {
				output := filepath.Join(t.TempDir(), "checked")
				_, err := bundle.Write(binary, output, nil, translate.Options{Checks: *options, Revise: revise}, nil)
				require.NoError(t, err)
				for _, text := range randprog.Run(t, cases, output) {
					results = append(results, randprog.Essence(text))
				}
				return results
			}
			prog := fixture.Load(t, binary)
			verifier, worker := verify.New(prog), memcheck.NewPlanner(prog, *options).NewWorker()
			mutants, total := map[string]*memcheck.Plan{}, 0
			for _, f := range prog.Funcs {
				if strings.HasPrefix(f.Name, "kernel") {
					plan, accepted := weaken(worker, verifier, f)
					mutants[f.Name], total = plan, total+accepted
				}
			}
			t.Logf("%d mutations are accepted", total)
			assert.Equal(t, run(nil), run(func(f *cfg.Func, plan *memcheck.Plan) {
				if mutant := mutants[f.Name]; mutant != nil {
					*plan = *mutant
				}
			}))
		})
	}
}
