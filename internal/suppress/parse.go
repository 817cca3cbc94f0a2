// Package suppress reads suppression files in Valgrind's and LeakSanitizer's formats, matches errors against them, and
// writes new entries. It works on the file's text in place and never allocates, so the same code
// checks a file in the hoist command and applies it in the process.
package suppress

import (
	"hoist/internal/sys"
	"hoist/report"
)

// MaxFileSize bounds a suppression file.
const MaxFileSize = 64 << 20

// Class is the kind of error that an entry is about.
type Class uint8

// The classes.
const (
	foreign Class = iota // another tool's, or an error that hoist does not look for
	Addr
	Param
	Free
	Overlap
	FishyValue
	Cond
	Value
	Leak
	User
	Mempool
)

// An Error is what an entry sees of an error, beside its stack.
type Error struct {
	Class Class
	Size  uintptr         // for Addr and Value; 0 for the range of a string function
	Leak  report.LeakKind // for Leak
	// RunsAway marks an Overlap that Valgrind reports as an invalid access, since its copy overruns the block.
	RunsAway bool
}

type entry struct {
	Label
	class  Class
	size   uintptr
	leaks  report.LeakKinds
	depth  int
	frames lines // up to the closing brace
	// template is all of an entry of LeakSanitizer's, and may match any frame.
	template string
}

// lines is the unread part of a file.
type lines struct {
	rest   string
	number uintptr // of the line last read
}

// next returns the next line that is neither blank nor a comment, or "" at the end.
func (l *lines) next() (line string) {
	for l.rest != "" {
		line, l.rest, _ = sys.Cut(l.rest, '\n')
		l.number++
		line, _ = sys.CutPrefix(line, "\xef\xbb\xbf") // Windows editors start a file with this mark
		if line = sys.Trim(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

// Check returns the first thing wrong with the text of a file, and its line, or "".
func Check(text string) (line uintptr, problem string) {
	if len(text) >= 2 && (text[:2] == "\xff\xfe" || text[:2] == "\xfe\xff") {
		return 1, "the file is in UTF-16; save it as UTF-8"
	}
	l := lines{rest: text}
	for more := true; more; {
		_, more, problem = l.entry()
	}
	return l.number, problem
}

// Depth returns the most frames that an entry of text, which has passed Check, has for our errors.
func Depth(text string) (depth int) {
	for l := (lines{rest: text}); ; {
		e, found, _ := l.entry()
		if !found {
			return depth
		}
		if e.class != foreign {
			depth = max(depth, e.depth)
		}
	}
}

func (l *lines) entry() (e entry, found bool, problem string) {
	first := l.next()
	switch kind, template, _ := sys.Cut(first, ':'); {
	case first == "":
		return e, false, ""
	case sys.Trim(kind) == "leak" && sys.Trim(template) != "":
		const contextSize = 30 // the frames that LeakSanitizer keeps
		return entry{Label: Label{first, l.number}, class: Leak, leaks: report.AllLeaks, depth: contextSize, template: sys.Trim(template)}, true, ""
	case first != "{":
		return e, false, "expected { to start a suppression, or leak: and a pattern"
	}
	e.Name = l.next()
	if e.Line = l.number; e.Name == "" || e.Name == "}" {
		return e, false, "expected the suppression's name"
	}
	ours, problem := e.readKind(l)
	if problem != "" {
		return e, false, problem
	}
	e.frames = *l
	for ; ; e.depth++ {
		switch line := l.next(); {
		case line == "" || line == "{":
			return e, false, "expected } to end the suppression"
		case line == "}" && ours && e.depth == 0:
			return e, false, "the suppression has no frames"
		case line == "}":
			return e, true, ""
		case !ours || line == "..." || hasPrefix(line, "fun:") || hasPrefix(line, "obj:"):
		case !hasPrefix(line, "src:"):
			return e, false, "a frame must be ..., or start with fun: or obj:"
		case e.class != foreign:
			return e, false, "hoist cannot match a src: frame; use fun: or obj:"
		}
	}
}

// readKind reads the tools and the kind, and the extra line that some kinds have.
func (e *entry) readKind(l *lines) (ours bool, problem string) {
	tools, kind, found := sys.Cut(l.next(), ':')
	if !found {
		return false, "expected a tool and a kind, such as Memcheck:Leak"
	}
	for tools != "" && !ours {
		var tool string
		tool, tools, _ = sys.Cut(tools, ',')
		ours = tool == "Memcheck"
	}
	if !ours {
		return false, ""
	}
	switch kind {
	case "Free", "SizeMismatch", "AlignMismatch":
		e.class = Free
	case "Overlap":
		e.class = Overlap
	case "User":
		e.class = User
	case "Mempool":
		e.class = Mempool
	case "Param":
		e.class = Param
		return true, skipExtra(l)
	case "Leak":
		e.class = Leak
		return true, e.readLeakKinds(l)
	case "FishyValue":
		e.class = FishyValue
		return true, skipExtra(l)
	case "Cond", "Value0":
		e.class = Cond
	case "Jump", "CoreMem", "ReallocZero", "BadAlign", "BadSize":
	default:
		if e.size = sizeAfter(kind, "Addr"); e.size != 0 {
			e.class = Addr
		} else if e.size = sizeAfter(kind, "Value"); e.size != 0 {
			e.class = Value
		} else {
			return true, "unknown kind of suppression"
		}
	}
	return true, ""
}

func skipExtra(l *lines) (problem string) {
	if line := l.next(); line == "" || line == "}" {
		return "expected the name of a parameter"
	}
	return ""
}

func (e *entry) readLeakKinds(l *lines) (problem string) {
	ahead := *l
	list, found := sys.CutPrefix(ahead.next(), "match-leak-kinds:")
	if e.leaks = report.AllLeaks; !found {
		return ""
	}
	*l = ahead
	if e.leaks, found = report.ParseLeakKinds(sys.Trim(list)); !found {
		return "unknown kind of leak"
	}
	return ""
}

// sizeAfter returns the size in a kind such as Addr4, or 0.
func sizeAfter(kind, prefix string) uintptr {
	digits, found := sys.CutPrefix(kind, prefix)
	if size, rest := sys.Digits(digits, 10); found && rest == "" && hasOwnKind(size) {
		return size
	}
	return 0
}

func hasOwnKind(size uintptr) bool { return size-1 < 32 && size&(size-1) == 0 }

func hasPrefix(s, prefix string) bool {
	_, found := sys.CutPrefix(s, prefix)
	return found
}
