package reduce

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"hoist/memcheck"
	"hoist/translate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// A Fixture is a reduced problem. It needs no other file.
type Fixture struct {
	Source    string // the path of the original
	Level     memcheck.Level
	Disabled  memcheck.ReasonSet
	Policy    memcheck.Policy
	Functions []Function
	// Image is the whole original, compressed: a plan depends on the function's callees and tables.
	Image []byte
}

// A Function is one that must be translated for the problem to show.
type Function struct {
	Name    string
	Entry   x86.Addr
	Checks  []Check  // those that must be optimised
	Listing []string // its instructions, with the plan that showed the problem
}

// A Check is an access as it was planned, with the descriptor of its operand.
type Check struct {
	Addr        x86.Addr
	Instruction string
	memcheck.Access
}

func newFixture(prog *cfg.Program, options memcheck.Options, plans []*memcheck.Plan, checks []checkID) *Fixture {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	w.Write(prog.Image.Raw)
	w.Close()
	f := &Fixture{Source: prog.Image.Path, Level: options.Level, Disabled: options.Disabled, Policy: options.Policy, Image: compressed.Bytes()}
	for _, plan := range plans {
		fn := prog.Funcs[plan.Func]
		function := Function{Name: fn.String(), Entry: fn.Entry, Listing: strings.Split(strings.TrimSuffix(plan.Listing(prog), "\n"), "\n")}
		for i, access := range plan.Accesses {
			if slices.Contains(checks, checkID{fn.ID, i}) {
				at := fn.Insts[access.Inst].Addr
				function.Checks = append(function.Checks, Check{at, x86.Format(prog.Image.At(at), at), access})
			}
		}
		f.Functions = append(f.Functions, function)
	}
	return f
}

// WriteJSON writes the fixture for Load.
func (f *Fixture) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(f)
}

// Load reads a fixture from a file.
func Load(path string) (*Fixture, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := new(Fixture)
	if err := json.Unmarshal(text, f); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Plan recovers the fixture's program, and plans each of its Functions with the present passes.
func (f *Fixture) Plan() (*cfg.Program, []*memcheck.Plan, error) {
	const largestImage = 2 << 30
	r, err := gzip.NewReader(bytes.NewReader(f.Image))
	if err != nil {
		return nil, nil, err
	}
	raw, err := io.ReadAll(io.LimitReader(r, largestImage))
	if err != nil {
		return nil, nil, err
	}
	img, err := image.Parse(raw)
	if err != nil {
		return nil, nil, err
	}
	prog, err := cfg.Recover(img)
	if err != nil {
		return nil, nil, err
	}
	worker := translate.NewPlanner(prog, translate.Options{Checks: memcheck.Options{Level: f.Level, Disabled: f.Disabled, Policy: f.Policy}}).NewWorker()
	var plans []*memcheck.Plan
	for _, function := range f.Functions {
		fn := prog.FuncAt(function.Entry)
		if fn == nil {
			return nil, nil, fmt.Errorf("the fixture has no function at %v", function.Entry)
		}
		plans = append(plans, worker.Plan(fn))
	}
	return prog, plans, nil
}
