package options

import (
	"hoist/internal/sys"
)

// Parse applies a list of options, separated by colons, commas or white space. A value that
// holds one of those goes in single or double quotes. It returns the first option that is wrong.
func (o *Options) Parse(text string) (name, problem string) { return o.ParseAs(Own, text) }

// A Dialect says whose options a list holds. Most of a sanitizer's concern checks that hoist does
// not make, and are passed over.
type Dialect uint8

// The dialects. Their variables are read in this order, so a later one overrides.
const (
	ASan Dialect = iota
	LSan
	Own
	Dialects
)

var variables = [Dialects]string{ASan: "ASAN_OPTIONS", LSan: "LSAN_OPTIONS", Own: "HOIST_OPTIONS"}

// Variable returns the environment variable that holds the dialect's options.
func (d Dialect) Variable() string { return variables[d] }

func (d Dialect) honours(name string) bool {
	switch name {
	case "exitcode", "abort_on_error", "log_path", "detect_leaks", "symbolize":
		return true
	case "halt_on_error", "alloc_dealloc_mismatch", "new_delete_type_mismatch":
		return d != LSan
	case "suppressions":
		return d != ASan
	}
	return d == Own
}

// ParseAs is Parse for any dialect.
func (o *Options) ParseAs(d Dialect, text string) (name, problem string) {
	o.ASan = o.ASan || d == ASan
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
