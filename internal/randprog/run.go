package randprog

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// Build compiles the program as its seed has chosen.
func (p *Program) Build(t testing.TB) string {
	return testprog.BuildText(t, p.Compiler, "generated.c", p.Source, p.Flags...)
}

// Cases returns some cases for each kernel. More than half have a planted error.
func (p *Program) Cases(t testing.TB, perKernel int) (cases []*Case) {
	for i := range len(p.loose) * perKernel {
		cases = append(cases, p.newCase(i/perKernel))
	}
	for i, trace := range Run(t, cases, testprog.BuildText(t, "gcc", "tracer.c", p.Source, "-DTRACE", "-O0", "-w")) {
		require.NoError(t, p.plant(cases[i], trace))
	}
	return cases
}

// Run has a command run some cases, and returns the output of each, which ends with its wait status.
func Run(t testing.TB, cases []*Case, command ...string) []string {
	for _, c := range cases {
		command = append(command, c.Arg())
	}
	outcome := testprog.Run(t, command...)
	require.Empty(t, outcome.Stderr)
	outputs := strings.Split(outcome.Stdout, "\f") // the last is what the parent says as it exits
	require.Len(t, outputs, len(cases)+1)
	return outputs[:len(cases)]
}

var essence = regexp.MustCompile(`(?m)^[0-9a-f]+$|(READ|WRITE) of size \d+|located .* region|SUMMARY: .*|status \d+`)

// Essence returns the parts of a case's output that every translation must agree on: the checksum,
// or else the size of the faulty access, its place in its block, its kind and its instruction.
func Essence(output string) []string { return essence.FindAllString(output, -1) }
