package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"hoist/internal/randprog"
	"hoist/internal/testprog"
)

const undefined = "--undef-value-errors=yes"

// reportsByCase splits what a table of cases has written when run with "each".
func reportsByCase(t *testing.T, stderr string) map[string]string {
	reports := map[string]string{}
	for _, part := range strings.Split("\n"+stderr, "\ncase ")[1:] {
		name, report, _ := strings.Cut(part, "\n")
		reports[name] = report
	}
	require.NotEmpty(t, reports, stderr)
	return reports
}

func TestUndefinedVerdictsMatchValgrind(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, build := range []string{
		"gcc uses.c -O0", "gcc uses.c -O1 -no-pie", "gcc uses.c -O3 -fstack-clash-protection", "clang uses.c -O0", "clang uses.c -O2",
		"g++ uses.cc -O2", "clang++ uses.cc -O3 -std=c++17",
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build)
			program := testprog.Build(t, words[0], "testdata/undefined/"+words[1], append(words[2:], "-s", "-w", "-pthread", "-lm")...)
			oracle := reportsByCase(t, testprog.Run(t, "valgrind", "-q", "--read-inline-info=no", "--vgdb=no", program, "each").Stderr)
			for name, report := range oracle {
				assert.Equal(t, !strings.HasSuffix(name, ":ok"), report != "", "Valgrind on %s\n%s", name, report)
			}
			for _, level := range levels {
				reports := reportsByCase(t, testprog.RunChecked(t, undefined, level, "--symbolize=no", program, "each").Stderr)
				assert.Len(t, reports, len(oracle))
				for name, report := range reports {
					_, verdict, _ := strings.Cut(strings.TrimSuffix(name, ", unlike Valgrind"), ":")
					if verdict == "ok" {
						assert.NotRegexp(t, "ERROR|died", report, "%s on %s", level, name)
					} else {
						assert.Contains(t, report, "ERROR: hoist: "+verdict, "%s on %s", level, name)
					}
				}
			}
		})
	}
}

func TestPropagationMatchesTheProcessor(t *testing.T) {
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/undefined/rules.c", "-O2", "-mno-red-zone", "-w")
	assert.Equal(t, testprog.Outcome{Stdout: "done\n"}, testprog.RunChecked(t, undefined, "--verify", program))
}

// Each line of the output is a kernel, and has a digit for each case.
func TestGeneratedUndefinedValuesMatchValgrind(t *testing.T) {
	testprog.SkipIfShort(t)
	const cases = "10"
	for i := range uint64(*generatedPrograms+1) / 2 {
		seed := *generatedSeed + i
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			program := randprog.NewUndefined(seed, *generatedKernels, cpu.X86.HasAVX2)
			t.Cleanup(func() { keepIfFailed(t, program, seed) })
			binary := program.Build(t)
			want := testprog.Run(t, "valgrind", "-q", "--error-limit=no", "--log-file=/dev/null", binary, cases).Stdout
			require.Contains(t, want, "01")
			for _, level := range levels {
				got := testprog.RunChecked(t, undefined, level, "--verify", "--keep-going", "--symbolize=no", "--log-file=/dev/null", binary, cases)
				assert.Equal(t, want, got.Stdout, "%s %v %s\n%s", program.Compiler, program.Flags, level, got.Stderr)
			}
		})
	}
}

func TestTheShadowFindsBadReadsInPlaceOfProbes(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/undefined/poison.c", "-O2", "-s", "-w", "-fno-builtin")
	assert.Contains(t, testprog.Output(t, testprog.Hoist(t), "plan", "--undef-value-errors=yes", program), " shadow ")
	for _, tool := range [][]string{{"valgrind"}, {testprog.Hoist(t), "valgrind"}} {
		outcome := testprog.Run(t, append(tool, program)...)
		assert.Contains(t, outcome.Stderr, "ERROR SUMMARY: "+strings.TrimSpace(outcome.Stdout)+" errors", tool)
		assert.NotContains(t, outcome.Stderr, "uninitialised", tool)
	}
}

func TestStringFunctionsNeedJustTheBytesThatDecide(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/undefined/strings.c", "-O2", "-s", "-w", "-fno-builtin")
	want := testprog.Run(t, "valgrind", "--log-file=/dev/null", program).Stdout
	require.Contains(t, want, "111001")
	assert.Equal(t, want, testprog.Run(t, testprog.Hoist(t), "valgrind", "--log-file=/dev/null", program).Stdout)
}

func TestSubstitutesForValgrindRunInPlaceOfTheirOriginals(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/undefined/substitute.c", "-O2", "-s", "-rdynamic", "-fno-builtin")
	const want = "1 0\n1 0\n1 0\n1 1\n0 1\n"
	for _, tool := range [][]string{{"valgrind"}, {testprog.Hoist(t), "valgrind"}} {
		assert.Equal(t, want, testprog.Run(t, append(tool, "--log-file=/dev/null", program)...).Stdout, tool)
	}
}
