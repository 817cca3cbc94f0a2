package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/abi"
)

func TestClassify(t *testing.T) {
	// Original code, with a far jump, a near one and a load; then an added segment and the runtime.
	path := filepath.Join(t.TempDir(), "program-1")
	file, err := binary.Append([]byte("\xe9\xfb\x0f\x00\x00"+"\xeb\x00"+"\x8b\x07"), binary.LittleEndian, abi.Header{Magic: abi.Magic, End: 0x800})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, file, 0o666))
	counts, err := classify(strings.ReplaceAll(`
		1000
		PERF_RECORD_MMAP2 7/7: [0x1000(0x9) @ 0 fe:00 1 2]: r-xp FILE
		PERF_RECORD_MMAP2 7/7: [0x2000(0x1000) @ 0x9 fe:00 1 2]: r-xp FILE
		PERF_RECORD_MMAP2 7/7: [0x9000(0x1000) @ 0x9000 00:00 0 0]: rwxp //anon
		1000
		1005
		1007
		2008
		2008
		9000
		2800
	`, "FILE", path))
	require.NoError(t, err)
	assert.Equal(t, tally{translated: 2, passage: 1, original: 3, elsewhere: 1}, counts)
	assert.Equal(t, 0.5, counts.share())
}
