package callconv_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/callconv"
	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/cfg"
)

func TestSummariesOfAssembly(t *testing.T) {
	prog := fixture.Load(t, testprog.Build(t, "gcc", "testdata/summaries.s", "-shared"))
	summaries := callconv.Summarize(prog)
	for _, c := range expectations(t, "testdata/summaries.s", `(?m)^function (\w+)\t# (.*)$`) {
		assert.Equal(t, c.want, summaries.Of(find(t, prog, c.name)).String(), c.name)
	}
}

func TestAHandlerThatReturnsCountsWhatTheThrowerDid(t *testing.T) {
	prog := fixture.Load(t, testprog.BuildText(t, "g++", "throw.cc", `
		extern "C" {
		__attribute__((noipa)) void thrower(int *p) { if (*p) { delete p; throw 1; } }
		__attribute__((noipa)) int catcher(int *p) { try { thrower(p); } catch (...) { return 1; } return 0; }
		}
		int main() {}`, "-O2"))
	summaries := callconv.Summarize(prog)
	assert.False(t, summaries.Of(find(t, prog, "thrower")).MayFree)
	assert.True(t, summaries.Of(find(t, prog, "catcher")).MayFree)
}

func TestABuiltinFromAnotherLibraryMayFree(t *testing.T) {
	library := testprog.BuildText(t, "gcc", "own.c", "int strlen(void) { return 0; }",
		"-shared", "-w", "-Wl,--default-symver,-soname,libown.so")
	prog := fixture.Load(t, testprog.BuildText(t, "gcc", "user.c", "int strlen(void); int main(void) { return strlen(); }",
		"-fno-builtin", library))
	assert.True(t, callconv.Summarize(prog).Of(find(t, prog, "main")).MayFree)
}

func TestSummariesOfGlibc(t *testing.T) {
	prog := fixture.Load(t, testprog.Library(t, "libc.so.6"))
	summaries := callconv.Summarize(prog)
	for _, name := range []string{"free", "qsort", "printf", "read", "pthread_mutex_unlock", "pthread_spin_lock", "swapcontext", "setcontext", "bsearch"} {
		assert.True(t, summaries.Of(find(t, prog, name)).MayFree, name)
	}
	for _, name := range []string{"malloc", "abs", "toupper", "strsep", "strdup", "sigaddset"} {
		assert.False(t, summaries.Of(find(t, prog, name)).MayFree, name)
	}
	assert.True(t, summaries.Of(find(t, prog, "abort")).NoReturn)
	assert.True(t, summaries.Of(find(t, prog, "swapcontext")).Clobbers.Has(x86.RBX))

	// Compiled code keeps the ABI, and the summaries should be able to prove it.
	unproved := slices.DeleteFunc(slices.Clone(prog.Funcs), func(f *cfg.Func) bool {
		return summaries.Of(f).Clobbers&x86.Regs(x86.RBX, x86.RBP, x86.R12, x86.R15) == 0
	})
	require.Less(t, len(unproved), len(prog.Funcs)/20, unproved)
}
