package randprog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/randprog"
	"hoist/internal/testprog"
)

func TestASeedAlwaysGivesTheSameProgram(t *testing.T) {
	first, again, other := randprog.New(7, 10, true), randprog.New(7, 10, true), randprog.New(8, 10, true)
	assert.Equal(t, first.Source, again.Source)
	assert.Equal(t, first.Cases(t, 1), again.Cases(t, 1))
	assert.NotEqual(t, first.Source, other.Source)
}

// Without partial loads, Valgrind must find exactly the errors that were planted.
func TestValgrindAgreesOnWhatWasPlanted(t *testing.T) {
	testprog.SkipIfShort(t)
	const kernels = 60
	program := randprog.New(0, kernels, false)
	cases := program.Cases(t, 2)
	binary := testprog.BuildText(t, "gcc", "plain.c", program.Source, "-w")
	planted := map[string]int{}
	for i, output := range randprog.Run(t, cases, "valgrind", "--quiet", "--fair-sched=yes", "--undef-value-errors=no", "--partial-loads-ok=no", "--log-fd=1", binary) {
		planted[cases[i].Error]++
		assert.Equal(t, cases[i].Error != "", strings.Contains(output, "Invalid"), "case %q\n%s", cases[i].Arg(), output)
	}
	for _, kind := range []string{"", randprog.Overflow, randprog.UseAfterFree} {
		assert.Greater(t, planted[kind], kernels/6, kind)
	}
}
