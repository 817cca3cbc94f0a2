package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hoist/internal/options"
	"hoist/internal/suppress"
	"hoist/internal/sys"
)

// A runFlag is a flag that stands for the run-time option of the same name.
type runFlag struct {
	name, usage string
	choices     string // for completion, with spaces between them; switches have yesOrNo
}

const yesOrNo = "yes no"

// runFlags lists the flags. Those with no usage are other tools' spellings, which help leaves out.
var runFlags = []runFlag{
	{"keep-going", "report each distinct error once, go on, and fail at the end", yesOrNo},
	{"error-exitcode", "exit with status `N` after an error (default 1)", ""},
	{"abort-on-error", "end with SIGABRT after an error, for a core file or a fuzzer", yesOrNo},
	{"leak-check", "look for leaks at exit; `MODE` is no, summary or full (default no)", "no summary full"},
	{"show-leak-kinds", "list leaks of these `KINDS` (default definite,indirect)", leakKinds},
	{"errors-for-leak-kinds", "fail on leaks of these `KINDS` (default definite,indirect)", leakKinds},
	{"suppressions", "ignore the errors listed in `FILE`, in Valgrind's or LeakSanitizer's format; may be repeated", ""},
	{"gen-suppressions", "with `MODE` all, print a suppression after each report", "all no"},
	{"log-file", "write reports to `FILE`, where %p is the process id", ""},
	{"format", "write reports in `FORMAT` text, json (one object a line) or sarif", "text json sarif"},
	{"color", "`WHEN` to colour reports: auto, always or never", "auto always never"},
	{"symbolize", "add source lines to reports (default yes)", yesOrNo},
	{"num-callers", "show `N` frames of each stack (default 48, and 9 for allocations)", ""},
	{"quiet", "print reports only, without totals", yesOrNo},
	{"redzone-size", "keep at least `BYTES` between blocks (default 16 to 64, by size)", ""},
	{"freelist-vol", "reuse a freed block only after `BYTES` more are freed (default 20 MB)", ""},
	{"malloc-fill", "fill all of each new block with the hexadecimal `BYTE` (default be, in the first 4 KB)", ""},
	{"trace-children", "also check the programs that it executes (default yes)", yesOrNo},
	{"alloc-dealloc-mismatch", "report a block of new that goes to free, and the like (default yes)", yesOrNo},
	{"new-delete-type-mismatch", "report a delete with the wrong size or alignment (default yes)", yesOrNo},
	{"running-on-valgrind", "tell a program that asks that Valgrind is running it (default yes)", yesOrNo},
	{"quarantine-size-mb", "", ""},
	{"exit-on-first-error", "", yesOrNo},
	{"show-reachable", "", yesOrNo},
	{"show-possibly-lost", "", yesOrNo},
	{"tool", "", ""},
}

const leakKinds = "all none definite indirect possible reachable"

// runOptions collects the run-time options in the order that they were given.
type runOptions struct{ given [][2]string }

func (r *runOptions) addFlags(cmd *cobra.Command) {
	for _, f := range runFlags {
		short := ""
		if f.name == "quiet" {
			short = "q"
		}
		flag := cmd.Flags().VarPF(&runValue{r, f}, f.name, short, f.usage)
		if flag.Hidden = f.usage == ""; f.choices == yesOrNo {
			flag.NoOptDefVal = "true"
		}
		if f.choices != "" {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(f.name, cobra.FixedCompletions(strings.Fields(f.choices), cobra.ShellCompDirectiveNoFileComp)))
		}
	}
}

type runValue struct {
	options *runOptions
	runFlag
}

var _ pflag.Value = (*runValue)(nil)

func (v *runValue) String() string { return "" }

func (v *runValue) Type() string {
	if v.choices == yesOrNo {
		return "bool"
	}
	return "string"
}

func (v *runValue) Set(value string) error {
	v.options.given = append(v.options.given, [2]string{v.name, value})
	return nil
}

// prepare checks the options, with those in the environment, as the runtime will. It empties the
// log, and returns the flags spelt for the runtime.
func (r *runOptions) prepare() (string, error) {
	var o options.Options
	o.Reset()
	for dialect := range options.Dialects {
		if text, isSet := os.LookupEnv(dialect.Variable()); isSet {
			if name, problem := o.ParseAs(dialect, text); problem != "" {
				return "", fmt.Errorf("%s: %s %s", dialect.Variable(), name, problem)
			}
		}
	}
	for _, given := range r.given {
		if problem := o.Set(optionName(given[0]), given[1]); problem != "" {
			return "", fmt.Errorf("--%s %s", given[0], problem)
		}
	}
	text, err := r.spell(&o)
	if err != nil {
		return "", err
	}
	return text, startLog(&o)
}

func optionName(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

// spell returns the flags for the runtime, which will have the options o, and checks the files of suppressions.
func (r *runOptions) spell(o *options.Options) (string, error) {
	text := sys.NewText(make([]byte, sys.MaxPath))
	for _, given := range r.given {
		if !options.Append(&text, optionName(given[0]), given[1]) {
			return "", fmt.Errorf("--%s cannot hold both sorts of quote", given[0])
		}
	}
	// The program's children may start elsewhere.
	if o.Log.Style == options.Pattern || o.Valgrind.On || len(o.Suppressions()) > 0 {
		if dir, err := os.Getwd(); err == nil {
			options.Append(&text, "directory", dir)
		}
	}
	if len(text.String()) >= sys.MaxPath-1 {
		return "", errors.New("the options take more than 4 KB")
	}
	for _, path := range o.Suppressions() {
		if err := checkSuppressions(path); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

func checkSuppressions(path string) error {
	// Each process of the run reads the file for itself, which a pipe would not allow.
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() && path != os.DevNull || info.Size() > suppress.MaxFileSize) {
		return fmt.Errorf("%s: suppressions must be in a regular file of at most %d MB", path, suppress.MaxFileSize>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read the suppressions: %w", err)
	}
	if line, problem := suppress.Check(string(text)); problem != "" {
		return fmt.Errorf("%s:%d: %s", path, line, problem)
	}
	return nil
}

// startLog leaves an empty log, as Valgrind does, so that a clean run shows none of an earlier one.
func startLog(o *options.Options) error {
	var empty []byte
	if o.Format == options.SARIF {
		if empty = []byte(sarifLog("")); o.Log.Style != options.Pattern {
			return errors.New("--format=sarif needs --log-file, since the log is one document")
		}
	}
	if o.Log.Style != options.Pattern {
		return nil
	}
	return emptyLog(o, o.Log, empty)
}

func emptyLog(o *options.Options, log options.Log, empty []byte) error {
	path := sys.NewText(make([]byte, sys.MaxPath))
	o.AppendLog(&path, log, uintptr(os.Getpid()))
	if err := os.WriteFile(path.String(), empty, 0o666); err != nil {
		return fmt.Errorf("cannot write the log: %w", err)
	}
	return nil
}

// impliedRun lets hoist stand where valgrind stood: a command line that starts with a flag or
// with a program's path is one for `hoist run`.
func impliedRun(args []string) []string {
	switch {
	case len(args) == 0 || args[0] == "-h" || args[0] == "--help":
		return args
	case args[0] == "--version":
		return []string{"version"}
	case strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "/"):
		return append([]string{"run"}, args...)
	}
	return args
}
