package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hoist/internal/testprog"
)

func translateForAFL(t *testing.T, program string, flags ...string) string {
	out := filepath.Join(t.TempDir(), "target")
	testprog.Output(t, testprog.Hoist(t), append([]string{"translate", "--afl", program, "-o", out}, flags...)...)
	return out
}

// The data equals the poison, is misaligned, has undefined bits, and ends before the loops' bounds, so guards fail and
// control moves between the copies. Without checks there is only one copy, and flags are always saved.
func TestEveryCopyCountsTheSame(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const source = `
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct node { struct node *next; int value; };
__attribute__((noipa)) int find(const int *p, int n, int key) { for (int i = 0; i < n; i++) if (p[i] == key) return i; return -1; }
__attribute__((noipa)) int sum(struct node *n) { int s = 0; for (; n; n = n->next) s += n->value > 0 ? n->value : find(&n->value, 9, n->value); return s; }
__attribute__((noipa)) int order(const long *a, const long *b) { if (*a < *b) return puts("less"); if (*a > *b) return putchar('g'); return 0; }
struct bits { unsigned low : 4, unset : 28; };
__attribute__((noipa)) int mix(struct bits *b, int n) {
    unsigned all = *(unsigned *)b, s = 0;
    for (int i = 0; i < n; i++) if (all >> i & 1) s += find(&n, 1, n) + i;
    return s;
}
int main(void) {
    int total = 0;
    struct node *list = 0;
    for (int i = 0; i < 300; i++) {
        char *block = memset(malloc(41), i % 3 ? 0xf5 : 1, 41);
        int *cells = (int *)(block + i % 2);
        cells[9] = 7;
        total += find(cells, 1000, 7) + order((long *)cells, (long *)(cells + 8));
        struct bits *b = malloc(sizeof *b);
        b->low = i, total += mix(b, 4);
        struct node *n = malloc(sizeof *n);
        *n = (struct node){list, cells[0]}, list = n;
    }
    printf("%d %d\n", total, sum(list));
}`
	program := testprog.BuildText(t, "musl-gcc", "copies.c", source, "-O2")
	native := testprog.Run(t, program)
	var maps []string
	for _, flag := range []string{"--no-checks", "--opt=none", "--opt=full", "--undef-value-errors=yes"} {
		target := translateForAFL(t, program, flag)
		assert.Equal(t, native, testprog.Run(t, target), flag)
		testprog.Output(t, "afl-showmap", "-q", "-r", "-t", "20000", "-o", target+".map", "--", target)
		counts, err := os.ReadFile(target + ".map")
		require.NoError(t, err)
		maps = append(maps, string(counts))
	}
	assert.Contains(t, maps[0], ":44\n", "the count of 299 back edges wraps, and passes over 0")
	assert.Equal(t, []string{maps[0], maps[0], maps[0], maps[0]}, maps)
}

// A fuzzer plays the part of AFL++ 4.20 and later, which Debian 12 lacks. It gives each input both in shared memory and as standard input.
type fuzzer struct {
	*testing.T
	commands, replies, stdin *os.File
	counters, input          []byte
}

func (f *fuzzer) share(size int) (id int, memory []byte) {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, size, unix.IPC_CREAT|0o600)
	require.NoError(f, err)
	memory, err = unix.SysvShmAttach(id, 0, 0)
	require.NoError(f, err)
	_, err = unix.SysvShmCtl(id, unix.IPC_RMID, nil) // once all have detached
	require.NoError(f, err)
	f.Cleanup(func() { unix.SysvShmDetach(memory) })
	return id, memory
}

func startFuzzer(t *testing.T, target string, env ...string) *fuzzer {
	f := &fuzzer{T: t}
	var mapID, inputID int
	mapID, f.counters = f.share(1 << 16)
	inputID, f.input = f.share(1 << 20)
	cmd := exec.Command(target)
	cmd.Env = append(env, fmt.Sprint("__AFL_SHM_ID=", mapID), fmt.Sprint("__AFL_SHM_FUZZ_ID=", inputID))
	const first, commands, replies = 3, 198, 199
	files := make([]*os.File, replies+1)
	var err error
	f.stdin, err = os.Create(filepath.Join(t.TempDir(), "input"))
	require.NoError(t, err)
	cmd.Stdin = f.stdin
	files[commands], f.commands, err = os.Pipe()
	require.NoError(t, err)
	f.replies, files[replies], err = os.Pipe()
	require.NoError(t, err)
	cmd.ExtraFiles, cmd.SysProcAttr = files[first:], &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	files[commands].Close()
	files[replies].Close()
	t.Cleanup(func() {
		syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		cmd.Wait()
	})
	return f
}

