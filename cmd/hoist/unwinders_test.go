package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

func TestUnwindersPassEveryInstruction(t *testing.T) {
	testprog.SkipIfShort(t)
	llvm := testprog.Library(t, "libunwind.so.1")
	for name, flags := range map[string]string{
		"libgcc":         "-DLOOKS_BEFORE=0",
		"private libgcc": "-DLOOKS_BEFORE=0 -static-libgcc -s",
		"nongnu":         "-DLOOKS_BEFORE=0 -l:libunwind.so.8",
		"LLVM":           "-DLOOKS_BEFORE=1 " + llvm + " -Wl,-rpath," + filepath.Dir(llvm),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := testprog.Build(t, "gcc", "testdata/unwinders/stepped.c", strings.Fields("-O2 -fno-builtin -Wl,-z,now "+flags)...)
			want := testprog.Outcome{Stdout: "0 failures\n"}
			assert.Equal(t, want, testprog.Run(t, program))
			for _, level := range levels {
				assert.Equal(t, want, testprog.RunChecked(t, level, program), level)
			}
		})
	}
}

func TestUnderACPUProfiler(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "g++", "testdata/unwinders/profiled.cc", "-O2", "-l:libprofiler.so.0")
	outcome := testprog.Run(t, "env", "CPUPROFILE_FREQUENCY=4000", testprog.Hoist(t), "run", program)
	assert.Zero(t, outcome.Status, outcome.Stderr)
	assert.Contains(t, outcome.Stderr, "PROFILE: interrupts")
}

func TestLibunwindMayGuessAtFreedMemory(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	checkCases(t, testprog.Build(t, "gcc", "testdata/unwinders/guessed.c", "-O1", "-w", "-l:libunwind.so.8"))
}

func TestStacksPassThroughCodeWithoutUnwindTables(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, command := range []string{"gcc -O0", "gcc -O2 -fstack-clash-protection", "clang -O2", "musl-gcc -O2", "musl-gcc -O2 -static"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(command + " -w -fno-builtin -fno-asynchronous-unwind-tables -fno-optimize-sibling-calls")
			program := testprog.Build(t, words[0], "testdata/unwinders/tableless.c", words[1:]...)
			testprog.RequireAsNative(t, program)
			report := testprog.RunChecked(t, program, "slip").Stderr
			const callers = `#\d+ \w+ in large\b.*\n.* in variable\b.*\n.* in by_hand\b.*\n.* in rarely\b.*\n.* in main\b`
			for _, top := range []string{"READ of size 1 .*", "freed by .*\n.* in free .*", "allocated by .*\n.* in malloc .*\n.* in _*strdup .*"} {
				assert.Regexp(t, top+`\n +`+callers, report)
			}
		})
	}
}

// A thread may be cancelled while the loader binds a function for it.
func TestUnwindingPassesThroughTheLoader(t *testing.T) {
	t.Parallel()
	library := testprog.BuildText(t, "gcc", "lazy.c", `#include <pthread.h>
		static void *choose(void) { pthread_exit(0); }
		int lazy(void) __attribute__((ifunc("choose")));`, "-shared", "-fPIC")
	program := testprog.BuildText(t, "gcc", "main.c", `#include <pthread.h>
		#include <stdio.h>
		int lazy(void);
		static void clean(int *unused) { puts("cleaned"); }
		static void *run(void *unused) { int guard __attribute__((cleanup(clean))) = 0; lazy(); return 0; }
		int main(void) { pthread_t id; pthread_create(&id, 0, run, 0); pthread_join(id, 0); }`, library, "-fexceptions", "-pthread", "-Wl,-z,lazy")
	assert.Equal(t, "cleaned\n", testprog.RequireAsNative(t, program).Stdout)
	assert.Equal(t, "cleaned\n", testprog.RunChecked(t, undefined, program).Stdout)
}
