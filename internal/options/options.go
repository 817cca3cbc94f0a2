// Package options reads the run-time options from text of the form name=value:name=value. It never
// allocates, so the same code checks them in the hoist command and applies them in the process.
package options

import (
	"hoist/internal/sys"
	"hoist/report"
)

// Limits on options.
const (
	MaxRedzone          = 4096
	MaxCallers          = 500
	MaxSuppressionFiles = 100
)

// LeakCheck says how much is told about leaks.
type LeakCheck uint8

// The values of LeakCheck. Only FullLeaks fails a run.
const (
	NoLeaks LeakCheck = iota
	LeakSummary
	FullLeaks
)

// Color says when reports are coloured.
type Color uint8

// The values of Color.
const (
	AutoColor Color = iota
	AlwaysColor
	NeverColor
)

// Format says how reports are written.
type Format uint8

// The values of Format. The runtime writes only Text, and the hoist command makes the others of it.
const (
	Text Format = iota
	JSON
	SARIF
)

// Options are the run-time options. Their strings point into the text that was parsed.
type Options struct {
	ExitCode                                  uintptr
	KeepGoing, Abort, Quiet                   bool
	TraceChildren, Symbolize, GenSuppressions bool
	Format                                    Format
	RunningOnValgrind                         bool // the answer to that client request
	Mismatch, TypeMismatch                    bool
	Color                                     Color
	Log                                       Log
	Callers                                   uintptr // 0 unless the user chose
	Leaks                                     LeakCheck
	ShownLeaks, FailingLeaks                  report.LeakKinds
	Heuristics                                Heuristics
	Redzone, Quarantine                       uintptr // 0 unless the user chose
	Fill                                      byte    // of new blocks
	HasFill                                   bool
	Directory                                 string // where relative paths start

	Valgrind Valgrind

	// ASan says that ASAN_OPTIONS is set, so that a tool expects AddressSanitizer's name in reports.
	ASan bool

	suppressions     [MaxSuppressionFiles]string
	suppressionCount int
}

// Reset sets every option to its default.
func (o *Options) Reset() {
	*o = Options{}
	o.ExitCode, o.TraceChildren, o.Symbolize = 1, true, true
	o.Mismatch, o.TypeMismatch, o.RunningOnValgrind = true, true, true
	o.ShownLeaks, o.FailingLeaks, o.Heuristics = report.Lost, report.Lost, AllHeuristics
}

// Suppressions returns the paths of the suppression files.
func (o *Options) Suppressions() []string { return o.suppressions[:o.suppressionCount] }

// Set sets one option. It returns what is wrong, as words to follow the name, or "".
func (o *Options) Set(name, value string) (problem string) {
	if o.Valgrind.On {
		if problem, known := o.setValgrind(name, value); known {
			return problem
		}
	}
	switch name {
	case "exitcode", "error_exitcode":
		return number(&o.ExitCode, value, 0, 255, "takes a number from 0 to 255")
	case "keep_going":
		return Truth(&o.KeepGoing, value, true)
	case "halt_on_error", "exit_on_first_error":
		return Truth(&o.KeepGoing, value, false)
	case "abort_on_error":
		return Truth(&o.Abort, value, true)
	case "alloc_dealloc_mismatch":
		return Truth(&o.Mismatch, value, true)
	case "new_delete_type_mismatch":
		return Truth(&o.TypeMismatch, value, true)
	case "running_on_valgrind":
		return Truth(&o.RunningOnValgrind, value, true)
	case "trace_children":
		return Truth(&o.TraceChildren, value, true)
	case "redzone", "redzone_size":
		return number(&o.Redzone, value, 0, MaxRedzone, "takes a number of bytes up to 4096")
	case "malloc_fill":
		digits, _ := sys.CutPrefix(value, "0x")
		fill, rest := sys.Digits(digits, 16)
		o.Fill, o.HasFill = byte(fill), true
		return demand(digits != "" && rest == "" && fill <= 0xff, "takes a byte in hexadecimal")
	case "freelist_vol":
		return o.setQuarantine(value, 1)
	case "quarantine_size_mb":
		return o.setQuarantine(value, 1<<20)
	case "suppressions":
		return o.addSuppressions(value)
	case "directory":
		o.Directory = value
		return ""
	case "tool":
		return demand(value == "memcheck", "can only be memcheck")
	case "undef_value_errors", "track_origins":
		return demand(value == "no", "can only be no here, since it changes the translation: give it as a flag")
	}
	return o.setLeaks(name, value)
}

