package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// buildProgram builds a file of testdata/programs with a compiler and its flags.
func buildProgram(t *testing.T, source, command string) string {
	words := strings.Fields(command)
	return testprog.Build(t, words[0], filepath.Join("testdata/programs", source), words[1:]...)
}

// checkCases requires that each case of a program (see cases.h) run as it does natively, and
// that its planted error be reported.
func checkCases(t *testing.T, program string, flags ...string) {
	names := strings.Fields(testprog.Output(t, program))
	require.NotEmpty(t, names)
	for _, name := range names {
		command := append(flags[:len(flags):len(flags)], program, name)
		native := testprog.Run(t, program, name)
		require.Zero(t, native.Status, name)
		assert.Equal(t, native, testprog.RunChecked(t, command...), name)
		slipped := testprog.RunChecked(t, append(command, "slip")...)
		assert.Regexp(t, "ERROR: hoist: heap-(buffer-overflow|use-after-free)", slipped.Stderr, name)
		assert.Equal(t, 1, slipped.Status, name)
	}
}

func TestPrograms(t *testing.T) {
	inShortTier := map[string]bool{"everyday.c gcc -O2 -s": true, "unwinding.cc g++ -O2 -s": true}
	for source, commands := range map[string][]string{
		"everyday.c": {
			"gcc -O0", "gcc -O1", "gcc -O2 -s", "gcc -O3", "gcc -Os", "clang -O0", "clang -O1", "clang -O2 -s", "clang -O3", "clang -Os",
			"gcc -O2 -flto", "clang -O2 -flto -fuse-ld=lld", "gcc -O2 -fuse-ld=gold",
			"gcc -O3 -march=native -mprefer-vector-width=512", "clang -O3 -march=native -mprefer-vector-width=512",
			"gcc -O2 -fcf-protection -Wl,-z,ibtplt", "gcc -O2 -fno-plt", "gcc -O2 -fno-pie -no-pie -s",
			"gcc -O2 -static", "gcc -O2 -static-pie", "gcc -O2 -Wl,-z,pack-relative-relocs",
			"gcc -O2 -s -fno-asynchronous-unwind-tables", "gcc -O2 -D_FORTIFY_SOURCE=3",
			"gcc -O2 -s -mindirect-branch=thunk -mfunction-return=thunk", "gcc -O2 -Wl,-z,max-page-size=0x2000000",
			"gcc -O0 -mcmodel=large", "gcc -O2 -s -mcmodel=large", "clang -O2 -s -mcmodel=large -fno-asynchronous-unwind-tables",
			"musl-gcc -O2 -s", "musl-gcc -O2 -static",
		},
		"code.c":         {"gcc -O2", "gcc -Os -s -fno-pie -no-pie", "clang -O2 -s"},
		"threads.c":      {"gcc -O2 -fexceptions"},
		"cancel.c":       {"gcc -O2 -fexceptions", "musl-gcc -O2"},
		"interrupted.cc": {"g++ -O2 -s", "clang++ -O2 -fno-omit-frame-pointer"},
		"folded.c":       {"gcc -O1 -w -fno-builtin"},
		"processes.c":    {"gcc -O1 -w"},
		"unwinding.cc":   {"g++ -O2 -s", "clang++ -O2 -fuse-ld=lld", "g++ -O2 -static"},
		"unsafe.rs":      {"/usr/bin/rustc -O -Cstrip=symbols"},
		"allocators.c": {
			"gcc -O1 -DJEMALLOC -l:libjemalloc.so.2", "gcc -O1 -DTCMALLOC -l:libtcmalloc_minimal.so.4", "gcc -O1 -l:libmimalloc.so.2",
		},
	} {
		for _, command := range commands {
			name := source + " " + command
			t.Run(name, func(t *testing.T) {
				if !inShortTier[name] {
					testprog.SkipIfShort(t)
				}
				t.Parallel()
				checkCases(t, buildProgram(t, source, command))
			})
		}
	}
}

func TestGoWithC(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := filepath.Join(t.TempDir(), "cgo")
	testprog.Output(t, "env", "CGO_ENABLED=1", "go", "build", "-o", program, "testdata/programs/cgo.go")
	checkCases(t, program)
	assert.Equal(t, 1, testprog.RunChecked(t, "--keep-going", program, "faults", "slip").Status)
	leaks := testprog.RunChecked(t, "--leak-check=full", program, "goroutines")
	assert.Equal(t, testprog.Outcome{}, leaks)
	assert.Contains(t, testprog.RunChecked(t, "--leak-check=summary", program, "goroutines").Stderr, "definitely lost: 0 bytes")
}

