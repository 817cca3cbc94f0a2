package abi

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
)

func TestRowsReadBackAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const first = 100
	var w RowWriter
	var want []Row // by address
	row := Row{Start: first, Origin: 0x1000}
	for range 2000 {
		size := Addr(1 + random.IntN(20))
		w.Add(row)
		for range size {
			want = append(want, row)
		}
		row.Start, row.Origin = row.Start+size, row.Origin+size
		if random.IntN(2) == 0 {
			row.Kind, row.Origin = RowKind(random.IntN(int(end))), Addr(random.Uint32())
		}
		if random.IntN(5) == 0 {
			row.Rule = NewRule(FromSP, 8*random.Int64N(1<<20), 16)
		}
	}
	w.Close(row.Start)

	var pinner runtime.Pinner
	defer pinner.Unpin()
	h := new(Header)
	pinner.Pin(h)
	h.Self = Addr(sys.AddrOf(h))
	h.Index = Table{Addr(sys.AddrOf(&w.Index[0])), uint64(len(w.Index))}
	h.Rows.Addr = Addr(sys.AddrOf(&w.Data[0]))
	for i, expected := range want {
		at := Addr(first + i)
		got, found := h.RowAt(at)
		require.True(t, found)
		require.Equal(t, [3]any{expected.Kind, expected.Rule, expected.OriginOf(at)}, [3]any{got.Kind, got.Rule, got.OriginOf(at)})
		require.True(t, got.Kind <= Added || got.Start == expected.Start, "calls and probes are never merged")
	}
	for _, outside := range []Addr{first - 1, row.Start} {
		_, found := h.RowAt(outside)
		assert.False(t, found)
	}
	runtime.KeepAlive(w)
}

func TestRulesThatDoNotFitEndTheStack(t *testing.T) {
	rule := NewRule(FromBP, 8<<offsetBits-8, 248) | Inferred
	assert.Equal(t, [3]any{FromBP, uintptr(8<<offsetBits - 8), uintptr(248)}, [3]any{rule.Base(), rule.Offset(), rule.SavedBP()})
	assert.Zero(t, rule>>RuleBits)
	for _, bad := range [][2]int64{{8 << offsetBits, 0}, {12, 0}, {-8, 0}, {8, 256}, {8, -8}, {8, 12}} {
		assert.Equal(t, Outermost, NewRule(FromSP, bad[0], bad[1]).Base())
	}
}
