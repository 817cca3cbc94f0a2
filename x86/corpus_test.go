package x86

import (
	"debug/elf"
	"flag"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

var extraBinaries = flag.String("binaries", "", "more ELF files for TestBinaries, separated by commas")

// instructionSet collects distinct instructions.
type instructionSet struct {
	seen  map[string]bool
	codes [][]byte
}

func (s *instructionSet) add(code []byte) {
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	if !s.seen[string(code)] {
		s.seen[string(code)] = true
		s.codes = append(s.codes, code)
	}
}

func (s *instructionSet) agree(t *testing.T) {
	t.Logf("%d distinct instructions", len(s.codes))
	agreeWithZydis(t, s.codes)
	agreeWithObjdump(t, s.codes)
}

type function struct {
	addr Addr
	code []byte
}

var unwindRange = regexp.MustCompile(`pc=(\w+)\.\.(\w+)`)

// functions returns the code that each unwind entry of an ELF file covers in .text.
func functions(t testing.TB, path string) []function {
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	section := file.Section(".text")
	text, err := section.Data()
	require.NoError(t, err)
	var found []function
	frames := testprog.Output(t, "readelf", "--debug-dump=frames,no-follow-links", path)
	for _, match := range unwindRange.FindAllStringSubmatch(frames, -1) {
		start, _ := strconv.ParseUint(match[1], 16, 64)
		end, _ := strconv.ParseUint(match[2], 16, 64)
		if section.Addr <= start && end <= section.Addr+section.Size {
			found = append(found, function{Addr(start), text[start-section.Addr : end-section.Addr]})
		}
	}
	require.NotEmpty(t, found)
	return found
}

// TestBinaries decodes every function of real libraries, and checks each distinct instruction.
func TestBinaries(t *testing.T) {
	testprog.SkipIfShort(t)
	paths := strings.FieldsFunc(*extraBinaries, func(r rune) bool { return r == ',' })
	for _, soname := range []string{"libc.so.6", "libm.so.6", "libstdc++.so.6", "libcrypto.so.3", "libzstd.so.1"} {
		paths = append(paths, testprog.Library(t, soname))
	}
	var set instructionSet
	var decoder Decoder
	total := 0
	for _, path := range paths {
		for _, f := range functions(t, path) {
			for code, addr := f.code, f.addr; len(code) > 0; total++ {
				in, err := decoder.Decode(code, addr)
				if err != nil {
					t.Errorf("%s at %v: %v: %x", path, addr, err, code[:min(len(code), MaxLen)])
					break
				}
				set.add(code[:in.Len])
				code, addr = code[in.Len:], in.End()
			}
		}
	}
	t.Logf("%d instructions", total)
	set.agree(t)
}

// BenchmarkDecode reports the time for one instruction of libstdc++.
func BenchmarkDecode(b *testing.B) {
	all := functions(b, testprog.Library(b, "libstdc++.so.6"))
	run := func(b *testing.B, fresh func() func([]byte, Addr) (Inst, error)) {
		count := 0
		for b.Loop() {
			decode := fresh()
			for _, f := range all {
				for code, addr := f.code, f.addr; len(code) > 0; count++ {
					in, err := decode(code, addr)
					if err != nil {
						b.Fatal(err)
					}
					code, addr = code[in.Len:], in.End()
				}
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(count), "ns/inst")
	}
	b.Run("Decode", func(b *testing.B) {
		run(b, func() func([]byte, Addr) (Inst, error) { return Decode })
	})
	b.Run("Decoder", func(b *testing.B) {
		run(b, func() func([]byte, Addr) (Inst, error) { return new(Decoder).Decode })
	})
}