func TestNoSectionHeaders(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := buildProgram(t, "everyday.c", "gcc -O2")
	raw, err := os.ReadFile(program)
	require.NoError(t, err)
	clear(raw[0x28:0x30]) // e_shoff
	clear(raw[0x3a:0x40]) // e_shentsize, e_shnum, e_shstrndx
	require.NoError(t, os.WriteFile(program, raw, 0))
	checkCases(t, program)
}

func TestStrippedStaticProgram(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := buildProgram(t, "everyday.c", "gcc -O2 -static")
	var addresses []string
	for line := range strings.Lines(testprog.Output(t, "nm", program)) {
		if f := strings.Fields(line); slices.Contains([]string{"malloc", "calloc", "realloc", "free"}, f[len(f)-1]) {
			addresses = append(addresses, f[2]+"="+f[0])
		}
	}
	testprog.Output(t, "strip", program)
	checkCases(t, program)

	// Without the message by which hoist finds it, the allocator could be any.
	raw, err := os.ReadFile(program)
	require.NoError(t, err)
	program += ".changed"
	require.NoError(t, os.WriteFile(program, bytes.ReplaceAll(raw, []byte("smallbin double"), []byte("SMALLBIN DOUBLE")), 0o755))
	refused := testprog.RunChecked(t, program)
	assert.Equal(t, 125, refused.Status)
	assert.Contains(t, refused.Stderr, "its heap cannot be checked")
	assert.Contains(t, testprog.RunChecked(t, "--allocator=malloc=1,free=2", program).Stderr, "no function starts at 0x2")
	assert.Contains(t, testprog.RunChecked(t, "--allocator=alloc=1", program).Stderr, "is not NAME=ADDRESS")

	flag := "--allocator=" + strings.Join(addresses, ",")
	checkCases(t, program, flag)
	assert.Contains(t, testprog.Output(t, testprog.Hoist(t), "translate", flag, program, "-o", program+".out"), "a string function that reads ahead")
}

func TestRecognisedFunctionsAreCheckedAsIfNamed(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, command := range []string{"gcc -O2 -w -static -s", "musl-gcc -O2 -w -static -s"} {
		program := buildProgram(t, "lookalikes.c", command)
		assert.Contains(t, testprog.RequireAsNative(t, program).Stdout, "5 calls")
		assert.Regexp(t, `(?s)heap-buffer-overflow.*allocated by.* in (memalign|aligned_alloc) `, testprog.RunChecked(t, program, "slip").Stderr)
		checkCases(t, buildProgram(t, "libc.c", command+" -O1 -fno-builtin"))
	}
}

func TestStaticBusybox(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const script = `seq 3000 | sort -r | sed 's/1/one/g' | gzip | gunzip | awk '{ n[length($0)]++ } END { print n[4], NR }'
		echo Static | tr a-z A-Z | grep -i static; printf '%s\n' "$(ls /usr)" | md5sum; expr length checked`
	assert.Contains(t, testprog.RequireAsNative(t, testprog.Unpacked(t, "bin/busybox"), "sh", "-c", script).Stdout, " 3000\nSTATIC\n")
}

// Such code needs its own return addresses, so it stays as it is, and the user is told.
func TestUnmovableCode(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for _, command := range []string{"gcc -O2 -s -fsplit-stack -fuse-ld=gold", "clang -O2 -s -mspeculative-load-hardening"} {
		program := buildProgram(t, "everyday.c", command)
		checked := testprog.RunChecked(t, program, "callbacks")
		assert.Contains(t, checked.Stderr, "not checked: a large part of its code", command)
		checked.Stderr = ""
		assert.Equal(t, testprog.Run(t, program, "callbacks"), checked, command)
	}
}

func TestLibraries(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, command := range []string{"gcc -O2", "gcc -O2 -mtls-dialect=gnu2", "musl-gcc -O2"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			lib := filepath.Join(dir, "lib")
			require.NoError(t, os.Mkdir(lib, 0o777))
			for _, name := range []string{"liblinked.so", "libopened.so"} {
				require.NoError(t, os.Rename(buildProgram(t, "plugin.c", command+" -shared -fPIC"), filepath.Join(lib, name)))
			}
			host := filepath.Join(dir, "host")
			require.NoError(t, os.Rename(buildProgram(t, "host.c", command+" -llinked -Wl,-rpath,$ORIGIN/lib -L"+lib), host))
			checkCases(t, host)
		})
	}
}

func TestDebianPrograms(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	outcome := testprog.Run(t, testprog.Hoist(t), "corpus", "--tag=quick", "../../bench/corpus/debian.txt")
	assert.Zero(t, outcome.Status, outcome.Stdout+outcome.Stderr)
}
