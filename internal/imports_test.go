package internal

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/internal/testprog"
)

// The layers of docs/architecture.md, from the top.
var layers = []string{"cmd", "bench", "translate", "memcheck", "callconv", "regstate", "x86", "report"}

// Any layer may use these, like the standard library.
var helpers = []string{"internal/parallel", "internal/jsontext", "internal/reuse"}

func layerOf(importPath string) int {
	inModule, ours := strings.CutPrefix(importPath, "hoist/")
	top, _, _ := strings.Cut(inModule, "/")
	if !ours || slices.Contains(helpers, inModule) {
		return len(layers)
	}
	return slices.Index(layers, top)
}

func TestImportsPointDown(t *testing.T) {
	listing := testprog.Output(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "hoist/...")
	assert.Contains(t, listing, "hoist/translate ")
	for line := range strings.Lines(listing) {
		paths := strings.Fields(line)
		if strings.HasPrefix(paths[0], "hoist/internal") {
			continue
		}
		assert.NotEqual(t, -1, layerOf(paths[0]), "%s is in no layer", paths[0])
		for _, imported := range paths[1:] {
			assert.GreaterOrEqual(t, layerOf(imported), layerOf(paths[0]), "%s imports %s", paths[0], imported)
		}
	}
}
