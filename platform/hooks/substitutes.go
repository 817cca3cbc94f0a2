package hooks

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"hoist/x86"
	"hoist/x86/image"
)

// A name that I_REPLACE_SONAME_FNNAME_ZU or _ZZ of valgrind.h makes holds patterns for a soname and a function.
var substituteName = regexp.MustCompile(`^_vgr\d{5}Z([UZ])_([^_]+)_(.+)$`)

// zDecoder undoes Valgrind's Z-encoding, by which a symbol holds punctuation.
var zDecoder = strings.NewReplacer(
	"Za", "*", "Zc", ":", "Zd", ".", "Zh", "-", "Zp", "+", "Zs", " ", "Zu", "_",
	"ZA", "@", "ZD", "$", "ZL", "(", "ZP", "%", "ZR", ")", "ZS", "/", "ZZ", "Z",
)

// hookSubstitutes hooks the functions for which the image itself gives Valgrind a substitute. Such an
// original compares whole words, padding and all, as PHP's does with strings.
func (h *finder) hookSubstitutes() {
	for i := range h.img.Symbols {
		substitute := &h.img.Symbols[i]
		pattern, applies := h.substituted(substitute.Name)
		if !applies || !h.startsFunction(substitute) {
			continue
		}
		for j := range h.img.Symbols {
			s := &h.img.Symbols[j]
			if matches(pattern, s.Name) && !substituteName.MatchString(s.Name) && s.Addr != substitute.Addr && h.startsFunction(s) {
				h.At[s.Addr] = Hook{Kind: Substituted, Targets: []x86.Addr{substitute.Addr}}
			}
		}
	}
}

// substituted returns the pattern of the image's functions that a symbol stands in for.
func (h *finder) substituted(symbol string) (pattern string, applies bool) {
	parts := substituteName.FindStringSubmatch(symbol)
	if parts == nil {
		return "", false
	}
	if pattern = parts[3]; parts[1] == "Z" {
		pattern = zDecoder.Replace(pattern)
	}
	return pattern, matches(zDecoder.Replace(parts[2]), cmp.Or(h.img.Soname, "NONE"))
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

func (h *finder) startsFunction(s *image.Symbol) bool {
	fn := h.prog.FuncAt(s.Addr)
	return s.Defined && s.Kind == image.Func && fn != nil && fn.Entry == s.Addr
}
