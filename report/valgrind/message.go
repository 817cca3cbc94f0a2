package valgrind

import (
	"hoist/internal/sys"
	"hoist/report"
)

// Message appends the words of a program's VALGRIND_PRINTF, which may continue a line, and a stack unless that is empty.
func (l *Layout) Message(words string, continues bool, by report.Thread, frames []report.Frame) {
	if l.XML {
		l.Add("<clientmsg>\n")
		l.numberElement("  ", "tid", tid(by))
		l.Add("  <text>")
		for ends := true; ends; {
			var line string
			line, words, ends = sys.Cut(words, '\n')
			if l.name(line); ends {
				l.Add("\n")
			}
		}
		l.Add("  </text>\n")
	} else {
		report.AppendMessage(l.Text, words, continues, len(frames) > 0, func() { l.prefix("**") })
	}
	if len(frames) > 0 {
		l.stack(frames)
	}
	if l.XML {
		l.Add("</clientmsg>\n")
	}
}
