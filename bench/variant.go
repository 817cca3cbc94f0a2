package bench

import (
	"fmt"
	"slices"
	"strings"

	"hoist/memcheck"
	"hoist/translate"
)

// A Tool is what checks a program.
type Tool uint8

// The tools.
const (
	NoTool Tool = iota
	Hoist
	Sanitizer // the subject's AddressSanitizer build
	Valgrind
	MemorySanitizer // its MemorySanitizer build
)

// A Variant is one way to run a subject.
type Variant struct {
	Name  string
	Tool  Tool
	Flags []string // for hoist run, or for Valgrind
	// Options are what Flags mean, if that is known. Placed checks are counted with them.
	Options *translate.Options
	// Count asks for the checks to be counted, in a run of its own.
	Count bool
	// Slow variants are run once, with no warming up.
	Slow bool
}

// The names of the variants that are not levels.
const (
	NativeName       = "native"
	NoChecksName     = "no-checks"
	StrictName       = "strict"
	InvalidationName = "invalidation"
	SanitizerName    = "asan"
	ValgrindName     = "valgrind"

	// These three find uninitialised values.
	UndefinedName       = "undefined"
	MemorySanitizerName = "msan"
	MemcheckName        = "valgrind-undefined"
)

// AtLevel returns hoist at one level, under the level's name.
func AtLevel(level memcheck.Level) Variant {
	v := Variant{Name: level.String(), Tool: Hoist, Flags: []string{"--opt=" + level.String()}}
	v.Options = &translate.Options{Checks: memcheck.Options{Level: level}}
	return v
}

// Without returns hoist at its full level less one pass.
func Without(pass memcheck.Reason) Variant {
	return Variant{Name: "no-" + pass.String(), Tool: Hoist, Flags: []string{"--disable-pass=" + pass.String()}}
}

// Tracking returns v with the check for uninitialised values, if it is hoist or Valgrind. hoist then
// goes on after a report as Valgrind does, since correct programs such as gcc get some.
func (v Variant) Tracking(definedness memcheck.Definedness) Variant {
	if definedness == memcheck.IgnoreUndefined || v.Tool != Hoist && v.Tool != Valgrind || v.Name == NoChecksName {
		return v
	}
	v.Flags = slices.Concat(v.Flags, []string{"--undef-value-errors=yes"})
	if definedness == memcheck.TrackOrigins {
		v.Flags = append(v.Flags, "--track-origins=yes")
	}
	if v.Tool == Hoist {
		v.Flags = append(v.Flags, "--keep-going", "--error-exitcode=0")
	}
	if v.Options != nil {
		options := *v.Options
		options.Checks.Definedness, v.Options = definedness, &options
	}
	return v
}

// parseVariant takes the name of a standard variant, or NAME=FLAGS for hoist with any flags.
func parseVariant(text string) (Variant, error) {
	if name, flags, custom := strings.Cut(text, "="); custom && name != "" {
		return Variant{Name: name, Tool: Hoist, Flags: strings.Fields(flags)}, nil
	}
	var names []string
	for _, v := range []Variant{
		{Name: NativeName},
		AtLevel(memcheck.None), AtLevel(memcheck.Local), AtLevel(memcheck.Full),
		{Name: NoChecksName, Tool: Hoist, Flags: []string{"--no-checks"}},
		{Name: StrictName, Tool: Hoist, Flags: []string{"--align=strict"}},
		{Name: InvalidationName, Tool: Hoist, Flags: []string{"--invalidation-checks"},
			Options: &translate.Options{Checks: memcheck.Options{Level: memcheck.Full, Invalidation: memcheck.CheckStores}}},
		{Name: SanitizerName, Tool: Sanitizer},
		{Name: ValgrindName, Tool: Valgrind, Slow: true, Flags: []string{"--undef-value-errors=no"}},
		Variant{Name: UndefinedName, Tool: Hoist}.Tracking(memcheck.TrackUndefined),
		{Name: MemorySanitizerName, Tool: MemorySanitizer},
		{Name: MemcheckName, Tool: Valgrind, Slow: true},
	} {
		if v.Name == text {
			return v, nil
		}
		names = append(names, v.Name)
	}
	return Variant{}, fmt.Errorf("unknown variant %q: want %s or NAME=FLAGS", text, strings.Join(names, ", "))
}

// ParseVariants parses a list. The result starts with native, which the rest are compared with,
// and has each name once.
func ParseVariants(texts []string) ([]Variant, error) {
	variants := []Variant{{Name: NativeName}}
	for _, text := range texts {
		v, err := parseVariant(text)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(variants, func(other Variant) bool { return other.Name == v.Name }) {
			variants = append(variants, v)
		} else if text != v.Name {
			return nil, fmt.Errorf("two variants are named %q", v.Name)
		}
	}
	return variants, nil
}

// A Subject is a command to compare variants on.
type Subject struct {
	Name string
	Command
	// Sanitized is the program rebuilt with AddressSanitizer, and MemorySanitized with MemorySanitizer, if there is such a build.
	Sanitized, MemorySanitized string
	// WarmUp, if not nil, is a shorter command line that loads the same files.
	WarmUp []string
}

// Supports reports whether the subject can be run as v.
func (s Subject) Supports(v Variant) bool {
	return (v.Tool != Sanitizer || s.Sanitized != "") && (v.Tool != MemorySanitizer || s.MemorySanitized != "")
}

// Under returns the command that runs the subject as v, given the path of hoist.
func (s Subject) Under(v Variant, hoist string) Command {
	c := s.Command
	switch v.Tool {
	case Hoist:
		c.Argv = slices.Concat([]string{hoist, "run"}, v.Flags, c.Argv)
	case Sanitizer:
		c.Argv = slices.Concat([]string{s.Sanitized}, c.Argv[1:])
		c.Env = slices.Concat(c.Env, []string{"ASAN_OPTIONS=detect_leaks=0"})
	case MemorySanitizer:
		c.Argv = slices.Concat([]string{s.MemorySanitized}, c.Argv[1:])
	case Valgrind:
		// It follows children because hoist does.
		c.Argv = slices.Concat([]string{"valgrind", "-q", "--leak-check=no", "--trace-children=yes"}, v.Flags, c.Argv)
	}
	return c
}
