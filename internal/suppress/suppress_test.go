package suppress

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
	"hoist/report"
)

var (
	parse  = Frame{Function: "_Z5parsev", Alias: "parse", Path: "/bin/prog", Object: "/bin/prog"}
	sample = []Frame{
		{Function: "malloc", Path: "/lib/libc.so.6", Object: "/usr/lib/libc-2.36.so"}, {Path: "/bin/prog", Object: "/bin/prog"},
		parse, parse, {Function: "main", Path: "/bin/prog", Object: "/bin/prog"},
	}
)

// file spells one entry, whose lines are given with bars between them.
func file(lines string) string { return "{\nname\n" + strings.ReplaceAll(lines, "|", "\n") + "\n}\n" }

func TestFrames(t *testing.T) {
	for frames, want := range map[string]bool{
		"fun:malloc": true, "fun:malloc@@GLIBC_2.2.5": true, "fun:*alloc|obj:/bin/*": true, "fun:m?lloc|fun:???": true, "fun:mallo": false, "fun:parse": false,
		"obj:*/libc.so*": true, "obj:*/libc-2.*.so": true, "...|fun:parse|fun:main": true, "fun:malloc|...|...|fun:main|...": true,
		"...|fun:main|fun:*": false, "fun:malloc|...|fun:malloc": false, "...": true, "fun:*|fun:*|fun:main": false,
	} {
		text := file("Memcheck:Free|" + frames)
		require.Empty(t, problemOf(text))
		assert.Equal(t, want, matches(text, Error{Class: Free}, sample), frames)
	}
}

func TestKinds(t *testing.T) {
	errors := []Error{{Class: Addr, Size: 4}, {Class: Addr, Size: 8}, {Class: Addr, Size: 13}, {Class: Param}, {Class: Free},
		{Class: Leak, Leak: report.Definite}, {Class: Leak, Leak: report.Possible}}
	for kind, want := range map[string]string{
		"Memcheck:Addr4": "x.x....", "Addrcheck,Memcheck:Addr8": ".xx....", "Memcheck:Param|write(buf)": "...x...",
		"Memcheck:Free": "....x..", "Memcheck:Leak": ".....xx", "Memcheck:Leak|match-leak-kinds: possible,reachable": "......x",
		"Memcheck:Cond": ".......", "Memcheck:Value4": ".......", "Helgrind:Free": ".......",
	} {
		text := file(kind + "|...")
		require.Empty(t, problemOf(text), kind)
		for i, e := range errors {
			assert.Equal(t, want[i] == 'x', matches(text, e, sample), "%s %v", kind, e)
		}
	}
}

func problemOf(text string) string {
	_, problem := Check(text)
	return problem
}

func TestDebianFilesLoadAlsoFromWindows(t *testing.T) {
	paths, _ := filepath.Glob("/usr/lib*/valgrind/*.supp")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Empty(t, problemOf(string(text)), path)
		assert.Empty(t, problemOf("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), path)
	}
}

func TestMalformedFilesGiveTheLine(t *testing.T) {
	for text, want := range map[string]uintptr{
		"# comment\n\nfun:main\n":    3,
		"{\n}\n":                     2,
		file("Memcheck"):             3,
		file("Memcheck:Addr3|fun:f"): 3,
		file("Memcheck:Leak|match-leak-kinds: lost|..."): 4,
		file("Memcheck:Leak|fun:f|func:g"):               5,
		file("Memcheck:Leak|src:a.c:3"):                  4,
		file("Memcheck:Leak"):                            4,
		file("Memcheck:Param"):                           4,
		"{\nname\nMemcheck:Free\nfun:f\n":                4,
		"{\nname\nMemcheck:Free\nfun:f\n{\nnext\n":       5,
		"\xff\xfe{\x00":                                  1,
	} {
		line, problem := Check(text)
		assert.NotEmpty(t, problem, text)
		assert.Equal(t, want, line, text)
	}
}

// The runtime has no bounds checks, so here, where there are, nothing may trip one.
func FuzzFile(f *testing.F) {
	f.Add(file("Memcheck:Leak|match-leak-kinds: definite|fun:m*c|...|obj:/b?n/*") + file("drd,Memcheck:Param|read(buf)|..."))
	f.Add("\ufeff# c\r\n{\r\n n\r\n Memcheck:Addr16\r\n fun:*\r\n}")
	f.Fuzz(func(t *testing.T, text string) {
		line, problem := Check(text)
		require.LessOrEqual(t, int(line), strings.Count(text, "\n")+1)
		stack := []Frame{{Function: text}, {Object: text}, {}}
		for class := Addr; class <= Leak; class++ {
			e := Error{Class: class, Size: uintptr(len(text))}
			if problem == "" {
				matches(text, e, sample)
			}
			generated := sys.NewText(make([]byte, 4096))
			Generate(&generated, e, stack)
			require.Empty(t, problemOf(generated.String()))
			require.True(t, matches(generated.String(), e, stack), generated.String())
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add("a*b?*c", "aabbbcc")
	f.Add("*aab", "aaab")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		special := func(r rune) bool { return r > 0x7e || strings.ContainsRune(`/\[`, r) }
		if got := glob(pattern, name); name != "" && !strings.ContainsFunc(pattern+" "+name, special) {
			want, _ := path.Match(pattern, name)
			require.Equal(t, want, got)
		}
	})
}

func TestLeakSanitizersTemplates(t *testing.T) {
	stack := []Frame{{Function: "malloc"}, {Function: "_ZN4pool4growEv", Demangled: "pool::grow()", File: "/src/pool.cc", Path: "/lib/libpool.so.1"}}
	for template, want := range map[string]bool{
		"pool::grow": true, "^pool::": true, "^grow": false, "pool.cc$": true, "pool$": false, "libpool.so": true, "p*::*w()": true,
		"^malloc$": true, "^mall$": false, "^m*c$": true, "^alloc$": false, "*": true, "grow*pool": false, "p??l": false,
	} {
		text := "# known\r\n leak:" + template + " \r\n"
		_, problem := Check(text)
		assert.Empty(t, problem)
		assert.Equal(t, want, matches(text, Error{Class: Leak}, stack), template)
		assert.False(t, matches(text, Error{Class: Free}, stack))
	}
}

func matches(text string, e Error, stack []Frame) bool {
	_, found := Find(text, e, stack)
	return found
}
