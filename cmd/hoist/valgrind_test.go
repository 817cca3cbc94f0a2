package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

const plantedProject = "testdata/valgrind/project"

func buildPlanted(t *testing.T) string {
	return testprog.Build(t, "gcc", plantedProject+"/planted.c", "-g", "-w", "-fno-builtin", "-pthread")
}

// valgrindLink returns a path by which hoist stands in for Valgrind.
func valgrindLink(t *testing.T) string {
	link := filepath.Join(t.TempDir(), "hoist-valgrind")
	require.NoError(t, os.Symlink(testprog.Hoist(t), link))
	return link
}

// differences are what may differ between Valgrind's output and hoist's, each with what takes its place.
var differences = [][2]string{
	{`(?m)^(==|--)[\d:. ]*?\d+(==|--)`, "$1"},
	{`0x[0-9A-Fa-f]+`, "0x"},
	{`\d\d:\d\d:\d\d:\d\d\.\d{3} `, "TIME"},
	{`(Parent PID: |<p?pid>)\d+`, "$1"},
	{`.*a memory error detector.*\n.*\n.*\n`, "BANNER\n"},
	{`(?s)==  If you believe this.*?in this run was \d+\.\n`, ""},
	{`<vargv>\n.*`, "<vargv>"},
	{`(used_suppression: .*) suppressed: .*`, "$1"},
	// hoist names the variable, and the line that makes room for it.
	{`(?s)by a stack allocation.*?</stack>`, ""},
	// Valgrind counts a bad free as a free.
	{`allocs, [\d,]+ frees`, "allocs"},
}

// comparable leaves out of a log those differences, and the frames outside the test's own source, which
// in Valgrind are often its own replacements.
func comparable(log string) string {
	for _, d := range differences {
		log = regexp.MustCompile(d[0]).ReplaceAllString(log, d[1])
	}
	frames := regexp.MustCompile(`==    (at|by) 0x: .*\n|(?s: *<frame>.*?</frame>\n)`)
	return frames.ReplaceAllStringFunc(log, func(frame string) string {
		if strings.Contains(frame, "planted.c") {
			return frame
		}
		return ""
	})
}

func TestLogsAreValgrinds(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	planted, link := buildPlanted(t), valgrindLink(t)
	known := filepath.Join(t.TempDir(), "known.supp")
	entries := "{\nthe read\nMemcheck:Addr2\nfun:stale\n}\n{\nthe head\nMemcheck:Leak\nmatch-leak-kinds: definite\n...\nfun:lose\n}\n" +
		"{\nthe branch\nMemcheck:Cond\nfun:unset\n}\n{\nthe index\nMemcheck:Value8\nfun:unset\n}\n{\nthe call\nMemcheck:Param\nwrite(buf)\n...\nfun:unset\n}\n"
	require.NoError(t, os.WriteFile(known, []byte(entries), 0o644))
	for _, line := range []string{
		"--error-exitcode=9 PROG clean fails",
		"--leak-check=full --error-exitcode=9 --error-markers=BEGIN,END PROG overflow stale frees calls threads leaks",
		"--error-exitcode=9 --time-stamp=yes --log-fd=1 PROG leaks",
		"-q --leak-check=yes --show-reachable=yes --num-callers=2 --fullpath-after=testdata/ PROG leaks",
		"-s --leak-check=full --suppressions=" + known + " PROG stale overflow frees stale leaks",
		"-s --leak-check=no --keep-stacktraces=free --read-inline-info=no --run-libc-freeres=no PROG clean stale overflow",
		"--error-exitcode=9 --exit-on-first-error=yes PROG stale overflow",
		"--leak-check=full --error-exitcode=9 PROG terminated",
		"--error-exitcode=9 PROG leaks crashes",
		"-q --leak-check=full PROG leaks aborts",
		"--error-exitcode=9 PROG overflow forks executes",
		"--error-exitcode=9 --child-silent-after-fork=yes --trace-children=yes PROG forks executes",
		"-q --trace-children=yes --trace-children-skip=/bin/sh,*/plant?d PROG executes",
		"-q --trace-children=yes --trace-children-skip-by-arg=st*e PROG executes",
		"-q PROG detaches",
		"--error-exitcode=9 PROG unset",
		"--error-exitcode=9 --suppressions=" + known + " PROG unset",
		"--xml=yes --xml-fd=1 --track-origins=yes PROG unset",
		"--xml=yes --xml-fd=1 --xml-user-comment=<a/> --suppressions=" + known + " PROG overflow stale frees threads leaks",
		"--xml=yes --xml-fd=1 -q PROG leaks crashes",
	} {
		t.Run(strings.ReplaceAll(line, known, "FILE"), func(t *testing.T) {
			t.Parallel()
			args := strings.Fields(strings.Replace(line, "PROG", planted, 1))
			want, got := testprog.Run(t, append([]string{"valgrind"}, args...)...), testprog.Run(t, append([]string{link}, args...)...)
			assert.Equal(t, want.Status, got.Status)
			assert.Equal(t, comparable(want.Stderr), comparable(got.Stderr))
			assert.Equal(t, comparable(want.Stdout), comparable(got.Stdout))
		})
	}
}

