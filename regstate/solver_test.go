package regstate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

func throwingFunction(t *testing.T) (prog *cfg.Program, f *cfg.Func, thrower cfg.BlockID) {
	prog = fixture.Load(t, testprog.BuildText(t, "g++", "catch.cc",
		`void risky(int *); extern "C" int catcher() { int n = 0; try { risky(&n); } catch (...) { n++; } return n; }`,
		"-O2", "-shared", "-fPIC"))
	f, err := prog.Find("catcher")
	require.NoError(t, err)
	for f.Blocks[thrower].Pad == cfg.NoBlock {
		thrower++
	}
	return prog, f, thrower
}

func TestFactsCrossExceptionEdges(t *testing.T) {
	_, f, thrower := throwingFunction(t)
	pad := f.Blocks[thrower].Pad
	var solver regstate.Solver[bool]
	for direction, ends := range map[regstate.Direction][2]cfg.BlockID{regstate.Forward: {thrower, pad}, regstate.Backward: {pad, thrower}} {
		reached := make([]bool, len(f.Blocks))
		reached[ends[0]] = true
		solver.Solve(f, regstate.Problem[bool]{
			Direction: direction,
			Transfer:  func(_ cfg.BlockID, fact bool) bool { return fact },
			Meet:      func(a, b bool) bool { return a || b },
		}, reached)
		require.True(t, reached[ends[1]])
	}
}

func TestLandingPadsKnowTheirFrame(t *testing.T) {
	prog, f, thrower := throwingFunction(t)
	var s regstate.State
	s.Analyze(prog.Image, f, nil)
	block := &f.Blocks[thrower]
	require.Equal(t, s.Reg(block.Last(), x86.RSP), s.Reg(f.Blocks[block.Pad].First, x86.RSP))
}

func TestWorkIsLinearOnAHugeIrreducibleFunction(t *testing.T) {
	testprog.SkipIfShort(t)
	prog := fixture.Assemble(t, fixture.Tangle(100_000))
	f, err := prog.Find("tangle")
	require.NoError(t, err)
	var s regstate.State
	s.Analyze(prog.Image, f, nil)
	require.Less(t, s.NumValues(), 5*len(f.Insts))

	visits := 0
	var solver regstate.Solver[bool]
	reached := make([]bool, len(f.Blocks))
	reached[0] = true
	solver.Solve(f, regstate.Problem[bool]{
		Direction: regstate.Backward,
		Transfer:  func(_ cfg.BlockID, fact bool) bool { visits++; return fact },
		Meet:      func(a, b bool) bool { return a || b },
	}, reached)
	require.LessOrEqual(t, visits, 2*len(f.Blocks))
}
