package memcheck_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/memcheck/verify"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

func TestTheVerifierMissesNoTestOrClearOfTheShadow(t *testing.T) {
	img, err := image.Open(testprog.Library(t, "libz.so.1"))
	require.NoError(t, err)
	prog, err := cfg.Recover(img)
	require.NoError(t, err)
	worker := memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full, Definedness: memcheck.TrackUndefined}).NewWorker()
	verifier, dropped := verify.New(prog), 0
	for _, fn := range prog.Funcs {
		if len(fn.Insts) > 100 {
			continue
		}
		plan := worker.Plan(fn)
		require.NoError(t, verifier.Verify(plan))
		ops := plan.Shadow.Ops
		for i, op := range ops {
			if op.Kind == memcheck.TestShadow || op.Kind == memcheck.Clear || op.Kind == memcheck.Put {
				plan.Shadow.Ops, dropped = slices.Delete(slices.Clone(ops), i, i+1), dropped+1
				assert.Error(t, verifier.Verify(plan), "without %+v in %v", op, fn)
			}
		}
	}
	assert.Greater(t, dropped, 300)
}

func TestASpareRegisterHoldsNothingOfAnyCaller(t *testing.T) {
	const caller = `
function caller
	movaps xmm15, xmm0
	call middle
	%s
	ret
function middle
	jmp leaf
function leaf
	mov eax, [rdi]
	ret
function reader
	movaps xmm0, %s
	ret
`
	for _, c := range []struct {
		afterCall, read string
		spare           x86.Reg
	}{
		{"nop", "xmm1", x86.V15},
		{"movaps xmm0, xmm15", "xmm1", x86.V15 - 1},
		{"movsd xmm15, xmm0", "xmm1", x86.V15 - 1},
		{"call reader", "xmm15", x86.V15 - 1},
	} {
		prog := fixture.Assemble(t, fmt.Sprintf(caller, c.afterCall, c.read))
		plans := verifiedPlans(t, prog, memcheck.Options{Level: memcheck.Full, Definedness: memcheck.TrackUndefined})
		assert.Equal(t, c.spare, plans[2].Shadow.Spare, c.afterCall)
	}
}
