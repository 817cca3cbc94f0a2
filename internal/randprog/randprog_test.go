package randprog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/randprog"
	"hoist/internal/testprog"
)

func TestASeedAlwaysGivesTheSameProgram(t *testing.T) {
	first, again, other := randprog.New(7, 10, true), randprog.New(7, 10, true), randprog.New(8, 10, true)
	assert.Equal(t, first.Source, again.Source)
	assert.Equal(t, first.NewCase(0), again.NewCase(0))
	assert.NotEqual(t, first.Source, other.Source)
}

// Without partial loads, Valgrind must find exactly the errors that were planted.
func TestValgrindAgreesOnWhatWasPlanted(t *testing.T) {
	const kernels = 60
	program := randprog.New(0, kernels, false)
	var cases []*randprog.Case
	for i := range 2 * kernels {
		cases = append(cases, program.NewCase(i%kernels))
	}
	run := func(command ...string) []string {
		outputs := randprog.Outputs(testprog.Output(t, command[0], slices.Concat(command[1:], randprog.Args(cases))...))
		require.Len(t, outputs, len(cases))
		return outputs
	}
	for i, trace := range run(testprog.BuildText(t, "gcc", "tracer.c", program.Source, randprog.TraceFlags()...)) {
		require.NoError(t, program.Plant(cases[i], trace))
	}
	binary := testprog.BuildText(t, "gcc", "plain.c", program.Source, "-w")
	planted := map[string]int{}
	for i, output := range run("valgrind", "--quiet", "--fair-sched=yes", "--undef-value-errors=no", "--partial-loads-ok=no", "--log-fd=1", binary) {
		planted[cases[i].Error]++
		assert.Equal(t, cases[i].Error != "", strings.Contains(output, "Invalid"), "case %q\n%s", cases[i].Arg(), output)
	}
	for _, kind := range []string{"", randprog.Overflow, randprog.UseAfterFree} {
		assert.Greater(t, planted[kind], 10, kind)
	}
}
