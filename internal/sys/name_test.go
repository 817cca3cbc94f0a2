package sys

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestNameKeepsOnlyPrintableUTF8(t *testing.T) {
	isPrintable := func(s string) bool { return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) }
	buf := make([]byte, 32)
	for pair := range 1 << 16 {
		for _, tail := range []string{"", "\x80", "\x9b\xbf"} {
			name, text := string([]byte{byte(pair >> 8), byte(pair)})+tail, NewText(buf)
			text.Name(name)
			if got := text.String(); !isPrintable(got) || isPrintable(name) && got != name {
				require.Failf(t, "badly escaped", "%q became %q", name, got)
			}
		}
	}
}
