package valgrind

import (
	"hoist/internal/sys"
	"hoist/report"
)

// Error appends a report. unique is the number by which the counts in XML refer to it.
// newThread says that the error before it was another thread's.
func (l *Layout) Error(r *report.Report, unique uintptr, newThread bool) {
	if l.XML {
		l.address("<error>\n  <unique>", sys.Addr(unique))
		l.Add("</unique>\n")
		l.numberElement("  ", "tid", tid(r.Thread))
		l.element("  ", "threadname", r.ThreadName(r.Thread))
	} else if l.marker(l.Begin); newThread {
		l.prefix("==")
		if l.number("Thread ", tid(r.Thread)); r.ThreadName(r.Thread) != "" {
			l.Add(" ")
			l.Name(r.ThreadName(r.Thread))
		}
		l.Add(":\n")
	}
	if r.Kind.Is(report.Leaked) {
		l.leak(r)
		l.stack(r.Stack)
	} else {
		hasAddress := l.headline(r)
		l.close("what")
		if l.stack(r.Stack); hasAddress {
			l.describeAddress(r)
		}
		l.origin(&r.Origin)
	}
	if l.XML {
		l.suppression(r.Suppression)
		l.Add("</error>\n\n")
	} else {
		l.Line()
		l.marker(l.End)
		l.Add(r.Suppression)
	}
}

// tid numbers threads from 1. One whose number has not been kept gets 0.
func tid(t report.Thread) uintptr { return uintptr(t + 1) }

func (l *Layout) marker(text string) {
	if text != "" {
		l.Line(text)
	}
}

// kind starts the headline of an error whose kind has the given name in XML.
func (l *Layout) kind(name string, words ...string) {
	if l.XML {
		l.element("  ", "kind", name)
	}
	l.open("", "what")
	l.Add(words...)
}

// headline appends the words that say what has happened, and reports whether an address is to blame.
// Any kind of bad access that Memcheck lacks is an invalid read or write.
func (l *Layout) headline(r *report.Report) (hasAddress bool) {
	switch {
	case r.Kind == report.Uninitialized:
		return l.undefined(r)
	case r.Kind == report.DoubleFree || r.Kind == report.BadFree:
		l.kind("InvalidFree", "Invalid free() / delete / delete[] / realloc()")
	case r.Kind == report.Mismatch || r.Kind == report.TypeMismatch:
		l.kind("MismatchedFree", "Mismatched free() / delete / delete []")
	case r.Kind == report.NegativeSize:
		l.kind("FishyValue", "Argument 'size' of function ")
		l.name(callee(r))
		l.number(" has a fishy (possibly negative) value: -", -r.Given.Size)
		return false
	case r.Kind == report.FailedCheck:
		l.kind("ClientCheck", "Unaddressable byte(s) found during client check request")
	case r.Kind == report.BadPool:
		l.kind("InvalidMemPool", "Illegal memory pool address")
	case r.Kind == report.Overlap:
		l.overlap(r)
		return false
	case r.Parameter != "":
		l.kind("SyscallParam", "Syscall param ", r.Parameter, " points to unaddressable byte(s)")
	case r.Kind == report.WildAccess && r.Address == r.PC:
		l.kind("InvalidJump", "Jump to the invalid address stated on the next line")
	case r.Access.Write:
		l.kind("InvalidWrite", "Invalid write of size ")
		l.Decimal(accessSize(r))
	default:
		l.kind("InvalidRead", "Invalid read of size ")
		l.Decimal(accessSize(r))
	}
	return true
}

// accessSize gives a string function's range as Memcheck sees it, one character at a time.
func accessSize(r *report.Report) uintptr {
	if r.CharSize != 0 {
		return r.CharSize
	}
	return max(r.Access.Size, 1)
}

// callee returns the name of the function whose arguments are wrong.
func callee(r *report.Report) string {
	if len(r.Stack) == 0 {
		return "???"
	}
	return r.Stack[0].Function
}

func (l *Layout) overlap(r *report.Report) {
	l.kind("Overlap", "Source and destination overlap in ")
	l.name(callee(r))
	l.address("(", r.Access.Addr)
	switch l.address(", ", r.Source.Addr); callee(r) {
	case "strcpy", "stpcpy", "strcat", "wcscpy", "wcscat":
	default:
		l.number(", ", r.Access.Size)
	}
	l.Add(")")
}

