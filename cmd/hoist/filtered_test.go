package main

import "testing"

func TestASeccompFilterOutlivesExec(t *testing.T) {
	t.Parallel()
	checkCases(t, buildProgram(t, "filtered.c", "gcc -O1"))
}
