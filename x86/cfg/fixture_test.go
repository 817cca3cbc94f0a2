package cfg_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

func open(t testing.TB, path string) *image.Image {
	t.Helper()
	img, err := image.Open(path)
	require.NoError(t, err)
	return img
}

// recoverChecked recovers a file's code and checks what must hold of any result.
func recoverChecked(t testing.TB, img *image.Image) *cfg.Program {
	t.Helper()
	p, err := cfg.Recover(img)
	require.NoError(t, err)
	require.NoError(t, checkProgram(p))
	return p
}

// stripped returns the path of a copy of a file without its static symbols.
func stripped(t testing.TB, path string) string {
	t.Helper()
	testprog.Output(t, "strip", "-o", path+".stripped", path)
	return path + ".stripped"
}

// TestFixtures compares each assembly file's "#=" lines with what is found in its stripped build.
func TestFixtures(t *testing.T) {
	sources, err := filepath.Glob("testdata/*.s")
	require.NoError(t, err)
	require.NotEmpty(t, sources)
	for _, source := range sources {
		t.Run(filepath.Base(source), func(t *testing.T) {
			path := testprog.Build(t, "gcc", source, "-shared", "-nostartfiles", "-Wl,-z,notext")
			d := describer{recoverChecked(t, open(t, stripped(t, path))), open(t, path)}
			text, err := os.ReadFile(source)
			require.NoError(t, err)
			var want []string
			got := d.program()
			for line := range strings.Lines(string(text)) {
				if line, ok := strings.CutPrefix(strings.TrimSpace(line), "#= "); ok {
					want = append(want, line)
					if words := strings.Fields(line); words[0] == "room" {
						got = append(got, fmt.Sprintf("room %s %d", words[1], d.PatchRoom(d.symbols.Lookup(words[1]).Addr)))
					}
				}
			}
			slices.Sort(want)
			slices.Sort(got)
			assert.Equal(t, strings.Join(want, "\n"), strings.Join(got, "\n"))
		})
	}
}

// describer puts a stripped program into words, with the names of the unstripped one.
type describer struct {
	*cfg.Program
	symbols *image.Image
}

func (d describer) name(addr x86.Addr) string {
	if name := d.symbols.NameAt(addr); name != "" {
		return name
	}
	return addr.String()
}

func (d describer) program() (lines []string) {
	for _, f := range d.Funcs {
		facts := slices.Concat(d.shape(f), d.exits(f), d.tables(f), d.entries(f))
		lines = append(lines, strings.TrimSpace(d.name(f.Entry)+": "+strings.Join(facts, "; ")))
	}
	for _, s := range d.Skipped {
		lines = append(lines, fmt.Sprintf("skipped %s: %s", d.name(s.Start), s.Reason))
	}
	return lines
}

func (d describer) shape(f *cfg.Func) (facts []string) {
	if f.NoReturn {
		facts = append(facts, "never returns")
	}
	for _, part := range f.Parts[1:] {
		facts = append(facts, "cold "+d.name(part.Start))
	}
	return facts
}

func (d describer) exits(f *cfg.Func) (facts []string) {
	for _, b := range f.Blocks {
		switch last := &f.Insts[b.Last()]; {
		case b.Exit == cfg.IndirectLocal:
			facts = append(facts, "local jump")
		case b.Exit == cfg.IndirectTail:
			facts = append(facts, "tail jump")
		case b.Exit == cfg.TailCall && last.Flow == x86.Next:
			facts = append(facts, "leaves for "+d.name(b.Next))
		case b.Exit == cfg.TailCall:
			facts = append(facts, "leaves for "+d.name(d.Callee(last).Addr))
		case b.Exit == cfg.Stop && !f.NoReturn:
			facts = append(facts, "stops at "+d.name(last.Addr))
		}
	}
	return facts
}

func (d describer) tables(f *cfg.Func) (facts []string) {
	for _, table := range f.Tables {
		fact := "table " + d.name(table.Addr)
		if table.Bounded {
			fact += " bounded"
		}
		fact += " ->"
		for i := range table.Targets {
			fact += " " + d.name(d.TableTarget(&table, i))
		}
		facts = append(facts, fact)
	}
	return facts
}

func (d describer) entries(f *cfg.Func) []string {
	kinds := map[cfg.EntryKind]string{cfg.Called: "call", cfg.CrossJump: "jump", cfg.Label: "label", cfg.Resume: "resume"}
	var entries []string
	for _, e := range f.Entries[1:] {
		entry := d.name(e.Addr) + " " + kinds[e.Kind]
		if e.Patchable {
			entry += " patch"
		}
		entries = append(entries, entry)
	}
	if entries == nil {
		return nil
	}
	return []string{"entries " + strings.Join(entries, ", ")}
}