func (o *Options) setLeaks(name, value string) (problem string) {
	switch name {
	case "leak_check":
		if value == "yes" {
			value = "full"
		}
		return demand(choose((*uint8)(&o.Leaks), value, "no", "summary", "full"), "takes no, summary or full")
	case "detect_leaks":
		var detect bool
		if problem, o.Leaks = Truth(&detect, value, true), NoLeaks; detect {
			o.Leaks = FullLeaks
		}
		return problem
	case "show_leak_kinds":
		return kinds(&o.ShownLeaks, value)
	case "errors_for_leak_kinds":
		return kinds(&o.FailingLeaks, value)
	case "show_reachable":
		return o.show(1<<report.Reachable, value)
	case "show_possibly_lost":
		return o.show(1<<report.Possible, value)
	}
	return o.setOutput(name, value)
}

func (o *Options) setOutput(name, value string) (problem string) {
	switch name {
	case "log_file":
		o.Log = Log{Pattern, value}
		return o.Log.check()
	case "log_path":
		o.Log = logPath(value)
		return o.Log.check()
	case "num_callers":
		return number(&o.Callers, value, 1, MaxCallers, "takes a number from 1 to 500")
	case "quiet":
		return Truth(&o.Quiet, value, true)
	case "symbolize":
		return Truth(&o.Symbolize, value, true)
	case "format":
		return demand(choose((*uint8)(&o.Format), value, "text", "json", "sarif"), "takes text, json or sarif")
	case "color":
		return demand(choose((*uint8)(&o.Color), value, "auto", "always", "never"), "takes auto, always or never")
	case "gen_suppressions":
		o.GenSuppressions = value == "all"
		return demand(o.GenSuppressions || value == "no", "takes all or no")
	}
	if _, _, dashed := sys.Cut(name, '-'); dashed {
		return "is not an option; names have underscores here, not dashes"
	}
	return "is not an option that hoist can honour"
}

func (o *Options) setQuarantine(value string, unit uintptr) (problem string) {
	const terabyte = 1 << 40
	problem = number(&o.Quarantine, value, 0, terabyte/unit, "takes a plain number, for a size of up to a terabyte")
	o.Quarantine = max(o.Quarantine*unit, 1)
	return problem
}

func (o *Options) addSuppressions(path string) (problem string) {
	if o.suppressionCount == MaxSuppressionFiles {
		return "is given more than 100 times"
	}
	o.suppressions[o.suppressionCount] = path
	o.suppressionCount++
	return demand(path != "", "takes a file's name")
}

func (o *Options) show(set report.LeakKinds, value string) (problem string) {
	var shown bool
	if problem, o.ShownLeaks = Truth(&shown, value, true), o.ShownLeaks&^set; shown {
		o.ShownLeaks |= set
	}
	return problem
}

func demand(holds bool, problem string) string {
	if holds {
		return ""
	}
	return problem
}

// choose stores the position of value among the choices.
func choose(to *uint8, value string, choices ...string) (found bool) {
	for i := range choices {
		if choices[i] == value {
			*to, found = uint8(i), true
		}
	}
	return found
}

// Truth reads a word for yes or no, and sets a variable to ifYes or its opposite.
func Truth(to *bool, value string, ifYes bool) (problem string) {
	yes := value == "1" || value == "yes" || value == "true"
	*to = yes == ifYes
	return demand(yes || value == "0" || value == "no" || value == "false", "takes yes or no")
}

func number(to *uintptr, value string, least, most uintptr, problem string) string {
	n, rest := sys.Digits(value, 10)
	if value == "" || rest != "" || n < least || n > most {
		return problem
	}
	*to = n
	return ""
}

func kinds(to *report.LeakKinds, value string) (problem string) {
	set, ok := report.ParseLeakKinds(value)
	*to = set
	return demand(ok, "takes all, none or a list of definite, indirect, possible and reachable")
}
