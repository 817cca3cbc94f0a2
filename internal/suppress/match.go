package suppress

import (
	"hoist/internal/sys"
)

// A Frame is what an entry sees of one frame. What is not known is "".
type Frame struct {
	Function     string // as in the symbol table
	Alias        string // as in the source
	Demangled    string // as in reports
	File         string // of the source
	Path, Object string // of the module: as it was loaded, and with links resolved
}

const unknown = "???"

// A Label identifies an entry in its file.
type Label struct {
	Name string
	Line uintptr
}

// Find returns the first entry of text, which has passed Check, that suppresses an error.
func Find(text string, e Error, stack []Frame) (Label, bool) {
	for l := (lines{rest: text}); ; {
		entry, found, _ := l.entry()
		if !found || entry.covers(e) && entry.matches(stack) {
			return entry.Label, found
		}
	}
}

func (s *entry) matches(stack []Frame) bool {
	if s.template == "" {
		return matchFrames(s.frames, stack) || matchesPastWrapper(s.frames, stack)
	}
	for i := range stack {
		f := &stack[i]
		for _, name := range [...]string{f.Function, f.Demangled, f.File, f.Path, f.Object} {
			if name != "" && matchTemplate(s.template, name) {
				return true
			}
		}
	}
	return false
}

// matchTemplate matches any part of a name, with * for any characters, and ^ and $ for its ends.
func matchTemplate(template, name string) bool {
	template, atStart := sys.CutPrefix(template, "^")
	template, _, atEnd := sys.Cut(template, '$')
	for more := true; more; atStart = false {
		var piece string
		piece, template, more = sys.Cut(template, '*')
		at := 0
		if !more && atEnd {
			at = max(len(name)-len(piece), 0)
		}
		for at <= len(name) && !hasPrefix(name[at:], piece) {
			at++
		}
		if at > len(name) || atStart && at > 0 {
			return false
		}
		name = name[at+len(piece):]
	}
	return true
}

// covers matches a string function's access against any size, since Valgrind sees it piece by piece.
func (s *entry) covers(e Error) bool {
	switch {
	case s.class != e.Class:
		return s.class == Addr && e.RunsAway
	case s.class == Addr || s.class == Value:
		return s.size == e.Size || !hasOwnKind(e.Size)
	}
	return s.class != Leak || s.leaks.Has(e.Leak)
}

// matchesPastWrapper serves entries in which one of Valgrind's replacements has called another, as
// its posix_memalign calls memalign. Both are our innermost frame.
func matchesPastWrapper(patterns lines, stack []Frame) bool {
	inner := patterns.next()
	ahead := patterns
	outer := ahead.next()
	return (inner == "fun:memalign" || inner == "fun:malloc") && len(stack) > 0 && stack[0].matches(inner) &&
		outer != inner && hasPrefix(outer, "fun:") && matchFrames(patterns, stack)
}

// matchFrames matches the innermost frames of a stack. After a mismatch it is enough to let the
// latest "..." take one more frame, so the time is at worst the product of the lengths.
func matchFrames(patterns lines, stack []Frame) bool {
	var retry lines
	retryAt := -1
	for i := 0; ; {
		switch pattern := patterns.next(); {
		case pattern == "}":
			return true
		case pattern == "...":
			retry, retryAt = patterns, i
		case i < len(stack) && stack[i].matches(pattern):
			i++
		case retryAt < 0 || retryAt >= len(stack):
			return false
		default:
			retryAt++
			patterns, i = retry, retryAt
		}
	}
}

func (f *Frame) matches(line string) bool {
	if pattern, isFunction := sys.CutPrefix(line, "fun:"); isFunction {
		// Valgrind adds a symbol's version to its name, and has one name for what calls main.
		if pattern, _, _ = sys.Cut(pattern, '@'); pattern == "(below main)" {
			pattern = "__libc_start_*"
		}
		return glob(pattern, f.Function) || f.Alias != "" && glob(pattern, f.Alias) || isSynonym(pattern, f.Function)
	}
	pattern, _ := sys.CutPrefix(line, "obj:")
	return glob(pattern, f.Object) || glob(pattern, f.Path)
}

// MatchesAny reports whether a name matches one of some patterns, which have commas between them.
func MatchesAny(patterns, name string) (found bool) {
	for pattern := ""; patterns != "" && !found; found = glob(pattern, name) {
		pattern, patterns, _ = sys.Cut(patterns, ',')
	}
	return found
}

// glob matches all of a name, with * for any characters and ? for one.
func glob(pattern, name string) bool {
	if name == "" {
		name = unknown
	}
	p, n, star, starAt := 0, 0, -1, 0
	for n < len(name) || p < len(pattern) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			star, starAt = p, n
		case p < len(pattern) && n < len(name) && (pattern[p] == '?' || pattern[p] == name[n]):
			p, n = p+1, n+1
		case star < 0 || starAt == len(name):
			return false
		default:
			starAt++
			p, n = star, starAt
		}
	}
	return true
}

// Generate appends an entry that suppresses an error.
func Generate(t *sys.Text, e Error, stack []Frame) {
	t.Add("{\n   <insert_a_suppression_name_here>\n   Memcheck:")
	switch e.Class {
	case Addr, Value:
		if e.Class == Addr {
			t.Add("Addr")
		} else {
			t.Add("Value")
		}
		if !hasOwnKind(e.Size) {
			e.Size = 1
		}
		t.Decimal(e.Size)
	case Cond:
		t.Add("Cond")
	case Param:
		t.Add("Param\n   syscall(buf)")
	case Free:
		t.Add("Free")
	case Overlap:
		t.Add("Overlap")
	case User:
		t.Add("User")
	case Mempool:
		t.Add("Mempool")
	case FishyValue:
		t.Add("FishyValue\n   malloc(size)")
	case Leak:
		t.Add("Leak\n   match-leak-kinds: ", e.Leak.Name())
	}
	const valgrindLimit = 24
	for i := range stack[:min(len(stack), valgrindLimit)] {
		switch f := &stack[i]; {
		case f.Function != "":
			literal(t, "fun:", f.Function)
		case f.Object != "":
			literal(t, "obj:", f.Object)
		default:
			literal(t, "obj:", "*")
		}
		if stack[i].Function == "main" {
			break
		}
	}
	if len(stack) == 0 {
		t.Add("\n   ...")
	}
	t.Add("\n}\n")
}

// literal appends a line that matches name, with wildcards for what a line should not hold.
func literal(t *sys.Text, prefix, name string) {
	const longest = 1000
	t.Add("\n   ", prefix)
	for i := range min(len(name), longest) {
		if c := name[i]; c <= ' ' || c >= 0x7f || c == '@' {
			t.Byte('?')
		} else {
			t.Byte(c)
		}
	}
	if len(name) > longest {
		t.Byte('*')
	}
}
