package request

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/failure"
)

// arguments is a va_list of the System V ABI.
type arguments struct {
	integerOffset, realOffset uint32
	onStack, inRegisters      sys.Addr
}

const integerRegisters, realRegisters = 6 * 8, 6*8 + 8*16

func (v *arguments) integer() uintptr {
	return *sys.At[uintptr](v.next(&v.integerOffset, integerRegisters, 8))
}
func (v *arguments) real() float64 { return *sys.At[float64](v.next(&v.realOffset, realRegisters, 16)) }

func (v *arguments) next(offset *uint32, limit, step uint32) sys.Addr {
	if *offset < limit {
		*offset += step
		return v.inRegisters.Plus(uintptr(*offset - step))
	}
	v.onStack += 8
	return v.onStack - 8
}

func (c *call) print() {
	list := *sys.At[arguments](c.address(1))
	c.DX = failure.PrintMessage(c.Frame(), c.code == abi.PrintfBacktrace, func(t *sys.Text) { format(t, sys.CString(c.address(0)), &list) })
}

// A conversion is what follows a % in a format.
type conversion struct {
	left, zeros, long, hasPrecision bool
	width, precision                uintptr
	letter                          byte
}

// format is the part of printf that Valgrind has.
func format(t *sys.Text, text string, list *arguments) {
	for {
		before, rest, found := sys.Cut(text, '%')
		if t.Add(before); !found {
			return
		}
		var c conversion
		text = c.parse(rest, list)
		var buf [64]byte
		own := sys.NewText(buf[:])
		c.pad(t, c.convert(&own, list))
	}
}

func (c *conversion) parse(text string, list *arguments) (rest string) {
	number := &c.width
	for i := range len(text) {
		switch letter := text[i]; {
		case letter == '-':
			c.left = true
		case letter == '.':
			number, c.hasPrecision = &c.precision, true
		case letter == '*':
			*number = uintptr(max(int32(list.integer()), 0))
		case letter == '0' && c.width == 0 && !c.hasPrecision:
			c.zeros = true
		case '0' <= letter && letter <= '9':
			*number = min(10**number+uintptr(letter-'0'), sys.PageSize)
		case letter == 'l' || letter == 'z' || letter == 'j' || letter == 't':
			c.long = true
		case letter != '#' && letter != '+' && letter != ' ' && letter != '\'' && letter != 'h':
			c.letter = letter
			return text[i+1:]
		}
	}
	return ""
}

func (c *conversion) convert(t *sys.Text, list *arguments) string {
	switch c.letter {
	case 's':
		return c.text(sys.Addr(list.integer()))
	case 'c':
		t.Byte(byte(list.integer()))
	case 'd', 'i':
		n := int(list.integer())
		if !c.long {
			n = int(int32(n))
		}
		if n < 0 {
			t.Byte('-')
		}
		t.Decimal(uintptr(max(n, -n)))
	case 'u':
		t.Decimal(c.unsigned(list))
	case 'o':
		t.Number(c.unsigned(list), 8, 1)
	case 'x':
		t.Number(c.unsigned(list), 16, 1)
	case 'X':
		appendCapitalHex(t, c.unsigned(list))
	case 'p':
		t.Add("0x")
		appendCapitalHex(t, list.integer())
	case 'f':
		c.appendReal(t, list.real())
	case '%':
		t.Byte('%')
	}
	return t.String()
}

func (c *conversion) text(a sys.Addr) string {
	if a == 0 {
		return "(null)"
	}
	n := uintptr(0)
	for (!c.hasPrecision || n < c.precision) && *sys.At[byte](a.Plus(n)) != 0 {
		n++
	}
	return sys.String(a, n)
}

func (c *conversion) unsigned(list *arguments) uintptr {
	if c.long {
		return list.integer()
	}
	return uintptr(uint32(list.integer()))
}

func appendCapitalHex(t *sys.Text, n uintptr) {
	if n >= 16 {
		appendCapitalHex(t, n/16)
	}
	t.Byte("0123456789ABCDEF"[n%16])
}

// appendReal serves numbers whose whole part fits in 63 bits.
func (c *conversion) appendReal(t *sys.Text, x float64) {
	digits, unit := 6, 1
	if c.hasPrecision {
		digits = int(min(c.precision, 15))
	}
	for range digits {
		unit *= 10
	}
	if x < 0 {
		t.Byte('-')
		x = -x
	}
	fraction := int((x-float64(int(x)))*float64(unit) + 0.5)
	if t.Decimal(uintptr(int(x) + fraction/unit)); digits > 0 {
		t.Byte('.')
		t.Number(uintptr(fraction%unit), 10, digits)
	}
}

func (c *conversion) pad(t *sys.Text, field string) {
	filler := byte(' ')
	missing := int(c.width) - len(field)
	if c.left {
		t.Add(field)
		field = ""
	} else if c.zeros {
		if digits, negative := sys.CutPrefix(field, "-"); negative {
			t.Byte('-')
			field = digits
		}
		filler = '0'
	}
	for range missing {
		t.Byte(filler)
	}
	t.Add(field)
}
