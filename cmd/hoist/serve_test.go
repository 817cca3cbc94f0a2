package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

// The program takes two plugins, and loads each in turn under one name.
const manyReports = `#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
	prctl(PR_SET_CHILD_SUBREAPER, argc > 4);
	volatile char *block = malloc(4);
	block[4];
	block[5];
	block[6];
	for (int i = 1; i <= 2; i++) {
		unlink(argv[3]);
		if (symlink(argv[i], argv[3])) return 2;
		void *plugin = dlopen(argv[3], RTLD_NOW);
		void (*overflow)(volatile char *) = dlsym(plugin, "overflow");
		if (i == 1) overflow(block);
		else overflow(block + 1);
		dlclose(plugin);
	}
	char line[512], own[32];
	int servers = 0;
	sprintf(own, "-%d@", getpid());
	for (FILE *sockets = fopen("/proc/net/unix", "r"); fgets(line, sizeof line, sockets);)
		servers |= strstr(line, "@hoist-") && strstr(line, own);
	printf("servers %d, children %d\n", servers, waitpid(-1, 0, WNOHANG | __WALL) != -1);
}
`

func TestOneHelperCompletesManyReportsUnseen(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.BuildText(t, "gcc", "many.c", manyReports, "-g", "-O0")
	first := testprog.BuildText(t, "gcc", "first.c", "void overflow(volatile char *p) { p[4]; }", "-g", "-shared", "-fPIC")
	second := testprog.BuildText(t, "gcc", "second.c", "\n\nvoid overflow(volatile char *p) { p[4] = 0; }", "-g", "-shared", "-fPIC")
	for _, mode := range [][]string{{"run", "--keep-going"}, {"valgrind"}} {
		for want, adopts := range map[string][]string{"servers 1, children 0\n": nil, "servers 0, children 0\n": {"adopts"}} {
			files := []string{program, first, second, t.TempDir() + "/plugin.so"}
			got := testprog.Run(t, slices.Concat([]string{testprog.Hoist(t)}, mode, files, adopts)...)
			assert.Equal(t, want, got.Stdout, mode)
			assert.Regexp(t, `(?s)many.c:11\b.*many.c:12\b.*many.c:13\b.*first.c:1\b.*second.c:3\b`, got.Stderr, mode)
		}
	}
}
