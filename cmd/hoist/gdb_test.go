package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// buildForGDB returns a program and its library.
func buildForGDB(t *testing.T, compiler string, flags ...string) (program, library string) {
	library = testprog.Build(t, compiler, "testdata/gdb/store.c", slices.Concat(flags, []string{"-shared", "-fPIC"})...)
	return testprog.Build(t, compiler, "testdata/gdb/main.c", slices.Concat(flags, []string{library})...), library
}

// gdbSession returns what gdb prints after the command "echo START", without what differs in a
// translation: addresses, the numbers of frames and breakpoints, and hoist's own frames.
func gdbSession(t *testing.T, commands []string, target ...string) string {
	argv := []string{"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set debug-file-directory /nonexistent", "-iex", "set breakpoint pending on"}
	for _, command := range commands {
		argv = append(argv, "-ex", command)
	}
	outcome := testprog.Run(t, append(argv, target...)...)
	require.NotContains(t, outcome.Stderr, "Dwarf Error")
	_, shown, found := strings.Cut(outcome.Stdout, "START")
	require.True(t, found, outcome.Stderr)
	return regexp.MustCompile(`(?m)^#\d+ +\S+ in hoist.*\n.*\n|^#\d+ +(0x\w+ in )?|Thread .* hit |Breakpoint [\d.]+, |0x\w+( in )?|^ +sum = .*\n`).ReplaceAllString(shown, "")
}

var (
	showStack = []string{"echo START", "backtrace -full"}
	atError   = append([]string{"break hoist_report", "run"}, showStack...)
	atStore   = append([]string{"break store.c:8", "ignore 1 4", "run"}, showStack...)
	walk      = []string{
		"break main.c:24", "run", "echo START", "next", "print count", "step", "next", "break store.c:9",
		"continue", "print *at", "print stores", "print scale", "delete", "finish", "info locals", "tbreak main.c:16", "continue", "print cells[0] + i", "next",
	}
)

// gdb itself, on the original program, is the oracle.
func TestGDBShowsWhatItShowsNatively(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, build := range []string{
		"gcc -O0 -gdwarf-5", "gcc -O0 -gdwarf-2 -gstrict-dwarf", "gcc -O2 -gdwarf-4", "gcc -O2 -gdwarf-5 -gz",
		"clang -O0 -gdwarf-4", "clang -O2 -gdwarf-4", "clang -O2 -gdwarf-5 -ffunction-sections",
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build)
			program, _ := buildForGDB(t, words[0], words[1:]...)
			checked := []string{"--args", testprog.Hoist(t), "run", program}
			want := gdbSession(t, atStore, program)
			require.Contains(t, want, "=2.5")
			require.Contains(t, want, "i = 4")
			got := gdbSession(t, atError, checked...)
			if words[1] == "-O2" { // the store itself may count as a part of the line before
				got = strings.Replace(got, "store.c:7", "store.c:8", 1)
			}
			assert.Equal(t, want, got)
			want = gdbSession(t, walk, program)
			require.Contains(t, want, ", y = 7}")
			assert.Equal(t, want, gdbSession(t, walk, checked...))
		})
	}
}

func TestGDBFindsSeparateDebugFiles(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program, library := buildForGDB(t, "gcc", "-O0", "-g")
	want := gdbSession(t, atStore, program)
	testprog.Output(t, "dwz", "-m", program+".shared", program, library)
	for _, path := range []string{program, library} {
		testprog.Output(t, "objcopy", "--only-keep-debug", path, path+".debug")
		testprog.Output(t, "objcopy", "--strip-all", "--remove-section=.gnu_debugaltlink", "--add-gnu-debuglink="+path+".debug", path)
	}
	assert.Equal(t, want, gdbSession(t, atError, "--args", testprog.Hoist(t), "valgrind", program))
}

// At a crash the registers come from the signal, and a leaf has its locals below rsp.
func TestGDBReadsACoreOfAStandaloneProgram(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, level := range []string{"-O0", "-O2"} {
		program := testprog.Build(t, "musl-gcc", "testdata/gdb/main.c", "testdata/gdb/store.c", "-static", "-g", level)
		checked, core := program+".checked", filepath.Join(t.TempDir(), "core")
		testprog.Output(t, testprog.Hoist(t), "translate", program, "-o", checked)
		// The caller may be in its exact copy, whose calls DWARF has no entries for.
		showStack := append([]string{"set print entry-values no"}, showStack...)
		want := gdbSession(t, append([]string{"run"}, showStack...), "--args", program, "crash")
		require.Contains(t, want, "=2.5")
		save := []string{"set environment HOIST_OPTIONS=abort_on_error=1", "handle SIGSEGV nostop", "run", "echo START", "gcore " + core}
		gdbSession(t, save, "--args", checked, "crash")
		assert.Equal(t, want, gdbSession(t, showStack, checked, core), level)
	}
}

func TestDamagedDWARFIsLeftOut(t *testing.T) {
	t.Parallel()
	program := testprog.Build(t, "musl-gcc", "testdata/gdb/main.c", "testdata/gdb/store.c", "-static", "-g", "-O2")
	junk := filepath.Join(t.TempDir(), "junk")
	require.NoError(t, os.WriteFile(junk, []byte("junk"), 0o644))
	testprog.Output(t, "objcopy", fmt.Sprintf("--update-section=.debug_loclists=%s", junk), program)
	assert.Contains(t, testprog.Output(t, testprog.Hoist(t), "translate", program, "-o", program+".checked"), "no source lines for gdb: its DWARF is damaged")
	assert.Contains(t, testprog.Run(t, program+".checked").Stderr, "heap-buffer-overflow")
}
