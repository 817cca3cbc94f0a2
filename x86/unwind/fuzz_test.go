package unwind_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/unwind"
)

// flat is memory with one segment, at flatBase.
type flat []byte

const flatBase = 0x100000

func (m flat) At(addr x86.Addr) []byte {
	if addr-flatBase >= x86.Addr(len(m)) {
		return nil
	}
	return m[addr-flatBase:]
}

// seedTables returns the tables of a C++ program, from its .eh_frame_hdr on.
func seedTables(t testing.TB) []byte {
	p := open(t, testprog.Build(t, "g++", "testdata/throw.cc", "-std=c++14", "-O2"))
	return p.At(x86.Addr(p.file.Section(".eh_frame_hdr").Addr))
}

// exercise reads tables that may be damaged, and returns how many FDEs it could rewrite.
func exercise(t *testing.T, data []byte) (rewritten int) {
	table, err := unwind.ParseHeader(flat(data), flatBase)
	if err != nil {
		if table, err = unwind.Parse(flat(data), flatBase, 0); err != nil {
			return 0
		}
	}
	var pieces []piece
	for i := range table.FDEs {
		fde := &table.FDEs[i]
		rows, rowsErr := fde.Rows()
		_, sitesErr := fde.CallSites()
		if fde.Rewritable() != nil {
			continue
		}
		require.NoError(t, rowsErr)
		require.NoError(t, sitesErr)
		p := piece{fde: fde, addr: x86.Addr(1<<30 + i<<20), size: uint32(len(rows))}
		for j, row := range rows {
			p.spans = append(p.spans, unwind.Span{Offset: uint32(j), Origin: row.Addr, StackShift: int32(j % 2 * 8)})
		}
		pieces = append(pieces, p)
	}
	fragments, addrs := encode(t, pieces)
	w := unwind.NewWriter(table, fragments)
	if w.Write(make([]byte, w.Size()), unwind.Addresses{Fragments: addrs, LandingPad: samePad}) != nil {
		return 0 // damage can put an address out of reach
	}
	return len(pieces)
}

func FuzzTables(f *testing.F) {
	f.Add(seedTables(f))
	f.Fuzz(func(t *testing.T, data []byte) { exercise(t, data) })
}

func TestDamagedTables(t *testing.T) {
	testprog.SkipIfShort(t)
	seed := seedTables(t)
	whole := exercise(t, seed)
	require.Positive(t, whole)
	random := rand.New(rand.NewPCG(3, 4))
	var noticed int
	for range 10000 {
		data := slices.Clone(seed)
		for range 1 + random.IntN(4) {
			data[random.IntN(len(data))] = []byte{0, 0x7f, 0x80, 0xff, byte(random.Uint32())}[random.IntN(5)]
		}
		if exercise(t, data) < whole {
			noticed++
		}
	}
	for size := range seed {
		require.LessOrEqual(t, exercise(t, seed[:size]), whole)
	}
	require.Positive(t, noticed)
}
