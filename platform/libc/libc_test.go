package libc_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/platform/libc"
	"hoist/x86"
	"hoist/x86/image"
)

const programs = "../../cmd/hoist/testdata/programs/"

func twins(t *testing.T, path string) (stripped, twin *image.Image) {
	testprog.Output(t, "strip", "-o", path+".stripped", path)
	stripped, err := image.Open(path + ".stripped")
	require.NoError(t, err)
	twin, err = image.Open(path)
	require.NoError(t, err)
	return stripped, twin
}

// bench/systems does the same for other versions of glibc.
func TestNamesAreThoseOfTheUnstrippedTwin(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, command := range []string{
		"gcc libc.c -static -fno-builtin", "gcc lookalikes.c -static-pie", "clang lookalikes.c -static -fuse-ld=lld -Wl,--gc-sections",
		"g++ unwinding.cc -static", "musl-gcc libc.c -static -fno-builtin", "musl-gcc lookalikes.c -static",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(command + " -O2 -w -pthread")
			faults, err := libc.Score(twins(t, testprog.Build(t, words[0], programs+words[1], words[2:]...)))
			require.NoError(t, err)
			assert.Empty(t, faults)
		})
	}
}

func TestMuslsMallocForAProgramThatNeverFrees(t *testing.T) {
	const source = "#include <stdlib.h>\nvoid *volatile p; int main(void) { p = malloc(3); }"
	faults, err := libc.Score(twins(t, testprog.BuildText(t, "musl-gcc", "keeps.c", source, "-O2", "-static")))
	require.NoError(t, err)
	assert.Empty(t, faults)
}

func TestDoubtGivesNoNames(t *testing.T) {
	testprog.SkipIfShort(t)
	const ownAllocator = `#include <stddef.h>
		static char arena[1 << 20], *top = arena;
		void *malloc(size_t n) { top += (n + 15) & -16; return top - ((n + 15) & -16); }
		void *calloc(size_t n, size_t m) { return malloc(n * m); }
		void *realloc(void *p, size_t n) { return p ? NULL : malloc(n); }
		void free(void *p) {}
		int main(void) { return 0; }`
	_, err := libc.Score(twins(t, testprog.BuildText(t, "gcc", "own.c", ownAllocator, "-O1", "-fno-builtin", "-static")))
	assert.ErrorContains(t, err, "neither glibc's allocator nor musl's")

	_, twin := twins(t, testprog.Build(t, "gcc", programs+"lookalikes.c", "-O2", "-w", "-static"))
	for function, want := range map[string]string{
		"free": "no function acts as its free", "valloc": "an entry that is not known", "__libc_setup_tls": "does not start",
	} {
		// The function now starts with an instruction that is not emulated.
		stripped, _ := twins(t, twin.Path)
		at, _ := twin.Offset(twin.Lookup(function).Addr)
		first, err := x86.Decode(twin.Raw[at:], 0)
		require.NoError(t, err)
		raw := bytes.Clone(stripped.Raw)
		copy(raw[at:], bytes.Repeat([]byte{0xf5}, int(first.Len))) // cmc
		changed, err := image.Parse(raw)
		require.NoError(t, err)
		_, err = libc.Score(changed, twin)
		assert.ErrorContains(t, err, want, function)
	}
}
