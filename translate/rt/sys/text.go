package sys

import "unsafe"

// Text builds a NUL-terminated string in a buffer of the caller's. What does not fit is dropped.
type Text struct {
	buf []byte
	n   int
}

// NewText returns an empty text in buf.
func NewText(buf []byte) Text {
	buf[0] = 0
	return Text{buf: buf}
}

// String returns the text so far. A NUL follows it in memory.
func (t *Text) String() string { return unsafe.String(unsafe.SliceData(t.buf), t.n) }

// Byte appends c.
func (t *Text) Byte(c byte) {
	if t.n+1 < len(t.buf) {
		t.buf[t.n], t.buf[t.n+1] = c, 0
		t.n++
	}
}

// Add appends strings.
func (t *Text) Add(parts ...string) {
	for _, s := range parts {
		for i := range len(s) {
			t.Byte(s[i])
		}
	}
}

// Name appends text that came from a binary or a file name. Control characters are
// escaped, so that it cannot drive a terminal or forge a line.
func (t *Text) Name(s string) {
	for i := range len(s) {
		isC1 := s[i] == 0xc2 && i+1 < len(s) && s[i+1] < 0xa0
		if s[i] < ' ' || s[i] == 0x7f || isC1 {
			t.Add(`\x`)
			t.Number(uintptr(s[i]), 16, 2)
		} else {
			t.Byte(s[i])
		}
	}
}

// Number appends n in the given base, with at least the given number of digits.
//
//go:noinline
func (t *Text) Number(n, base uintptr, digits int) {
	if n >= base || digits > 1 {
		t.Number(n/base, base, digits-1)
	}
	t.Byte("0123456789abcdef"[n%base])
}

// Decimal appends n in base ten.
func (t *Text) Decimal(n uintptr) { t.Number(n, 10, 1) }

// Hex appends n as 0x and hexadecimal digits.
func (t *Text) Hex(n uintptr) {
	t.Add("0x")
	t.Number(n, 16, 1)
}

// CutPrefix is strings.CutPrefix. The runtime cannot link package strings, which has assembly.
func CutPrefix(s, prefix string) (rest string, found bool) {
	if len(s) < len(prefix) || s[:len(prefix)] != prefix {
		return s, false
	}
	return s[len(prefix):], true
}

// BaseName returns what follows the last slash of path.
func BaseName(path string) string {
	i := len(path)
	for i > 0 && path[i-1] != '/' {
		i--
	}
	return path[i:]
}
