package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

var levels = []string{"--opt=none", "--opt=local", "--opt=full"}

// buildWith builds a file of testdata with a compiler and its flags.
func buildWith(t *testing.T, command, source string) string {
	words := strings.Fields(command)
	return testprog.Build(t, words[0], filepath.Join("testdata", source), append(words[1:], "-w")...)
}

// casesOf returns the cases of a program (see heap/cases.h), each with its verdict.
func casesOf(t *testing.T, program string) map[string]string {
	cases := map[string]string{}
	for name := range strings.FieldsSeq(testprog.Output(t, program)) {
		_, cases[name], _ = strings.Cut(name, ":")
	}
	require.NotEmpty(t, cases)
	return cases
}

func TestCrashesAreReportedAndEndAsTheyDoNatively(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, command := range []string{"gcc -O2", "musl-gcc -O1 -static"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			program := buildWith(t, command, "process/crashes.c")
			for name, verdict := range casesOf(t, program) {
				native := testprog.Run(t, program, name)
				for _, flag := range append(levels, "--keep-going") {
					got := testprog.RunChecked(t, flag, "--symbolize=no", "--error-exitcode=0", program, name)
					if verdict != "ok" {
						assert.Regexp(t, "(?s)ERROR: hoist: "+verdict+" on .*#1 .*SUMMARY: hoist: "+verdict, got.Stderr, name)
						got.Stderr = ""
					}
					assert.Equal(t, native, got, "%s %s", flag, name)
				}
			}
		})
	}
}

func TestCrashesUnderOptions(t *testing.T) {
	t.Parallel()
	program := buildWith(t, "gcc -O2", "process/crashes.c")
	asASan := testprog.Run(t, "env", "ASAN_OPTIONS=exitcode=23", "hoist", "run", program, "division:FPE")
	assert.Contains(t, asASan.Stderr, "ERROR: AddressSanitizer: FPE on unknown address")
	assert.Equal(t, 23, asASan.Status)
	assert.Contains(t, testprog.RunChecked(t, "--format=json", program, "division:FPE").Stderr, `{"kind":"FPE"`)
	assert.Zero(t, testprog.RunChecked(t, program, "death_test:SEGV").Status)
	assert.Zero(t, testprog.RunChecked(t, "sh", "-c", program+" division:FPE; test $? = 136").Status)
}

func TestAProgramSeesItselfAndBadPointersAsItDoesNatively(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := buildWith(t, "gcc -O1 -rdynamic", "process/natural.c")
	for name := range casesOf(t, program) {
		assert.NotEmpty(t, testprog.RequireAsNative(t, program, name).Stdout)
	}
}

func TestForks(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.BuildText(t, "gcc", "forks.c", `#include <stdio.h>
		#include <stdlib.h>
		#include <unistd.h>
		#include <sys/wait.h>
		char *volatile block;
		int main(int argc, char **argv) {
			int status, how = argv[1][0];
			if (fork() == 0) {
				if (argc > 2) freopen("/dev/null", "w", stderr);
				block = malloc(8), block[how == 'o' ? 8 : 0] = 1, block = 0;
				(how == '_' ? _exit : exit)(0);
			}
			wait(&status), printf("%d\n", WEXITSTATUS(status)), fclose(stderr);
		}`, "-O1")
	assert.Equal(t, testprog.Outcome{Stdout: "0\n"}, testprog.RunChecked(t, "--leak-check=full", program, "_exit"))

	standalone := program + ".checked"
	testprog.Output(t, "hoist", "translate", program, "-o", standalone)
	for _, command := range [][]string{{"hoist", "run", program}, {standalone}, {"hoist", "run", "sh", "-c", `"$0" "$@"; true`, program}} {
		for how, report := range map[string]string{"exit": "Direct leak of 8 byte", "overflow": "WRITE of size 1"} {
			for _, hidden := range [][]string{{}, {"hidden"}} {
				got := testprog.Run(t, append(append(append([]string{"env", "HOIST_OPTIONS=leak_check=full"}, command...), how), hidden...)...)
				assert.Equal(t, 1, got.Status)
				assert.Equal(t, map[string]string{"exit": "0\n", "overflow": "1\n"}[how], got.Stdout)
				assert.Equal(t, 1, strings.Count(got.Stderr, report), got.Stderr)
				child := regexp.MustCompile(`==(\d+)==ERROR`).FindStringSubmatch(got.Stderr)
				require.NotNil(t, child)
				assert.Contains(t, got.Stderr, "the run fails because of process "+child[1]+" ("+program)
			}
		}
	}
}

func TestTheTranslatorDoesNotInheritLimits(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, limit := range []string{"-d 65536", "-v 300000", "-f 0", "-n 12", "-s 200"} {
		// Each is new to the cache.
		program := testprog.Build(t, "gcc", "../../examples/overflow.c", "-g")
		script := "(ulimit " + limit + "; ulimit -H " + limit[:2] + `; "$0") 2>&1 | cat`
		got := testprog.RunChecked(t, "sh", "-c", script, program)
		assert.Regexp(t, "^"+limit[3:]+"\n=+\n.*heap-buffer-overflow", got.Stdout, limit)
		assert.Equal(t, 1, got.Status, limit)
		assert.Equal(t, limit != "-f 0", strings.Contains(got.Stdout, "overflow.c:"), limit)
	}
}

func TestStaticProgramsWithNoAllocator(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	source, launcher := filepath.Join(t.TempDir(), "launch.go"), filepath.Join(t.TempDir(), "launch")
	require.NoError(t, os.WriteFile(source, []byte(`package main
		import ("os"; "os/exec")
		func main() { c := exec.Command(os.Args[1]); c.Stderr = os.Stderr; c.Run() }`), 0o644))
	testprog.Output(t, "env", "CGO_ENABLED=0", "go", "build", "-ldflags=-s", "-o", launcher, source)
	clean := testprog.RunChecked(t, launcher, "true")
	assert.Regexp(t, "^hoist: .*launch: not checked: it is statically linked and has no malloc.*\n$", clean.Stderr)
	assert.Zero(t, clean.Status)
	faulty := testprog.RunChecked(t, launcher, testprog.Build(t, "gcc", "../../examples/overflow.c"))
	assert.Contains(t, faulty.Stderr, "heap-buffer-overflow")
	assert.Equal(t, 1, faulty.Status)

	bare := testprog.BuildText(t, "gcc", "bare.s", ".globl _start\n_start: mov $231, %eax; mov $7, %edi; syscall\n", "-nostdlib", "-static", "-s")
	assert.Equal(t, 7, testprog.RunChecked(t, bare).Status)
}
