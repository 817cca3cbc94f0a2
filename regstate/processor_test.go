package regstate_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/regstate"
	"hoist/x86"
)

// The registers that the random functions use, in the order in which the driver passes them.
var (
	played      = []x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.RCX}
	playedNames = [][4]string{{"rdi", "edi", "di", "dil"}, {"rsi", "esi", "si", "sil"}, {"rdx", "edx", "dx", "dl"}, {"rcx", "ecx", "cx", "cl"}}
)

// In a template, Q, D, W and B are registers of 8, 4, 2 and 1 bytes, I is an immediate, N a
// shift count and S a scale.
var templates = strings.Split("mov Q, Q|mov D, D|mov W, W|mov B, B|mov D, I|mov Q, I|add Q, Q|add D, D|add Q, I|add D, I|"+
	"sub Q, Q|sub D, D|sub D, I|inc D|dec Q|neg Q|neg D|not Q|not D|lea Q, [Q+Q*S+I]|lea D, [Q+Q*S+I]|lea Q, [D+D*S]|"+
	"imul Q, Q, I|imul D, D, I|imul D, D|shl Q, N|shl D, N|shr Q, N|shr D, N|shr W, N|shr D, cl|sar D, N|and Q, I|and D, I|"+
	"and D, D|and B, 15|or D, D|xor D, D|xor Q, Q|movzx D, B|movzx D, W|movzx edx, ch|movzx W, B|movsx D, B|movsxd Q, D|"+
	"xchg Q, Q|xchg D, D|cmovne Q, Q|cmovb D, D|sete B|mov dh, cl|mov [rsp-8], Q|mov [rsp-8], D|mov [rsp-4], D|"+
	"mov Q, [rsp-8]|mov D, [rsp-4]|movsxd Q, [rsp-8]|add dword ptr [rsp-4], I|sub Q, [rsp-8]|xchg [rsp-8], Q", "|")

var edgeValues = []int64{0, 1, -1, 2, 8, -16, 24, 255, 256, 1<<31 - 1, -1 << 31, 1 << 31, 1<<32 - 1, 1 << 32, -1 << 63, 0x123456789abcdef}

func randomInstruction(random *rand.Rand) string {
	var out strings.Builder
	for _, c := range templates[random.IntN(len(templates))] {
		switch width := strings.IndexRune("QDWB", c); {
		case width >= 0:
			out.WriteString(playedNames[random.IntN(len(played))][width])
		case c == 'I':
			fmt.Fprint(&out, int32(edgeValues[random.IntN(len(edgeValues))]))
		case c == 'N':
			fmt.Fprint(&out, random.IntN(40))
		case c == 'S':
			fmt.Fprint(&out, 1<<random.IntN(4))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

const driver = `
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) {
	void *library = dlopen(argv[1], RTLD_NOW);
	FILE *cases = fopen(argv[2], "r");
	char name[32];
	long in[4], out[4];
	while (fscanf(cases, "%31s %ld %ld %ld %ld", name, in, in + 1, in + 2, in + 3) == 5) {
		((void (*)(long, long, long, long, long *))dlsym(library, name))(in[0], in[1], in[2], in[3], out);
		printf("%ld %ld %ld %ld\n", out[0], out[1], out[2], out[3]);
	}
}`

// TestValuesAgreeWithTheProcessor runs random functions, some with a loop, and holds every
// value, bound and alignment at their ends against the real registers.
func TestValuesAgreeWithTheProcessor(t *testing.T) {
	const functions, runs = 3000, 6
	random := rand.New(rand.NewPCG(1, 2))
	var source, cases strings.Builder
	var bodies []string
	var inputs [][4]int64
	for i := range functions {
		var lines []string
		for range 2 + random.IntN(10) {
			lines = append(lines, randomInstruction(random))
		}
		if i%3 == 0 {
			lines[random.IntN(len(lines))] += "; 1:"
			lines = append(lines, "dec eax; jnz 1b")
		}
		bodies = append(bodies, strings.Join(lines, "\n"))
		fmt.Fprintf(&source, "function f%d\nmov eax, 3\n%s\nmov [r8], rdi; mov [r8+8], rsi; mov [r8+16], rdx; mov [r8+24], rcx; ret\n", i, bodies[i])
		for range runs {
			var in [4]int64
			for j := range in {
				in[j] = edgeValues[random.IntN(len(edgeValues))] + random.Int64N(3) - 1
			}
			inputs = append(inputs, in)
			fmt.Fprintf(&cases, "f%d %d %d %d %d\n", i, in[0], in[1], in[2], in[3])
		}
	}
	prog := fixture.Assemble(t, source.String())
	run := testprog.BuildText(t, "gcc", "driver.c", driver)
	outputs := strings.Fields(testprog.Output(t, run, prog.Image.Path, fixture.File(t, cases.String())))
	require.Len(t, outputs, len(inputs)*len(played))

	var s regstate.State
	evaluated := 0
	for n, in := range inputs {
		f, err := prog.Find(fmt.Sprint("f", n/runs))
		require.NoError(t, err)
		s.Analyze(prog.Image, f, nil)
		seen := map[regstate.Value]uint64{}
		for j, r := range played {
			signed, err := strconv.ParseInt(outputs[n*len(played)+j], 10, 64)
			require.NoError(t, err)
			actual, v := uint64(signed), s.Reg(f.Blocks[len(f.Blocks)-1].Last(), r)
			want, known := evaluate(&s, v, in)
			if earlier, ok := seen[v]; ok {
				want, known = earlier, true
			}
			align := s.Alignment(v)
			if known && want != actual || actual > s.Node(v).Max || actual%uint64(align.Modulus) != uint64(align.Residue) {
				t.Fatalf("%s is %#x, not %s (at most %#x, %s), for %#x in\n%s", r, actual, s.Format(v), s.Node(v).Max, align, in, bodies[n/runs])
			}
			if seen[v] = actual; known {
				evaluated++
			}
		}
	}
	require.Greater(t, evaluated, len(outputs)/2, "most values should be modelled")
}

func evaluate(s *regstate.State, v regstate.Value, in [4]int64) (result uint64, ok bool) {
	if v == regstate.Zero {
		return 0, true
	}
	n := s.Node(v)
	x, okX := evaluate(s, n.Base, in)
	y, okY := evaluate(s, n.Index, in)
	switch n.Op {
	case regstate.OpEntry:
		for j, r := range played {
			if n.Var == regstate.VarOf(r) {
				return uint64(in[j]), true
			}
		}
	case regstate.OpLinear:
		return x + y*uint64(n.Scale) + uint64(n.Const), okX && okY
	case regstate.OpZext32:
		return uint64(uint32(x)), okX
	case regstate.OpSext32:
		return uint64(int32(x)), okX
	case regstate.OpAnd:
		return x & uint64(n.Const), okX
	case regstate.OpShr:
		return x >> n.Const, okX
	}
	return 0, false
}
