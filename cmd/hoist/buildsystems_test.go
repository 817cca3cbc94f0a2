package main

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// Each build system runs the planted project's tests under $VALGRIND: all of them, and then only the one with no error.
var buildSystems = []struct {
	name, build, all, clean string
	findings                string // matches its verdicts and its counts of defects
	want                    []string
}{
	{
		name:     "ctest",
		build:    `cmake -S . -B b -DMEMORYCHECK_COMMAND="$VALGRIND" && cmake --build b`,
		all:      `cd b && ctest -T memcheck --overwrite MemoryCheckCommand="$VALGRIND"`,
		clean:    `cd b && ctest -T memcheck --overwrite MemoryCheckCommand="$VALGRIND" -R clean`,
		findings: `(?m)\w+ \.+ +Defects: \d+|^[A-Z][\w ]+ - \d+$|\d+% tests passed`,
		want:     []string{"Memory Leak - 2", "IPW - 1", "FIM - 2"},
	},
	{
		name:     "meson",
		build:    `meson setup b && ninja -C b`,
		all:      `meson test -C b --num-processes=1 -v --no-rebuild --wrap="$VALGRIND --leak-check=full --error-exitcode=1"`,
		clean:    `meson test -C b --num-processes=1 -v --no-rebuild --wrap="$VALGRIND --leak-check=full --error-exitcode=1" clean`,
		findings: `\w+ +(OK|FAIL)|(Ok|Fail): +\d+|ERROR SUMMARY: .*`,
		want:     []string{"ERROR SUMMARY: 3 errors from 1 contexts (suppressed: 0 from 0)"},
	},
	{
		name:     "automake",
		build:    `autoreconf -i && ./configure CFLAGS=-g VALGRIND="$VALGRIND" --enable-valgrind && make check TESTS=`,
		all:      `make check-valgrind VALGRIND="$VALGRIND"; status=$?; cat *_test.log; exit $status`,
		clean:    `make check-valgrind VALGRIND="$VALGRIND" TESTS=clean_test`,
		findings: `(?m)^(PASS|FAIL): \w+|ERROR SUMMARY: .*`,
		want:     []string{"PASS: clean_test", "FAIL: overflow_test", "FAIL: leaks_test"},
	},
}

func TestBuildSystemsGetValgrindsVerdicts(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, system := range buildSystems {
		t.Run(system.name, func(t *testing.T) {
			t.Parallel()
			dir, link := t.TempDir(), valgrindLink(t)
			require.NoError(t, os.CopyFS(dir, os.DirFS(plantedProject)))
			run := func(tool, script string) (status int, findings []string, output string) {
				outcome := testprog.Run(t, "env", "-C", dir, "VALGRIND="+tool, "sh", "-c", "exec 2>&1; "+script)
				findings = regexp.MustCompile(system.findings).FindAllString(outcome.Stdout, -1)
				slices.Sort(findings)
				return outcome.Status, findings, outcome.Stdout
			}
			// Configured with hoist, Automake must find that it has no tool but Memcheck.
			status, _, output := run(link, system.build)
			require.Zero(t, status, output)
			for _, script := range []string{system.all, system.clean} {
				wantStatus, want, _ := run("/usr/bin/valgrind", script)
				status, got, output := run(link, script)
				assert.Equal(t, wantStatus, status, output)
				if assert.Equal(t, want, got, output); script == system.all {
					assert.Subset(t, got, system.want)
				} else {
					assert.Zero(t, status)
					assert.NotEmpty(t, got)
				}
			}
		})
	}
}
