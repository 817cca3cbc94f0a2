package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

func buildRequests(t *testing.T, compiler, name string, flags ...string) string {
	return testprog.Build(t, compiler, "testdata/requests/"+name, append([]string{"-gdwarf-4", "-w", "-pthread"}, flags...)...)
}

// withoutValues keeps both tools to addresses.
const withoutValues = "--undef-value-errors=no"

// The programs print the answer to each request, and whether each step was an error.
func TestRequestsAreAnsweredAsByValgrind(t *testing.T) {
	builds := [][]string{{"gcc", "-O2"}, {"gcc", "-O0", "-no-pie", "-fno-pie"}, {"clang", "-O2"}, {"clang", "-O0"}}
	if testing.Short() {
		builds = builds[:1]
	}
	for _, source := range []string{"memory.c", "pools.c"} {
		for i, build := range builds {
			t.Run(source+strings.Join(build, ""), func(t *testing.T) {
				t.Parallel()
				program := buildRequests(t, build[0], source, build[1:]...)
				want := testprog.Run(t, "valgrind", "-q", withoutValues, program)
				require.Contains(t, want.Stdout, ": error\n")
				require.Zero(t, want.Status)

				for _, level := range []string{"none", "local", "full"} {
					got := testprog.RunChecked(t, "--keep-going", "--symbolize=no", "--verify", "--opt="+level, program)
					require.Equal(t, want.Stdout, got.Stdout, level)
					assert.Equal(t, 1, got.Status)
				}
				if i > 0 {
					return
				}
				got := testprog.Run(t, testprog.Hoist(t), "valgrind", "-q", withoutValues, program)
				assert.Equal(t, want.Stdout, got.Stdout)
				assert.Equal(t, requestHeadlines(want.Stderr), requestHeadlines(got.Stderr))

				standalone := filepath.Join(t.TempDir(), "standalone")
				testprog.Output(t, testprog.Hoist(t), "translate", program, "-o", standalone)
				assert.Equal(t, want.Stdout, testprog.Run(t, "env", "HOIST_OPTIONS=keep_going=1", standalone).Stdout)
			})
		}
	}
}

// requestHeadlines returns the distinct headlines of a log of Valgrind's, without the numbers of loss records.
func requestHeadlines(log string) (lines []string) {
	for _, match := range regexp.MustCompile(`(?m)^==\d+== ([A-Z0-9].*?)(?: in loss record.*)?$`).FindAllStringSubmatch(log, -1) {
		if !strings.HasPrefix(match[1], "Thread ") && !strings.HasPrefix(match[1], "Warning:") {
			lines = append(lines, match[1])
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestALibrarysPoolIsCheckedInEveryModule(t *testing.T) {
	t.Parallel()
	library := buildRequests(t, "gcc", "library.c", "-O2", "-shared", "-fPIC")
	program := buildRequests(t, "gcc", "user.c", "-O2", "-Wl,--no-as-needed", library)
	standalone := filepath.Join(t.TempDir(), "standalone")
	testprog.Output(t, testprog.Hoist(t), "translate", program, "-o", standalone)

	assert.Equal(t, testprog.Outcome{Stdout: "done\n"}, testprog.RunChecked(t, "--leak-check=full", "-q", program, "none"))
	for argument, want := range map[string]string{
		"overflow": `(?s)heap-buffer-overflow.*WRITE of size 1.* 0 bytes after 5-byte region.*allocated by.* in take `,
		"freed":    `(?s)heap-use-after-free.* 0 bytes inside of 5-byte region.*freed by.* in give .*previously allocated by.* in take `,
		"double":   `(?s)double-free.* 0 bytes inside of 40-byte region`,
		"copying":  `(?s)heap-buffer-overflow.*WRITE of size 8.*#0 \S+ in strcpy`,
		"leak":     `(?s)Direct leak of 40 byte\(s\) in 1 object.* in take `,
	} {
		for _, got := range []testprog.Outcome{
			testprog.RunChecked(t, "--leak-check=full", program, argument),
			testprog.Run(t, "env", "HOIST_OPTIONS=leak_check=full", standalone, argument),
		} {
			assert.Regexp(t, want, got.Stderr)
			assert.Equal(t, 1, got.Status)
		}
	}

	log := testprog.Run(t, testprog.Hoist(t), "valgrind", withoutValues, program, "overflow").Stderr
	assert.Equal(t, 1, strings.Count(log, "Command: "), "the process begins again unseen")
	assert.Contains(t, log, "ERROR SUMMARY: 1 errors from 1 contexts")
	assert.Equal(t, testprog.Outcome{Stdout: "done\n"}, testprog.RunChecked(t, "--pools=no", program, "overflow"))

	late := buildRequests(t, "gcc", "user.c", "-O2")
	assert.Contains(t, testprog.RunChecked(t, late, "overflow", library).Stderr, "checked only in that library's own code")
	assert.Contains(t, testprog.RunChecked(t, late, "peek", library).Stderr, "heap-buffer-overflow")
	assert.Contains(t, testprog.RunChecked(t, "--pools=yes", late, "overflow", library).Stderr, "heap-buffer-overflow")
}

func TestMessagesArePrintedAsByValgrind(t *testing.T) {
	t.Parallel()
	program := buildRequests(t, "gcc", "messages.c", "-O0")
	words := func(log string) []string {
		return regexp.MustCompile(`(?m)\*\* .*$|messages\.c:\d+`).FindAllString(log, -1)
	}
	want := testprog.Run(t, "valgrind", "-q", program)
	require.Len(t, words(want.Stderr), 5)
	for _, got := range []testprog.Outcome{testprog.RunChecked(t, program), testprog.Run(t, testprog.Hoist(t), "valgrind", "-q", program)} {
		assert.Equal(t, want.Stdout, got.Stdout)
		assert.Equal(t, words(want.Stderr), words(got.Stderr))
		assert.Zero(t, got.Status)
	}
	assert.Regexp(t, "^0\n", testprog.RunChecked(t, "--running-on-valgrind=no", program).Stdout)
}

func TestGLibIsCheckedWithoutTheCostOfPools(t *testing.T) {
	t.Parallel()
	program := buildRequests(t, "gcc", "glib.c", "-O2", testprog.Library(t, "libgobject-2.0.so.0"), testprog.Library(t, "libglib-2.0.so.0"))
	assert.Equal(t, testprog.Outcome{}, testprog.RunChecked(t, "-q", "--leak-check=full", "--errors-for-leak-kinds=definite", program))
	assert.Contains(t, testprog.RunChecked(t, program, "stale").Stderr, "heap-use-after-free")

	const addresses = "ulimit -v 8000000; exec \"$@\"" // too few for the map of hidden bytes
	assert.Equal(t, testprog.Outcome{}, testprog.Run(t, "sh", "-c", addresses, "sh", testprog.Hoist(t), "run", program))

	lost := regexp.MustCompile(`(?:definitely|indirectly|possibly) lost: .*`)
	want := lost.FindAllString(testprog.Run(t, "valgrind", program).Stderr, -1)
	require.Len(t, want, 3)
	assert.Equal(t, want, lost.FindAllString(testprog.Run(t, testprog.Hoist(t), "valgrind", withoutValues, program).Stderr, -1))
}
