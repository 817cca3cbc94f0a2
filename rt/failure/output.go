package failure

import (
	"syscall"

	"hoist/internal/launch"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/tool"
)

// An output writes one report to its destination. The reporting lock guards its use.
type output struct {
	to    sys.FD // a descriptor of our own
	draft sys.FD // holds the text for the hoist command to symbolize; negative if there is none
	// failsRun marks an error, which must be passed on to the run's first process.
	failsRun bool
}

func openOutput() output {
	out := openLog()
	out.draft = newDraft()
	return out
}

// newDraft returns a file in memory to pass to the hoist command, unless that is not to be run.
func newDraft() sys.FD {
	if o := &self.Process.Options; self.Standalone() || !o.Symbolize && o.Format == options.Text {
		return -1
	}
	return sys.MemoryFile()
}

// openLog opens an output for text that needs no symbolizing.
func openLog() output {
	o := &self.Process.Options
	if asValgrind() {
		return output{to: duplicate(valgrindRun.text.file()), draft: -1}
	}
	switch o.Log.Style {
	case options.Stdout:
		return output{to: duplicate(1), draft: -1}
	case options.Pattern, options.Prefix:
		path := sys.NewText(reporting.path[:])
		o.AppendLog(&path, o.Log, sys.Pid())
		if file := sys.Open(path.String(), syscall.O_WRONLY|syscall.O_CREAT|syscall.O_APPEND); file >= 0 {
			out := output{to: duplicate(file), draft: -1}
			file.Close()
			return out
		}
		self.Notice(path.String(), "cannot open the log")
	}
	return output{to: duplicate(Stderr()), draft: -1}
}

// duplicate returns fd itself if the program has used up its descriptors.
func duplicate(fd sys.FD) sys.FD {
	if second := sys.Call(syscall.SYS_FCNTL, uintptr(fd), syscall.F_DUPFD_CLOEXEC, uintptr(sys.Stderr+1)); !second.Failed() {
		return sys.FD(second)
	}
	return min(fd, sys.Stderr)
}

// write takes the text and empties it.
func (out output) write(text *sys.Text) {
	if out.failsRun && !asValgrind() {
		recordFailure(out.to, text.String())
	}
	if out.draft >= 0 {
		out.draft.Write(text.String())
	} else {
		out.to.Write(text.String())
	}
	*text = sys.NewText(reporting.text[:])
}

// close has the hoist command symbolize and print the draft. The command empties the draft when it
// succeeds, so whatever is left there is printed as it is.
func (out output) close() {
	if out.draft >= 0 {
		out.complete()
		for done, part := uintptr(0), []byte(nil); ; done += uintptr(len(part)) {
			if part = out.draft.ReadAt(reporting.text[:], done); len(part) == 0 {
				break
			}
			out.to.Write(sys.String(sys.AddrOf(&part[0]), uintptr(len(part))))
		}
		out.draft.Close()
	}
	if out.to > sys.Stderr {
		out.to.Close()
	}
}

var formatFlags = [...]string{
	options.Text: "--format=text\x00", options.JSON: "--format=json\x00", options.SARIF: "--format=sarif\x00",
}

var colorFlags = [...]string{
	options.AutoColor: "--color=auto\x00", options.AlwaysColor: "--color=always\x00", options.NeverColor: "--color=never\x00",
}

func (out output) complete() {
	argv := [...]sys.Addr{
		sys.StringAddr(self.Process.Settings[launch.Tool]), sys.StringAddr("symbolize\x00"), sys.StringAddr("--reply\x00"),
		sys.StringAddr(formatFlags[self.Process.Options.Format]), sys.StringAddr(colorFlags[self.Process.Options.Color]), 0,
	}
	tool.Symbolize(argv[:], out.draft, out.to)
}
