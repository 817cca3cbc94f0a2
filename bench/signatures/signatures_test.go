package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

func TestOracleClassifiesTypes(t *testing.T) {
	testprog.SkipIfShort(t)
	source, err := os.ReadFile("testdata/types.cc")
	require.NoError(t, err)
	cases := regexp.MustCompile(`(?m)^// (\w+): (.*)$`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, cases)
	for _, compiler := range []string{"g++", "clang++"} {
		prototypes, err := readPrototypes(testprog.Build(t, compiler, "testdata/types.cc", "-g", "-w"))
		require.NoError(t, err)
		got := map[string]string{}
		for _, p := range prototypes {
			got[p.name] = p.signature.String()
		}
		for _, c := range cases {
			assert.Equal(t, c[2], got[c[1]], "%s %s", compiler, c[1])
		}
	}
}

func TestTargetsAreMet(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, path := range debianBinaries[:2] {
		s, err := scoreBinary(path, io.Discard)
		require.NoError(t, err)
		require.Greater(t, s.functions, 3000, path)
		assert.GreaterOrEqual(t, percent(s.exactParams, s.functions), 90.0, path)
		assert.LessOrEqual(t, percent(s.tooMany, s.functions), 1.0, path)
		assert.GreaterOrEqual(t, percent(s.rightResults, s.functions), 90.0, path)
		assert.GreaterOrEqual(t, percent(s.rightCalls, s.calls), 95.0, path)
	}
}

func TestTableOfABuiltDriver(t *testing.T) {
	testprog.SkipIfShort(t)
	path, err := builds[0].compile(t.TempDir(), 0)
	require.NoError(t, err)
	var table strings.Builder
	require.NoError(t, run([]string{path}, &table, io.Discard))
	assert.Regexp(t, `\n\| stb-gcc-O0 \| \d{3} \| 0 \| 0 \| (9\d|100)\.\d% `, table.String())
}

func TestABinaryWithoutDWARFIsAnError(t *testing.T) {
	path := testprog.BuildText(t, "gcc", "plain.c", "int main(void) {}")
	require.ErrorContains(t, run([]string{path}, io.Discard, io.Discard), "install its debug package")
}
