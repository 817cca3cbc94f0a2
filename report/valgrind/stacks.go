package valgrind

import (
	"hoist/internal/sys"
	"hoist/report"
)

// stack appends frames, down to main.
func (l *Layout) stack(frames []report.Frame) {
	if l.XML {
		l.Add("  <stack>\n")
	}
	for i := range frames {
		f := frames[i]
		if _, starts := sys.CutPrefix(f.Function, "__libc_start_"); (starts || f.Function == "_start") && !l.BelowMain {
			f.Function = belowMain
		}
		if l.XML {
			l.frameElement(&f)
		} else {
			l.frameLine(&f, i == 0)
		}
		if !l.BelowMain && (f.Function == "main" || f.Function == belowMain) {
			break
		}
	}
	if l.XML {
		l.Add("  </stack>\n")
	}
}

const belowMain = "(below main)"

func (l *Layout) frameLine(f *report.Frame, innermost bool) {
	if l.prefix("=="); innermost {
		l.codeAddress("   at ", f.PC)
	} else {
		l.codeAddress("   by ", f.PC)
	}
	if l.Add(": "); f.Function == "" {
		l.Add("???")
	}
	switch l.Name(f.Function); {
	case f.File != "":
		l.Add(" (")
		l.Name(l.sourcePath(f.File))
		l.number(":", uintptr(f.Line))
		l.Add(")")
	case f.Module != "":
		l.Add(" (in ")
		l.Name(f.Module)
		l.Add(")")
	}
	l.Add("\n")
}

// sourcePath returns what follows the first of the cuts that a path holds.
func (l *Layout) sourcePath(path string) string {
	if l.PathCuts == "" {
		return sys.BaseName(path)
	}
	for cut, cuts := "", l.PathCuts; cuts != ""; {
		cut, cuts, _ = sys.Cut(cuts, '\n')
		for i := range len(path) {
			if rest, found := sys.CutPrefix(path[i:], cut); found && cut != "" {
				rest, _ = sys.CutPrefix(rest, "/")
				return rest
			}
		}
	}
	return path
}

func (l *Layout) frameElement(f *report.Frame) {
	const indent = "      "
	l.codeAddress("    <frame>\n      <ip>", f.PC)
	l.Add("</ip>\n")
	l.element(indent, "obj", f.Module)
	if l.element(indent, "fn", f.Function); f.File != "" {
		base := sys.BaseName(f.File)
		l.element(indent, "dir", f.File[:max(len(f.File)-len(base)-1, 0)])
		l.element(indent, "file", base)
		l.numberElement(indent, "line", uintptr(f.Line))
	}
	l.Add("    </frame>\n")
}
