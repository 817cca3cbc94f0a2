package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

// Each case is wrong at its offset, and right at 8.
var misalignedCases = []struct {
	name   string
	offset int
	access string
}{
	{"load_u16", 1, "READ of size 2"}, {"store_u16", 3, "WRITE of size 2"},
	{"load_u32", 2, "READ of size 4"}, {"store_u32", 1, "WRITE of size 4"},
	{"load_u64", 4, "READ of size 8"}, {"store_u64", 7, "WRITE of size 8"},
	{"load_float", 2, "READ of size 4"}, {"store_float", 2, "WRITE of size 4"},
	{"load_double", 4, "READ of size 8"}, {"store_double", 4, "WRITE of size 8"},
	{"load_extended", 4, "READ of size 10"}, {"store_extended", 4, "WRITE of size 10"},
	{"locked", 2, "WRITE of size 4"}, // across a cache line
	{"loop", 2, "READ of size 4"},
	{"drift", 1, "READ of size 4"},
	{"flags_live", 4, "READ of size 8"},
	{"repeated", 2, "WRITE of size 4"},
	{"through_fs", 4, "READ of size 8"},
	{"fixed", 2, "READ of size 8"},
}

func TestStrictAlignment(t *testing.T) {
	testprog.SkipIfShort(t)
	spaces := []string{"heap", "stack", "global", "thread"}
	for _, optimisation := range []string{"-O0", "-O2"} {
		program := testprog.Build(t, "gcc", "testdata/alignment/cases.c", optimisation)
		for l, level := range levels {
			t.Run(optimisation+level, func(t *testing.T) {
				t.Parallel()
				run := func(flag string, args ...string) testprog.Outcome {
					return testprog.RunChecked(t, append([]string{level, "--align=strict", flag, program}, args...)...)
				}
				for i, c := range misalignedCases {
					outcome := run("--", c.name, spaces[(i+l)%len(spaces)], strconv.Itoa(c.offset))
					assert.Equal(t, 1, outcome.Status, c.name)
					assert.Regexp(t, fmt.Sprintf(`misaligned-access on .*\n%s at 0x[0-9a-f]{9,}%x .*\n +#0 \S+ in %s `,
						c.access, lastDigit(c.name, c.offset), c.name), outcome.Stderr)
				}
				for _, space := range spaces {
					assert.Equal(t, testprog.Run(t, program, "all", space, "8"), run("--", "all", space, "8"))
					assert.Equal(t, testprog.Run(t, program, "legal", space, "3"), run("--", "legal", space, "3"))
				}

				all := run("--keep-going", "all", "heap", "1")
				assert.Equal(t, testprog.Run(t, program, "all", "heap", "1").Stdout, all.Stdout)
				assert.Equal(t, len(misalignedCases)+1, strings.Count(all.Stderr, "ERROR: hoist: misaligned-access"), "flags_live has two")
				assert.Contains(t, run("--", "store_u64", "heap", "250").Stderr, "ERROR: hoist: heap-buffer-overflow")
			})
		}
	}
}

// lastDigit returns the last hexadecimal digit of the address at which a case goes wrong.
func lastDigit(name string, offset int) int {
	return (offset + map[string]int{"locked": 60, "drift": 20}[name]) % 16
}
