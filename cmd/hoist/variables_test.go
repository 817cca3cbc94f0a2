package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/randprog"
	"hoist/internal/testprog"
)

var (
	variablePrograms = flag.Int("variables.programs", 2, "how many random programs with errors in variables to run")
	variableSeed     = flag.Uint64("variables.seed", 0, "the seed of the first of them")
)

// A build is a way to compile, and the share of AddressSanitizer's findings that hoist must then match.
type build struct {
	name, flags string
	least       float64
}

// samplingError allows for the few programs of a default run.
const samplingError = 0.04

var ratedBuilds = []build{
	{"-O0 -g", "-O0 -g", 0.9},
	{"-O2 -g", "-O2 -g", 0.7},
	{"-O2, stripped", "-O2 -s -fstack-protector-strong", 0.3},
}

var variableError = regexp.MustCompile(`ERROR: \w+: (stack-buffer-|dynamic-stack-buffer-|global-buffer-|stack-use-after-return|unknown-crash)`)

// A rate counts the errors that AddressSanitizer finds, and those of them that hoist does.
type rate struct{ found, of int }

type rateKey struct{ build, row string }

func outputsOfCases(t *testing.T, p *randprog.VariableProgram, command ...string) []string {
	outputs := strings.Split(testprog.Run(t, command...).Stdout, "\f")
	require.Len(t, outputs, len(p.Cases)+1)
	return outputs[:len(p.Cases)]
}

func buildVariableProgram(t *testing.T, p *randprog.VariableProgram, compiler, flags string) string {
	return testprog.BuildText(t, compiler, "variables.c", p.Source, strings.Fields("-w -U_FORTIFY_SOURCE "+flags)...)
}

// TestCorrectUsesOfVariables runs programs that only look as if they left their variables.
func TestCorrectUsesOfVariables(t *testing.T) {
	testprog.SkipIfShort(t)
	for source, builds := range map[string][]string{
		"traps.c": {
			"gcc -O0 -g", "gcc -O2 -g -no-pie -fno-pie", "gcc -O2 -s -fstack-protector-strong", "clang -O0 -g", "clang -O3 -gdwarf-4",
		},
		"temporaries.cc": {"g++ -O2 -g", "clang++ -O0 -g"},
	} {
		for _, build := range builds {
			t.Run(source+" "+build, func(t *testing.T) {
				t.Parallel()
				words := strings.Fields(build + " -w -pthread")
				testprog.RequireAsNative(t, testprog.Build(t, words[0], filepath.Join("testdata/variables", source), words[1:]...))
			})
		}
	}
}

// TestGeneratedVariableErrors requires that no correct case be reported, and enough of the faulty ones. With -v it
// prints the table of docs/variables.md.
func TestGeneratedVariableErrors(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Setenv("ASAN_OPTIONS", "symbolize=0:detect_leaks=0:detect_stack_use_after_return=1")
	rates := map[rateKey]rate{}
	for i := range uint64(*variablePrograms) {
		seed := *variableSeed + i
		p, compiler := randprog.NewVariableProgram(seed, 4), []string{"gcc", "clang"}[seed%2]
		if *generatedKeep != "" {
			require.NoError(t, os.WriteFile(filepath.Join(*generatedKeep, fmt.Sprintf("variables%d.c", seed)), []byte(p.Source), 0o644))
		}
		oracle := outputsOfCases(t, p, buildVariableProgram(t, p, "gcc", "-O0 -fsanitize=address"), "faulty")
		extra := []string{"-O1 -g -no-pie -fno-pie", "-O3 -g -flto", "-O0 -gdwarf-4 -fstack-protector-strong", "-Os -g"}[seed/2%4]
		for _, b := range append(slices.Clone(ratedBuilds), build{flags: extra}) {
			binary := buildVariableProgram(t, p, compiler, b.flags)
			checked := []string{testprog.Hoist(t), "run", "--verify", "--symbolize=no", binary}
			require.Equal(t, outputsOfCases(t, p, binary, "correct"), outputsOfCases(t, p, append(checked, "correct")...), "seed %d, %s %s", seed, compiler, b.flags)
			if b.name != "" {
				countFindings(t, rates, b, p, oracle, outputsOfCases(t, p, append(checked, "faulty")...))
			}
		}
	}
	t.Log("\n" + tableOfRates(rates))
	for _, b := range ratedBuilds {
		all := rates[rateKey{b.name, "all"}]
		assert.GreaterOrEqual(t, float64(all.found)/float64(all.of), b.least-samplingError, b.name)
	}
}

func countFindings(t *testing.T, rates map[rateKey]rate, b build, p *randprog.VariableProgram, oracle, outputs []string) {
	for i, c := range p.Cases {
		if *generatedKeep != "" && variableError.MatchString(oracle[i]) && !variableError.MatchString(outputs[i]) {
			t.Logf("%s misses case%d: %v", b.name, i, c)
		}
		for _, row := range []string{c.Storage, c.Shape, "all"} {
			if r := rates[rateKey{b.name, row}]; variableError.MatchString(oracle[i]) {
				if r.of++; variableError.MatchString(outputs[i]) {
					r.found++
				}
				rates[rateKey{b.name, row}] = r
			}
		}
	}
}

func tableOfRates(rates map[rateKey]rate) string {
	table := "| error | found by ASan |"
	for _, b := range ratedBuilds {
		table += " " + b.name + " |"
	}
	table += "\n|---|--:|--:|--:|--:|"
	for _, row := range slices.Concat(randprog.Storages, randprog.Shapes, []string{"all"}) {
		table += fmt.Sprintf("\n| %s | %d |", row, rates[rateKey{ratedBuilds[0].name, row}].of)
		for _, b := range ratedBuilds {
			r := rates[rateKey{b.name, row}]
			table += fmt.Sprintf(" %d%% |", 100*r.found/max(r.of, 1))
		}
	}
	return table
}
