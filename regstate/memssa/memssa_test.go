package memssa_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/regstate"
	"hoist/regstate/memssa"
	"hoist/x86"
	"hoist/x86/cfg"
)

// mallocOnly is the ABI, with the knowledge that malloc allocates.
type mallocOnly struct {
	regstate.ABI
	prog *cfg.Program
}

func (m mallocOnly) Effect(f *cfg.Func, id cfg.InstID) regstate.Effect {
	effect := m.ABI.Effect(f, id)
	effect.Allocates = m.prog.Callee(&f.Insts[id]).Name == "malloc"
	return effect
}

func build(t testing.TB, prog *cfg.Program, name string) (*cfg.Func, *memssa.SSA) {
	f, err := prog.Find(name)
	require.NoError(t, err)
	var state regstate.State
	state.Analyze(prog.Image, f, mallocOnly{prog: prog})
	return f, memssa.Build(&state, mallocOnly{prog: prog})
}

// find returns the first access to a slot or to memory that an instruction with op makes.
func find(t *testing.T, f *cfg.Func, ssa *memssa.SSA, kind memssa.Kind, op x86.Op) *memssa.Access {
	for a := range ssa.All() {
		if a.Kind == kind && a.Var.Reg() == x86.NoReg && f.Insts[a.Inst].Op == op {
			return a
		}
	}
	require.Fail(t, "no such access")
	return nil
}

func shapes(t *testing.T) *cfg.Program {
	return fixture.Load(t, testprog.Build(t, "gcc", "testdata/shapes.s", "-shared"))
}

func TestClobbers(t *testing.T) {
	source, err := os.ReadFile("testdata/shapes.s")
	require.NoError(t, err)
	cases := regexp.MustCompile(`(?s)\nfunction (\w+).*?# clobber: (\w+)`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, cases)
	prog := shapes(t)
	for _, c := range cases {
		t.Run(c[1], func(t *testing.T) {
			f, ssa := build(t, prog, c[1])
			require.NoError(t, ssa.Verify())
			clobber := ssa.Clobber(find(t, f, ssa, memssa.Use, x86.MOVSXD))
			got := clobber.Name()
			switch clobber.Kind {
			case memssa.Phi:
				got = "phi"
			case memssa.Def:
				got = f.Insts[clobber.Inst].Op.String()
			}
			require.Equal(t, c[2], got)
		})
	}
}

func TestRemovingTheStoreAndThenThePhiOfADiamond(t *testing.T) {
	f, ssa := build(t, shapes(t), "diamond")
	store, read := find(t, f, ssa, memssa.Def, x86.MOV), find(t, f, ssa, memssa.Use, x86.MOVSXD)
	phi := ssa.Phi(read.Block, memssa.Memory)
	require.Same(t, phi, ssa.Clobber(read))
	require.ErrorContains(t, ssa.RemovePhi(phi), "not trivial")

	ssa.Remove(store)
	require.NoError(t, ssa.Verify())
	require.Same(t, phi, read.Defining())
	require.Same(t, ssa.LiveOnEntry(), ssa.Clobber(read))

	require.NoError(t, ssa.RemovePhi(phi))
	require.NoError(t, ssa.Verify())
	require.Same(t, ssa.LiveOnEntry(), read.Defining())
}

func TestATailCallReadsTheStaticChainAndTheRestoredRegisters(t *testing.T) {
	f, ssa := build(t, fixture.Assemble(t, "function f\npush rbx\nmov r10, rdi\npop rbx\njmp rsi"), "f")
	definers := map[x86.Reg]x86.Op{}
	for a := range ssa.All() {
		if a.Kind == memssa.Use && f.Insts[a.Inst].Op == x86.JMP && a.Defining().Kind == memssa.Def && a.Var != memssa.Memory {
			definers[a.Var.Reg()] = f.Insts[a.Defining().Inst].Op
		}
	}
	require.Equal(t, map[x86.Reg]x86.Op{x86.R10: x86.MOV, x86.RBX: x86.POP}, definers)
}

func TestClonesOwnTheirDescriptors(t *testing.T) {
	f, ssa := build(t, shapes(t), "diamond")
	store := find(t, f, ssa, memssa.Def, x86.MOV)
	copies, err := ssa.CloneBlocks(0, []cfg.BlockID{store.Block})
	require.NoError(t, err)
	require.NoError(t, ssa.Verify())
	list := ssa.Accesses(copies[store.Block])
	clone := list[len(list)-1]
	require.Equal(t, store.Where, clone.Where)
	require.NotSame(t, store.Where, clone.Where)
	require.Contains(t, ssa.Phi(f.Blocks[store.Block].Taken, memssa.Memory).Incoming(), clone)

	_, err = ssa.CloneBlocks(0, []cfg.BlockID{store.Block, 0})
	require.ErrorContains(t, err, "not a region")
}

func TestEveryFunctionOfLibstdcxxVerifies(t *testing.T) {
	testprog.SkipIfShort(t)
	prog := fixture.Load(t, testprog.Library(t, "libstdc++.so.6"))
	require.Greater(t, len(prog.Funcs), 1000)
	var state regstate.State
	for _, f := range prog.Funcs {
		state.Analyze(prog.Image, f, regstate.ABI{})
		require.NoError(t, memssa.Build(&state, regstate.ABI{}).Verify(), f)
	}
}

// BenchmarkIrreducible builds the form of one huge function and asks for every clobber. The cost
// for each instruction should not grow with the size.
func BenchmarkIrreducible(b *testing.B) {
	for _, blocks := range []int{2_500, 25_000} {
		var source strings.Builder
		source.WriteString(".globl f\n.type f, @function\nf:\n")
		for i := range blocks {
			fmt.Fprintf(&source, "l%d: add data+%d(%%rip), %%eax\nmov %%eax, data+%d(%%rip)\ncmp %%edi, %%eax\nje l%d\n", i, 8*i, 8*i+4, i*7919%blocks)
		}
		fmt.Fprintf(&source, "ret\n.lcomm data, %d\n", 8*blocks)
		prog := fixture.Load(b, testprog.BuildText(b, "gcc", "huge.s", source.String(), "-shared", "-Wl,-z,noexecstack"))
		b.Run(fmt.Sprint(4*blocks), func(b *testing.B) {
			for b.Loop() {
				_, ssa := build(b, prog, "f")
				for a := range ssa.All() {
					if a.Kind == memssa.Use {
						ssa.Clobber(a)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*4*blocks), "ns/inst")
		})
	}
}
