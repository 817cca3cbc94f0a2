package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/report/jsonreport"
)

func buildWorkflowProgram(t *testing.T, name string, flags ...string) string {
	return testprog.Build(t, "gcc", "testdata/workflow/"+name, append([]string{"-O2", "-g", "-w", "-pthread"}, flags...)...)
}

// reportedIn returns the innermost function of each report.
func reportedIn(outcome testprog.Outcome) (functions []string) {
	for _, found := range regexp.MustCompile(`(?m)^SUMMARY: .* in (\w+)$`).FindAllStringSubmatch(outcome.Stderr, -1) {
		functions = append(functions, found[1])
	}
	return functions
}

func saveText(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "saved")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// suppressionsIn returns the flag that loads the suppressions which a tool has printed.
func suppressionsIn(t *testing.T, outcome testprog.Outcome) string {
	entries := regexp.MustCompile(`(?ms)^\{$.*?^\}\n`).FindAllString(outcome.Stderr, -1)
	require.NotEmpty(t, entries, outcome.Stderr)
	return "--suppressions=" + saveText(t, strings.Join(entries, ""))
}

func runValgrind(t *testing.T, args ...string) testprog.Outcome {
	return testprog.Run(t, append([]string{"valgrind", "--undef-value-errors=no", "--fair-sched=yes"}, args...)...)
}

func TestKeepGoing(t *testing.T) {
	t.Parallel()
	program := buildWorkflowProgram(t, "errors.c")
	goOn := func(args ...string) testprog.Outcome {
		return testprog.RunChecked(t, append([]string{"--keep-going", "--symbolize=no", "--error-exitcode=9", program}, args...)...)
	}

	// All but two of these touch the one byte that the first has overwritten.
	all := goOn("writes", "reads", "repeats", "copies", "reads", "calls", "frees", "large")
	assert.Equal(t, []string{"writes", "reads", "repeats", "memset", "write", "free", "large", "large"}, reportedIn(all))
	assert.Contains(t, all.Stderr, "ERROR SUMMARY: 108 errors from 8 contexts")
	assert.Equal(t, "end\n", all.Stdout)
	assert.Equal(t, 9, all.Status)

	assert.Contains(t, goOn("floods").Stderr, "ERROR SUMMARY: 3000000 errors from 1 contexts")
	assert.Equal(t, testprog.Outcome{Stdout: "end\n"}, goOn())
	assert.Equal(t, 9, goOn("forks").Status)

	fatal := goOn("reads", "wild")
	assert.Contains(t, fatal.Stderr, "ERROR SUMMARY: 2 errors from 2 contexts")
	assert.Empty(t, fatal.Stdout)
}

func TestErrorsAtOnceOnSmallStacksGiveWholeReports(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := buildWorkflowProgram(t, "errors.c")
	whole := regexp.MustCompile(`(?s)=+\n==\d+==ERROR: [^=]*errors\.c:[^=]*\nSUMMARY: [^\n]*\n`)
	for flag, want := range map[string]int{"--keep-going=no": 1, "--keep-going": 2} {
		outcome := testprog.RunChecked(t, "-q", flag, program, "threads")
		assert.Len(t, whole.FindAllString(outcome.Stderr, -1), want, outcome.Stderr)
		assert.Empty(t, whole.ReplaceAllString(outcome.Stderr, ""))
		assert.Equal(t, 1, outcome.Status)
	}
}

func TestLeaksAgreeWithValgrind(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := buildWorkflowProgram(t, "leaks.c")
	lost := func(outcome testprog.Outcome) []string {
		return regexp.MustCompile(`\w+ly lost: [1-9].*`).FindAllString(strings.ReplaceAll(outcome.Stderr, ",", ""), -1)
	}
	for _, name := range strings.Fields(testprog.Output(t, program)) {
		want := lost(runValgrind(t, program, name))
		got := testprog.RunChecked(t, "--leak-check=full", "--show-possibly-lost", program, name)
		assert.Equal(t, want, lost(got), name)
		fails := len(want) > 0 && strings.HasPrefix(want[0], "definitely")
		assert.Equal(t, fails, got.Status == 1, name)
	}

	grouped := testprog.RunChecked(t, "--leak-check=full", "--num-callers=2", program, "joined")
	assert.Regexp(t, `Direct leak of 57 byte\(s\) in 3 object\(s\) allocated from:\n.* in malloc .*\n.* in joined \S+leaks.c:\d+\n\n`, grouped.Stderr)
	assert.Equal(t, testprog.Outcome{}, testprog.RunChecked(t, program, "plain"), "leaks are not looked for by default")
	assert.Empty(t, testprog.RunChecked(t, "--leak-check=full", program, "library").Stderr)
	static := buildWorkflowProgram(t, "leaks.c", "-static")
	assert.Equal(t, []string{"definitely lost: 12 bytes in 1 blocks"}, lost(testprog.RunChecked(t, "--leak-check=full", static, "tls")),
		"a static C library keeps blocks in data that it has made read-only")
	assert.Equal(t, 0, testprog.RunChecked(t, "--leak-check=summary", program, "plain").Status)
	assert.Equal(t, 1, testprog.RunChecked(t, "--leak-check=full", "--errors-for-leak-kinds=possible", program, "interior").Status)
}

