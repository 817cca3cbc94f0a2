package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

var summaryLine = regexp.MustCompile(`(?m)^SUMMARY: hoist: (\S+)`)

// hoistVerdict returns the kind of error that a checked run reports, or "ok".
func hoistVerdict(t *testing.T, argv ...string) string {
	t.Helper()
	outcome := testprog.RunChecked(t, argv...)
	if m := summaryLine.FindStringSubmatch(outcome.Stderr); m != nil {
		assert.Equal(t, 1, outcome.Status)
		return m[1]
	}
	assert.Zero(t, outcome.Status, outcome.Stderr)
	assert.Empty(t, outcome.Stderr)
	return "ok"
}

// valgrindVerdict translates Valgrind's first report into hoist's terms.
func valgrindVerdict(t *testing.T, argv ...string) string {
	t.Helper()
	valgrind := []string{
		"valgrind", "-q", "--undef-value-errors=no", "--exit-on-first-error=yes", "--error-exitcode=1",
		"--read-inline-info=no", "--extra-debuginfo-path=/nonexistent", "--vgdb=no",
	}
	report := testprog.Run(t, append(valgrind, argv...)...).Stderr
	has := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(report) }
	switch {
	case report == "":
		return "ok"
	case has(`Mismatched free`):
		return "alloc-dealloc-mismatch"
	case has(`Invalid free`) && has(`is 0 bytes inside a block of size \S+ free'd`):
		return "double-free"
	case has(`Invalid free`):
		return "bad-free"
	case has(`inside a block of size \S+ free'd`):
		return "heap-use-after-free"
	case has(`Invalid (read|write)|unaddressable byte`):
		return "heap-buffer-overflow"
	}
	return report
}

func TestVerdictsMatchValgrind(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, source := range []struct{ compiler, file string }{{"gcc", "errors.c"}, {"g++", "errors.cc"}} {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(source.file+level, func(t *testing.T) {
				t.Parallel()
				program := testprog.Build(t, source.compiler, "testdata/heap/"+source.file, level, "-s", "-w")
				cases := strings.Fields(testprog.Output(t, program))
				require.NotEmpty(t, cases)
				for _, name := range cases {
					_, want, _ := strings.Cut(name, ":")
					assert.Equal(t, want, valgrindVerdict(t, program, name), "Valgrind on %s", name)
					for _, opt := range levels {
						assert.Equal(t, want, hoistVerdict(t, opt, program, name), "%s on %s", opt, name)
					}
				}
			})
		}
	}
}

func TestReachOfTheHeap(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/reach.c", "-O2", "-s", "-w")
	for name := range strings.FieldsSeq(testprog.Output(t, program)) {
		_, want, _ := strings.Cut(name, ":")
		assert.Equal(t, want, hoistVerdict(t, program, name), name)
	}
	assert.Equal(t, "ok", hoistVerdict(t, "--malloc-fill=0", "env", "FILL=0", program, "filled:ok"))
	assert.Equal(t, "ok", hoistVerdict(t, "--malloc-fill=0x41", "env", "FILL=65", program, "filled:ok"))
	assert.Equal(t, "ok", hoistVerdict(t, "env", "MALLOC_PERTURB_=5", "FILL=250", program, "filled:ok"))
	assert.Equal(t, "ok", hoistVerdict(t, "-q", "--leak-check=full", program, "exit_during_realloc:ok"))
	for _, name := range []string{"stale_200000:heap-use-after-free", "stale_3000000:heap-use-after-free", "far_250000:heap-buffer-overflow"} {
		assert.Zero(t, testprog.RunChecked(t, "--keep-going", "--error-exitcode=0", program, name).Status, name)
	}
}

