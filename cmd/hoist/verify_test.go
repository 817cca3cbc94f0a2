package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/translate"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

func TestVerifyFlagStopsTheTranslationOfABrokenPlan(t *testing.T) {
	img, err := image.Open(testprog.BuildText(t, "gcc", "put.c", "void put(short *p) { *p = 1; }", "-O2", "-shared"))
	require.NoError(t, err)
	profile, err := parseProfile("--verify")
	require.NoError(t, err)
	options, err := profile.options()
	require.NoError(t, err)
	options.Revise = func(f *cfg.Func, plan *memcheck.Plan) {
		if f.Name == "put" {
			plan.Guards = nil
		}
	}
	_, err = translate.Image(img, translate.Library, options)
	require.Error(t, err)
	assert.Regexp(t, `put: the plan is not proved: at 0x[0-9a-f]+ \(mov word ptr \[rdi\], .*\), .* covers the write of 2 bytes$`, err.Error())
}
