package unwind_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/unwind"
)

// A piece is a fragment and what it was made from.
type piece struct {
	fde   *unwind.FDE
	addr  x86.Addr
	size  uint32
	spans []unwind.Span
}

func encode(t testing.TB, pieces []piece) (fragments []*unwind.Fragment, addrs []x86.Addr) {
	var encoder unwind.Encoder
	for _, p := range pieces {
		fragment, err := encoder.Encode(p.fde, p.size, p.spans)
		if err != nil {
			require.NoError(t, err)
		}
		fragments, addrs = append(fragments, fragment), append(addrs, p.addr)
	}
	return fragments, addrs
}

// shuffle makes two pieces of each FDE, from random origins in random order.
func shuffle(table *unwind.Table) (pieces []piece) {
	random := rand.New(rand.NewPCG(1, 2))
	addr := x86.Addr(0x4000000)
	for i := range 2 * len(table.FDEs) {
		fde := &table.FDEs[i/2]
		if fde.Rewritable() != nil {
			continue
		}
		p := piece{fde: fde, addr: addr}
		for range 1 + min((fde.End-fde.Start)/48, 40) {
			origin := fde.Start + x86.Addr(random.Uint64N(uint64(fde.End-fde.Start)))
			p.spans = append(p.spans, unwind.Span{Offset: p.size, Origin: origin, StackShift: []int32{0, 0, 8, 136}[random.IntN(4)]})
			p.size += 1 + random.Uint32N(1<<random.IntN(18))/(1+random.Uint32N(200))
		}
		pieces, addr = append(pieces, p), addr+x86.Addr(p.size)
	}
	return pieces
}

// meaning describes a rule as it must read when rsp is lower by shift. It knows the one form of
// expression on rsp that real code has, which starts by adding to rsp.
func meaning(fde *unwind.FDE, rule unwind.Rule, shift int32) any {
	const bregRSP = 0x77
	expr := fde.Expression(rule)
	switch {
	case rule.Kind == unwind.Register && rule.Reg == unwind.RSP:
		return fmt.Sprint(unwind.ValExpression, " rsp", rule.Offset+shift, []byte{})
	case expr == nil:
		return rule
	case expr[0] != bregRSP:
		return fmt.Sprint(rule.Kind, expr)
	}
	end := 2 + slices.IndexFunc(expr[1:], func(b byte) bool { return b < 0x80 })
	offset := int32(int8(expr[end-1]<<1) >> 1)
	for _, b := range slices.Backward(expr[1 : end-1]) {
		offset = offset<<7 | int32(b&0x7f)
	}
	return fmt.Sprint(rule.Kind, " rsp", offset+shift, expr[end:])
}

// A frame is all that the tables say of one address.
type frame struct {
	cfa      any
	regs     [unwind.NumRegs]any
	argsSize uint32
	covered  bool
	pad      x86.Addr
	action   uint32
}

// frames returns a function that gives the frame at an address, with rsp lower by shift.
func frames(t *testing.T, fde *unwind.FDE) func(addr x86.Addr, shift int32) frame {
	rows, err := fde.Rows()
	require.NoError(t, err)
	sites, err := fde.CallSites()
	require.NoError(t, err)
	return func(addr x86.Addr, shift int32) frame {
		row := rows.At(addr)
		f := frame{cfa: meaning(fde, row.CFA, shift), argsSize: row.ArgsSize}
		for i, rule := range row.Regs {
			f.regs[i] = meaning(fde, rule, shift)
		}
		for _, site := range sites {
			if site.Start <= addr && addr < site.End {
				f.covered, f.pad, f.action = true, site.LandingPad, site.Action
			}
		}
		if f.pad != 0 {
			f.argsSize += uint32(shift)
		}
		return f
	}
}

func checkPiece(t *testing.T, p piece, fde *unwind.FDE) {
	require.NoError(t, fde.Rewritable())
	require.Equal(t,
		[]any{p.addr, p.addr + x86.Addr(p.size), p.fde.CIE.Personality, p.fde.CIE.SignalFrame, p.fde.LSDA != 0},
		[]any{fde.Start, fde.End, fde.CIE.Personality, fde.CIE.SignalFrame, fde.LSDA != 0})
	original, rewritten := frames(t, p.fde), frames(t, fde)
	end := p.size
	for _, span := range slices.Backward(p.spans) {
		want := original(span.Origin, span.StackShift)
		for _, offset := range []uint32{span.Offset, end - 1} {
			if got := rewritten(p.addr+x86.Addr(offset), 0); got != want {
				require.Equal(t, want, got, "%v", span)
			}
		}
		end = span.Offset
	}
}