// Every access that has a byte outside its block is an error, but for Valgrind's exception.
func TestExactAtBothEnds(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/edges.c", "-O2", "-s")
	for _, width := range []int{1, 2, 4, 8, 16, 32} {
		for _, size := range []int{64, 65} {
			for _, offset := range []int{-width, 1 - width, -1, 0, size - width, size - width + 1, size - 1, size} {
				for _, op := range []string{"load", "store"} {
					inside := offset >= 0 && offset+width <= size
					partialLoad := op == "load" && width >= 4 && offset%width == 0 && offset >= 0 && offset < size
					argv := []string{program, strconv.Itoa(width), op, strconv.Itoa(size), strconv.Itoa(offset)}
					outcome := testprog.RunChecked(t, argv...)
					if inside || partialLoad {
						assert.Equal(t, testprog.Outcome{}, outcome, "%v", argv[1:])
						continue
					}
					access := map[string]string{"load": "READ", "store": "WRITE"}[op]
					assert.Contains(t, outcome.Stderr, fmt.Sprintf("%s of size %d at", access, width), "%v", argv[1:])
					position := fmt.Sprintf("%d bytes after %d-byte region", max(offset-size, 0), size)
					if offset < 0 {
						position = fmt.Sprintf("%d bytes before %d-byte region", -offset, size)
					}
					assert.Contains(t, outcome.Stderr, position, "%v", argv[1:])
				}
			}
		}
	}
}

// The stacks of a stripped program must be those that addr2line finds in the build with symbols.
func TestStacksLeadToTheOriginalCode(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"-O2"}, {"-O0"}, {"-O2", "-no-pie"}} {
		program := testprog.Build(t, "gcc", "testdata/heap/deep.c", flags...)
		stripped := program + ".stripped"
		testprog.Output(t, "strip", "-o", stripped, program)

		report := testprog.RunChecked(t, stripped).Stderr
		assert.Contains(t, report, "WRITE of size 4 at")
		assert.Contains(t, report, "is located 12 bytes inside of 40-byte region")
		stacks := regexp.MustCompile(`freed by thread T0 here:|previously allocated by thread T0 here:`).Split(report, -1)
		require.Len(t, stacks, 3, report)
		for i, chain := range []string{"misuse", "release", "allocate"} {
			args := []string{"-f", "-e", program}
			for _, frame := range regexp.MustCompile(`#\d+ .*\.stripped\+(0x[0-9a-f]+)\)`).FindAllStringSubmatch(stacks[i], -1) {
				args = append(args, frame[1])
			}
			lines := strings.Split(testprog.Output(t, "addr2line", args...), "\n")
			require.Greater(t, len(lines), 2*8, report)
			for depth := range 8 {
				assert.Equal(t, chain+strconv.Itoa(depth), lines[2*depth], "%v\n%s", flags, report)
			}
		}
		assert.Regexp(t, `#0 \S+ in (__libc_|__GI_+libc_)?free `, stacks[1])
		assert.Regexp(t, `#1 \S+ in allocate0 `, testprog.RunChecked(t, program).Stderr)
	}
}

// Remembered stacks must be told apart by every frame, also where frames change their size.
func TestSimilarStacksAreToldApart(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	leak := regexp.MustCompile(`(?s)leak of (\d+) byte\(s\) in (\d+) object.*?\n\n`)
	turn := regexp.MustCompile(` in (left|right|grown) `)
	for _, level := range []string{"-O0", "-O2"} {
		program := testprog.Build(t, "gcc", "testdata/heap/paths.c", level)
		report := testprog.Run(t, testprog.Hoist(t), "run", "--leak-check=full", program).Stderr
		groups := leak.FindAllStringSubmatch(report, -1)
		require.Len(t, groups, 243, report)
		for _, group := range groups {
			path, turns := 1, turn.FindAllStringSubmatch(group[0], -1)
			for _, name := range turns[:len(turns)-1] {
				path = 3*path + slices.Index([]string{"left", "right", "grown"}, name[1])
			}
			assert.Equal(t, []string{strconv.Itoa(20 * path), "20"}, group[1:], group[0])
		}
	}
}

// Short calls of string functions are proved by a few probes, which must leave no room for a redzone.
func TestStringFunctionsAtEveryShortLength(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/heap/spans.c", "-O1", "-fno-builtin")
	for _, definedness := range []string{"--undef-value-errors=no", undefined} {
		assert.Equal(t, "done\n", testprog.Run(t, testprog.Hoist(t), "run", "--symbolize=false", definedness, program).Stdout, definedness)
	}
}
