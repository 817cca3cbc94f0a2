package valgrind

import (
	"hoist/internal/sys"
)

// An Opening is what a log says before the program starts.
type Opening struct {
	Version string     // hoist's
	Command []sys.Addr // the program's argv
	Parent  uintptr    // in text, 0 leaves it out
	Quiet   bool
	// Invocation holds the elements that describe the command line, from the log's qualifiers to vargv.
	Invocation string
}

// Opening appends the banner, and in XML all that comes before the first error.
func (l *Layout) Opening(o *Opening) {
	if l.XML {
		l.Add("<?xml version=\"1.0\"?>\n\n<valgrindoutput>\n\n<protocolversion>4</protocolversion>\n<protocoltool>memcheck</protocoltool>\n\n<preamble>\n")
	}
	if !o.Quiet || l.XML {
		l.banner(o)
	}
	if !l.XML {
		return
	}
	l.Add("</preamble>\n\n")
	l.numberElement("", "pid", l.Pid)
	l.numberElement("", "ppid", o.Parent)
	l.Add("<tool>memcheck</tool>\n", o.Invocation, "  <argv>\n")
	for i, tag := 0, "exe"; i < len(o.Command); i, tag = i+1, "arg" {
		l.Add("    <", tag, ">")
		l.name(sys.CString(o.Command[i]))
		l.Add("</", tag, ">\n")
	}
	l.Add("  </argv>\n</args>\n\n")
	l.status("RUNNING")
}

// banner has as many lines as Valgrind's, since scripts cut them off by number.
func (l *Layout) banner(o *Opening) {
	l.bannerLine("hoist, in place of Memcheck, a memory error detector")
	l.bannerLine("Options and reports follow Valgrind-", Release)
	l.bannerLine("Using hoist ", o.Version, "; rerun with -h for its options")
	l.open("", "line")
	l.Add("Command:")
	for _, at := range o.Command {
		l.Add(" ")
		l.word(sys.CString(at))
	}
	if l.close("line"); l.XML {
		return
	}
	if o.Parent != 0 {
		l.prefix("==")
		l.number("Parent PID: ", o.Parent)
		l.Add("\n")
	}
	l.Line()
}

func (l *Layout) bannerLine(words ...string) {
	l.open("", "line")
	l.Add(words...)
	l.close("line")
}

// word appends an argument. Text has a backslash before whatever would split it.
func (l *Layout) word(s string) {
	start := 0
	for i := range len(s) {
		if c := s[i]; !l.XML && (c == ' ' || c == '<' || c == '>' || c == '\\') {
			l.name(s[start:i])
			l.Byte('\\')
			start = i
		}
	}
	l.name(s[start:])
}

func (l *Layout) status(state string) {
	l.Add("<status>\n  <state>", state, "</state>\n  <time>")
	l.time()
	l.Add("</time>\n</status>\n\n")
}