func TestShuffledSpansReadBack(t *testing.T) {
	testprog.SkipIfShort(t)
	for name, path := range subjects(t) {
		t.Run(name, func(t *testing.T) {
			p := open(t, path)
			pieces := shuffle(p.table)
			fragments, addrs := encode(t, pieces)
			// The pads stay where they were, which is far below the fragments.
			rewritten := p.withTables(t, t.TempDir(), unwind.NewWriter(p.table, fragments),
				unwind.Addresses{Fragments: addrs, LandingPad: samePad})

			require.Equal(t, len(p.table.FDEs)+len(pieces), len(rewritten.table.FDEs))
			for i, fde := range p.table.FDEs {
				require.Equal(t, fde.Addr, rewritten.table.FDEs[i].Addr)
			}
			for _, piece := range pieces {
				checkPiece(t, piece, rewritten.table.Find(piece.addr))
			}
			assert.Equal(t, len(pieces), compareWithReadelf(t, rewritten))
		})
	}
}

func samePad(_ int, pad x86.Addr) x86.Addr { return pad }

func TestSpansThatChangeNothingCostNothing(t *testing.T) {
	p := open(t, buildRules(t))
	fde := p.table.Find(p.symbols(t)["uses_rsp"])
	size := func(count uint32) uint64 {
		many := piece{fde: fde, size: 1000}
		for i := range count {
			many.spans = append(many.spans, unwind.Span{Offset: i, Origin: fde.Start + 1 + x86.Addr(i%5), StackShift: 8})
		}
		fragments, _ := encode(t, []piece{many})
		return unwind.NewWriter(nil, fragments).Size()
	}
	assert.Equal(t, size(1), size(1000))
}

func TestMistakesOfTheCaller(t *testing.T) {
	p := open(t, testprog.Library(t, "libstdc++.so.6"))
	var fde *unwind.FDE
	var site unwind.CallSite
	for i := 0; site.LandingPad == 0; i++ {
		fde = &p.table.FDEs[i]
		if sites, _ := fde.CallSites(); len(sites) > 0 {
			site = sites[0]
		}
	}
	for reason, spans := range map[string][]unwind.Span{
		"no spans":             nil,
		"out of order":         {{Offset: 4, Origin: fde.Start}, {Offset: 2, Origin: fde.Start}},
		"outside its fragment": {{Offset: 9, Origin: fde.Start}},
		"outside the FDE":      {{Origin: fde.Start - 1}},
		"rsp is raised":        {{Origin: site.Start, StackShift: -8}},
	} {
		_, err := new(unwind.Encoder).Encode(fde, 8, spans)
		assert.ErrorContains(t, err, reason)
	}

	fragments, _ := encode(t, []piece{{fde: fde, size: 8, spans: []unwind.Span{{Origin: site.Start}}}})
	w := unwind.NewWriter(p.table, fragments)
	for reason, at := range map[string]unwind.Addresses{
		"0 addresses":    {},
		"overlaps":       {Fragments: []x86.Addr{fde.Start + 1}, LandingPad: samePad},
		"more than 2 GB": {Fragments: []x86.Addr{1 << 40}, LandingPad: samePad},
		"no new address": {Fragments: []x86.Addr{1 << 28}, LandingPad: func(int, x86.Addr) x86.Addr { return 0 }},
	} {
		assert.ErrorContains(t, w.Write(make([]byte, w.Size()), at), reason)
	}
}

func BenchmarkRewrite(b *testing.B) {
	table := open(b, testprog.Library(b, "libstdc++.so.6")).table
	pieces := inPlace(table, 1<<30)
	var spans int
	for b.Loop() {
		fragments, addrs := encode(b, pieces)
		w := unwind.NewWriter(nil, fragments)
		require.NoError(b, w.Write(make([]byte, w.Size()), unwind.Addresses{Fragments: addrs, LandingPad: samePad}))
		for _, p := range pieces {
			spans += len(p.spans)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(spans), "ns/span")
}
