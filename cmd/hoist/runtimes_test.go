package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// assertRunsWithNotice requires native behaviour, and one line more that holds the notice.
func assertRunsWithNotice(t *testing.T, notice string, command ...string) {
	checked := testprog.RunChecked(t, command...)
	assert.Contains(t, checked.Stderr, "not checked: "+notice)
	assert.Equal(t, 1, strings.Count(checked.Stderr, "\n"), checked.Stderr)
	checked.Stderr = ""
	assert.Equal(t, testprog.Run(t, command...), checked)
}

func TestStaticProgramOpensLibraries(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const source = `
		#include <dlfcn.h>
		#include <iconv.h>
		#include <stdio.h>
		int main(int argc, char **argv) {
			int (*use)(int) = dlsym(dlopen(argv[1], RTLD_NOW), "use");
			printf("%d %d %d\n", use(argc > 2), iconv_open("KOI8-R", "UTF-8") != (iconv_t)-1, getc(fopen(argv[1], "re")));
		}`
	const plugin = `
		#include <stdlib.h>
		int use(int slip) { volatile char *block = calloc(7, 1); return block[6 + slip]; }`
	library := testprog.BuildText(t, "gcc", "plugin.c", plugin, "-shared", "-fPIC")
	for _, style := range []string{"-static", "-static-pie"} {
		program := testprog.BuildText(t, "gcc", "opener.c", source, style)
		assert.Equal(t, testprog.Run(t, program, library), testprog.RunChecked(t, program, library), style)
		assert.Contains(t, testprog.RunChecked(t, program, library, "slip").Stderr, "heap-buffer-overflow", style)
	}
}

func TestNamesakeOfAnAllocatorIsKept(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const source = "static int cfree(int n) { return n + 1; }\nint main(void) { return cfree(6); }"
	assert.Equal(t, 7, testprog.RequireAsNative(t, testprog.BuildText(t, "gcc", "namesake.c", source, "-static")).Status)
}

func TestExplicitHeapsAreNamed(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const source = `
		#include <stdlib.h>
		void *mi_heap_new(void), *mi_heap_malloc(void *, size_t), mi_heap_destroy(void *);
		int main(void) {
			void *heap = mi_heap_new();
			free(realloc(mi_heap_malloc(heap, 70), 700)), mi_heap_malloc(heap, 9), mi_heap_destroy(heap);
		}`
	assertRunsWithNotice(t, "the blocks of its explicit heaps", testprog.BuildText(t, "gcc", "heaps.c", source, "-l:libmimalloc.so.2"))
}

// The collectors of both languages find the pointers in a frame by its return address.
func TestCollectedLanguages(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const notice = "a large part of its code"
	assertRunsWithNotice(t, notice, "shellcheck", "--format=gcc", "/usr/bin/zgrep")

	// Without the names of its modules' bounds, only the frame tables show which code is OCaml.
	named, nameless := "/usr/bin/unison-2.52", filepath.Join(t.TempDir(), "unison")
	require.NoError(t, os.WriteFile(nameless, bytes.ReplaceAll(contents(t, named), []byte("code_begin"), []byte("code_xxxxx")), 0o777))
	for _, unison := range []string{named, nameless} {
		const script = `cd "$1"; rm -rf state copy; UNISON=state "$0" /usr/include/linux copy -batch -silent > log; diff -r /usr/include/linux copy`
		assertRunsWithNotice(t, notice, "sh", "-ec", script, unison, t.TempDir())
	}
}