func TestSuppressionsPassBetweenTheTools(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	errs, leaks := buildWorkflowProgram(t, "errors.c"), buildWorkflowProgram(t, "leaks.c")
	inlined := testprog.BuildText(t, "g++", "inlined.cc", "#include <vector>\nstd::vector<int> *volatile v;\n"+
		"int main() { v = new std::vector<int>(3); int past = v->data()[4]; v = nullptr; return past == 1; }", "-O2", "-g")
	for _, command := range [][]string{{errs, "reads", "writes", "frees", "large"}, {"--leak-check=full", leaks, "list"}, {"--leak-check=full", inlined}} {
		with := func(flags ...string) []string { return append(flags, command...) }
		theirs := suppressionsIn(t, runValgrind(t, with("--gen-suppressions=all")...))
		ours := suppressionsIn(t, testprog.RunChecked(t, with("--gen-suppressions=all", "--keep-going")...))
		for _, flag := range []string{theirs, ours} {
			outcome := testprog.RunChecked(t, with("--suppressions=/usr/libexec/valgrind/default.supp", flag)...)
			assert.Empty(t, outcome.Stderr)
			assert.Equal(t, 0, outcome.Status)
		}
		assert.Equal(t, 0, runValgrind(t, with("--error-exitcode=1", "--read-inline-info=no", ours)...).Status)
	}

	some := suppressionsIn(t, testprog.RunChecked(t, "--gen-suppressions=all", "--keep-going", errs, "reads", "calls", "copies"))
	rest := testprog.RunChecked(t, some, errs, "reads", "calls", "frees", "copies")
	assert.Equal(t, []string{"free"}, reportedIn(rest))
	assert.Equal(t, 1, rest.Status)
}

func TestStackDepthAndHeapSizes(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := buildWorkflowProgram(t, "errors.c")
	for flag, want := range map[string]int{"-q": 8, "--num-callers=3": 2, "--num-callers=30": 16} {
		assert.Equal(t, want, strings.Count(testprog.RunChecked(t, flag, program, "deep", "reads").Stderr, " in descend "), flag)
	}
	assert.Equal(t, 0, testprog.RunChecked(t, program, "far").Status, "the read lands in the next block")
	assert.Equal(t, 1, testprog.RunChecked(t, "--redzone-size=64", program, "far").Status)
	assert.Equal(t, 1, testprog.RunChecked(t, program, "stale").Status)
	assert.Equal(t, 0, testprog.RunChecked(t, "--freelist-vol=1000", program, "stale").Status, "the block is in use again")
}

func TestJSONHasAnObjectForEachError(t *testing.T) {
	t.Parallel()
	outcome := testprog.RunChecked(t, "--format=json", "--keep-going", "--leak-check=full", "--gen-suppressions=all",
		buildWorkflowProgram(t, "errors.c"), "writes", "frees", "deep")
	var reports []jsonreport.Report
	for line := range strings.Lines(outcome.Stderr) {
		var report jsonreport.Report
		require.NoError(t, json.Unmarshal([]byte(line), &report), line)
		assert.Contains(t, report.Suppression, "fun:main\n}")
		reports = append(reports, report)
	}
	require.Len(t, reports, 3)
	overflow, doubleFree, leak := reports[0], reports[1], reports[2]
	assert.Equal(t, []string{"heap-buffer-overflow", "double-free", "direct-leak"}, []string{overflow.Kind, doubleFree.Kind, leak.Kind})
	assert.Equal(t, &jsonreport.Access{Type: "write", Size: 1, Address: overflow.Address}, overflow.Access)
	assert.Equal(t, "writes", overflow.Stack[0].Function)
	assert.EqualValues(t, 10, overflow.Block.Size)
	assert.Equal(t, "T0", doubleFree.Thread)
	assert.Equal(t, "frees", doubleFree.Freed.Stack[1].Function)
	assert.Equal(t, &jsonreport.Leak{Bytes: 10, Blocks: 1}, leak.Leak)
}
