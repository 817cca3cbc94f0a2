package symbolize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/report"
	"hoist/report/jsonreport"
	"hoist/x86"
)

const source = `#include <map>
#include <string>
namespace shop {
struct Till {
	int *cents;
	int peek(int i) const { return cents[i]; }
	__attribute__((noinline)) int total(int n) const;
};
int Till::total(int n) const { return peek(n) + 1; }
}
int main(int argc, char **argv) {
	std::map<std::string, int> counts;
	counts[argv[0]] += shop::Till{&argc}.total(0);
	return counts.size();
}
`

func build(t *testing.T, compiler string, flags ...string) string {
	return testprog.BuildText(t, compiler, "till.cc", source, append(flags, "-O2")...)
}

func symbolAddr(t *testing.T, program, name string) x86.Addr {
	found := regexp.MustCompile(`(?m)^(\w+) T ` + name).FindStringSubmatch(testprog.Output(t, "nm", program))
	addr, err := strconv.ParseUint(found[1], 16, 64)
	require.NoError(t, err)
	return x86.Addr(addr)
}

func TestLinesAndInliningAgreeWithLLVM(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, command := range [][]string{{"g++", "-gdwarf-5", "-gz"}, {"g++", "-gdwarf-4"}, {"clang++", "-g"}} {
		program, s := build(t, command[0], command[1:]...), New()
		args := []string{"--obj=" + program, "--functions=none", "--output-style=GNU"}
		var got []string
		start := symbolAddr(t, program, "main")
		for addr := start; addr < start+200; addr++ {
			args = append(args, addr.String())
			for _, f := range s.Resolve(program, addr, "") {
				got = append(got, fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line))
			}
		}
		want := regexp.MustCompile(`[^/\s]+:\d+`).FindAllString(testprog.Output(t, "llvm-symbolizer", args...), -1)
		assert.Equal(t, want, got, command)
		assert.Greater(t, len(got), 300, "little is inlined")
		s.Close()
	}
}

func TestSeparateDebugFiles(t *testing.T) {
	testprog.SkipIfShort(t)
	program := build(t, "g++", "-g", "-Wl,--build-id=0xabcdef01")
	total, folder := symbolAddr(t, program, "_ZNK4shop4Till5totalEi"), t.TempDir()
	debug := filepath.Join(filepath.Dir(program), "till.debug")
	testprog.Output(t, "objcopy", "--only-keep-debug", program, debug)
	testprog.Output(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+debug, program)
	describe := func() (text string) {
		s := New(folder)
		defer s.Close()
		for _, f := range s.Resolve(program, total, "") {
			text += fmt.Sprintf("%s:%d ", f.Function, f.Line)
		}
		return text
	}
	const want = "shop::Till::peek(int) const:6 shop::Till::total(int) const:9 "
	assert.Equal(t, want, describe(), "by debug link")

	contents, err := os.ReadFile(debug)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(debug, append(contents, 0), 0o644))
	assert.Equal(t, ":0 ", describe(), "the checksum is wrong")

	require.NoError(t, os.MkdirAll(folder+"/.build-id/ab", 0o755))
	require.NoError(t, os.Rename(debug, folder+"/.build-id/ab/cdef01.debug"))
	assert.Equal(t, want, describe(), "by build id")
}

func TestNamesInASharedDebugFile(t *testing.T) {
	testprog.SkipIfShort(t)
	program, twin := build(t, "g++", "-g"), build(t, "g++", "-g")
	start := symbolAddr(t, program, "main")
	describe := func() (frames []report.Frame) {
		s := New()
		defer s.Close()
		for addr := start; addr < start+200; addr++ {
			frames = append(frames, s.Resolve(program, addr, "")...)
		}
		return frames
	}
	want := describe()
	testprog.Output(t, "dwz", "--relative", "--multifile", filepath.Join(t.TempDir(), "shared"), program, twin)
	assert.Equal(t, want, describe())
}

