package options

import (
	"hoist/internal/sys"
)

// Parse applies a list of options, separated by colons, commas or white space. A value that
// holds one of those goes in single or double quotes. It returns the first option that is wrong.
func (o *Options) Parse(text string) (name, problem string) { return o.parse(text, own) }

// ParseASan is Parse for the value of ASanVariable. Most of AddressSanitizer's options concern
// checks that hoist does not make, and are passed over.
func (o *Options) ParseASan(text string) (name, problem string) {
	o.ASan = true
	return o.parse(text, asan)
}

// ParseLSan is the same for LSanVariable.
func (o *Options) ParseLSan(text string) (name, problem string) { return o.parse(text, lsan) }

// A dialect is whose options a list holds.
type dialect uint8

const (
	own dialect = iota
	asan
	lsan
)

func (d dialect) honours(name string) bool {
	switch name {
	case "exitcode", "abort_on_error", "log_path", "detect_leaks", "symbolize":
		return true
	case "halt_on_error", "alloc_dealloc_mismatch", "new_delete_type_mismatch":
		return d != lsan
	case "suppressions":
		return d != asan
	}
	return d == own
}

func (o *Options) parse(text string, d dialect) (name, problem string) {
	for {
		for text != "" && isSeparator(text[0]) {
			text = text[1:]
		}
		if text == "" {
			return "", ""
		}
		name, _, found := sys.Cut(word(text), '=')
		if !found {
			return name, "needs = and a value; a value with a comma or a colon needs quotes"
		}
		text = text[len(name)+1:]
		value := word(text)
		if value == "" || value[0] != '"' && value[0] != '\'' {
			text = text[len(value):]
		} else if value, text, found = sys.Cut(text[1:], text[0]); !found {
			return name, "lacks its closing quote"
		}
		if !d.honours(name) {
			continue
		}
		if problem := o.Set(name, value); problem != "" {
			return name, problem
		}
	}
}

func isSeparator(c byte) bool { return c == ':' || c == ',' || c <= ' ' }

func word(text string) string {
	end := 0
	for end < len(text) && !isSeparator(text[end]) {
		end++
	}
	return text[:end]
}

// Append spells an option for Parse. It returns false if the value has quotes of both sorts.
func Append(t *sys.Text, name, value string) bool {
	for _, quote := range [...]string{`"`, `'`} {
		if _, _, taken := sys.Cut(value, quote[0]); !taken {
			t.Add(name, "=", quote, value, quote, ":")
			return true
		}
	}
	return false
}
