package rtlink

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/abi"
	"hoist/internal/testprog"
	"hoist/translate/rtlink/extract"
	"hoist/x86"
)

// Extracting also fails if the runtime has come to need the garbage collector or the scheduler.
func TestEmbeddedRuntimeIsCurrent(t *testing.T) {
	fresh, err := Extract("../../rt")
	require.NoError(t, err)
	var embedded extract.Object
	require.NoError(t, json.Unmarshal(compiled, &embedded))
	const advice = "run go generate ./translate/rtlink"
	assert.Equal(t, fresh.Sources, embedded.Sources, advice)
	assert.True(t, assert.ObjectsAreEqual(fresh.Symbols, embedded.Symbols), advice)
}

func TestGoRuntimeIsOutOfReach(t *testing.T) {
	testprog.SkipIfShort(t)
	for needs, body := range map[string]string{
		"runtime.newobject": "var kept *int\nfunc Root() { kept = new(int) }",
		"runtime.newproc":   "func Root() { go Root() }",
		"runtime.chanrecv1": "func Root(c chan int) { <-c }",
		"would have to run": "var n = count(9)\nfunc count(i int) int { if i == 0 { return 0 }; return count(i-1) }\nfunc Root() int { return n }",
	} {
		root := t.TempDir()
		dir := filepath.Join(root, "rt")
		require.NoError(t, os.MkdirAll(dir, 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte("module hoist\n"), 0o666))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "rt.go"), []byte("package rt\n"+body), 0o666))
		_, err := extract.Compile(dir, []string{extract.Package + ".Root"}, isSupplied)
		assert.ErrorContains(t, err, needs)
	}
}

func TestEntriesLieInTheImage(t *testing.T) {
	r, err := Load()
	require.NoError(t, err)
	for _, entry := range Entries() {
		if conventions[entry] == variable {
			assert.Less(t, r.Addr(entry), x86.Addr(r.Size), entry)
		} else {
			assert.Less(t, r.Addr(entry), x86.Addr(r.CodeSize), entry)
		}
	}
	// Range checks run before loops, so their leaf must stay lean.
	assert.LessOrEqual(t, r.Leaf(abi.Addressable).Clobbers.Len(), 7)
	assert.Zero(t, r.Leaf(abi.Addressable).Scratch)
}

func TestFrequentEntriesUseFewVectors(t *testing.T) {
	var object extract.Object
	require.NoError(t, json.Unmarshal(compiled, &object))
	unvisited := map[string]extract.Symbol{}
	for _, symbol := range object.Symbols {
		unvisited[symbol.Name] = symbol
	}
	var visit func(name string)
	visit = func(name string) {
		assert.NotEqual(t, "hoist/internal/sys.CallC", name)
		symbol := unvisited[name]
		delete(unvisited, name)
		for code := symbol.Data; len(code) > 0 && symbol.Kind == extract.Code; {
			in, err := x86.Decode(code, 0)
			require.NoError(t, err)
			assert.Zero(t, in.Writes&x86.Vectors&^frequentVectors, name)
			code = code[in.Len:]
		}
		for _, r := range symbol.Relocs {
			visit(r.Target)
		}
	}
	for entry, kind := range conventions {
		if kind == frequent {
			require.Contains(t, unvisited, goName(entry))
			visit(goName(entry))
		}
	}
}
