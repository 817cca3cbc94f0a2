package main

import (
	"testing"

	"hoist/internal/testprog"
)

func TestASeccompFilterOutlivesExec(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	checkCases(t, buildProgram(t, "filtered.c", "gcc -O1"))
}
