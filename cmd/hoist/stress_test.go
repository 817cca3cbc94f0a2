package main

import (
	"flag"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

var stressSeconds = flag.Int("stress.seconds", 2, "how long TestThreadsForksAndSignals runs")

func TestThreadsForksAndSignals(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/stress.c", "-O2", "-s")
	const slack = 120
	out, err := exec.Command("timeout", "-s", "KILL", strconv.Itoa(*stressSeconds+slack),
		testprog.Hoist(t), "run", program, strconv.Itoa(*stressSeconds)).CombinedOutput()
	assert.NoError(t, err)
	assert.Regexp(t, `^\d+ threads, [1-9]\d* signals\n$`, string(out))
}

func TestUnusualForks(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/clones.c", "-O2", "-s", "-w")
	testprog.RequireAsNative(t, program, "handler")
	assert.Equal(t, "heap-use-after-free", hoistVerdict(t, program, "clone"))
}

func TestRunningOut(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/exhaust.c", "-O2", "-s", "-w")
	for _, size := range []string{"100", "5000", "1000000"} {
		assert.Equal(t, testprog.Outcome{Stdout: "1 1 1\n"}, testprog.RunChecked(t, program, "memory", size), size)
	}
	assert.Equal(t, "heap-buffer-overflow", hoistVerdict(t, program, "stack"))

	// The allocator's records are out of an overflow's reach, so it still knows a double free.
	scribbled := testprog.RunChecked(t, program, "scribble")
	assert.Equal(t, "survived\n", scribbled.Stdout)
	assert.Contains(t, scribbled.Stderr, "double-free")
}
