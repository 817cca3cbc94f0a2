package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hoist/report/valgrind"
)

// A valgrindFlag is an option of Valgrind's core or of Memcheck that hoist honours.
type valgrindFlag struct {
	name, value, usage string
	// set is nil for the run-time option of the same name.
	set func(line *valgrindLine, name, value string) error
}

var honouredFlags = []valgrindFlag{
	{"tool", "memcheck", "the only tool", nil},
	{"error-exitcode", "N", "the status after an error [0: the program's own]", (*valgrindLine).setExitCode},
	{"exit-on-first-error", "no|yes", "stop at the first error, with that status [no]", nil},
	{"error-limit", "no|yes", "show only the first 1000 different errors [yes]", nil},
	{"undef-value-errors", "no|yes", "report uses of uninitialised values [yes]", (*valgrindLine).setProfile},
	{"track-origins", "no|yes", "say where such values came from [no]", (*valgrindLine).setProfile},
	{"show-mismatched-frees", "no|yes", "report a block of new that goes to free, and the like [yes]", nil},
	{"track-fds", "no|yes|all", "list the files that are open at exit [no]", nil},
	{"suppressions", "FILE", "ignore the errors that it lists", nil},
	{"gen-suppressions", "no|yes|all", "print a suppression after each error, without asking [no]", func(line *valgrindLine, name, value string) error {
		return line.setOption(name, strings.Replace(value, "yes", "all", 1))
	}},

	{"leak-check", "no|summary|full", "look for leaks at exit [summary]", nil},
	{"show-leak-kinds", "KINDS", "all, none, or of definite, indirect, possible, reachable [definite,possible]", nil},
	{"errors-for-leak-kinds", "KINDS", "the kinds that count as errors [definite,possible]", nil},
	{"show-reachable", "no|yes", "show every kind", nil},
	{"show-possibly-lost", "no|yes", "show the kind possible", nil},
	{"leak-resolution", "low|med|high", "tell loss records apart by 2, 4 or all frames [high]", nil},
	{"leak-check-heuristics", "LIST", "all, none, or of stdstring, length64, newarray, multipleinheritance [all]", nil},
	{"run-libc-freeres", "no|yes", "leave out the C library's own blocks [yes]", nil},
	{"run-cxx-freeres", "no|yes", "leave out the C++ library's own blocks [yes]", nil},

	{"trace-children", "no|yes", "also check the programs that it executes [no]", nil},
	{"trace-children-skip", "PATTERNS", "but not those whose path matches", nil},
	{"trace-children-skip-by-arg", "PATTERNS", "nor those with an argument that matches", nil},
	{"child-silent-after-fork", "no|yes", "print nothing between fork and exec [no]", nil},

	{"log-fd", "N", "write to this descriptor [2]", (*valgrindLine).setSink},
	{"log-file", "FILE", "or to a file; %p is the process id, and %q{VAR} a variable", (*valgrindLine).setSink},
	{"log-socket", "ADDRESS:PORT", "or to a TCP socket", (*valgrindLine).setSink},
	{"xml", "no|yes", "write XML of protocol 4, with every leak [no]", nil},
	{"xml-fd", "N", "to this descriptor", (*valgrindLine).setSink},
	{"xml-file", "FILE", "or to a file", (*valgrindLine).setSink},
	{"xml-socket", "ADDRESS:PORT", "or to a TCP socket", (*valgrindLine).setSink},
	{"xml-user-comment", "TEXT", "copy this into the XML", func(line *valgrindLine, _, text string) error { line.comment = text; return nil }},
	{"show-error-list", "no|yes", "list the errors and the used suppressions at exit, as -s and -v do [no]", nil},
	{"time-stamp", "no|yes", "start each line with the time since the start [no]", nil},
	{"error-markers", "BEGIN,END", "print these lines around each error", nil},
	{"num-callers", "N", "the frames of each stack [12]", nil},
	{"show-below-main", "no|yes", "go on below main [no]", nil},
	{"demangle", "no|yes", "show C++ and Rust names as in the source [yes]", nil},
	{"read-inline-info", "no|yes", "show inlined functions [yes]", nil},
	{"fullpath-after", "TEXT", "show the paths of sources, from after this text", func(line *valgrindLine, _, text string) error { line.pathCuts += text + "\n"; return nil }},
	{"extra-debuginfo-path", "FOLDER", "also look there for debug files", nil},
	{"keep-stacktraces", "WHICH", "alloc, free, alloc-and-free or none [alloc-and-free]", nil},

	{"redzone-size", "BYTES", "the least gap between blocks [16 to 64, by size]", nil},
	{"freelist-vol", "BYTES", "how much is freed after a block before it is reused [20 MB]", nil},
	{"malloc-fill", "BYTE", "fill new blocks with this hexadecimal byte", nil},
	{"main-stacksize", "BYTES", "the size of the main thread's stack [as ulimit says]", (*valgrindLine).setStackSize},
	{"command-line-only", "no|yes", "do not read VALGRIND_OPTS or .valgrindrc [no]", oneOf("no", "yes")},
}

// ownFlags are run-time options of hoist's own that make sense here. Its translation flags do too.
var ownFlags = []string{"running-on-valgrind", "alloc-dealloc-mismatch", "new-delete-type-mismatch", "symbolize"}

