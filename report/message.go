package report

import "hoist/internal/sys"

// AppendMessage appends the words of a program's VALGRIND_PRINTF, with a prefix before each line. They
// may continue a line. With whole, they end one.
func AppendMessage(t *sys.Text, words string, continues, whole bool, prefix func()) {
	for words != "" {
		if !continues {
			prefix()
		}
		line, rest, ends := sys.Cut(words, '\n')
		if t.Add(line); ends || whole {
			t.Add("\n")
		}
		words, continues = rest, false
	}
}

// Message appends such words, and a stack unless that is empty.
func (t Text) Message(pid uintptr, words string, continues bool, frames []Frame) {
	AppendMessage(t.Text, words, continues, len(frames) > 0, func() {
		t.number("**", pid)
		t.Add("** ")
	})
	if len(frames) > 0 {
		t.stack(frames)
	}
}
