package unwind

import "encoding/binary"

// The DWARF expression operations that need more than copying.
const (
	opAddr   = 0x03
	opDeref  = 0x06
	opConsts = 0x11
	opPlus   = 0x22
	opBra    = 0x28
	opSkip   = 0x2f
	opReg0   = 0x50
	opBreg0  = 0x70
	opRegX   = 0x90
	opBregX  = 0x92

	opRegisters = 32 // registers with an operation of their own
)

// appendShifted appends expr, changed to give the same result when rsp is shift bytes lower.
// It fails on an expression that would mean something else at another address.
func appendShifted(out, expr []byte, shift int32) ([]byte, error) {
	r := reader{data: expr}
	var branches, usesRSP bool
	for r.more() {
		start := r.pos
		op := r.byte()
		reg, offset, isRegister := readRegisterOperation(&r, op)
		switch {
		case !isRegister:
			branches = branches || op == opBra || op == opSkip
			skipOperands(&r, op)
		case reg == uint64(RIP):
			r.failf("an expression depends on rip")
		case reg == uint64(RSP):
			usesRSP = true
			out = AppendSLEB(append(out, opBreg0+byte(RSP)), offset+int64(shift))
			continue
		}
		out = append(out, expr[start:r.pos]...)
	}
	if branches && usesRSP {
		r.failf("an expression that depends on rsp has branches")
	}
	return out, r.err
}

// readRegisterOperation reads the operands of op if it pushes a register plus an offset.
func readRegisterOperation(r *reader, op byte) (reg uint64, offset int64, ok bool) {
	switch {
	case op >= opReg0 && op < opReg0+opRegisters:
		return uint64(op - opReg0), 0, true
	case op >= opBreg0 && op < opBreg0+opRegisters:
		return uint64(op - opBreg0), r.sleb(), true
	case op == opRegX:
		return r.uleb(), 0, true
	case op == opBregX:
		return r.uleb(), r.sleb(), true
	}
	return 0, 0, false
}

func skipOperands(r *reader, op byte) {
	switch {
	case op == opAddr:
		r.failf("an expression holds an address")
	case op >= 0x08 && op <= 0x0f: // const1u to const8s
		r.bytes(1 << ((op - 0x08) / 2))
	case op == 0x10, op == 0x11, op == 0x23: // constu, consts, plus_uconst
		r.leb()
	case op == 0x15, op == 0x94: // pick, deref_size
		r.bytes(1)
	case op == opBra, op == opSkip:
		r.bytes(2)
	case op == 0x06, op >= 0x12 && op < opReg0, op == 0x96: // deref; stack, arithmetic, literals; nop
	default:
		r.failf("unknown expression operation %#x", op)
	}
}

func appendULEB(out []byte, v uint64) []byte { return binary.AppendUvarint(out, v) }

// AppendSLEB appends a signed LEB128 number.
func AppendSLEB(out []byte, v int64) []byte {
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		out = append(out, byte(v)|0x80)
	}
	return append(out, byte(v)&0x7f)
}
