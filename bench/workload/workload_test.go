package workload

import (
	"debug/elf"
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

func TestMain(m *testing.M) { testprog.Main(m) }

func TestDebianProgramsRunAsNative(t *testing.T) {
	testprog.SkipIfShort(t)
	folder := Folder(t.TempDir())
	for _, w := range Debian() {
		t.Run(w.Name, func(t *testing.T) {
			subject, err := w.Prepare(folder, Small, false)
			require.NoError(t, err)
			outcome := testprog.RequireAsNative(t, subject.Argv...)
			assert.Zero(t, outcome.Status)
			assert.Empty(t, outcome.Stderr)
			assert.Greater(t, len(outcome.Stdout), 20)
		})
	}
}

// The drivers over other people's headers are left to the suite, which installs those.
func TestDriversRunAsNative(t *testing.T) {
	testprog.SkipIfShort(t)
	folder := Folder(t.TempDir())
	for _, w := range All() {
		if !w.IsDriver() || w.Package != "gcc" && w.Package != "g++" {
			continue
		}
		t.Run(w.Name, func(t *testing.T) {
			subject, err := w.Prepare(folder, Small, false)
			require.NoError(t, err)
			outcome := testprog.RequireAsNative(t, subject.Argv...)
			assert.Zero(t, outcome.Status)
			assert.NotEmpty(t, outcome.Stdout)

			file, err := elf.Open(subject.Argv[0])
			require.NoError(t, err)
			defer file.Close()
			assert.Nil(t, file.Section(".symtab"), "stripped")
			writable := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Flags == elf.PF_R|elf.PF_W|elf.PF_X })
			assert.Equal(t, w.Name == "writable-code", writable)
		})
	}
}

func TestAtLeastHalfIsHeldOut(t *testing.T) {
	sizes, names := map[Set]int{}, map[string]bool{}
	for _, w := range All() {
		sizes[w.Set]++
		names[w.Name] = true
	}
	assert.Len(t, names, len(All()), "names are unique")
	assert.LessOrEqual(t, sizes[Tuning], sizes[HeldOut])
	assert.GreaterOrEqual(t, sizes[Tuning]+sizes[HeldOut], 14)
}

func TestInputsAreWellFormedAndRepeatable(t *testing.T) {
	prose := text(20)
	assert.Equal(t, prose, text(20))
	assert.InDelta(t, 20<<10, len(prose), 1<<10)
	assert.True(t, utf8.Valid(prose))

	first, err := records(50)
	require.NoError(t, err)
	second, err := records(50)
	require.NoError(t, err)
	assert.Equal(t, first, second)
	var orders []any
	require.NoError(t, json.Unmarshal(first, &orders))
	assert.Len(t, orders, 50)
}
