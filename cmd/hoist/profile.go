package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"hoist/internal/options"
	"hoist/memcheck"
	"hoist/platform/hooks"
	"hoist/translate"
)

// A profile holds the flags that change what a translation contains.
type profile struct {
	flags              *pflag.FlagSet
	level              string
	align              string
	verify             bool
	noChecks           bool
	undefined, origins bool
	invalidation       bool
	noBounds           bool
	disabled           string
	count              bool
	debug              bool
	allocator          string
	pools              string
}

func newProfile() *profile {
	p := &profile{flags: pflag.NewFlagSet("profile", pflag.ContinueOnError)}
	p.flags.StringVar(&p.level, "opt", "full", "how hard to optimise the checks: none, local or full")
	p.flags.StringVar(&p.align, "align", "default", "default, or strict to report every scalar access that is not naturally aligned")
	p.addSwitch(&p.verify, "verify", "", "prove again, by other means, that the checks cover every access")
	p.addSwitch(&p.noBounds, "no-bounds", "", "do not look for overflows of variables on the stack and of globals")
	p.addSwitch(&p.invalidation, "invalidation-checks", "", "check each store for hitting code, beside page protection")
	p.addSwitch(&p.undefined, "undef-value-errors", "", "report uses of uninitialised values")
	p.addSwitch(&p.origins, "track-origins", "", "report those, and say where each value was made")
	p.addSwitch(&p.noChecks, "no-checks", "", "check nothing and keep the program's allocator, to measure translation alone")
	p.flags.Lookup("no-checks").Hidden = true
	p.flags.StringVar(&p.disabled, "disable-pass", "", "passes not to run, with commas between them, to measure what they gain")
	p.flags.Lookup("disable-pass").Hidden = true
	p.addSwitch(&p.count, "count-checks", "", "print, as the program exits, how many checks it executed")
	p.addSwitch(&p.debug, "debug", "g", "give gdb the source lines and variables of every module, and keep each check at its line")
	p.flags.StringVar(&p.allocator, "allocator", "", "for a stripped static program: malloc=ADDR,free=ADDR,realloc=ADDR and so on")
	p.flags.StringVar(&p.pools, "pools", "auto", "check the bytes that Valgrind's client requests make inaccessible: yes, no, or auto if the program makes any")
	return p
}

// addSwitch adds a flag that may also be given yes or no, as Valgrind's are.
func (p *profile) addSwitch(value *bool, name, shorthand, usage string) {
	p.flags.VarPF((*yesNo)(value), name, shorthand, usage).NoOptDefVal = "true"
}

// String spells the flags for parseProfile, the same way however the user did.
func (p *profile) String() string {
	var words []string
	p.origins = p.definedness() == memcheck.TrackOrigins
	p.flags.VisitAll(func(f *pflag.Flag) {
		if f.Value.String() != f.DefValue {
			words = append(words, "--"+f.Name+"="+f.Value.String())
		}
	})
	return strings.Join(words, " ")
}

func parseProfile(text string) (*profile, error) {
	p := newProfile()
	return p, p.flags.Parse(strings.Fields(text))
}

func (p *profile) options() (translate.Options, error) {
	level, err := memcheck.ParseLevel(p.level)
	if err != nil {
		return translate.Options{}, err
	}
	policy, err := memcheck.ParsePolicy(p.align)
	if err != nil {
		return translate.Options{}, err
	}
	allocator, err := hooks.ParseAllocator(p.allocator)
	if err != nil {
		return translate.Options{}, fmt.Errorf("--allocator: %w", err)
	}
	debug := translate.NoDWARF
	if p.debug {
		debug = translate.ForDebugger
	}
	pools, err := memcheck.ParsePools(p.pools)
	if err != nil {
		return translate.Options{}, fmt.Errorf("--pools: %w", err)
	}
	invalidation := memcheck.ByProtection
	if p.invalidation {
		invalidation = memcheck.CheckStores
	}
	disabled, err := parsePasses(p.disabled)
	return translate.Options{
		Checks:    memcheck.Options{Level: level, Disabled: disabled, Policy: policy, Pools: pools, Definedness: p.definedness(), Invalidation: invalidation},
		Allocator: allocator,
		Verify:    p.verify,
		NoBounds:  p.noBounds,
		NoChecks:  p.noChecks,
		Debug:     debug,
		Count:     p.count,
		Progress:  terminalProgress(),
	}, err
}

func (p *profile) definedness() memcheck.Definedness {
	switch {
	case p.flags.Changed("undef-value-errors") && !p.undefined:
	case p.origins:
		return memcheck.TrackOrigins
	case p.undefined:
		return memcheck.TrackUndefined
	}
	return memcheck.IgnoreUndefined
}

// yesNo is a flag that takes the same words as the run-time options do.
type yesNo bool

func (b *yesNo) String() string   { return strconv.FormatBool(bool(*b)) }
func (b *yesNo) Type() string     { return "bool" }
func (b *yesNo) IsBoolFlag() bool { return true }

func (b *yesNo) Set(word string) error {
	if problem := options.Truth((*bool)(b), word, true); problem != "" {
		return errors.New(problem)
	}
	return nil
}

func parsePasses(list string) (set memcheck.ReasonSet, err error) {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		pass, err := memcheck.ParseOptimization(name)
		if err != nil {
			return 0, err
		}
		set = set.With(pass)
	}
	return set, nil
}
