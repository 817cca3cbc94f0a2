package x86

import (
	_ "embed"
	"fmt"
	"iter"
	"strings"
	"sync"

	"golang.org/x/arch/x86/x86asm"
)

var (
	//go:embed forms.txt
	formsText string
	//go:embed effects.txt
	effectsText string
)

// tables returns the parsed tables. They are built on first use, so that a command which decodes
// nothing does not pay for them, and never change after that.
var tables = sync.OnceValue(func() *tableSet {
	t, err := parseTables(formsText, effectsText)
	if err != nil {
		panic(err) // the embedded text is wrong, whatever the input
	}
	return t
})

type tableSet struct {
	names   []string  // by Op
	effects []*effect // by Op; nil where the effects are not known
	ops     map[string]Op
	forms   map[opcodeKey][]form
}

func parseTables(forms, effects string) (*tableSet, error) {
	t := &tableSet{ops: map[string]Op{}, forms: map[opcodeKey][]form{}}
	for op := range x86asm.Op(firstOwnOp) {
		t.define(strings.ToLower(op.String()))
	}
	for _, name := range ownOpNames {
		t.define(name)
	}
	for columns := range rows(forms) {
		if err := t.addForms(columns); err != nil {
			return nil, fmt.Errorf("forms of %q: %w", columns[0], err)
		}
	}
	t.effects = make([]*effect, len(t.names))
	for columns := range rows(effects) {
		if err := t.addEffect(columns); err != nil {
			return nil, fmt.Errorf("effects of %q: %w", columns[0], err)
		}
	}
	return t, nil
}

// define gives name the next Op.
func (t *tableSet) define(name string) {
	t.ops[name] = Op(len(t.names))
	t.names = append(t.names, name)
}

// rows yields the three columns of each line that is not blank or a comment.
func rows(text string) iter.Seq[[3]string] {
	return func(yield func([3]string) bool) {
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "#")
			var columns [3]string
			for i, column := range strings.SplitN(line, "|", len(columns)) {
				columns[i] = strings.TrimSpace(column)
			}
			if columns[0] != "" && !yield(columns) {
				return
			}
		}
	}
}

// expand splits text into words and multiplies out their braces, as a shell does.
func expand(text string) []string {
	var words []string
	for word := range strings.FieldsSeq(text) {
		before, rest, found := strings.Cut(word, "{")
		if !found {
			words = append(words, word)
			continue
		}
		choices, after, _ := strings.Cut(rest, "}")
		for choice := range strings.SplitSeq(choices, ",") {
			words = append(words, expand(before+choice+after)...)
		}
	}
	return words
}
