package x86

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// named is an instruction's operation and operands, in x86asm's terms but without the EVEX mask.
// Memory operands and immediates only hold a place: their values come from the encoding.
type named struct {
	op      Op
	args    x86asm.Args
	memSize int // of the whole vector, even in a broadcast
	bcst    int // the size of a broadcast element, or 0
}

// recognise names the instruction, from our own forms if one fits and otherwise through x86asm.
func (e *encoding) recognise() (named, bool) {
	if !e.wellFormed() {
		return named{}, false
	}
	if f := tables().formFor(e); f != nil {
		return f.apply(e)
	}
	if e.scheme == legacy {
		return e.recogniseLegacy()
	}
	return e.recogniseVector()
}

// wellFormed checks the rules that hold for every opcode of a scheme.
func (e *encoding) wellFormed() bool {
	if e.scheme == legacy {
		return true
	}
	if e.lock || e.size16 || e.rep != 0 || e.rex&0x40 != 0 || e.opMap == mapOneByte {
		return false
	}
	if e.scheme != evex {
		return true
	}
	fixedBit := e.code[e.bodyOff+2]&4 != 0
	return fixedBit && (e.mask != 0 || !e.zeroing) && (e.vectorLen < 3 || e.rounds())
}

// recogniseLegacy shows x86asm only the prefixes that choose an opcode or an operand size,
// because it mishandles several orders and repetitions of the others.
func (e *encoding) recogniseLegacy() (named, bool) {
	var buf [MaxLen]byte
	code := buf[:0]
	if e.addr32 {
		code = append(code, 0x67)
	}
	if e.size16 && !(e.wide() && e.opMap == mapOneByte) {
		code = append(code, 0x66)
	}
	if e.rep != 0 {
		code = append(code, e.rep)
	}
	if e.rex != 0 {
		code = append(code, e.rex)
	}
	raw, ok := library(append(code, e.code[e.bodyOff:]...))
	if !ok || e.opMap != mapOneByte && e.immKind != immRel32 && !e.prefixesUsed(&raw) {
		return named{}, false
	}
	return named{op: Op(raw.Op), args: raw.Args, memSize: raw.MemBytes}, true
}

// prefixesUsed reports whether x86asm found a meaning for each prefix that can choose an opcode.
// Outside the one-byte map, a spare one may well select an instruction that it does not know.
func (e *encoding) prefixesUsed(raw *x86asm.Inst) bool {
	for _, p := range raw.Prefix {
		if b := byte(p); (b == 0x66 && raw.Op != x86asm.PUSH && raw.Op != x86asm.POP || b == 0xF2 || b == 0xF3) && p&x86asm.PrefixImplicit == 0 {
			return false
		}
	}
	return true
}

// recogniseVector asks x86asm about a VEX or EVEX instruction. It does not check that the fields
// which an opcode has no use for are clear, so each is cleared in turn to see whether it counts.
func (e *encoding) recogniseVector() (named, bool) {
	body := e.code[e.bodyOff:]
	raw, ok := library(body)
	if !ok || e.opMap > map0F3A {
		return named{}, false
	}
	if e.vvvv != 0 && !e.usesVVVV(&raw) {
		return named{}, false
	}
	n := named{op: Op(raw.Op), args: raw.Args, memSize: raw.MemBytes}
	if e.vectorSize() == 16 {
		narrow(&n.args)
	}
	if e.mask != 0 {
		if variant(body, 3, body[3]&^7).Args == raw.Args {
			return named{}, false
		}
		copy(n.args[1:], n.args[2:])
	}
	if e.evexB && e.hasMem() {
		n.memSize, n.bcst = variant(body, 3, body[3]&^0x10).MemBytes, raw.MemBytes
		return n, raw.Broadcast
	}
	return n, true
}

// narrow corrects the 128-bit conversions, whose half-width operand x86asm takes for a ymm register.
func narrow(args *x86asm.Args) {
	for i, arg := range args {
		if r, ok := arg.(x86asm.Reg); ok && x86asm.Y0 <= r && r <= x86asm.Y31 {
			args[i] = r - x86asm.Y0 + x86asm.X0
		}
	}
}

func (e *encoding) usesVVVV(raw *x86asm.Inst) bool {
	body, at := e.code[e.bodyOff:], 2
	if body[0] == 0xC5 {
		at = 1
	}
	if variant(body, at, body[at]^0x08).Args != raw.Args {
		return true
	}
	// The fifth bit also extends the index of a gather or scatter.
	return e.vvvv == 16 && variant(body, 3, body[3]|0x08).Args != raw.Args
}

// variant decodes code with one byte replaced.
func variant(code []byte, at int, b byte) x86asm.Inst {
	code = slices.Clone(code)
	code[at] = b
	raw, _ := library(code)
	return raw
}

// library decodes with x86asm what must be exactly one instruction.
func library(code []byte) (x86asm.Inst, bool) {
	raw, err := x86asm.Decode(code, 64)
	return raw, err == nil && raw.Op != 0 && raw.Len == len(code)
}

// registerRuns pairs each run of x86asm's register names with the operand for its first.
var registerRuns = [...]struct {
	first, last x86asm.Reg
	operand     Operand
}{
	{x86asm.RAX, x86asm.R15, Operand{KindReg, RAX, 8, false}},
	{x86asm.EAX, x86asm.R15L, Operand{KindReg, RAX, 4, false}},
	{x86asm.AX, x86asm.R15W, Operand{KindReg, RAX, 2, false}},
	{x86asm.AL, x86asm.BL, Operand{KindReg, RAX, 1, false}},
	{x86asm.AH, x86asm.BH, Operand{KindReg, RAX, 1, true}},
	{x86asm.SPB, x86asm.R15B, Operand{KindReg, RSP, 1, false}},
	{x86asm.X0, x86asm.X31, Operand{KindReg, V0, 16, false}},
	{x86asm.Y0, x86asm.Y31, Operand{KindReg, V0, 32, false}},
	{x86asm.Z0, x86asm.Z31, Operand{KindReg, V0, 64, false}},
	{x86asm.K0, x86asm.K7, Operand{KindReg, K0, 8, false}},
	{x86asm.F0, x86asm.F7, Operand{KindReg, X87, 10, false}},
	{x86asm.M0, x86asm.M7, Operand{KindReg, X87, 8, false}},
	{x86asm.ES, x86asm.GS, Operand{KindReg, NoReg, 2, false}},
}

// registerOperand converts a register name. It fails for control and debug registers.
func registerOperand(r x86asm.Reg) (Operand, bool) {
	for _, run := range &registerRuns {
		if run.first <= r && r <= run.last {
			o := run.operand
			if o.Reg != X87 && o.Reg != NoReg {
				o.Reg += Reg(r - run.first)
			}
			return o, true
		}
	}
	return Operand{}, false
}

// registerName returns the name of the low size bytes of a general, vector or mask register.
func registerName(r Reg, size int) x86asm.Reg {
	for _, run := range &registerRuns {
		o := run.operand
		if int(o.Size) == size && !o.High && o.Reg <= r && r-o.Reg <= Reg(run.last-run.first) {
			return run.first + x86asm.Reg(r-o.Reg)
		}
	}
	return 0
}
