package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

func TestAnUnknownGoIsNoticed(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := filepath.Join(t.TempDir(), "cgo")
	testprog.Output(t, "env", "CGO_ENABLED=1", "go", "build", "-o", program, "testdata/programs/cgo.go")
	// An idle bit in a prefix makes the load of g.m unrecognisable, and leaves the program working.
	raw := contents(t, program)
	changed := bytes.ReplaceAll(raw, []byte("\x49\x8b\x5e\x30\x48\x8b\x33"), []byte("\x4b\x8b\x5e\x30\x48\x8b\x33"))
	require.NotEqual(t, raw, changed)
	require.NoError(t, os.WriteFile(program, changed, 0))

	got := testprog.RunChecked(t, program)
	assert.Contains(t, got.Stderr, "a version of Go that hoist does not know")
	assert.Equal(t, testprog.Output(t, program), got.Stdout)
}
