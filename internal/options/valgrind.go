package options

import (
	"hoist/internal/sys"
	"hoist/report"
	"hoist/report/valgrind"
)

// Valgrind holds the options that only `hoist valgrind` has.
type Valgrind struct {
	// On makes a process behave as it would under Memcheck.
	On bool
	valgrind.Style
	Version, Invocation string // see valgrind.Opening
	Log, XMLLog         Sink

	ErrorList, ErrorLimit, SilentForks bool
	Demangle, Inlined                  bool
	FreeLibc, FreeCxx                  bool
	KeepAllocation, KeepFree           bool // whether reports show those stacks
	Descriptors                        TrackFDs
	LeakFrames                         uintptr // how many frames tell two loss records apart; 0 for all
	SkipPrograms, SkipArguments        string  // patterns with commas between them
	DebugDir                           string
}

// A Sink is a file if that has a name, and otherwise a descriptor.
type Sink struct {
	File Log
	FD   uintptr
}

// TrackFDs says which open files are listed at exit.
type TrackFDs uint8

// The values of TrackFDs.
const (
	NoFDs TrackFDs = iota
	OtherFDs
	AllFDs // the standard streams too
)

// ValgrindMark starts a list of options that `hoist valgrind` has made. Its value is hoist's version.
const ValgrindMark = "valgrind"

// ParseValgrinds applies such a list to Valgrind's defaults. It does nothing to any other, and returns false.
func (o *Options) ParseValgrinds(list string) bool {
	list, found := sys.CutPrefix(list, ValgrindMark+`="`)
	if found {
		version, list, _ := sys.Cut(list, '"')
		o.ResetForValgrind(version)
		o.Parse(list)
	}
	return found
}

// ResetForValgrind sets every option to Valgrind's default.
func (o *Options) ResetForValgrind(version string) {
	o.Reset()
	const lost = 1<<report.Definite | 1<<report.Possible
	o.KeepGoing, o.ExitCode, o.TraceChildren = true, 0, false
	o.Leaks, o.ShownLeaks, o.FailingLeaks = LeakSummary, lost, lost
	v := &o.Valgrind
	v.On, v.Version, v.Log.FD = true, version, uintptr(sys.Stderr)
	v.ErrorLimit, v.Demangle, v.Inlined, v.FreeLibc, v.FreeCxx, v.KeepAllocation, v.KeepFree = true, true, true, true, true, true, true
}

// setValgrind is Set for the options that `hoist valgrind` adds or reads in another way.
func (o *Options) setValgrind(name, value string) (problem string, known bool) {
	v := &o.Valgrind
	if to := v.switchNamed(name); to != nil {
		return Truth(to, value, true), true
	}
	switch name {
	case "log_fd":
		return v.Log.setFD(value), true
	case "xml_fd":
		return v.XMLLog.setFD(value), true
	case "log_file":
		v.Log.File = Log{Pattern, value}
		return v.Log.File.check(), true
	case "xml_file":
		v.XMLLog.File = Log{Pattern, value}
		return v.XMLLog.File.check(), true
	case "error_markers":
		v.Begin, v.End, _ = sys.Cut(value, ',')
	case "path_cuts":
		v.PathCuts = value
	case "invocation":
		v.Invocation = value
	case "trace_children_skip":
		v.SkipPrograms = value
	case "trace_children_skip_by_arg":
		v.SkipArguments = value
	case "extra_debuginfo_path":
		v.DebugDir = value
	case "track_fds":
		return demand(choose((*uint8)(&v.Descriptors), value, "no", "yes", "all"), "takes no, yes or all"), true
	case "leak_resolution":
		var level uint8
		problem = demand(choose(&level, value, "high", "low", "med"), "takes low, med or high")
		v.LeakFrames = 2 * uintptr(level)
	case "keep_stacktraces":
		var kept uint8
		problem = demand(choose(&kept, value, "none", "alloc", "free", "alloc-and-free", "alloc-then-free"), "takes alloc, free, alloc-and-free, alloc-then-free or none")
		v.KeepAllocation, v.KeepFree = kept != 0 && kept != 2, kept >= 2
	case "leak_check_heuristics":
		return o.setHeuristics(value), true
	case "show_mismatched_frees":
		problem = Truth(&o.Mismatch, value, true)
		o.TypeMismatch = o.Mismatch
	case "show_reachable":
		if problem = o.show(1<<report.Reachable, value); o.ShownLeaks.Has(report.Reachable) {
			o.ShownLeaks = report.AllLeaks
		}
	default:
		return "", false
	}
	return problem, true
}

func (v *Valgrind) switchNamed(name string) *bool {
	switch name {
	case "xml":
		return &v.XML
	case "time_stamp":
		return &v.TimeStamps
	case "show_below_main":
		return &v.BelowMain
	case "show_error_list":
		return &v.ErrorList
	case "error_limit":
		return &v.ErrorLimit
	case "child_silent_after_fork":
		return &v.SilentForks
	case "demangle":
		return &v.Demangle
	case "read_inline_info":
		return &v.Inlined
	case "run_libc_freeres":
		return &v.FreeLibc
	case "run_cxx_freeres":
		return &v.FreeCxx
	}
	return nil
}

func (s *Sink) setFD(value string) (problem string) {
	*s = Sink{}
	return number(&s.FD, value, 0, 1<<31-1, "takes the number of a descriptor")
}

// Heuristics is a set of ways in which a pointer into a block may stand for its start.
type Heuristics uint8

// The heuristics, in the order of their names in setHeuristics.
const (
	StdString Heuristics = 1 << iota
	Length64
	NewArray
	MultipleInheritance
	AllHeuristics = 1<<iota - 1
)

func (o *Options) setHeuristics(list string) (problem string) {
	if o.Heuristics = 0; list == "all" {
		o.Heuristics = AllHeuristics
	}
	for more := list != "all" && list != "none"; more; {
		var name string
		var bit uint8
		if name, list, more = sys.Cut(list, ','); !choose(&bit, name, "stdstring", "length64", "newarray", "multipleinheritance") {
			return "takes all, none or a list of stdstring, length64, newarray and multipleinheritance"
		}
		o.Heuristics |= 1 << bit
	}
	return ""
}
