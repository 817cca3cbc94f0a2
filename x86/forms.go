package x86

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

type opcodeKey struct {
	scheme        scheme
	opMap, opcode uint8
}

// unconstrained is the value of a form's field that matches every encoding.
const unconstrained = -1

// form is an encoding that x86asm lacks or gets wrong. forms.txt explains the notation.
type form struct {
	op                        Op
	pp, w, vectorLen, reg, rm int
	operands                  []string
}

// addForms adds one row of forms.txt.
func (t *tableSet) addForms(columns [3]string) error {
	names, encodings := expand(columns[0]), expand(columns[1])
	if len(names) == 1 {
		names = slices.Repeat(names, len(encodings))
	}
	if len(names) != len(encodings) {
		return fmt.Errorf("%d names for %d encodings", len(names), len(encodings))
	}
	for i, name := range names {
		key, f, err := parseForm(encodings[i])
		if err != nil {
			return err
		}
		if _, known := t.ops[name]; !known {
			t.define(name)
		}
		f.op, f.operands = t.ops[name], strings.Fields(columns[2])
		t.forms[key] = append(t.forms[key], f)
	}
	return nil
}

func parseForm(text string) (opcodeKey, form, error) {
	var key opcodeKey
	f := form{pp: unconstrained, w: unconstrained, vectorLen: unconstrained, reg: unconstrained, rm: unconstrained}
	fields, bytes, _ := strings.Cut(text, ":")
	for field := range strings.SplitSeq(fields, ".") {
		if i := slices.Index([]string{"", "vex", "evex", "xop"}, field); i >= 0 {
			key.scheme = scheme(i)
		} else if i := slices.Index([]string{"np", "66", "f3", "f2"}, field); i >= 0 {
			f.pp = i
		} else if i := slices.Index([]string{"w0", "w1"}, field); i >= 0 {
			f.w = i
		} else if i := slices.Index([]string{"l0", "l1"}, field); i >= 0 {
			f.vectorLen = i
		} else {
			return key, f, fmt.Errorf("unknown field %q", field)
		}
	}
	opcode, modRM, hasModRM := strings.Cut(bytes, "/")
	n, err := strconv.ParseUint(opcode, 16, 12)
	key.opMap, key.opcode = uint8(n>>8), uint8(n)
	if err != nil || !hasModRM {
		return key, f, err
	}
	n, err = strconv.ParseUint(modRM, 16, 8)
	if f.reg = int(n); n >= 0xC0 {
		f.reg, f.rm = int(n>>3&7), int(n&7)
	}
	return key, f, err
}

// formFor returns the first form that fits e, or nil.
func (t *tableSet) formFor(e *encoding) *form {
	forms := t.forms[opcodeKey{e.scheme, e.opMap, e.opcode}]
	for i := range forms {
		if forms[i].fits(e) {
			return &forms[i]
		}
	}
	return nil
}

func (f *form) fits(e *encoding) bool {
	is := func(want int, got uint8) bool { return want == unconstrained || want == int(got) }
	if e.hasMem() && (f.rm != unconstrained || f.has("RUA-")) || !e.hasMem() && f.has("M") {
		return false
	}
	return is(f.pp, e.opcodePrefix()) && is(f.w, e.rex>>3&1) && is(f.vectorLen, uint8(e.vectorSize()/32)) &&
		is(f.reg, e.reg()) && is(f.rm, e.rm())
}

// has reports whether any operand comes from one of the given places.
func (f *form) has(places string) bool {
	return slices.ContainsFunc(f.operands, func(o string) bool { return strings.Contains(places, o[:1]) })
}

// opcodePrefix returns the prefix that chooses among opcodes, numbered as VEX.pp numbers it.
func (e *encoding) opcodePrefix() uint8 {
	switch {
	case e.rep == 0xF3:
		return 2
	case e.rep == 0xF2:
		return 3
	case e.size16:
		return 1
	}
	return e.pp
}

// apply reads the operands of an encoding that fits f.
func (f *form) apply(e *encoding) (named, bool) {
	n := named{op: f.op}
	count := 0
	for _, operand := range f.operands {
		if operand == "-" {
			continue
		}
		if operand == "~" {
			if e.wide() {
				n.args[count-2], n.args[count-1] = n.args[count-1], n.args[count-2]
			}
			continue
		}
		place, size := operand[0], e.sizeOf(operand[1:])
		if e.hasMem() && strings.IndexByte("MEW", place) >= 0 {
			n.args[count], n.memSize = x86asm.Mem{}, size
		} else {
			n.args[count] = e.operandAt(place, size)
		}
		count++
	}
	row := tables().effects[f.op]
	if row == nil {
		return n, false
	}
	if e.evexB && e.hasMem() {
		if n.bcst = row.laneSize(e); n.bcst >= n.memSize {
			return n, false
		}
	}
	return n, (e.vvvv == 0 || f.has("BH") || row.is(opaque) && f.has("-")) && (e.mask == 0 || !row.is(unmaskable))
}

// sizeOf returns the bytes that an operand's size code stands for.
func (e *encoding) sizeOf(code string) int {
	vector := e.vectorSize()
	switch code {
	case "v":
		return e.operandSize()
	case "y":
		return max(e.operandSize(), 4)
	case "x":
		return vector
	case "h":
		return vector / 2
	case "q":
		return vector / 4
	}
	size, _ := strconv.Atoi(code)
	return size
}

// operandAt returns the register or immediate in the given place.
func (e *encoding) operandAt(place byte, size int) x86asm.Arg {
	reg, rm := e.extend(e.reg(), rexR), e.extend(e.rm(), rexB)
	vector := func(n int, high bool) x86asm.Arg {
		if high {
			n |= 16
		}
		return registerName(Vector(n), max(size, 16))
	}
	switch place {
	case 'G':
		return registerName(GPR(reg), size)
	case 'C':
		return x86asm.CL
	case 'E', 'R':
		if size == 1 && e.rex == 0 {
			return x86asm.AL + x86asm.Reg(rm) // which goes on to ah
		}
		return registerName(GPR(rm), size)
	case 'A':
		return registerName(GPR(rm), e.addressSize())
	case 'D':
		return registerName(GPR(reg), e.addressSize())
	case 'B':
		return registerName(GPR(int(e.vvvv)), size)
	case 'K':
		return x86asm.K0 + x86asm.Reg(e.reg())
	case 'V':
		return vector(reg, e.highReg)
	case 'W', 'U':
		return vector(rm, e.scheme == evex && e.rex&rexX != 0)
	case 'H':
		return vector(int(e.vvvv), false)
	case 'L':
		return vector(int(e.selector()>>4), false)
	}
	return x86asm.Imm(0)
}
