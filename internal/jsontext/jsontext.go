// Package jsontext writes JSON that is safe to show on a terminal.
package jsontext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
)

// NewEncoder is json.NewEncoder, but it also escapes the control characters from DEL upwards.
// JSON allows those as they are, and some terminals obey them.
func NewEncoder(w io.Writer) *json.Encoder { return json.NewEncoder(escaper{w}) }

// An escaper is given whole values, in which such characters can only be part of a string.
type escaper struct{ io.Writer }

func isHighControl(r rune) bool { return r >= unicode.MaxASCII && unicode.IsControl(r) }

func (e escaper) Write(value []byte) (int, error) {
	if !bytes.ContainsFunc(value, isHighControl) {
		return e.Writer.Write(value)
	}
	var escaped bytes.Buffer
	for _, r := range string(value) {
		if isHighControl(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	_, err := escaped.WriteTo(e.Writer)
	return len(value), err
}
