// Package valgrind lays reports out as Valgrind's Memcheck does, as text or as XML of protocol 4.
// Its phrases are the format: CTest, IDEs and scripts match them.
//
// The runtime links this package, so nothing in it allocates.
package valgrind

import (
	"hoist/internal/sys"
)

// Release is the version of Valgrind whose command line and layouts are followed.
const Release = "3.19.0"

// A Style holds the user's choices about the layout.
type Style struct {
	XML, TimeStamps, BelowMain bool
	// Begin and End are the lines around each error, unless they are empty.
	Begin, End string
	// PathCuts holds the values of --fullpath-after, each followed by a newline. Without one, a source file has its base name.
	PathCuts string
}

// A Layout appends to a buffer what one process prints.
type Layout struct {
	*sys.Text
	*Style
	Pid          uintptr
	Milliseconds uintptr // since the process started
}

// prefix starts a line of text.
func (l *Layout) prefix(mark string) {
	if l.Add(mark); l.TimeStamps {
		l.time()
	}
	l.Decimal(l.Pid)
	l.Add(mark, " ")
}

func (l *Layout) time() {
	const second, minute, hour, day = 1000, 60 * 1000, 60 * 60 * 1000, 24 * 60 * 60 * 1000
	t := l.Milliseconds
	for i, field := range [...]uintptr{t / day, t % day / hour, t % hour / minute, t % minute / second} {
		l.Number(field, 10, 2)
		l.Byte(":::."[i])
	}
	l.Number(t%second, 10, 3)
	l.Byte(' ')
}

// Line appends a whole line of text.
func (l *Layout) Line(words ...string) {
	l.prefix("==")
	l.Add(words...)
	l.Add("\n")
}

// open starts a sentence, which is an indented line of text or an element, and close ends it.
func (l *Layout) open(indent, tag string) {
	if l.XML {
		l.Add("  <", tag, ">")
	} else {
		l.prefix("==")
		l.Add(indent)
	}
}

func (l *Layout) close(tag string) {
	if l.XML {
		l.Add("</", tag, ">")
	}
	l.Add("\n")
}

// element appends a line of XML with text in it, unless that is empty.
func (l *Layout) element(indent, tag, text string) {
	if text != "" {
		l.Add(indent, "<", tag, ">")
		l.name(text)
		l.Add("</", tag, ">\n")
	}
}

func (l *Layout) numberElement(indent, tag string, n uintptr) {
	l.Add(indent, "<", tag, ">")
	l.Decimal(n)
	l.Add("</", tag, ">\n")
}

// name appends text that came from the program or the user.
func (l *Layout) name(s string) {
	if l.XML {
		Escape(l.Text, s)
	} else {
		l.Name(s)
	}
}

// Escape appends any bytes as the text of an element.
func Escape(t *sys.Text, s string) {
	start := 0
	for i := range len(s) {
		var entity string
		switch s[i] {
		case '<':
			entity = "&lt;"
		case '>':
			entity = "&gt;"
		case '&':
			entity = "&amp;"
		case '"':
			entity = "&quot;"
		case '\'':
			entity = "&apos;"
		default:
			continue
		}
		t.Name(s[start:i])
		t.Add(entity)
		start = i + 1
	}
	t.Name(s[start:])
}

func (l *Layout) number(words string, n uintptr) {
	l.Add(words)
	l.Decimal(n)
}

// amount appends words and a number with commas between its thousands.
func (l *Layout) amount(words string, n uintptr) {
	l.Add(words)
	unit := uintptr(1)
	for n/unit >= 1000 {
		unit *= 1000
	}
	for l.Decimal(n / unit); unit > 1; {
		unit /= 1000
		l.Byte(',')
		l.Number(n/unit%1000, 10, 3)
	}
}

func (l *Layout) address(words string, a sys.Addr) {
	l.Add(words)
	l.Hex(uintptr(a))
}

// codeAddress appends words and an address in capitals.
func (l *Layout) codeAddress(words string, a sys.Addr) {
	var buf [20]byte
	digits := sys.NewText(buf[:])
	digits.Number(uintptr(a), 16, 1)
	l.Add(words, "0x")
	for _, c := range buf[:len(digits.String())] {
		if c >= 'a' {
			c -= 'a' - 'A'
		}
		l.Byte(c)
	}
}
