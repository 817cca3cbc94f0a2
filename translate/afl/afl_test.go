package afl

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/platform/hooks"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

func TestNestedTestsCountOnlyTheirEnds(t *testing.T) {
	fn := fixture.Assemble(t, `
function nested
	cmp edi, 1
	jne 1f
	cmp esi, 2
	jne 1f
	inc eax
1:	ret`).Funcs[0]
	counters, next := Place(fn, 1)
	assert.Equal(t, []BlockCounters{{Taken: 1}, {Taken: 2}, {Arrival: 3}, {}}, counters)
	assert.Equal(t, Counter(4), next)
}

// Two runs that touch the same counters have taken the same edges.
func TestCountersTellTheEdges(t *testing.T) {
	const functions, blocks = 300, 7
	source := rapid.Custom(func(t *rapid.T) string {
		var text strings.Builder
		for b := range blocks {
			jump := rapid.SampledFrom([]string{"jne", "jne", "jne", "jmp", "inc eax #", "ret #"}).Draw(t, "jump")
			fmt.Fprintf(&text, "%d:\tadd eax, edi\n\t%s ", b+1, jump)
			if target := rapid.IntRange(0, blocks).Draw(t, "target"); target > b {
				fmt.Fprintf(&text, "%df\n", target+1)
			} else {
				fmt.Fprintf(&text, "%db\n", target+1)
			}
		}
		return fmt.Sprintf("%s%d:\tret\n", &text, blocks+1)
	})
	var all string
	for seed := range functions {
		all += fmt.Sprintf("function f%d\n%s", seed, source.Example(seed))
	}
	compared := 0
	for _, fn := range fixture.Assemble(t, all).Funcs {
		counters, _ := Place(fn, 1)
		edgesOf := map[string]string{}
		var walk func(b cfg.BlockID, steps int, edges map[[2]cfg.BlockID]bool, touched map[Counter]bool)
		walk = func(b cfg.BlockID, steps int, edges map[[2]cfg.BlockID]bool, touched map[Counter]bool) {
			block := &fn.Blocks[b]
			if touched[counters[b].Arrival] = true; block.Exit == cfg.Return {
				key := fmt.Sprint(slices.Sorted(maps.Keys(touched)))
				if known, seen := edgesOf[key]; seen {
					require.Equal(t, known, fmt.Sprint(edges), fn.Name)
					compared++
				}
				edgesOf[key] = fmt.Sprint(edges)
			}
			for _, next := range block.Succs[:min(steps, len(block.Succs))] {
				edges, touched := maps.Clone(edges), maps.Clone(touched)
				if edges[[2]cfg.BlockID{b, next}] = true; next == block.Taken {
					touched[counters[b].Taken] = true
				} else {
					touched[counters[b].Fall] = true
				}
				walk(next, steps-1, edges, touched)
			}
		}
		walk(0, 12, map[[2]cfg.BlockID]bool{}, map[Counter]bool{0: true})
	}
	assert.Greater(t, compared, functions)
}

const comparisons = `
#include <string.h>
int main(int argc, char **argv) {
    const unsigned char *p = (void *)argv[1];
    if (!memcmp(p, "8 BYTES!", 8)) return 1;
    if (!strcmp(argv[2], "keyword")) return 2;
    if (!strncmp(argv[3], "prefix, but not this", 6)) return 3;
    if ((p[8] << 24 | p[9] << 16 | p[10] << 8 | p[11]) == 0x49484452) return 4;
    return argc == 7 || argc == 4096 || argc > 70000;
}`

func TestMainAndTokensOfStrippedPrograms(t *testing.T) {
	for _, build := range []string{"gcc -O0", "gcc -O2 -no-pie -fno-pie", "clang -O2", "musl-gcc -O2", "gcc -O2 -static"} {
		words := strings.Fields(build)
		path := testprog.BuildText(t, words[0], "compare.c", comparisons, words[1:]...)
		named, err := image.Open(path)
		require.NoError(t, err)
		testprog.Output(t, "strip", "-o", path+".stripped", path)
		img, err := image.Open(path + ".stripped")
		require.NoError(t, err)
		prog, err := cfg.Recover(img)
		require.NoError(t, err)
		main, err := Main(prog)
		require.NoError(t, err, build)
		assert.Equal(t, named.Lookup("main").Addr, main.Entry, build)

		tokens := Tokens(prog, hooks.Default(prog), main)
		assert.Subset(t, tokens, []string{"8 BYTES!", "keyword", "IHDR"}, build)
		assert.True(t, slices.ContainsFunc(tokens, func(s string) bool { return strings.HasPrefix(s, "prefix") }), build)
		assert.Less(t, len(tokens), 8, "%s: %q", build, tokens)
	}
}

func TestDictionary(t *testing.T) {
	assert.Equal(t, "\x02ab\x03xyz", string(Dictionary([]string{"xyz", "ab", "xyz"})))
}
