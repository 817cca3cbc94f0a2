package internal

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

// The layers of docs/architecture.md, from the top. The runtime is beside them, and shares the last ones.
var (
	layers       = []string{"cmd", "bench", "translate", "memcheck", "callconv", "regstate", "x86", "abi", "internal"}
	runtimeParts = []string{"", "process", "afl", "request", "alloc", "check", "track", "failure", "signals", "tool", "debugger", "self", "leak", "objects", "pool", "shadow", "threads", "watch", "step", "heap", "stack", "mem"}
)

// rank grows downwards, and is -1 for a package that has no place.
func rank(order []string, path string) int {
	top, _, _ := strings.Cut(path, "/")
	if top == "report" {
		top = "internal" // options and suppressions name its kinds
	}
	if top == "platform" {
		top = "x86" // it takes an image, and cfg asks it what cannot move
	}
	return slices.Index(order, top)
}

func TestImportsPointDown(t *testing.T) {
	listing := testprog.Output(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "hoist/...")
	assert.Contains(t, listing, "hoist/translate ")
	inRuntime := func(path string) (string, bool) { return strings.CutPrefix(path+"/", "rt/") }
	for line := range strings.Lines(listing) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], "hoist/")
		if from == "internal/testprog" || from == "internal/fixture" || from == "internal/release" || from == "rt/rttest" {
			continue // these serve tests and releases, from above
		}
		for _, imported := range paths[1:] {
			to, ours := strings.CutPrefix(imported, "hoist/")
			fromPart, fromRuntime := inRuntime(from)
			switch toPart, toRuntime := inRuntime(to); {
			case !ours:
			case toRuntime:
				assert.True(t, fromRuntime, "%s imports the runtime's %s, and not package abi", from, to)
				assert.Greater(t, rank(runtimeParts, toPart), rank(runtimeParts, fromPart), "%s imports %s", from, to)
			case fromRuntime:
				assert.GreaterOrEqual(t, rank(layers, to), rank(layers, "abi"), "%s imports %s", from, to)
			default:
				assert.NotEqual(t, -1, rank(layers, from), "%s is in no layer", from)
				assert.GreaterOrEqual(t, rank(layers, to), rank(layers, from), "%s imports %s", from, to)
			}
		}
	}
}
