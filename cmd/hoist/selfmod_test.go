package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/bench/workload"
	"hoist/internal/testprog"
)

func TestCodeThatChangesItself(t *testing.T) {
	testprog.SkipIfShort(t)
	// The number of functions that each case changes.
	cases := map[string]int{
		"unchanged": 0, "first-bytes": 1, "read-first": 1, "again-and-again": 1, "save-and-restore": 1, "memcpy": 1, "read": 1,
		"next-instruction": 1, "caller": 1, "nop": 1, "hot": 1, "mapped-over": 1, "unmapped": 1, "threads": 2, "generated": 0,
		"load": 1, "jump": 1, "after-a-call": 1,
	}
	for name, flags := range map[string][]string{
		"pie":      {"-O2", "-s"},
		"fixed":    {"-O0", "-s", "-no-pie"},
		"writable": {"-O2", "-s", "-DWRITABLE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := testprog.Build(t, "gcc", "testdata/selfmod/selfmod.c", append(flags, "-w", "testdata/selfmod/targets.s")...)
			if name == "writable" {
				require.NoError(t, workload.MakeCodeWritable(program))
			}
			for change, functions := range cases {
				native, checked := testprog.Run(t, program, change), testprog.RunChecked(t, program, change)
				assert.Zero(t, native.Status, change)
				assert.Equal(t, native.Stdout, checked.Stdout, change)
				assert.Zero(t, checked.Status, "%s\n%s", change, checked.Stderr)
				assert.Equal(t, functions, strings.Count(checked.Stderr, "no longer checked"), "%s\n%s", change, checked.Stderr)
				assert.Equal(t, functions, strings.Count(checked.Stderr, "\n"), "%s\n%s", change, checked.Stderr)
				assert.Equal(t, "heap-buffer-overflow", hoistVerdict(t, program, change, "overflow"), change)
			}
		})
	}
}
