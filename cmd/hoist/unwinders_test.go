package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

var optLevels = []string{"--opt=none", "--opt=local", "--opt=full"}

func TestUnwindersPassEveryInstruction(t *testing.T) {
	for name, flags := range map[string]string{
		"libgcc":         "-DLOOKS_BEFORE=0",
		"private libgcc": "-DLOOKS_BEFORE=0 -static-libgcc -s",
		"nongnu":         "-DLOOKS_BEFORE=0 -l:libunwind.so.8",
		"LLVM":           "-DLOOKS_BEFORE=1 -l:libunwind.so.1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := testprog.Build(t, "gcc", "testdata/unwinders/stepped.c", strings.Fields("-O2 -fno-builtin -Wl,-z,now "+flags)...)
			want := testprog.Outcome{Stdout: "0 failures\n"}
			assert.Equal(t, want, testprog.Run(t, program))
			for _, level := range optLevels {
				assert.Equal(t, want, testprog.RunChecked(t, level, program), level)
			}
		})
	}
}

func TestUnderACPUProfiler(t *testing.T) {
	t.Parallel()
	program := testprog.Build(t, "g++", "testdata/unwinders/profiled.cc", "-O2", "-l:libprofiler.so.0")
	outcome := testprog.Run(t, "env", "CPUPROFILE_FREQUENCY=4000", testprog.Hoist(t), "run", program)
	assert.Zero(t, outcome.Status, outcome.Stderr)
	assert.Contains(t, outcome.Stderr, "PROFILE: interrupts")
}