func TestDamagedModulesLoseOnlyTheirLines(t *testing.T) {
	program := testprog.BuildText(t, "gcc", "a.c", "static inline int f(int *p) { return *p; }\nint main(int n, char **v) { return f((int *)v); }", "-O2", "-g")
	addr := symbolAddr(t, program, "main")
	whole, err := os.ReadFile(program)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		damaged := bytes.Clone(whole)
		for range 10 {
			damaged[len(damaged)-1-random.IntN(5000)] = byte(random.Uint32())
		}
		require.NoError(t, os.WriteFile(program, damaged, 0o644))
		s := New()
		frames := s.Resolve(program, addr, "main")
		require.Equal(t, "main", frames[len(frames)-1].Function)
		s.Close()
	}
}

func completed(t *testing.T, log string) (text string, reports []jsonreport.Report) {
	var asText, asJSON bytes.Buffer
	s := New()
	defer s.Close()
	require.NoError(t, s.Text(&asText, strings.NewReader(log), false))
	require.NoError(t, s.JSON(&asJSON, strings.NewReader(log)))
	for line := range strings.Lines(asJSON.String()) {
		reports = append(reports, jsonreport.Report{})
		require.NoError(t, json.Unmarshal([]byte(line), &reports[len(reports)-1]))
	}
	return asText.String(), reports
}

func TestLog(t *testing.T) {
	built := build(t, "g++", "-g")
	addr, folder := symbolAddr(t, built, "_ZNK4shop4Till5totalEi"), t.TempDir()
	program := folder + "/a (\"b\") \x1b[2J"
	require.NoError(t, os.Rename(built, program))
	for New().accessAt(program, addr) == "" {
		addr++
	}
	own := "the program's own\x00 line\r\n" + strings.Repeat("long ", 30000) + "\n"
	log := own + "==7==ERROR: hoist: heap-use-after-free on address 0x10 at pc 0x1 bp 0x2 sp 0x3\nREAD of size 4 at 0x10 thread T2\n" +
		fmt.Sprintf("    #0 0x1 (%s+%v)\n", Printable(program), addr) +
		"    #1 0x2 in _ZN4core3ptr4read17h0123456789abcdefE (/gone\\x1b[2J+0x5)\n    #2 0x3 in _RNvCs1234_5crate4main (/dev/zero+0x6)\n" +
		"    #3 0x4 (<unknown module>)\n\nSUMMARY: hoist: heap-use-after-free (x+0x1)\nno line end"

	text, reports := completed(t, log)
	assert.True(t, strings.HasPrefix(text, own) && strings.HasSuffix(text, "\nno line end"))
	assert.Regexp(t, `#0 0x1 in shop::Till::peek\(int\) const /\S+/till.cc:6
    #1 0x1 in shop::Till::total\(int\) const /\S+/till.cc:9
    #2 0x2 in core::ptr::read \(/gone\\x1b\[2J\+0x5\)
    #3 0x3 in crate::main \(/dev/zero\+0x6\)
    #4 0x4 \(<unknown module>\)

Faulting instruction: mov .*
SUMMARY: hoist: heap-use-after-free /\S+/till.cc:6 in shop::Till::peek`, text[len(own):])
	require.Len(t, reports, 1)
	assert.Equal(t, &jsonreport.Access{Type: "read", Size: 4, Address: "0x10"}, reports[0].Access)
	assert.Equal(t, program, reports[0].Stack[0].Module)
	assert.True(t, reports[0].Stack[0].Inlined)

	// As a test runner or a terminal leaves it.
	var framed, want string
	for line := range strings.Lines(log[len(own):]) {
		framed += "web | " + strings.Replace(line, "\n", "  \r\n", 1)
	}
	for line := range strings.Lines(text[len(own):]) {
		want += "web | " + line
	}
	framed, framedReports := completed(t, framed)
	assert.Equal(t, want, strings.ReplaceAll(framed, "  \r", ""))
	assert.Equal(t, reports, framedReports)

	again, reportsAgain := completed(t, text)
	assert.Equal(t, text[len(own):], again[len(own):], "completing twice")
	for i := range 2 {
		f := &reports[0].Stack[i]
		f.Inlined, f.Module, f.Offset = false, "", "" // which the text does not say
	}
	assert.Equal(t, reports, reportsAgain)
}
