// Package testprog builds and finds the programs that tests use as inputs and oracles.
// A missing tool or library fails the test; only -short skips any.
package testprog

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Output runs a tool that must succeed and returns its standard output.
func Output(t testing.TB, tool string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(tool, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s %s\n%s", tool, strings.Join(args, " "), &stderr)
	return string(out)
}

// Build compiles or assembles the file at source and returns the path of the result.
func Build(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	name := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	out := filepath.Join(t.TempDir(), name)
	Output(t, compiler, append([]string{"-o", out, source}, flags...)...)
	return out
}

// BuildText is Build for source text. The extension of name selects the language.
func BuildText(t testing.TB, compiler, name, text string, flags ...string) string {
	t.Helper()
	source := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(source, []byte(text), 0o644))
	return Build(t, compiler, source, flags...)
}

// unpacked returns the root of the packages that test.sh unpacks, and does not install.
func unpacked(t testing.TB) string {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	return filepath.Join(cache, "hoist-tests")
}

// Unpacked returns the path of a file of those packages.
func Unpacked(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(unpacked(t), name)
	require.FileExists(t, path, "./test.sh fetches what the tests need")
	return path
}

// Library returns the path of one of Debian's shared libraries, such as "libc.so.6".
func Library(t testing.TB, soname string) string {
	t.Helper()
	path := filepath.Join("/usr/lib/x86_64-linux-gnu", soname)
	if strings.HasPrefix(soname, "libc++") || soname == "libunwind.so.1" {
		path = filepath.Join(unpacked(t), path)
	}
	require.FileExists(t, path, "./test.sh fetches what the tests need")
	return path
}

// LibcxxFlags returns the flags with which clang++ builds a program against libc++.
func LibcxxFlags(t testing.TB) []string {
	t.Helper()
	lib := filepath.Dir(Library(t, "libc++.so.1"))
	return []string{"-stdlib=libc++", "-nostdinc++", "-isystem", filepath.Join(unpacked(t), "usr/include/c++/v1"), "-L" + lib, "-Wl,-rpath," + lib}
}

// SkipIfShort leaves a slow test out of "go test -short".
func SkipIfShort(t testing.TB) {
	if t.Helper(); testing.Short() {
		t.Skip("slow")
	}
}
