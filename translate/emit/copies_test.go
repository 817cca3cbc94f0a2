package emit

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/memcheck"
	"hoist/translate/rtlink"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

func TestAnotherCopyIsEmittedWithTheHookOfEachBlock(t *testing.T) {
	prog := fixture.Assemble(t, `
function clear
	test esi, esi
	je 1f
	mov byte ptr [rdi], 0
1:	ret`)
	runtime, err := rtlink.Load()
	require.NoError(t, err)
	planner := memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full})
	e := (&Module{Program: prog, Runtime: runtime, Hooks: planner.Hooks(), Translated: []bool{true}}).NewEmitter()
	var hooked []string
	e.BlockHook = func(_ *asm.Assembler, _ *cfg.Func, b cfg.BlockID, _ memcheck.Point) {
		hooked = append(hooked, fmt.Sprintf("copy %d block %d", slices.Index(e.copies, e.current), b))
	}
	third := &funcCopy{startPart: e.startSlowPart, startBlock: e.arrive}
	third.fallback, third.resume = third, third
	e.copies = append(e.copies, third)

	fn := prog.Funcs[0]
	unit, err := e.Function(fn, planner.NewWorker().Plan(fn))
	require.NoError(t, err)
	assert.Len(t, unit.Fragments, 3)
	assert.Equal(t, []string{
		"copy 0 block 0", "copy 0 block 1", "copy 0 block 2",
		"copy 1 block 1", // where the one guard leads
		"copy 2 block 0", "copy 2 block 1", "copy 2 block 2",
	}, hooked)
}
