package summary_test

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
	for name, want := range fixture.Expectations(t, "testdata/summaries.s", `(?m)^function (\w+)\t# (.*)$`) {
		assert.Equal(t, want, summaries.Of(fixture.Find(t, prog, name)).String(), name)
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
	assert.False(t, summaries.Of(fixture.Find(t, prog, "thrower")).MayFree)
	assert.True(t, summaries.Of(fixture.Find(t, prog, "catcher")).MayFree)
}

func TestNamesakesOfLibraryFunctionsPromiseNothing(t *testing.T) {
	const own = "int log(void) { return 0; } int valloc(void) { return 0; }"
	const user = "int log(void), valloc(void); int logs(void) { return log(); } int gets_one(void) { return valloc(); } int main(void) {}"
	for name, c := range map[string]struct{ compiler, linking string }{
		"versioned":   {"gcc", "-Wl,--default-symver,-soname,libown.so"},
		"unversioned": {"gcc", "-Wl,-soname,libown.so"},
		"musl":        {"musl-gcc", "-Wl,-soname,libown.so"},
	} {
		library := testprog.BuildText(t, c.compiler, "own.c", own, "-shared", "-w", c.linking)
		prog := fixture.Load(t, testprog.BuildText(t, c.compiler, "user.c", user, "-O2", "-fno-builtin", library))
		summaries := callconv.Summarize(prog)
		for _, caller := range []string{"logs", "gets_one"} {
			assert.Equal(t, "may free or synchronise; clobbers what the ABI allows", summaries.Of(fixture.Find(t, prog, caller)).String(), "%s: %s", name, caller)
		}
	}
}

func TestTheCLibraryIsKnownHoweverItIsLinked(t *testing.T) {
	const source = `#include <malloc.h>
		#include <string.h>
		void *gets_one(size_t n) { return malloc(n); }
		size_t measures(char *s) { return strlen(s); }
		__attribute__((noipa)) static void *valloc_(size_t n) __asm__("valloc");
		static void *valloc_(size_t n) { return malloc(n / 8); }
		int main(int argc, char **argv) { free(valloc_(argc)); }`
	for _, command := range [][]string{{"gcc"}, {"gcc", "-static"}, {"gcc", "-static-pie"}, {"musl-gcc"}, {"musl-gcc", "-static"}} {
		prog := fixture.Load(t, testprog.BuildText(t, command[0], "user.c", source, append(command[1:], "-O2")...))
		summaries := callconv.Summarize(prog)
		assert.Equal(t, x86.RDI, summaries.Of(fixture.Find(t, prog, "gets_one")).Fresh.Size, command)
		assert.False(t, summaries.Of(fixture.Find(t, prog, "measures")).MayFree, command)

		main := fixture.Find(t, prog, "main")
		firstCall := slices.IndexFunc(main.Insts, func(in x86.Inst) bool { return in.IsCall() })
		assert.Zero(t, summaries.At(main, cfg.InstID(firstCall)).Fresh, "%v: the program's own valloc", command)
	}
}

func TestSummariesOfGlibc(t *testing.T) {
	prog := fixture.Load(t, testprog.Library(t, "libc.so.6"))
	summaries := callconv.Summarize(prog)
	for _, name := range []string{"free", "qsort", "printf", "read", "pthread_mutex_unlock", "pthread_spin_lock", "swapcontext", "setcontext", "bsearch"} {
		assert.True(t, summaries.Of(fixture.Find(t, prog, name)).MayFree, name)
	}
	for _, name := range []string{"malloc", "abs", "toupper", "strsep", "strdup", "sigaddset"} {
		assert.False(t, summaries.Of(fixture.Find(t, prog, name)).MayFree, name)
	}
	assert.True(t, summaries.Of(fixture.Find(t, prog, "abort")).NoReturn)
	assert.True(t, summaries.Of(fixture.Find(t, prog, "swapcontext")).Clobbers.Has(x86.RBX))

	// Compiled code keeps the ABI, and the summaries should be able to prove it.
	unproved := slices.DeleteFunc(slices.Clone(prog.Funcs), func(f *cfg.Func) bool {
		return summaries.Of(f).Clobbers&x86.Regs(x86.RBX, x86.RBP, x86.R12, x86.R15) == 0
	})
	require.Less(t, len(unproved), len(prog.Funcs)/20, unproved)
}
