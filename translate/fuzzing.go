package translate

import (
	"fmt"
	"slices"
	"strings"

	"hoist/abi"
	"hoist/callconv"
	"hoist/callconv/signature"
	"hoist/platform/hooks"
	"hoist/translate/afl"
	"hoist/translate/emit"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// Fuzzing says what one image is to offer AFL++. A program needs its libraries' results, so it is translated last.
type Fuzzing struct {
	Covered bool // its edges are counted
	// Start is the function at which the fork server starts, by name or address, and Harness the one that
	// persistent mode calls. Each is empty unless it lies in this image.
	Start, Harness string
	// Earlier sums up the images that have been translated so far.
	Earlier Coverage

	// For a program.
	StartsAtMain, IsPersistent, NewHandshake bool
}

// Coverage is what some images give a fuzzer.
type Coverage struct {
	Counters int
	Tokens   []string
}

// prepareFuzzing places the counters and the fork server.
func (j *job) prepareFuzzing() error {
	f := j.options.Fuzzing
	if f == nil {
		return nil
	}
	if !j.img.PositionIndependent() && j.img.Span().End > abi.CounterBase/2 {
		return Refusal("it is linked too near to the address of the fuzzer's counters")
	}
	if f.Covered {
		j.placeCounters()
	}
	if f.Earlier.Counters+j.result.Summary.Coverage.Counters >= abi.MaxCounters {
		return Refusal("there are more edges than AFL++ can take; leave some libraries out with --afl-skip")
	}
	if f.Harness != "" {
		if err := j.findHarness(f.Harness); err != nil {
			return fmt.Errorf("--afl-persistent: %w", err)
		}
	}
	var start *cfg.Func
	var err error
	if f.StartsAtMain {
		if start, err = afl.Main(j.Program); err == nil {
			start, err = j.callable(start.Entry.String())
		}
		if err != nil {
			return fmt.Errorf("%w; give --afl-start", err)
		}
	} else if f.Start == "" {
		return nil
	} else if start, err = j.callable(f.Start); err != nil {
		return fmt.Errorf("--afl-start: %w", err)
	}
	j.Hooks.At[start.Entry] = hooks.Hook{Kind: hooks.Adjusted, Entry: abi.StartFuzzing}
	return nil
}

func (j *job) placeCounters() {
	own := &j.result.Summary.Coverage
	first := afl.Counter(1 + j.options.Fuzzing.Earlier.Counters)
	next := first
	j.EdgeCounters = make([][]afl.BlockCounters, len(j.Program.Funcs))
	for _, fn := range j.Program.Funcs {
		// The path through a string function depends on where its arguments lie.
		if j.Translated[fn.ID] && j.Hooks.WhyUnchecked(fn) == "" && !j.Hooks.Replaces(fn.Entry) {
			j.EdgeCounters[fn.ID], next = afl.Place(fn, next)
			own.Tokens = append(own.Tokens, afl.Tokens(j.Program, j.Hooks, fn)...)
		}
	}
	slices.Sort(own.Tokens)
	own.Counters, own.Tokens = int(next-first), slices.Compact(own.Tokens)
}

// callable returns the function that starts at a name or an address, if its own translation runs there.
func (j *job) callable(place string) (*cfg.Func, error) {
	fn, err := j.Program.Find(place)
	switch {
	case err != nil:
		return nil, err
	case !namesEntry(j, fn, place):
		return nil, fmt.Errorf("%s is inside the function at %v", place, fn.Entry)
	case !j.Translated[fn.ID] || j.Hooks.Has(fn.Entry):
		return nil, fmt.Errorf("%s is not run as ordinary translated code", place)
	}
	return fn, nil
}

func namesEntry(j *job, fn *cfg.Func, place string) bool {
	if s := j.img.Lookup(place); s != nil {
		return s.Addr == fn.Entry
	}
	digits := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(place, "0x"), "sub_"), "0")
	return strings.EqualFold("0x"+digits, fn.Entry.String())
}

func (j *job) findHarness(place string) (err error) {
	if j.harness, err = j.callable(place); err != nil {
		return err
	}
	j.HasHarness = true
	if s := callconv.RecoverFuncs(callconv.Summarize(j.Program), []*cfg.Func{j.harness})[0]; s.Params != (signature.Params{Ints: 2}) {
		taken := strings.Join(s.Params.Locations(), ", ")
		if taken == "" {
			taken = "nothing"
		}
		j.result.Summary.Warning = fmt.Sprintf("%s seems to take %s, but persistent mode passes a buffer in rdi and its length in rsi", place, taken)
	}
	return nil
}

// fuzzingTable lays out the module's abi.Fuzzing, if it needs one.
func (j *job) fuzzingTable(linker *asm.Linker, table func(count int, contents []byte) abi.Table) abi.Table {
	f := j.options.Fuzzing
	if f == nil || j.role != Program && j.harness == nil {
		return abi.Table{}
	}
	var out abi.Fuzzing
	if j.harness != nil {
		harness, _ := linker.Lookup(emit.EntrySymbol(j.harness.Entry))
		loop, _ := linker.Lookup(emit.HarnessLoopSymbol)
		out.Harness, out.Loop = abi.Addr(harness), abi.Addr(loop)
	}
	if j.role == Program {
		text := func(s string) abi.Table { return table(len(s), []byte(s)) }
		own := &j.result.Summary.Coverage
		out.Counters = uint64(1 + f.Earlier.Counters + own.Counters)
		out.Dictionary = text(string(afl.Dictionary(slices.Concat(f.Earlier.Tokens, own.Tokens))))
		out.MapVariable, out.InputVariable = text("__AFL_SHM_ID"), text("__AFL_SHM_FUZZ_ID")
		if f.IsPersistent {
			out.IsPersistent = 1
			text("##SIG_AFL_PERSISTENT##") // AFL++ looks for it in the file
		}
		if f.NewHandshake {
			out.NewHandshake = 1
		}
	}
	return table(1, bytesOf([]abi.Fuzzing{out}))
}
