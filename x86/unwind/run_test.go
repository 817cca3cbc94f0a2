package unwind_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/unwind"
)

// inPlace cuts each function into pieces of at most limit bytes that stay where they are.
func inPlace(table *unwind.Table, limit x86.Addr) (pieces []piece) {
	for i := range table.FDEs {
		fde := &table.FDEs[i]
		if fde.Rewritable() != nil {
			continue
		}
		for start := fde.Start; start < fde.End; start += limit {
			p := piece{fde: fde, addr: start, size: uint32(min(limit, fde.End-start))}
			for offset := range p.size {
				p.spans = append(p.spans, unwind.Span{Offset: offset, Origin: start + x86.Addr(offset)})
			}
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// replaceTables copies a file to dir with only new tables in force. The fragments are so
// short that most landing pads lie in another one.
func replaceTables(t *testing.T, dir, path string) string {
	p := open(t, path)
	fragments, addrs := encode(t, inPlace(p.table, 40))
	return p.withTables(t, dir, unwind.NewWriter(nil, fragments), unwind.Addresses{Fragments: addrs, LandingPad: samePad}).path
}

func TestRealUnwindersAcceptTheTables(t *testing.T) {
	testprog.SkipIfShort(t)
	libraries := t.TempDir()
	for _, name := range []string{"libc.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libc++abi.so.1"} {
		replaceTables(t, libraries, testprog.Library(t, name))
	}
	const cxx, c = "throw.cc", "cleanup.c"
	for name, build := range map[string][]string{
		"gcc":             {"g++", cxx, "-std=c++14", "-O2"},
		"gcc non-PIE":     {"g++", cxx, "-std=c++14", "-O0", "-fno-pie", "-no-pie"},
		"gcc large model": {"g++", cxx, "-std=c++14", "-O1", "-fno-pie", "-no-pie", "-mcmodel=large"},
		"clang":           {"clang++", cxx, "-std=c++14", "-O2", "-fuse-ld=lld"},
		"clang libc++":    append([]string{"clang++", cxx, "-std=c++14", "-O2"}, testprog.LibcxxFlags(t)...),
		"gcc C":           {"gcc", c, "-O2", "-fexceptions"},
		"clang C":         {"clang", c, "-O2", "-fexceptions"},
	} {
		t.Run(name, func(t *testing.T) {
			path := testprog.Build(t, build[0], filepath.Join("testdata", build[1]), build[2:]...)
			want := testprog.Output(t, path)
			require.Contains(t, want, "destroy 3")
			assert.Equal(t, want, testprog.Output(t, "env", "LD_LIBRARY_PATH="+libraries, replaceTables(t, t.TempDir(), path)))
		})
	}
}

func TestExceptionPassesThroughShiftedCode(t *testing.T) {
	p := open(t, testprog.Build(t, "g++", "testdata/shifted.cc", "-O2", "-fno-pie", "-no-pie"))
	at := p.symbols(t)
	fde := p.table.Find(at["original"])
	between := func(fde *unwind.FDE, start, end string, span unwind.Span) piece {
		return piece{fde, at[start], uint32(at[end] - at[start]), []unwind.Span{span}}
	}
	fragments, addrs := encode(t, []piece{
		between(fde, "copy_call", "glue", unwind.Span{Origin: at["original_call"], StackShift: 144}),
		between(nil, "glue_call", "glue_end", unwind.Span{StackShift: 24}),
		between(fde, "copy_pad", "copy", unwind.Span{Origin: at["original_pad"]}),
	})
	rewritten := p.withTables(t, t.TempDir(), unwind.NewWriter(p.table, fragments), unwind.Addresses{
		Fragments:  addrs,
		LandingPad: func(int, x86.Addr) x86.Addr { return at["copy_pad"] },
	})
	assert.Equal(t, "cleanup 42\ncaught 7\n", testprog.Output(t, rewritten.path))
}
