package translate

import (
	"bytes"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

func TestThePlansShownAreThoseEmitted(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, path := range []string{testprog.Library(t, "libjemalloc.so.2"), "/usr/lib/x86_64-linux-musl/libc.so"} {
		img, err := image.Open(path)
		require.NoError(t, err)
		var emitted sync.Map
		options := Options{Checks: memcheck.Options{Level: memcheck.Full, Policy: memcheck.Strict}}
		options.Revise = func(fn *cfg.Func, plan *memcheck.Plan) { emitted.Store(fn.ID, plan) }
		_, err = Image(img, Library, options)
		require.NoError(t, err)

		prog, err := cfg.Recover(img)
		require.NoError(t, err)
		planner := NewPlanner(prog, options)
		worker := planner.NewWorker()
		for _, fn := range prog.Funcs {
			want, isChecked := emitted.Load(fn.ID)
			if assert.Equal(t, isChecked, planner.Hooks().WhyUnchecked(fn) == "", fn) && isChecked {
				assert.Equal(t, want, worker.Plan(fn), fn)
			}
		}
	}
}

func TestAScratchFileChangesNoByte(t *testing.T) {
	img, err := image.Open(testprog.Library(t, "libz.so.1"))
	require.NoError(t, err)
	defer func(usual uint64) { leastSpilled = usual }(leastSpilled)
	leastSpilled = 0
	var outputs [2]bytes.Buffer
	for i, folder := range []string{"", t.TempDir()} {
		result, err := Image(img, Library, Options{Checks: memcheck.Options{Level: memcheck.Full}, Scratch: folder})
		require.NoError(t, err)
		assert.Equal(t, folder != "", result.scratch != nil)
		_, err = result.WriteTo(&outputs[i])
		require.NoError(t, err)
		result.Close()
	}
	assert.True(t, bytes.Equal(outputs[0].Bytes(), outputs[1].Bytes()))
}