func TestEveryOptionOfValgrindsIsKnown(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^    --([a-z0-9-]+)=`).FindAllStringSubmatch(testprog.Output(t, "valgrind", "--help"), -1)
	assert.Greater(t, len(listed), 70)
	page := readPage(t, "commands.md")
	for _, option := range listed {
		name := option[1]
		_, refused := refusedFlags[name]
		honoured := slices.ContainsFunc(honouredFlags, func(f valgrindFlag) bool { return f.name == name })
		assert.True(t, honoured || refused || slices.Contains(ignoredFlags, name), name)
		assert.True(t, !honoured || strings.Contains(page, "`--"+name), "docs/commands.md lacks %s", name)
	}
}

// An IDE listens for the XML, and shows its frames and its suppressions.
func TestXMLGoesToASocket(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	program := testprog.BuildText(t, "g++", "a&b.cc", "template <class T> T last(T *p) { return p[2]; }\nint main() { last(new int[2]); }\n", "-g")
	outcome := testprog.Run(t, valgrindLink(t), "--xml=yes", fmt.Sprint("--xml-socket=", listener.Addr()), "--gen-suppressions=all", program, "<\x01\xff'\">")
	require.Equal(t, testprog.Outcome{}, outcome)
	connection, err := listener.Accept()
	require.NoError(t, err)
	defer connection.Close()
	text, err := io.ReadAll(connection)
	require.NoError(t, err)
	var log struct {
		Args   []string `xml:"args>argv>arg"`
		Errors []struct {
			Kind       string   `xml:"kind"`
			Functions  []string `xml:"stack>frame>fn"`
			Files      []string `xml:"stack>frame>file"`
			Suppressed []string `xml:"suppression>sframe>fun"`
		} `xml:"error"`
	}
	require.NoError(t, xml.Unmarshal(text, &log), "%s", text)
	assert.Equal(t, []string{`<\x01\xff'">`}, log.Args)
	require.Len(t, log.Errors, 2)
	read := log.Errors[0]
	assert.Equal(t, []string{"InvalidRead", "int last<int>(int*)", "a&b.cc"}, []string{read.Kind, read.Functions[0], read.Files[0]})
	assert.Equal(t, []string{"_Z4lastIiET_PS0_", "main"}, read.Suppressed)
	assert.Equal(t, "Leak_DefinitelyLost", log.Errors[1].Kind)
}

// A signal may come while the allocator is at work. Its leak search must still find just what is lost.
func TestLeaksOfABusyServer(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	server := testprog.BuildText(t, "gcc", "server.c", `
#include <stdlib.h>
#include <sys/time.h>
int main(void) {
	for (int i = 0; i < 100; i++)
		malloc(1);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
	for (unsigned i = 0;; i++)
		free(realloc(malloc(2 + i % 64), 2 + i % 20000));
}`, "-w", "-fno-builtin")
	for range 5 {
		outcome := testprog.Run(t, testprog.Hoist(t), "valgrind", server)
		assert.Equal(t, 128+26, outcome.Status)
		assert.Contains(t, outcome.Stderr, "definitely lost: 100 bytes in 100 blocks")
	}
}
