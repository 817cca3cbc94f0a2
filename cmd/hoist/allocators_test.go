package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

func TestReleasesOfAnotherTypeMatchASan(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const build = "g++ -O2 -std=c++17"
	program, oracle := buildWith(t, build, "heap/types.cc"), buildWith(t, build+" -fsanitize=address", "heap/types.cc")
	static := buildWith(t, build+" -static", "heap/types.cc")
	for name, want := range casesOf(t, program) {
		asan := testprog.Run(t, "env", "ASAN_OPTIONS=allocator_may_return_null=1:symbolize=0", oracle, name).Stderr
		assert.Equal(t, want != "ok", strings.Contains(asan, "ERROR: AddressSanitizer: "+want), "%s\n%s", name, asan)
		for _, level := range levels {
			assert.Equal(t, want, hoistVerdict(t, level, "--symbolize=no", program, name), "%s %s", level, name)
		}
		assert.Equal(t, want, hoistVerdict(t, "--symbolize=no", static, name), "static %s", name)
	}
	const missingDestructor = "no_virtual_destructor:new-delete-type-mismatch"
	assert.Contains(t, testprog.RunChecked(t, program, missingDestructor).Stderr, "allocated type has 48 bytes")
	assert.Equal(t, testprog.Outcome{}, testprog.Run(t, "env", "ASAN_OPTIONS=new_delete_type_mismatch=0", "hoist", "run", program, missingDestructor))
}

// The block that the library's operator gets from malloc, once a handler has made room, is still one for delete.
func TestNewSucceedsAfterItsHandler(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.BuildText(t, "g++", "handler.cc", `#include <new>
		#include <cstdio>
		#include <sys/resource.h>
		void limit(rlim_t bytes) { rlimit l = {bytes, RLIM_INFINITY}; setrlimit(RLIMIT_AS, &l); }
		int main() {
			std::set_new_handler([] { puts("handler"), limit(RLIM_INFINITY); });
			limit(500 << 20);
			char *volatile block = new char[1 << 30];
			delete[] block;
		}`, "-O1")
	assert.Equal(t, "handler\n", testprog.RequireAsNative(t, program).Stdout)
}

// A program's own operators may be inlined, so that new seems to meet free.
func TestOwnOperatorsInAStaticProgram(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	testprog.RequireAsNative(t, testprog.BuildText(t, "g++", "own.cc", `#include <cstdlib>
		__attribute__((noinline)) void *operator new(size_t n) { return malloc(n); }
		void operator delete(void *p, size_t) noexcept { free(p); }
		int main() { int *volatile p = new int; delete p; }`, "-O2", "-static", "-w"))
}

func TestSizedFree(t *testing.T) {
	t.Parallel()
	library := testprog.BuildText(t, "gcc", "sized.c", `char arena[1 << 16], *next = arena;
		void *malloc(long n) { return (next += n + 15 & -16) - (n + 15 & -16); }
		void *aligned_alloc(long alignment, long n) { return malloc(n); }
		void free(void *p) {}
		void free_sized(void *p, long n) {}
		void free_aligned_sized(void *p, long alignment, long n) {}`, "-shared", "-fPIC", "-w")
	program := testprog.BuildText(t, "gcc", "main.c", `#include <stdlib.h>
		int main(int argc, char **argv) {
			free_sized(malloc(10), 10L + (argc == 2));
			free_aligned_sized(aligned_alloc(32, 64), argc == 3 ? 16L : 32L, 64L + (argc == 4));
		}`, "-w", library)
	assert.Equal(t, "ok", hoistVerdict(t, program))
	for _, args := range []string{"size", "another alignment", "size with alignment"} {
		assert.Equal(t, "new-delete-type-mismatch", hoistVerdict(t, append([]string{program}, strings.Fields(args)...)...), args)
	}
}