// note appends a sentence that adds to a headline, and its stack.
func (l *Layout) note(words string, stack []report.Frame) {
	l.open(" ", "auxwhat")
	l.Add(words)
	l.close("auxwhat")
	l.stack(stack)
}

func (l *Layout) describeAddress(r *report.Report) {
	// An instruction's access goes by its first byte, and a range by its first bad one.
	a, b := r.Address, &r.Block
	if r.Kind.Is(report.HasAccess) && r.CharSize == 0 && r.Parameter == "" && r.Access.Size <= widestAccess {
		a = r.Access.Addr
	}
	l.open(" ", "auxwhat")
	l.address("Address ", a)
	if r.Variable.Start != 0 || r.Kind == report.UseAfterReturn {
		l.describeVariable(a, r)
		return
	}
	if b.Start == 0 {
		l.Add(" is not stack'd, malloc'd or (recently) free'd")
		l.close("auxwhat")
		return
	}
	distance, where := b.Position(a)
	l.amount(" is ", distance)
	l.Add(" bytes ", where)
	if l.amount(" a block of size ", b.Size); !b.Freed {
		l.Add(" alloc'd")
		l.close("auxwhat")
		l.stack(b.Allocation.Stack)
		return
	}
	l.Add(" free'd")
	l.close("auxwhat")
	if l.stack(b.Free.Stack); len(b.Allocation.Stack) > 0 {
		l.note("Block was alloc'd at", b.Allocation.Stack)
	}
}

// widestAccess is that of a vector. A wider one is a range, as of rep movsb.
const widestAccess = 64

var leakNames = [...]struct{ kind, words string }{
	report.Definite:  {"Leak_DefinitelyLost", "definitely lost"},
	report.Indirect:  {"Leak_IndirectlyLost", "indirectly lost"},
	report.Possible:  {"Leak_PossiblyLost", "possibly lost"},
	report.Reachable: {"Leak_StillReachable", "still reachable"},
}

func (l *Layout) leak(r *report.Report) {
	names, bytes := &leakNames[r.Kind-report.DirectLeak], r.Leak.Bytes+r.Loss.Indirect
	if l.XML {
		l.element("  ", "kind", names.kind)
		l.Add("  <xwhat>\n  ")
	}
	l.open("", "text")
	var before report.Before
	if r.Loss.Before != nil {
		before = *r.Loss.Before
	}
	figure := func(words string, now, then uintptr) {
		if l.amount(words, now); r.Loss.Before != nil {
			l.change(now, then)
		}
	}
	if figure("", bytes, before.Bytes+before.Indirect); r.Loss.Indirect > 0 {
		figure(" (", r.Leak.Bytes, before.Bytes)
		figure(" direct, ", r.Loss.Indirect, before.Indirect)
		l.Add(" indirect)")
	}
	figure(" bytes in ", r.Leak.Blocks, before.Blocks)
	l.Add(" blocks are ", names.words)
	l.amount(" in loss record ", r.Loss.Number)
	l.amount(" of ", r.Loss.Of)
	if l.close("text"); l.XML {
		l.numberElement("    ", "leakedbytes", bytes)
		l.numberElement("    ", "leakedblocks", r.Leak.Blocks)
		l.Add("  </xwhat>\n")
	}
}

func (l *Layout) change(now, then uintptr) {
	if now >= then {
		l.amount(" (+", now-then)
	} else {
		l.amount(" (-", then-now)
	}
	l.Add(")")
}

// suppression appends the parts of a generated entry as elements, and then its text.
func (l *Layout) suppression(entry string) {
	if entry == "" {
		return
	}
	l.Add("  <suppression>\n    <sname>insert_a_suppression_name_here</sname>\n")
	for i, line, rest := 0, "", entry; rest != "}\n" && rest != ""; i++ {
		line, rest, _ = sys.Cut(rest, '\n')
		switch tag, name, _ := sys.Cut(sys.Trim(line), ':'); {
		case i < 2: // the brace and the name
		case i == 2:
			l.element("    ", "skind", sys.Trim(line))
		case tag == "fun" || tag == "obj":
			l.Add("    <sframe> <", tag, ">")
			l.name(name)
			l.Add("</", tag, "> </sframe>\n")
		default:
			l.element("    ", "skaux", sys.Trim(line))
		}
	}
	l.Add("    <rawtext>\n<![CDATA[\n", entry, "]]>\n    </rawtext>\n  </suppression>\n")
}
