package asm_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/x86"
	"hoist/x86/asm"
)

// randomBranches assembles branches, most near the edge of their reach, and returns their source.
func randomBranches(a *asm.Assembler, random *rand.Rand, count int, aligned bool) string {
	var source strings.Builder
	labels := make([]asm.Label, count)
	for i := range labels {
		labels[i] = a.NewLabel()
	}
	for i, l := range labels {
		a.Bind(l)
		fmt.Fprintf(&source, ".L%d:\n", i)
		target := min(max(i+random.IntN(61)-30, 0), count-1)
		switch choice := random.IntN(20); {
		case choice < 4:
			a.Jmp(labels[target])
			fmt.Fprintf(&source, "jmp .L%d\n", target)
		case choice < 10:
			a.Jcc(x86.CondNE, labels[target])
			fmt.Fprintf(&source, "jne .L%d\n", target)
		case choice == 10 && aligned:
			n, maxSkip := 2<<random.IntN(6), 1+random.IntN(40)
			a.AlignMax(n, maxSkip)
			fmt.Fprintf(&source, ".balign %d,,%d\n", n, maxSkip)
		case choice == 11:
			a.Cmp(asm.At(labels[target].Plus(3)).Sized(2), asm.Imm(0x1234))
			fmt.Fprintf(&source, "cmp word ptr [rip+.L%d+3], 0x1234\n", target)
		case choice == 12:
			a.Data16(labels[target].Minus(l))
			fmt.Fprintf(&source, ".short .L%d-.L%d\n", target, i)
		case choice == 13:
			a.Reserve(9)
			source.WriteString(".zero 9\n")
		default:
			n := random.IntN(20)
			a.Bytes(bytes.Repeat([]byte{0xf4}, n))
			fmt.Fprintf(&source, ".fill %d, 1, 0xf4\n", n)
		}
	}
	a.Ret()
	return source.String() + "ret\n"
}

func TestRelaxationAgreesWithGNU(t *testing.T) {
	a := new(asm.Assembler)
	for seed := range uint64(60) {
		a.Reset(asm.Named("random"), ".text")
		source := randomBranches(a, rand.New(rand.NewPCG(seed, 0)), 2000, seed%3 != 0)
		require.True(t, bytes.Equal(gnuText(t, source), linkText(t, 0, finish(t, a))), "seed %d", seed)
	}
}

// Each branch of a chain is pushed out of reach only when the next one grows.
func TestChainOfBranchesReachesItsTargets(t *testing.T) {
	const count = 20000
	a := newAssembler("chain")
	var branches, targets []asm.Label
	for i := range count {
		branches, targets = append(branches, a.Here()), append(targets, a.NewLabel())
		a.Jmp(targets[i])
		if i > 0 {
			a.Bind(targets[i-1])
		}
		a.Reserve(125)
	}
	a.Reserve(100)
	a.Bind(targets[count-1])
	a.Ret()
	code := linkText(t, 0, finish(t, a))
	for i, branch := range branches {
		inst, err := x86.Decode(code[a.Offset(branch):], x86.Addr(a.Offset(branch)))
		require.NoError(t, err)
		require.EqualValues(t, a.Offset(targets[i]), inst.Target())
	}
}

func TestCountedBranchesReachFar(t *testing.T) {
	a := newAssembler("far")
	far := a.NewLabel()
	a.Loop(far)
	a.Jecxz(far)
	a.Reserve(200)
	a.Bind(far)
	a.Ret()
	want := gnuText(t, "loop 1f; jmp 2f; 1: jmp far_; 2: jecxz 1f; jmp 2f; 1: jmp far_; 2: .zero 200; far_: ret\n")
	assert.Equal(t, want, linkText(t, 0, finish(t, a)))
}
