package signals

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"hoist/internal/sys"
)

func TestBlockingAllSignalsLeavesFaultsUnblockedUnseen(t *testing.T) {
	assert.Zero(t, kernelMask(sys.AllSignals)&Faults)
	rapid.Check(t, func(t *rapid.T) {
		// A mask that blocks nearly everything but SIGSTKFLT and the faults is the one that cannot be told.
		mask := sys.Signals(rapid.Uint64().Draw(t, "mask")) | sys.Only(syscall.SIGSTKFLT)
		assert.Equal(t, mask, ProgramMask(kernelMask(mask)))
	})
}

func TestSEGVStaysUnblockedWhileCodeMayChange(t *testing.T) {
	needsSEGV = true
	defer func() { needsSEGV = false }()
	rapid.Check(t, func(t *rapid.T) {
		mask := sys.Signals(rapid.Uint64().Draw(t, "mask"))
		assert.False(t, kernelMask(mask).Has(syscall.SIGSEGV))
		usual := mask &^ (segvRecord &^ segv)
		assert.Equal(t, usual, ProgramMask(kernelMask(usual)))
	})
}

var stacks [2][4096]uintptr

func TestAFrameMovesToTheInterruptedStack(t *testing.T) {
	alternate := sys.AltStack{Base: sys.AddrOf(&stacks[0]), Size: 8 * 4096}
	context := sys.At[sys.Context](alternate.Base.Plus(alternate.Size - 2000))
	vectors, interrupted := sys.AddrOf(context)+512, sys.AddrOf(&stacks[1][4000])
	*context = sys.Context{Stack: alternate, SP: interrupted, PC: 7, Vectors: vectors}
	assert.True(t, isOnWrongStack(&sys.Action{}, context))
	assert.False(t, isOnWrongStack(&sys.Action{Flags: saOnStack}, context))

	assert.True(t, moveToOwnStack(syscall.SIGUSR1, 9, 0, sys.At[Info](vectors-128), context))
	moved := sys.At[sys.Context](sys.Addr(context.DX))
	assert.Equal(t, []sys.Addr{9, 7, interrupted}, []sys.Addr{context.PC, moved.PC, moved.SP})
	assert.LessOrEqual(t, sys.AddrOf(moved)+2000, interrupted-128, "the red zone is kept")
	assert.Equal(t, vectors%64, moved.Vectors%64)
}
