package main

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

func TestMain(m *testing.M) { testprog.Main(m) }

// The programs that are particular to C libraries, under the two that need no download.
func TestInstalledSystems(t *testing.T) {
	testprog.SkipIfShort(t)
	m := &matrix{hoist: testprog.Hoist(t), work: t.TempDir(), levels: []string{"full"}, only: regexp.MustCompile(`libc.c (dynamic|static)|bundled`)}
	for name, tools := range map[string]toolchain{"host": host, "musl": musl} {
		got, err := m.run(name, tools)
		require.NoError(t, err)
		assert.Empty(t, got.failures, name)
		assert.Greater(t, got.count, 400, name)
	}
}

func TestAMissedErrorIsAFailure(t *testing.T) {
	testprog.SkipIfShort(t)
	unchecked := testprog.BuildText(t, "gcc", "pass.c", "#include <unistd.h>\nint main(int n, char **argv) { return execv(argv[4], argv + 4); }")
	m := &matrix{hoist: unchecked, work: t.TempDir(), levels: []string{"full"}, only: regexp.MustCompile(`everyday.c dynamic`)}
	got, err := m.run("host", host)
	require.NoError(t, err)
	assert.Len(t, got.failures, got.count/3, "each case has a native, a correct and a faulty run")
	assert.NotEmpty(t, got.failures)
}
