package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"hoist/translate/bundle"
)

// aflFlags holds the flags of `hoist translate` for AFL++.
type aflFlags struct {
	bundle.Fuzzing
	handshake string
}

func (a *aflFlags) add(flags *pflag.FlagSet) {
	flags.Bool("afl", false, "add coverage, a fork server and a dictionary for AFL++; each --afl flag implies it")
	flags.StringVar(&a.Start, "afl-start", "", "start the fork server at this `function` or address (default main)")
	flags.StringVar(&a.Harness, "afl-persistent", "", "pass many inputs in one process to this `function` or address, as a buffer and a length")
	flags.StringArrayVar(&a.Cover, "afl-cover", nil, "also count the edges of runtime libraries whose names match this `pattern`")
	flags.StringArrayVar(&a.Skip, "afl-skip", nil, "do not count the edges of libraries whose names match this `pattern`")
	flags.StringVar(&a.handshake, "afl-handshake", "old", "old, which every AFL++ accepts, or new, for 4.20 and later")
}

// fuzzing returns nil unless the flags ask for it.
func (a *aflFlags) fuzzing(flags *pflag.FlagSet) (*bundle.Fuzzing, error) {
	wanted, _ := flags.GetBool("afl")
	flags.Visit(func(f *pflag.Flag) { wanted = wanted || strings.HasPrefix(f.Name, "afl-") })
	if a.NewHandshake = a.handshake == "new"; !a.NewHandshake && a.handshake != "old" {
		return nil, fmt.Errorf("--afl-handshake takes old or new, not %q", a.handshake)
	}
	if !wanted {
		return nil, nil
	}
	return &a.Fuzzing, nil
}

func printCoverage(out, warnings io.Writer, m bundle.Member) {
	if c := m.Summary.Coverage; c.Counters > 0 {
		fmt.Fprintf(out, "  for AFL++: %d counters of edges, %d tokens\n", c.Counters, len(c.Tokens))
	}
	if m.Summary.Warning != "" {
		fmt.Fprintf(warnings, "hoist: warning: %s\n", printable(m.Summary.Warning))
	}
}
