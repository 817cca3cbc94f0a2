package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

// assertEachCallReports asserts that a log has a report after each line that starts with "call".
func assertEachCallReports(t *testing.T, log, report string) {
	t.Helper()
	calls := strings.Split("\n"+log, "\ncall ")[1:]
	assert.NotEmpty(t, calls)
	for _, call := range calls {
		assert.Contains(t, call, report)
	}
}

func TestSystemCallBuffersMatchValgrind(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/syscalls.c", "-w")
	testprog.RequireAsNative(t, program, "0")
	assertEachCallReports(t, testprog.RunChecked(t, "--keep-going", "--symbolize=no", program, "1", "all").Stderr, "heap-buffer-overflow")
	assertEachCallReports(t, runValgrind(t, program, "1").Stderr, "unaddressable byte")
}

func TestOverlappingCopiesMatchValgrind(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/overlap.c", "-O2", "-w", "-fno-builtin")
	for _, where := range [][]string{{}, {"on the stack"}} {
		testprog.RequireAsNative(t, append([]string{program, "0"}, where...)...)
		for _, mode := range []string{"1", "2"} {
			got := testprog.RunChecked(t, append([]string{"--keep-going", "--symbolize=no", program, mode}, where...)...)
			assertEachCallReports(t, got.Stderr, "SUMMARY: hoist: param-overlap")
		}
	}
	for _, compiler := range []string{"gcc -static", "musl-gcc", "musl-gcc -static"} {
		words := strings.Fields(compiler + " -O2 -fno-builtin")
		copies := testprog.BuildText(t, words[0], "copies.c", "#include <string.h>\nchar s[100];\n"+
			"int main(int n, char **v) { memmove(s, s + 1, 50), memcpy(s, s, 50), memcpy(s + 50 / n, s, 50); }", words[1:]...)
		testprog.RequireAsNative(t, copies)
		assert.Regexp(t, "SUMMARY: hoist: param-overlap .* in memcpy\n", testprog.RunChecked(t, copies, "overlap").Stderr, compiler)
	}
	oracle := runValgrind(t, "--gen-suppressions=all", program, "1")
	assertEachCallReports(t, oracle.Stderr, "Source and destination overlap")

	suppressed := testprog.RunChecked(t, suppressionsIn(t, oracle), program, "1")
	assert.Zero(t, suppressed.Status, suppressed.Stderr)
}
