package spill

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestContentsOutliveEviction(t *testing.T) {
	folder := t.TempDir()
	f := Create(folder)
	require.NotNil(t, f)
	defer f.Close()
	odd, words, large := Clone(f, []byte("odd")), Clone(f, []int64{1, -2, 3}), Make[byte](f, chunkSize+1)
	large[chunkSize] = 7
	f.evictPages()
	assert.Equal(t, "odd", string(odd))
	assert.Equal(t, []int64{1, -2, 3}, words)
	assert.Equal(t, []byte{0, 7}, large[chunkSize-1:])
	assert.Equal(t, len(odd), cap(odd), "appending must not reach a neighbour")
	names, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, names)
}

func TestWithoutAFileTheHeapServes(t *testing.T) {
	missing := Create(filepath.Join(t.TempDir(), "missing"))
	assert.Nil(t, missing)
	for _, f := range []*File{missing, {isFull: true}} {
		assert.Equal(t, []int{4, 5}, Clone(f, []int{4, 5}))
		assert.Equal(t, []int{0, 0}, Make[int](f, 2))
	}
}
