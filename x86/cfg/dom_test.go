package cfg_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/x86/cfg"
)

// graph makes a function of n blocks. Those that would be unreachable become entries too.
func graph(n int, edges []cfg.Edge, entries ...cfg.BlockID) *cfg.Func {
	f := &cfg.Func{Blocks: make([]cfg.Block, n)}
	for _, e := range edges {
		if from, to := &f.Blocks[e.From], &f.Blocks[e.To]; !slices.Contains(from.Succs, e.To) {
			from.Succs, to.Preds = append(from.Succs, e.To), append(to.Preds, e.From)
		}
	}
	reached := reach(f, entries, func(cfg.BlockID) bool { return true })
	for b := range cfg.BlockID(n) {
		if !reached[b] || slices.Contains(entries, b) {
			f.Entries = append(f.Entries, cfg.Entry{Block: b})
		}
	}
	return f
}

// reach returns the blocks on paths from the starts through allowed blocks.
func reach(f *cfg.Func, starts []cfg.BlockID, allowed func(cfg.BlockID) bool) []bool {
	reached := make([]bool, len(f.Blocks))
	for work := slices.Clone(starts); len(work) > 0; work = work[1:] {
		if b := work[0]; !reached[b] && allowed(b) {
			reached[b] = true
			work = append(work, f.Blocks[b].Succs...)
		}
	}
	return reached
}

func randomGraphs(check func(f *cfg.Func, random *rand.Rand)) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		n := 1 + random.IntN(20)
		block := func() cfg.BlockID { return cfg.BlockID(random.IntN(n)) }
		var edges []cfg.Edge
		for b := 1; b < n; b++ {
			edges = append(edges, cfg.Edge{From: cfg.BlockID(max(0, b-1-random.IntN(3))), To: cfg.BlockID(b)})
		}
		for range random.IntN(n + 1) {
			edges = append(edges, cfg.Edge{From: block(), To: block()})
		}
		random.Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
		check(graph(n, edges, []cfg.BlockID{0, block()}[:1+random.IntN(2)]...), random)
	}
}

func TestDominatorsMatchDefinition(t *testing.T) {
	randomGraphs(func(f *cfg.Func, _ *rand.Rand) {
		d := f.Dominators()
		var entries []cfg.BlockID
		for _, e := range f.Entries {
			entries = append(entries, e.Block)
		}
		for _, a := range d.Order {
			avoiding := reach(f, entries, func(b cfg.BlockID) bool { return b != a })
			for _, b := range d.Order {
				if d.Dominates(a, b) == avoiding[b] || d.Dominates(a, b) && (d.Rank(a) > d.Rank(b) || d.Depth(a) > d.Depth(b)) {
					t.Fatalf("wrong about whether %d dominates %d in %+v", a, b, f)
				}
			}
			require.Contains(t, d.Children(d.Idom[a]), a)
		}
	})
}

func TestIteratedFrontierMatchesDefinition(t *testing.T) {
	randomGraphs(func(f *cfg.Func, random *rand.Rand) {
		d := f.Dominators()
		for range 3 {
			defs := []cfg.BlockID{cfg.BlockID(random.IntN(len(f.Blocks))), cfg.BlockID(random.IntN(len(f.Blocks)))}
			var want []cfg.BlockID
			for work := slices.Clone(defs); len(work) > 0; work = work[1:] {
				for _, b := range d.Order {
					dominated := func(pred cfg.BlockID) bool { return d.Dominates(work[0], pred) }
					if slices.ContainsFunc(f.Blocks[b].Preds, dominated) && (b == work[0] || !dominated(b)) && !slices.Contains(want, b) {
						want, work = append(want, b), append(work, b)
					}
				}
			}
			slices.Sort(want)
			require.Equal(t, want, d.IteratedFrontier(defs))
		}
	})
}

// The loops directly within a loop are the cycles that remain when its header is taken out.
func TestLoopsMatchDefinition(t *testing.T) {
	randomGraphs(func(f *cfg.Func, _ *rand.Rand) {
		d := f.Dominators()
		forest := d.Loops()
		cycle := func(b cfg.BlockID, outer cfg.LoopID) (blocks []cfg.BlockID) {
			inside := func(b cfg.BlockID) bool {
				return outer == cfg.NoLoop || forest.Contains(outer, b) && b != forest.Loops[outer].Header
			}
			for other, reached := range reach(f, f.Blocks[b].Succs, inside) {
				if reached && reach(f, []cfg.BlockID{cfg.BlockID(other)}, inside)[b] {
					blocks = append(blocks, cfg.BlockID(other))
				}
			}
			return blocks
		}
		for i, loop := range forest.Loops {
			id := cfg.LoopID(i)
			require.Equal(t, cycle(loop.Header, loop.Parent), slices.Sorted(slices.Values(loop.Blocks)))
			require.Equal(t, loop.Header, loop.Blocks[0])
			require.Equal(t, slices.ContainsFunc(loop.Blocks, func(b cfg.BlockID) bool { return !d.Dominates(loop.Header, b) }), loop.Irreducible)
			for _, pred := range f.Blocks[loop.Header].Preds {
				require.Equal(t, forest.Contains(id, pred), slices.Contains(loop.Latches, pred))
			}
			for _, exit := range forest.Exits(id) {
				require.True(t, slices.Contains(loop.Blocks, exit.From) && !slices.Contains(loop.Blocks, exit.To))
			}
		}
		for _, b := range d.Order {
			require.Empty(t, cycle(b, forest.Of[b]))
		}
	})
}

func TestDeeplyNestedLoops(t *testing.T) {
	const n = 200_000
	var edges []cfg.Edge
	for b := range cfg.BlockID(n - 1) {
		edges = append(edges, cfg.Edge{From: b, To: b + 1})
		if b < n/2 {
			edges = append(edges, cfg.Edge{From: n - 1 - b, To: b})
		}
	}
	d := graph(n, edges, 0).Dominators()
	forest := d.Loops()
	require.Len(t, forest.Loops, n/2)
	require.EqualValues(t, n/2, forest.Loops[forest.Of[n/2]].Depth)
	require.Len(t, d.IteratedFrontier([]cfg.BlockID{n / 2}), n/2)
}