// ignoredFlags tune Valgrind's insides, or ask for what hoist does anyway.
var ignoredFlags = strings.Fields(`
	vgdb vgdb-poll vgdb-shadow-registers vgdb-prefix input-fd dsymutil max-stackframe keep-debuginfo default-suppressions
	allow-mismatched-debuginfo smc-check read-var-info sim-hints fair-sched kernel-variant num-transtab-sectors
	avg-transtab-entry-size aspace-minaddr valgrind-stacksize show-emwarns soname-synonyms sigill-diagnostics
	unw-stack-scan-thresh unw-stack-scan-frames resync-filter max-threads expensive-definedness-checks freelist-big-blocks
	workaround-gcc296-bugs ignore-range-below-sp free-fill xtree-memory-file xtree-leak-file enable-debuginfod
	sanity-level core-redzone-size px-default px-file-backed vex-iropt-register-updates vex-iropt-level
	vex-iropt-unroll-thresh vex-guest-max-insns vex-guest-chase`)

// refusedFlags ask for what hoist cannot do, unless they have one of the values that change nothing.
var refusedFlags = map[string]struct{ harmless, reason string }{
	"vgdb-error":             {"999999999", "hoist has no gdbserver; run it under gdb, which stops at each error"},
	"vgdb-stop-at":           {"none", "hoist has no gdbserver; run it under gdb, which stops at each error"},
	"xtree-memory":           {"none", "hoist does not profile the heap"},
	"xtree-leak":             {"no", "hoist does not write execution trees"},
	"alignment":              {"8 16", "blocks are aligned to 16 bytes"},
	"partial-loads-ok":       {"yes", "an aligned load that is partly inside a block is always allowed"},
	"merge-recursive-frames": {"0", "hoist shows every frame"},
	"ignore-ranges":          {"", "hoist's heap lies at other addresses; use a suppression"},
	"debuginfo-server":       {"", "hoist reads only local debug files; see --extra-debuginfo-path"},
	"require-text-symbol":    {"", "hoist does not check for symbols"},
}

// otherTools may start an option, as in --massif:depth=3, which then is not for Memcheck.
var otherTools = strings.Fields("cachegrind callgrind helgrind drd massif dhat lackey none exp-bbv exp-dhat exp-sgcheck")

func (line *valgrindLine) setProfile(name, value string) error {
	return cmp.Or(oneOf("no", "yes")(line, name, value), line.profile.flags.Set(name, value))
}

func oneOf(values ...string) func(*valgrindLine, string, string) error {
	return func(_ *valgrindLine, _, value string) error {
		if !slices.Contains(values, value) {
			return errors.New("takes " + strings.Join(values, " or "))
		}
		return nil
	}
}

// apply takes one option as it was written.
func (line *valgrindLine) apply(flag string) error {
	line.flags = append(line.flags, flag)
	switch flag {
	case "-h", "--help", "--help-debug", "--help-dyn-options":
		line.help = true
	case "--version":
		line.version = true
	case "-q", "--quiet":
		line.verbosity--
	case "-v", "--verbose":
		line.verbosity++
	case "-s":
		return line.setOption("show-error-list", "yes")
	default:
		name, value, hasValue := strings.Cut(flag, "=")
		name, isLong := strings.CutPrefix(name, "--")
		if tool, _, found := strings.Cut(name, ":"); found && slices.Contains(otherTools, tool) {
			return nil
		}
		if !isLong || !hasValue {
			return fmt.Errorf("unknown option %s; --help lists the options, which take their values after =", flag)
		}
		name = strings.TrimPrefix(name, "memcheck:")
		if err := line.set(name, value); err != nil {
			return fmt.Errorf("--%s %w", name, err)
		}
	}
	return nil
}

func (line *valgrindLine) set(name, value string) error {
	honoured := slices.IndexFunc(honouredFlags, func(f valgrindFlag) bool { return f.name == name })
	switch refusal, isRefused := refusedFlags[name]; {
	case honoured >= 0 && honouredFlags[honoured].set != nil:
		return honouredFlags[honoured].set(line, name, value)
	case line.profile.flags.Lookup(name) != nil:
		return line.profile.flags.Set(name, value)
	case honoured >= 0 || slices.Contains(ownFlags, name):
		return line.setOption(name, value)
	case isRefused && !slices.Contains(strings.Fields(refusal.harmless), value):
		return errors.New("cannot be honoured: " + refusal.reason)
	case isRefused || slices.Contains(ignoredFlags, name):
		return nil
	}
	return errors.New("is not an option that hoist can honour; --help lists them")
}

func valgrindHelp() string {
	var help strings.Builder
	fmt.Fprintf(&help, "usage: valgrind [options] prog-and-args\n\n"+
		"This is hoist %s. It takes the options of Valgrind %s's Memcheck, from ~/.valgrindrc, $VALGRIND_OPTS,\n"+
		"./.valgrindrc and the command line, in that order. Defaults are in [ ].\n\n", version(), valgrind.Release)
	row := func(flag, usage string) { fmt.Fprintf(&help, "  %-38s %s\n", flag, usage) }
	row("-h --help, --version", "print this, or the version")
	row("-q --quiet", "print errors only")
	for _, f := range honouredFlags {
		row("--"+f.name+"="+f.value, f.usage)
	}
	help.WriteString("\nAccepted, with no effect:\n")
	for names := range slices.Chunk(ignoredFlags, 4) {
		fmt.Fprintf(&help, "  --%s\n", strings.Join(names, " --"))
	}
	return help.String()
}
