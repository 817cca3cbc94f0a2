package verify_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/memcheck/verify"
)

// allocatedFor returns the bytes that it takes to verify a function of n copies of some code.
func allocatedFor(t *testing.T, code string, n int) uint64 {
	var text strings.Builder
	text.WriteString(".intel_syntax noprefix\n.globl f\n.type f, @function\nf:\nL0:\n")
	for i := 1; i <= n; i++ {
		fill := strings.NewReplacer("OFFSET", fmt.Sprint(64*i), "EARLIER", fmt.Sprint("L", max(i-2, 0)))
		fmt.Fprintf(&text, "L%d: %s\n", i, fill.Replace(code))
	}
	prog := fixture.Load(t, testprog.BuildText(t, "gcc", "f.s", text.String()+"ret\n", "-shared", "-Wa,--noexecstack"))
	f := fixture.Find(t, prog, "f")
	plan, verifier := planner(prog, memcheck.Full).Plan(f), verify.New(prog)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, verifier.Verify(plan))
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMemoryGrowsLinearly(t *testing.T) {
	testprog.SkipIfShort(t)
	for name, code := range map[string]string{
		"claims pile up":  "mov rax, [rdi+OFFSET]; test rax, rax; je 1f; add rsi, 8; mov rcx, [rsi]; 1: mov rdx, [rdi]",
		"loops overlap":   "add rax, [rdi]; add rdi, 8; xchg rbx, rcx; js EARLIER",
		"blocks pile up":  "mov edi, 24; call malloc@PLT; mov [rax], rbx; test rax, rax; je 1f; inc rbx; 1: nop",
		"loops in series": "mov rcx, rsi; 1: add rax, [rdi]; add rdi, 8; dec rcx; jne 1b",
	} {
		t.Run(name, func(t *testing.T) {
			assert.Less(t, allocatedFor(t, code, 2400), 7*allocatedFor(t, code, 600))
		})
	}
}
