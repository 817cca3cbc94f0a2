package verify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/fixture"
	"hoist/memcheck"
	"hoist/memcheck/verify"
	"hoist/x86/cfg"
)

// A test of what the verifier already knows teaches it nothing, but the fact must still pass a join.
func TestCarriesKnownAlignmentIntoAJoin(t *testing.T) {
	build := func(source string) *cfg.Program {
		return fixture.Assemble(t, `
function joined
	test esi, esi
	je 1f
	mov rbx, `+source+`
	mov rax, [rbx+8]
	jmp 2f
1:	mov rax, [rbx+8]
2:	call rdx
	mov rax, [rbx+64]
	ret`)
	}
	unknown, known := build("rcx"), build("rsp")
	plan := planner(unknown, memcheck.Full).Plan(unknown.Funcs[0])
	assert.NoError(t, verify.New(known).Verify(plan), plan.Listing(unknown))
}
