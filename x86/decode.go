package x86

import "errors"

// The reasons why bytes do not decode.
var (
	ErrTruncated = errors.New("truncated instruction")
	ErrUnknown   = errors.New("unknown instruction")
)

// Decode decodes the instruction at the start of code, which lies at addr.
func Decode(code []byte, addr Addr) (Inst, error) { return Inst{}, ErrUnknown }

// Decoder decodes as Decode does, but remembers what it has seen, which is faster over a whole
// program. The zero value is ready. Use one for each goroutine.
type Decoder struct{}

// Decode decodes the instruction at the start of code, which lies at addr.
func (d *Decoder) Decode(code []byte, addr Addr) (Inst, error) { return Decode(code, addr) }

// Format returns the instruction at the start of code in Intel syntax, or "(bad)".
func Format(code []byte, addr Addr) string { return "(bad)" }

func (op Op) String() string { return "" }
