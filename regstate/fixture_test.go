package regstate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// withMalloc is the ABI, and knows malloc by name.
type withMalloc struct {
	regstate.ABI
	prog *cfg.Program
}

func (c withMalloc) Effect(f *cfg.Func, id cfg.InstID) regstate.Effect {
	effect := c.ABI.Effect(f, id)
	effect.Allocates = c.prog.Callee(&f.Insts[id]).Name == "malloc"
	return effect
}

// TestFixtures checks the comments in testdata. Each is a list of "query: answer". Queries about
// values are for the moment after the instruction, and the others for the moment before it.
func TestFixtures(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.s")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		prog := fixture.Assemble(t, string(text))
		var s regstate.State
		var id cfg.InstID
		for number, line := range strings.Split(string(text), "\n") {
			if name, ok := strings.CutPrefix(line, "function "); ok {
				f, err := prog.Find(name)
				require.NoError(t, err)
				s.Analyze(prog.Image, f, withMalloc{prog: prog})
				id = 0
				continue
			}
			if _, comment, ok := strings.Cut(line, " # "); ok {
				for claim := range strings.SplitSeq(comment, "; ") {
					query, want, _ := strings.Cut(claim, ": ")
					assert.Equal(t, want, answer(&s, id, query), "%s:%d: %s", path, number+1, query)
				}
			}
			if line != "" {
				id++
			}
		}
	}
}

func answer(s *regstate.State, id cfg.InstID, query string) string {
	words := strings.Fields(query)
	var reg x86.Reg
	var after regstate.Value
	block := s.Func.BlockOf(id)
	for r := range x86.GPRs.All() {
		if r.String() == words[len(words)-1] {
			if reg, after = r, s.AtEnd(block)[regstate.VarOf(r)]; id != s.Func.Blocks[block].Last() {
				after = s.Reg(id+1, r)
			}
		}
	}
	switch words[0] {
	case "max":
		return fmt.Sprint(s.Node(after).Max)
	case "align":
		return s.Alignment(after).String()
	case "points":
		d := s.Describe(after)
		return fmt.Sprint(d.Space, " ", d.Offset)
	case "core":
		c := s.Congruence(after)
		return s.Format(c.Core) + ", " + c.Rest.String()
	case "step":
		if ind, ok := s.Induction(after); ok {
			return s.Format(s.Collapse(ind.Step))
		}
		return "none"
	case "def":
		def := s.Reaching(id, reg)
		if def.Inst == cfg.NoInst {
			return fmt.Sprint("block ", def.Block)
		}
		return fmt.Sprint(def.Inst)
	case "taken":
		c := s.Comparison(block)
		return fmt.Sprint(s.Format(c.Left), " ", c.Cond, " ", s.Format(c.Right))
	case "dead":
		return wordList((x86.GPRs &^ s.Live(id).Regs).String())
	case "flags":
		return wordList(s.Live(id).Flags.String())
	case "access":
		return describeAccesses(s, id)
	}
	return s.Format(after)
}

func wordList(set string) string {
	words := strings.FieldsFunc(strings.ToLower(set), func(r rune) bool { return strings.ContainsRune("{}|, -", r) })
	if len(words) == 0 {
		return "none"
	}
	return strings.Join(words, " ")
}

func describeAccesses(s *regstate.State, id cfg.InstID) string {
	var list []string
	for _, a := range s.Func.Insts[id].Accesses(nil) {
		d, _ := s.DescribeAccess(id, &a)
		text := d.Space.String()
		if d.Exact && d.Space != regstate.Global && d.Space != regstate.GOTEntry {
			text += fmt.Sprint(" ", d.Offset)
		}
		list = append(list, text)
	}
	return strings.Join(list, ", ")
}
