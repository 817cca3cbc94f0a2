package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

func TestAShortLoopCannotCrossARedzoneUnseen(t *testing.T) {
	testprog.SkipIfShort(t)
	program := testprog.Build(t, "gcc", "testdata/loops/straddle.c", "-O2")
	assert.Equal(t, "256 loops\n", testprog.RunChecked(t, "--verify", program).Stdout)
}

func TestAUseAfterFreeIsFoundBehindLoopsThatWait(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, compiler := range []string{"gcc", "clang"} {
		for _, level := range []string{"-O0", "-O1", "-O2", "-O3", "-Os"} {
			t.Run(compiler+level, func(t *testing.T) {
				outcome := testprog.RunChecked(t, "--verify", testprog.Build(t, compiler, "testdata/loops/waits.c", level, "-pthread", "-w"))
				assert.Equal(t, "44 waits\n", outcome.Stdout)
				assert.Equal(t, 44, strings.Count(outcome.Stderr, "SUMMARY: hoist: heap-use-after-free"))
			})
		}
	}
}
