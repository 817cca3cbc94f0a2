package bench

import (
	"crypto/sha256"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

func shell(script string) Command { return Command{Argv: []string{"sh", "-c", script}} }

func TestRunRecordsHowACommandEnds(t *testing.T) {
	input := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(input, []byte("in "), 0o644))
	c := shell(`cat; echo $WORD; echo complaint >&2; exit 7`)
	c.Env, c.Input = []string{"WORD=out"}, input
	sample, err := c.Run()
	require.NoError(t, err)
	assert.Equal(t, 7, sample.Status)
	assert.Equal(t, sha256.Sum256([]byte("in out\n")), sample.Output)
	_, err = c.Succeed()
	assert.ErrorContains(t, err, "exit status 7: complaint")

	_, err = Command{Argv: []string{filepath.Join(t.TempDir(), "absent")}}.Run()
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestSignalsReachATracedCommand(t *testing.T) {
	for script, status := range map[string]int{
		`kill -TERM $$`:                     128 + 15,
		`kill -KILL $$`:                     128 + 9,
		`trap "exit 3" USR1; kill -USR1 $$`: 3,
		`trap "exit 4" TRAP; kill -TRAP $$`: 4,
	} {
		sample, err := shell(script).Run()
		require.NoError(t, err)
		assert.Equal(t, status, sample.Status, script)
	}
}

func TestPeakIsTheProgramsOwn(t *testing.T) {
	// touch MEGABYTES [COMMAND...] uses memory, frees it, and becomes the command.
	touch := testprog.BuildText(t, "gcc", "touch.c", `
		#include <stdlib.h>
		#include <string.h>
		#include <unistd.h>
		int main(int argc, char **argv) {
			long size = atol(argv[1]) << 20;
			free(memset(malloc(size), 1, size));
			return argc > 2 && execv(argv[2], argv + 2);
		}`, "-fno-builtin")
	ballast := slices.Repeat([]byte{1}, int(50*MB))
	defer runtime.KeepAlive(ballast)
	for name, test := range map[string]struct {
		Command
		want Bytes
	}{
		"smaller than its parent": {Command{Argv: []string{touch, "10"}}, 10 * MB},
		"larger than its parent":  {Command{Argv: []string{touch, "150"}}, 150 * MB},
		"after a larger launcher": {Command{Argv: []string{touch, "150", touch, "10"}}, 10 * MB},
		"in a child":              {shell(touch + " 150; true"), 150 * MB},
	} {
		sample, err := test.Succeed()
		require.NoError(t, err)
		assert.InDelta(t, int64(test.want), int64(sample.Peak), float64(4*MB), name)
	}
}

func TestCommandSpellsItselfForAShell(t *testing.T) {
	c := Command{Argv: []string{"sh", "-c", `printf "[%s]" "$A" "$@"`, "sh", "", "it's", "$HOME *", "plain"}, Env: []string{"A=b c"}}
	assert.Equal(t, "[b c][][it's][$HOME *][plain]", testprog.Output(t, "sh", "-c", c.String()))
}

// standIn is a hoist that logs its first flag, and misbehaves if that says so.
const standIn = `#!/bin/sh
echo $2 >>$LOG
case $2 in
--loud) echo more;;
--fail) echo ==== >&2; echo found something >&2; exit 1;;
esac
shift 2
if [ $1 = --count-checks ]; then
	shift
	echo 'hoist: executed probes=1000 alignments=2 ranges=3 exact=4' >&2
	echo 'no newline hoist: executed probes=500 alignments=1 ranges=0 exact=0' >&2
fi
exec "$@"
`

func compareWithStandIn(t *testing.T, script string, names ...string) (c *Comparison, log []string) {
	hoist, logPath := filepath.Join(t.TempDir(), "hoist"), filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(hoist, []byte(standIn), 0o755))
	t.Setenv("LOG", logPath)
	variants, err := ParseVariants(names)
	require.NoError(t, err)
	variants[1].Count = true
	c, err = Runner{Hoist: hoist, Runs: 2}.Compare(Subject{Name: "script", Command: shell(script)}, variants)
	require.NoError(t, err)
	text, err := os.ReadFile(logPath)
	require.NoError(t, err)
	return c, strings.Fields(string(text))
}

func TestCompareWarmsInterleavesAndCounts(t *testing.T) {
	c, log := compareWithStandIn(t, "echo same", "a=--a", "b=--b", SanitizerName)
	assert.Equal(t, strings.Fields("--a --b  --a --b  --a --b  --a"), log)
	assert.NoError(t, c.Faults())
	assert.Len(t, c.Series, 3, "the subject has no sanitized build")
	assert.Len(t, c.Of("a").Samples, 2)
	assert.Equal(t, &Executed{1500, 3, 3, 4, 0}, c.Of("a").Executed)
	assert.Nil(t, c.Of("b").Executed)
	assert.Regexp(t, `\| a .* 1,500 \| +10 \|`, c.Table().String())
}

func TestCompareRejectsRunsThatDiffer(t *testing.T) {
	c, _ := compareWithStandIn(t, "echo same", "loud=--loud", "fail=--fail")
	assert.EqualError(t, c.Faults(), "script: loud: its output differs from the native one; fail: exit status 1, but 0 natively: found something")
	assert.True(t, math.IsNaN(c.Slowdown("loud")))
	assert.Regexp(t, `\| loud +\| +differs`, c.Table().String())
}

func TestOutputThatVariesNativelyIsNotCompared(t *testing.T) {
	c, _ := compareWithStandIn(t, "echo $$", "a=--a")
	assert.True(t, c.OutputVaries)
	assert.NoError(t, c.Faults())

	c, err := Runner{Runs: 1}.Compare(Subject{Command: shell("echo $$")}, []Variant{{Name: NativeName}})
	require.NoError(t, err)
	assert.True(t, c.OutputVaries, "with one timed run")
}

func TestParseVariantsRejectsBadNames(t *testing.T) {
	for want, names := range map[string][]string{
		`unknown variant "fast"`:        {"fast"},
		`unknown variant "=--x"`:        {"=--x"},
		`two variants are named "full"`: {"full", "full=--no-checks"},
	} {
		_, err := ParseVariants(names)
		assert.ErrorContains(t, err, want)
	}
}

func TestStatistics(t *testing.T) {
	series := func(walls ...time.Duration) (s Series) {
		for _, wall := range walls {
			s.Samples = append(s.Samples, Sample{Wall: wall})
		}
		return s
	}
	odd, even, single := series(130, 90, 100), series(400, 100, 200, 300), series(5)
	assert.Equal(t, time.Duration(100), odd.Wall())
	assert.Equal(t, time.Duration(250), even.Wall())
	assert.InDelta(t, 0.2, odd.Spread(), 1e-9)
	assert.Equal(t, Missing, Percent(single.Spread()))

	itself := func(x float64) float64 { return x }
	assert.InDelta(t, 4, GeometricMean([]float64{2, 8}, itself), 1e-9)
	assert.True(t, math.IsNaN(GeometricMean([]float64{2, math.NaN()}, itself)))
	assert.True(t, math.IsNaN(GeometricMean(nil, itself)))
}

func TestTableIsAlignedMarkdown(t *testing.T) {
	table := Table{{"name", "n"}, {"a|b", Count(1002003)}, {"±"}}
	assert.Equal(t, ""+
		"| name |         n |\n"+
		"| ---- | --------: |\n"+
		"| a\\|b | 1,002,003 |\n"+
		"| ±    |           |\n", table.String())
}