func TestNegativeSizesGetAWarning(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.BuildText(t, "g++", "negative.cc", `#include <cstdlib>
		#include <new>
		volatile long n = -8;
		int main() {
			for (int i = 0; i < 3; i++) if (malloc(n)) return 1;
			return calloc(n, 4) || realloc(malloc(1), n) || aligned_alloc(64, n) || operator new[](n, std::nothrow);
		}`, "-w")
	got := testprog.RunChecked(t, program)
	assert.Zero(t, got.Status)
	assert.Len(t, regexp.MustCompile(`(?s)WARNING: hoist: negative-allocation-size[^\n]* -8 .*? in main `).FindAllString(got.Stderr, -1), 5, got.Stderr)
	assert.NotContains(t, got.Stderr, "ERROR")
	assert.Contains(t, testprog.RunChecked(t, "--format=json", program).Stderr, `"warning":true`)
	known := suppressionsIn(t, testprog.RunChecked(t, "--gen-suppressions=all", program))
	assert.Equal(t, testprog.Outcome{}, testprog.RunChecked(t, known, program))
}

func TestOddArgumentsFollowTheAllocatorInUse(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, command := range []string{"gcc", "gcc -static", "musl-gcc", "musl-gcc -static", "gcc -l:libjemalloc.so.2"} {
		testprog.RequireAsNative(t, buildWith(t, command+" -fno-builtin", "heap/dialects.c"))
	}
}

func TestGlibcsDebuggingAllocatorIsReplaced(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.BuildText(t, "gcc", "usable.c", `#include <malloc.h>
		int main(int argc, char **argv) { char *p = malloc(10); p[malloc_usable_size(p) - 2 + argc] = 1; free(p); }`)
	for _, setting := range []string{"MALLOC_CHECK_=3", "UNRELATED=1"} {
		command := []string{"env", "LD_PRELOAD=libc_malloc_debug.so.0", setting, program}
		assert.Equal(t, "ok", hoistVerdict(t, command...))
		assert.Equal(t, "heap-buffer-overflow", hoistVerdict(t, append(command, "slip")...))
	}
}

func TestInlinedAllocators(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, command := range []string{"gcc -O2 -w -fno-builtin", "clang -O1 -w -fno-builtin -s -fno-pie -no-pie"} {
		checkCases(t, buildProgram(t, "inlined.c", command+" -DINLINE=0"))
		checkCases(t, buildProgram(t, "inlined.c", command+" -DINLINE=1"))

		program := buildProgram(t, "inlined.c", command+" -DINLINE=2")
		got := testprog.RunChecked(t, program, "uses")
		assert.Regexp(t, "^hoist: .*: not checked: the blocks of its own allocator, which is inlined .*\n$", got.Stderr)
		got.Stderr = ""
		assert.Equal(t, testprog.Run(t, program, "uses"), got)
	}
}

func TestTheLibrariesOwnBlocksAreNotShown(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const source = `#include <cstdio>
		#include <clocale>
		#include <iostream>
		#include <unistd.h>
		struct Item { ~Item() { puts(""); } } *volatile none;
		int main(int argc, char **argv) {
			std::cout << "text\n";
			if (argc == 2) none = new Item[argc - 2];
			if (argc == 3) _exit(0);
		}`
	for _, link := range []string{"-pie", "-static"} {
		program := testprog.BuildText(t, "g++", "own.cc", source, link)
		check := func(args ...string) testprog.Outcome {
			return testprog.RunChecked(t, append([]string{"--leak-check=full", "--show-leak-kinds=all", program}, args...)...)
		}
		assert.Equal(t, testprog.Outcome{Stdout: "text\n"}, check(), link)
		assert.Equal(t, testprog.Outcome{}, check("without", "flushing"), link)
		held := check("an empty array")
		assert.Contains(t, held.Stderr, "still reachable: 8 bytes in 1 blocks")
		assert.NotContains(t, held.Stderr, "ERROR")
		assert.Zero(t, held.Status)
	}
}

func TestValgrindsNamesForFunctionsSuppress(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := buildWith(t, "gcc -g -fno-builtin -pthread", "workflow/synonyms.c")
	flags := []string{"-q", "--leak-check=full", program}
	theirs := suppressionsIn(t, runValgrind(t, append([]string{"--num-callers=50", "--gen-suppressions=all"}, flags...)...))
	assert.Equal(t, testprog.Outcome{}, testprog.RunChecked(t, append([]string{theirs}, flags...)...))

	ofMalloc := "--suppressions=" + saveText(t, "{\nname\nMemcheck:Leak\nfun:malloc\nfun:resizes\n}\n")
	rest := testprog.RunChecked(t, append([]string{ofMalloc, "--keep-going"}, flags...)...).Stderr
	assert.NotContains(t, rest, "leak of 101 byte")
	assert.Contains(t, rest, "leak of 102 byte")
}