func (f *fuzzer) send(word uint32) {
	require.NoError(f, binary.Write(f.commands, binary.LittleEndian, word))
}

func (f *fuzzer) receive() (word uint32) {
	require.NoError(f, binary.Read(f.replies, binary.LittleEndian, &word))
	return word
}

func (f *fuzzer) greet() (options, size uint32, dictionary string) {
	const version, hasDictionary = 0x41464c01, 0x800
	require.EqualValues(f, version, f.receive())
	f.send(^uint32(version))
	options, size = f.receive(), f.receive()
	var tokens strings.Builder
	if options&hasDictionary != 0 {
		_, err := io.CopyN(&tokens, f.replies, int64(f.receive()))
		require.NoError(f, err)
	}
	require.EqualValues(f, version, f.receive())
	return options, size, tokens.String()
}

// start begins a run, and returns the process that makes it.
func (f *fuzzer) start(input string, lastTimedOut uint32) (pid int) {
	clear(f.counters)
	binary.LittleEndian.PutUint32(f.input, uint32(copy(f.input[4:], input)))
	require.NoError(f, os.WriteFile(f.stdin.Name(), []byte(input), 0))
	_, err := f.stdin.Seek(0, io.SeekStart)
	require.NoError(f, err)
	f.send(lastTimedOut)
	return int(f.receive())
}

func (f *fuzzer) status() syscall.WaitStatus { return syscall.WaitStatus(f.receive()) }

func TestNewHandshakeAndTimeouts(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	const source = `
#include <string.h>
#include <unistd.h>
int parse(const char *data, size_t size) {
    if (size == 4 && !memcmp(data, "hang", 4)) pause();
    return size == 1 ? data[1] : 0;
}
int main(void) {}`
	program := testprog.BuildText(t, "musl-gcc", "parse.c", source, "-O2")
	f := startFuzzer(t, translateForAFL(t, program, "--afl-persistent=parse", "--afl-handshake=new"))
	options, size, dictionary := f.greet()
	assert.EqualValues(t, 0x803, options, "the map's size, shared input and a dictionary")
	assert.Contains(t, dictionary, "\x04hang")

	first := f.start("calm", 0)
	require.True(t, f.status().Stopped())
	calm := bytes.Clone(f.counters)
	assert.NotEmpty(t, bytes.Trim(calm[:size], "\x00"))
	assert.Empty(t, bytes.Trim(calm[size:], "\x00"))

	// The same process hangs, and is killed.
	require.Equal(t, first, f.start("hang", 0))
	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	require.Equal(t, syscall.SIGKILL, f.status().Signal())

	// The next is killed just after it has finished.
	second := f.start("calm", 1)
	require.True(t, f.status().Stopped())
	require.NoError(t, syscall.Kill(second, syscall.SIGKILL))

	assert.NotEqual(t, second, f.start("calm", 1))
	require.True(t, f.status().Stopped())
	assert.Equal(t, calm, f.counters)
	f.start("x", 0)
	assert.Equal(t, syscall.SIGABRT, f.status().Signal())
}

// The clean runs are enough for the server to have followed its first scouts.
func TestEveryCheckMakesACrash(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.Build(t, "gcc", "testdata/programs/fuzzed.c", "-O2", "-g", "-w")
	for mode, flag := range map[string]string{"fork": "--afl", "persistent": "--afl-persistent=parse"} {
		target := translateForAFL(t, program, flag, "--afl-handshake=new", "--undef-value-errors=yes", "--align=strict")
		for options, faults := range map[string]string{"": "oudmsgavwck", "leak_check=full:keep_going=1": "ol"} {
			f := startFuzzer(t, target, "HOIST_OPTIONS="+options)
			f.greet()
			var first []byte
			runClean := func() {
				f.start("clean input", 0)
				status := f.status()
				require.True(t, status == 0 || status.Stopped(), "%s %s: %#x", mode, options, status)
				if first == nil {
					first = bytes.Clone(f.counters)
				}
				require.Equal(t, first, f.counters, mode)
			}
			for range 70 {
				runClean()
			}
			for _, fault := range faults {
				f.start("!"+string(fault), 0)
				assert.Equal(t, syscall.SIGABRT, f.status().Signal(), "%s %s: %c", mode, options, fault)
				runClean()
			}
		}
	}
}
