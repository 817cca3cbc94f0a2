package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

func TestStandaloneProgramReadsItsPayload(t *testing.T) {
	t.Parallel()
	const printsItself = `
		#include <stdio.h>
		#include <sys/stat.h>
		#include <unistd.h>
		int main(int argc, char **argv) {
			char real[4096] = "";
			readlink("/proc/self/exe", real, sizeof real - 1);
			const char *names[] = {"/proc/self/exe", real, argv[0]};
			for (int i = 0; i < 3; i++) {
				struct stat s;
				unsigned hash = 0;
				FILE *f = fopen(names[i], "r");
				for (int c; (c = getc(f)) != EOF;)
					hash = hash * 31 + c;
				stat(names[i], &s);
				printf("%u %ld %s\n", hash, s.st_size, fopen(names[i], "r+") ? "writable" : "busy");
			}
		}`
	plain := testprog.BuildText(t, "musl-gcc", "self.c", printsItself, "-static", "-g")
	appended := executable(t, append(contents(t, plain), "payload"...))
	inSection := filepath.Join(t.TempDir(), "section")
	testprog.Output(t, "objcopy", "--add-section", "pydata="+executable(t, []byte("payload")), plain, inSection)
	out := filepath.Join(t.TempDir(), "out")
	for _, program := range []string{appended, inSection} {
		want := testprog.Output(t, program)
		testprog.Output(t, "hoist", "translate", program, "-o", out)
		require.NoError(t, os.Remove(program))
		assert.Equal(t, want, testprog.Output(t, out))
	}
	testprog.Output(t, "hoist", "translate", plain, "-o", out)
	assert.NoFileExists(t, out+".hoist/contents")
}

// Each version of the program runs only with its own version of a library.
func TestKilledTranslationLeavesAWholeProgram(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	build := func(version int) string {
		library := testprog.BuildText(t, "gcc", "library.c", fmt.Sprintf("int version%d = %[1]d;", version), "-shared", "-nostdlib", "-Wl,-soname,library")
		source := fmt.Sprintf(`extern int version%d; void _start(void) { asm("syscall" : : "a"(231), "D"(version%[1]d)); }`, version)
		return testprog.BuildText(t, "gcc", "program.c", source, "-nostdlib", library, "-Wl,-rpath,"+filepath.Dir(library))
	}
	old, new := build(1), build(2)
	folder := t.TempDir()
	out := filepath.Join(folder, "out")
	var versions []int
	for killed := true; killed; {
		testprog.Output(t, "hoist", "translate", old, "-o", out)
		assert.Equal(t, "out\nout.hoist\n", testprog.Output(t, "ls", "-A", folder))
		assert.Equal(t, "ld.so\nlibrary\nsource\n", testprog.Output(t, "ls", "-A", out+".hoist"))

		kill := fmt.Sprintf("inject=/^rename:signal=KILL:when=%d", len(versions)+1)
		killed = testprog.Run(t, "strace", "-o", os.DevNull, "-e", kill, "hoist", "translate", new, "-o", out).Status != 0
		got := testprog.Run(t, out)
		assert.Empty(t, got.Stderr)
		versions = append(versions, got.Status)
		require.Less(t, len(versions), 20)
	}
	assert.Equal(t, []int{1, 2}, slices.Compact(slices.Clone(versions)))
	assert.Greater(t, len(versions), 4, "each file's rename is a place for a kill")
}
