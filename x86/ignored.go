package x86

import (
	"slices"
	"strings"
)

// The processor ignores some prefixes and bits, and x86asm knows an instruction only without them.

// An opcodeSet holds, for each map from 0F on, the first and last opcodes of some runs.
type opcodeSet [3]string

func (s *opcodeSet) has(e *encoding) bool {
	if e.opMap < map0F || e.opMap > map0F3A {
		return false
	}
	for runs := s[e.opMap-map0F]; runs != ""; runs = runs[2:] {
		if runs[0] <= e.opcode && e.opcode <= runs[1] {
			return true
		}
	}
	return false
}

var (
	// integerOpcodes have no mandatory prefix, apart from one that the caller has already removed.
	integerOpcodes = opcodeSet{"\x00\x00\x02\x05\x0b\x0b\x31\x33\x40\x4f\x90\xad\xaf\xb7\xba\xc1\xc8\xcf"}

	vexIgnoresW = opcodeSet{
		"\x10\x2f\x50\x7f\xae\xfe",
		"\x00\x0b\x17\x17\x1c\x2b\x30\x35\x37\x41\xdb\xdf",
		"\x08\x17\x20\x21\x40\x44\xdf\xdf",
	}
	// In EVEX, W gives the size of an element, except of a byte or a word.
	evexIgnoresW = opcodeSet{
		"\x60\x61\x63\x65\x67\x69\x71\x71\x74\x75\xc4\xc5\xd1\xd1\xd5\xd5\xd8\xda\xdc\xde\xe0\xe1\xe3\xe5\xe8\xea\xec\xee\xf1\xf1\xf5\xf6\xf8\xf9\xfc\xfd",
		"\x00\x00\x04\x04\x0b\x0b\x1c\x1d\x20\x24\x30\x34\x38\x38\x3a\x3a\x3c\x3c\x3e\x3e\xdc\xdf",
		"\x0f\x0f\x14\x15\x17\x17\x20\x20\x44\x44",
	}
)

// withoutIgnored returns variants of the encoding without the prefixes or bits that the processor
// ignores: each removed alone, and then both.
func (e encoding) withoutIgnored() (plainer []encoding) {
	first, second := (*encoding).withoutRep, (*encoding).without66
	if e.scheme != legacy {
		first, second = (*encoding).withoutW, (*encoding).withoutLength
	}
	if a, ok := second(&e); ok {
		plainer = append(plainer, a)
	}
	if a, ok := first(&e); ok {
		plainer = append(plainer, a)
		if both, ok := second(&a); ok {
			plainer = append(plainer, both)
		}
	}
	return plainer
}

func (e *encoding) isInteger() bool {
	switch e.layoutIndex() {
	case 0x101: // sgdt, sidt, smsw, rdtscp and rdpru
		return e.hasMem() && e.reg() <= 1 || e.reg() == 4 || e.modRM == 0xF9 || e.modRM == 0xFD
	case 0x1C7: // cmpxchg8b and cmpxchg16b
		return e.reg() == 1
	}
	return integerOpcodes.has(e)
}

// withoutRep also drops xacquire and xrelease, which are hints.
func (e *encoding) withoutRep() (encoding, bool) {
	plain := *e
	plain.rep = 0
	countsZeros := e.rep == 0xF3 && e.opcode&^1 == 0xBC
	return plain, e.rep != 0 && e.isInteger() && !countsZeros
}

// without66 drops an operand-size prefix where F2 or F3 chooses the opcode, W overrides the size, or
// there is no size. The callers have tried the encoding as it is.
func (e *encoding) without66() (encoding, bool) {
	plain := *e
	plain.size16 = false
	hasSize := e.isInteger() || e.layoutIndex() == 0x1B8 || e.opMap == map0F38 && e.opcode&^1 == 0xF0 || e.layoutIndex() == 0x63
	if hasSize && e.rep != 0 && !e.wide() && e.layoutIndex() != 0x2F0 {
		return plain, false // the size may count, once the other prefix has gone
	}
	return plain, e.size16 && (hasSize && e.layoutIndex() != 0x63 || e.wide() && hasSize || e.rep != 0 && e.opMap != mapOneByte)
}

func (e *encoding) withoutW() (encoding, bool) {
	ignores := vexIgnoresW.has(e)
	if e.scheme != vex {
		shuffles, shiftsBytes := e.layoutIndex() == 0x170 && e.pp >= 2, e.layoutIndex() == 0x173 && e.reg()&3 == 3
		ignores = e.scheme == evex && (evexIgnoresW.has(e) && e.pp == 1 || shuffles || shiftsBytes)
	}
	if !ignores || !e.wide() {
		return encoding{}, false
	}
	return e.clearing(2, 0x80), true
}

// isScalar reports whether a vector operation is on one element, and so ignores the vector length.
func isScalar(op Op) bool {
	name := op.String()
	single := strings.HasSuffix(name, "ss") || strings.HasSuffix(name, "sd") || strings.HasSuffix(name, "si")
	return single && name[0] == 'v' && !strings.HasPrefix(name, "vp") && !strings.HasPrefix(name, "vbroadcast")
}

func (e *encoding) withoutLength() (encoding, bool) {
	var plain encoding
	switch {
	case e.vectorLen == 0 || e.scheme == xop || e.rounds() || !e.wellFormed():
		return plain, false
	case e.scheme == evex:
		plain = e.clearing(3, 0x60)
	case e.code[e.bodyOff] == 0xC5:
		plain = e.clearing(1, 4)
	default:
		plain = e.clearing(2, 4)
	}
	n, ok := plain.recognise()
	return plain, ok && isScalar(n.op)
}

// clearing returns the encoding with some bits cleared in a byte of its vector prefix.
func (e *encoding) clearing(at int, bits byte) (plain encoding) {
	code := slices.Clone(e.code)
	code[e.bodyOff+at] &^= bits
	plain.scan(code)
	return plain
}
