package sys

import (
	"unsafe"
)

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

// Name appends text that came from a binary or a file name. Control characters and stray bytes
// are escaped, so that it cannot drive a terminal or forge a line.
func (t *Text) Name(s string) {
	for len(s) > 0 {
		size := printableSize(s)
		if t.Add(s[:size]); size == 0 {
			t.Add(`\x`)
			t.Number(uintptr(s[0]), 16, 2)
			size = 1
		}
		s = s[size:]
	}
}

// printableSize returns the length of the UTF-8 sequence that starts s, or 0 if it is broken or a
// control character. The runtime cannot link package utf8.
func printableSize(s string) int {
	size, low, high := 0, byte(0x80), byte(0xbf) // the range of the second byte
	switch lead := s[0]; {
	case ' ' <= lead && lead < 0x7f:
		return 1
	case 0xc2 <= lead && lead < 0xe0:
		size = 2
	case 0xe0 <= lead && lead < 0xf0:
		size = 3
	case 0xf0 <= lead && lead < 0xf5:
		size = 4
	}
	switch s[0] {
	case 0xc2, 0xe0: // control characters; overlong forms
		low = 0xa0
	case 0xed: // surrogates
		high = 0x9f
	case 0xf0:
		low = 0x90
	case 0xf4:
		high = 0x8f
	}
	for i := 1; i < size; i++ {
		if i >= len(s) || s[i] < low || s[i] > high {
			return 0
		}
		low, high = 0x80, 0xbf
	}
	return size
}

// Number appends n in the given base, with at least the given number of digits.
//
//go:noinline
func (t *Text) Number(n, base uintptr, digits int) {
	unit := uintptr(1)
	for ; n/unit >= base; unit *= base {
		digits--
	}
	for ; digits > 1; digits-- {
		t.Byte('0')
	}
	for ; unit > 0; unit /= base {
		t.Byte("0123456789abcdef"[n/unit%base])
	}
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
