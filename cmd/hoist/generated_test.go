package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"hoist/internal/randprog"
	"hoist/internal/testprog"
)

var (
	generatedPrograms     = flag.Int("generated.programs", 8, "how many random programs to run")
	generatedKernels      = flag.Int("generated.kernels", 20, "how many kernels each random program has")
	generatedInvalidation = flag.Bool("generated.invalidation", false, "give the random programs invalidation checks")
	generatedUndefined    = flag.Bool("generated.undefined", false, "look for uninitialised values too, at the level full")
	generatedSeed         = flag.Uint64("generated.seed", 0, "the seed of the first random program")
	generatedKeep         = flag.String("generated.keep", "", "a folder for the source of each random program that fails")
)

const casesPerKernel = 4

// TestGeneratedPrograms requires of every level that a correct case behave as it does natively,
// and that a planted error be reported, at the same instruction as at the other levels.
func TestGeneratedPrograms(t *testing.T) {
	testprog.SkipIfShort(t)
	for i := range uint64(*generatedPrograms) {
		seed := *generatedSeed + i
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			program := randprog.New(seed, *generatedKernels, cpu.X86.HasAVX2)
			t.Cleanup(func() { keepIfFailed(t, program, seed) })
			binary := program.Build(t)
			correct, faulty := plantCases(t, program)
			t.Logf("%s %s: %d correct cases, %d faulty", program.Compiler, strings.Join(program.Flags, " "), len(correct), len(faulty))
			checkCorrectCases(t, binary, correct)
			checkFaultyCases(t, binary, faulty)
		})
	}
}

func keepIfFailed(t *testing.T, program *randprog.Program, seed uint64) {
	if t.Failed() && *generatedKeep != "" {
		assert.NoError(t, os.WriteFile(filepath.Join(*generatedKeep, fmt.Sprintf("seed%d.c", seed)), []byte(program.Source), 0o644))
	}
}

func plantCases(t *testing.T, program *randprog.Program) (correct, faulty []*randprog.Case) {
	for _, c := range program.Cases(t, casesPerKernel) {
		if c.Error == "" {
			correct = append(correct, c)
		} else {
			faulty = append(faulty, c)
		}
	}
	require.NotEmpty(t, correct)
	require.NotEmpty(t, faulty)
	return correct, faulty
}

func runCasesAt(t *testing.T, level, binary string, cases []*randprog.Case) []string {
	return randprog.Run(t, cases, testprog.Hoist(t), "run", "--verify", "--opt="+level,
		fmt.Sprint("--invalidation-checks=", *generatedInvalidation), fmt.Sprint("--undef-value-errors=", *generatedUndefined && level == "full"), binary)
}

func checkCorrectCases(t *testing.T, binary string, cases []*randprog.Case) {
	native := randprog.Run(t, cases, binary)
	for _, level := range []string{"none", "local", "full"} {
		for i, output := range runCasesAt(t, level, binary, cases) {
			assert.Regexp(t, "^[0-9a-f]+\nstatus 0\n$", native[i], "case %q", cases[i].Arg())
			assert.Equal(t, native[i], output, "case %q at level %s", cases[i].Arg(), level)
		}
	}
}

func checkFaultyCases(t *testing.T, binary string, cases []*randprog.Case) {
	reference := runCasesAt(t, "none", binary, cases)
	var passed []*randprog.Case
	for i, output := range reference {
		summary := "SUMMARY: hoist: " + cases[i].Error
		if cases[i].Error == randprog.Overflow && !strings.Contains(output, summary) {
			passed = append(passed, cases[i])
		} else {
			assert.Contains(t, output, summary, "case %q", cases[i].Arg())
		}
	}
	checkOnlyPartialLoads(t, binary, passed)
	for _, level := range []string{"local", "full"} {
		for i, output := range runCasesAt(t, level, binary, cases) {
			assert.Equal(t, randprog.Essence(reference[i]), randprog.Essence(output),
				"case %q at level %s", cases[i].Arg(), level)
		}
	}
}

// checkOnlyPartialLoads asks Valgrind about overflows that were not reported. Both tools allow an
// aligned load that is partly inside a block. Whether one of 32 bytes is aligned depends on the allocator.
func checkOnlyPartialLoads(t *testing.T, binary string, cases []*randprog.Case) {
	if len(cases) == 0 {
		return
	}
	t.Logf("%d overflows are partial loads", len(cases))
	for i, output := range randprog.Run(t, cases, "valgrind", "--quiet", "--fair-sched=yes", "--log-fd=1", binary) {
		output, _, _ = strings.Cut(output, "uninitialised") // from there on, bytes beyond the block steer the run
		assert.NotContains(t, strings.ReplaceAll(output, "Invalid read of size 32", ""), "Invalid", "case %q", cases[i].Arg())
	}
}
