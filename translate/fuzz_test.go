package translate_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/translate"
	"hoist/x86/image"
)

// smallFiles returns ELF files with little padding, so that most damage hits something.
func smallFiles(t testing.TB) (files [][]byte) {
	const tight = "-Wl,-z,noseparate-code,-z,norelro"
	for _, flags := range [][]string{
		{"-O2", "-shared", "-fPIC", "-s"},
		{"-O3", "-no-pie", "-fno-pie"},
		{"-O1", "-s", "-fno-exceptions", "-fno-asynchronous-unwind-tables"},
	} {
		raw, err := os.ReadFile(testprog.Build(t, "g++", "testdata/small.cc", append(flags, tight)...))
		require.NoError(t, err)
		files = append(files, raw)
	}
	return files
}

// translates reports whether bytes that may be damaged were translated, and not refused.
func translates(t *testing.T, raw []byte) bool {
	img, err := image.Parse(raw)
	if err != nil {
		return false
	}
	role := translate.Program
	if img.IsLibrary() {
		role = translate.Library
	}
	result, err := translate.Image(img, role, translate.Options{})
	if err != nil {
		return false
	}
	var out bytes.Buffer
	size, err := result.WriteTo(&out)
	require.NoError(t, err)
	require.EqualValues(t, out.Len(), size)
	require.Less(t, out.Len(), 4<<20+1000*len(raw))
	return true
}

func FuzzImage(f *testing.F) {
	for _, raw := range smallFiles(f) {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) { translates(t, raw) })
}

func TestDamagedImages(t *testing.T) {
	testprog.SkipIfShort(t)
	const trials = 100
	random := rand.New(rand.NewPCG(1, 2))
	for _, whole := range smallFiles(t) {
		require.True(t, translates(t, whole))
		refused := 0
		for range trials {
			raw := slices.Clone(whole)
			for range 1 + random.IntN(8) {
				raw[random.IntN(len(raw))] = []byte{0, 0xff, byte(random.Uint32()), byte(random.Uint32())}[random.IntN(4)]
			}
			if !translates(t, raw) {
				refused++
			}
		}
		require.Positive(t, refused)
		require.Less(t, refused, trials)
	}
}
