package failure

import (
	"syscall"

	"hoist/internal/launch"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report/valgrind"
	"hoist/rt/mem"
	"hoist/rt/self"
)

// Under `hoist valgrind` the runtime lays reports out itself, and asks the hoist command only for the
// names of frames, so a clean run starts no other process. As in Valgrind, the logs are opened as the
// process starts, and stay where they are whatever the program does to its descriptors.

// valgrindRun is guarded by the reporting lock.
var valgrindRun struct {
	text, xml sink
	command   []sys.Addr
	started   uintptr // in milliseconds
	silent    bool
	layout    valgrind.Layout
	textStyle valgrind.Style // for what goes to the log of text even in a run with XML
}

func asValgrind() bool { return self.Process.Options.Valgrind.On }

// A sink is a log that is open.
type sink struct {
	spare
	*options.Sink
}

// StartValgrindLog opens the logs and prints the banner.
func StartValgrindLog(argv []sys.Addr) {
	run, v := &valgrindRun, &self.Process.Options.Valgrind
	run.started, run.textStyle = milliseconds(), v.Style
	run.textStyle.XML = false
	// The program may overwrite its arguments before a fork needs them.
	if at := mem.Reserve(8*uintptr(len(argv)) + 8); at != 0 {
		run.command = sys.Slice[sys.Addr](at, uintptr(len(argv)))
		for i := range argv {
			run.command[i] = sys.StringAddr(mem.Keep(sys.CString(argv[i])))
		}
	}
	run.text.Sink, run.xml.Sink = &v.Log, &v.XMLLog
	if run.text.start(); v.XML {
		run.xml.start()
	}
	if self.Process.Settings[launch.Restarted] == "" || reportSink().File.IsPerProcess() {
		printOpening()
	}
}

// forkValgrindLog gives the child of a fork the logs that have its id in their names.
func forkValgrindLog() {
	run, v := &valgrindRun, &self.Process.Options.Valgrind
	if run.silent = v.SilentForks; run.silent {
		return
	}
	if v.Log.File.IsPerProcess() {
		run.text.start()
	}
	if v.XML && v.XMLLog.File.IsPerProcess() {
		run.xml.start()
	}
	if reportSink().File.IsPerProcess() {
		printOpening()
	}
}

func printOpening() {
	o := &self.Process.Options
	opening := valgrind.Opening{Version: o.Valgrind.Version, Command: valgrindRun.command, Quiet: o.Quiet, Invocation: o.Valgrind.Invocation}
	if o.Valgrind.XML || o.Valgrind.Log.File.Style == options.Pattern {
		opening.Parent = uintptr(sys.Call(syscall.SYS_GETPPID))
	}
	valgrindLayout().Opening(&opening)
	flushValgrind()
}

// start opens the log. One that the processes of a run share has been emptied by the hoist command.
func (s *sink) start() {
	if s.isIntact() {
		s.fd.Close()
	}
	if s.File.Style != options.Pattern {
		s.keep(sys.FD(s.FD))
	} else if s.File.IsPerProcess() {
		s.open(syscall.O_TRUNC)
	} else {
		s.open(0)
	}
}

func (s *sink) open(flags uintptr) {
	path := sys.NewText(reporting.path[:])
	self.Process.Options.AppendLog(&path, s.File, sys.Pid())
	file := sys.Open(path.String(), syscall.O_WRONLY|syscall.O_CREAT|syscall.O_APPEND|flags)
	if s.keep(file); file < 0 {
		self.Notice(path.String(), "cannot open the log")
	}
	file.Close()
}

// file returns where to write, also after close_range or dup2 has taken the spare descriptor.
func (s *sink) file() sys.FD {
	if valgrindRun.silent {
		return -1
	}
	if !s.isIntact() && s.File.Style == options.Pattern {
		s.open(0)
	}
	if s.isIntact() {
		return s.fd
	}
	if original := sys.FD(s.FD); s.File.Style != options.Pattern && s.isOpenAs(original) {
		return original
	}
	return -1
}

// IsLog reports whether a descriptor is the spare one of a log, which the program has not opened and may not close.
func IsLog(fd sys.FD) bool {
	run := &valgrindRun
	return fd == run.text.fd && run.text.isIntact() || fd == run.xml.fd && run.xml.isIntact()
}

func reportSink() *sink {
	if self.Process.Options.Valgrind.XML {
		return &valgrindRun.xml
	}
	return &valgrindRun.text
}

// valgrindLayout returns an empty layout for reports, and valgrindText one that is text in any run.
func valgrindLayout() *valgrind.Layout { return layoutIn(&self.Process.Options.Valgrind.Style) }
func valgrindText() *valgrind.Layout   { return layoutIn(&valgrindRun.textStyle) }

func layoutIn(style *valgrind.Style) *valgrind.Layout {
	l := &valgrindRun.layout
	l.Text, l.Style, l.Pid, l.Milliseconds = layout().Text, style, sys.Pid(), milliseconds()-valgrindRun.started
	return l
}

// flushValgrind writes what the latest layout holds to its log, and empties it.
func flushValgrind() {
	l, to := &valgrindRun.layout, &valgrindRun.text
	if l.XML {
		to = &valgrindRun.xml
	}
	if l.String() != "" {
		to.file().Write(l.String())
		layout()
	}
}

func milliseconds() uintptr {
	const monotonic = 1
	var now syscall.Timespec
	sys.Call(syscall.SYS_CLOCK_GETTIME, monotonic, sys.Ptr(&now))
	return uintptr(now.Sec*1e3 + now.Nsec/1e6)
}
