package bundle

import (
	"fmt"
	"path/filepath"
	"slices"

	"hoist/platform"
	"hoist/translate"
)

// Fuzzing says how a bundle is to serve AFL++.
type Fuzzing struct {
	// Start and Harness are functions, by name or by address in the program. Start is main unless it
	// is given, and a Harness asks for persistent mode.
	Start, Harness string
	// Cover and Skip are patterns for the names of libraries. They override the default, which is to count
	// the edges of all but the C and C++ runtime libraries.
	Cover, Skip  []string
	NewHandshake bool
}

// assign gives each member its part.
func (f *Fuzzing) assign(members []Member) error {
	matched := map[string]bool{}
	for i := range members {
		m := &members[i]
		matches := func(patterns []string) (found bool) {
			for _, pattern := range patterns {
				if fits, _ := filepath.Match(pattern, filepath.Base(m.Source)); fits && i > 0 {
					found, matched[pattern] = true, true
				}
			}
			return found
		}
		covered, skipped := matches(f.Cover), matches(f.Skip)
		m.fuzzing = &translate.Fuzzing{Covered: i == 0 || covered || !skipped && !platform.IsSystemLibrary(m.image)}
	}
	for _, pattern := range slices.Concat(f.Cover, f.Skip) {
		if !matched[pattern] {
			return fmt.Errorf("%s has no library that matches %q", members[0].Source, pattern)
		}
	}
	definer := func(name string) *translate.Fuzzing {
		i := slices.IndexFunc(members, func(m Member) bool { return platform.Defines(m.image, name) })
		return members[max(i, 0)].fuzzing
	}
	definer(f.Start).Start, definer(f.Harness).Harness = f.Start, f.Harness
	program := members[0].fuzzing
	program.StartsAtMain, program.IsPersistent, program.NewHandshake = f.Start == "", f.Harness != "", f.NewHandshake
	return nil
}

// sumCoverage adds up what the members give the fuzzer.
func sumCoverage(members []Member) (sum translate.Coverage) {
	for _, m := range members {
		sum.Counters, sum.Tokens = sum.Counters+m.Summary.Coverage.Counters, append(sum.Tokens, m.Summary.Coverage.Tokens...)
	}
	return sum
}
