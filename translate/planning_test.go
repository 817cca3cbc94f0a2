package translate

import (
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
