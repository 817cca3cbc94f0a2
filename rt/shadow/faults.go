package shadow

import (
	"hoist/internal/sys"
)

// IsAccess reports whether a translated instruction uses the shadow.
func IsAccess(pc sys.Addr) bool {
	const gs = 0x65
	return *sys.At[byte](pc) == gs
}

// SkipAccess deals with a fault of translated code on a shadow that does not exist, and reports
// whether it was one. Such memory counts as defined. If the address is wild, the program's own access faults next.
//
// It decodes only the moves and tests that the translator emits with the prefix gs.
func SkipAccess(context *sys.Context) bool {
	const zeroFlag = 1 << 6
	code := sys.At[[15]byte](context.PC)
	if !IsAccess(context.PC) {
		return false
	}
	n, immediate, register, isVector := 1, 4, uintptr(0), true
	for ; code[n] == 0x66 || code[n] == 0x67 || code[n] == 0xf3 || code[n]&0xf0 == 0x40; n++ {
		if code[n] == 0x66 {
			immediate = 2
		} else if code[n]&0xf4 == 0x44 {
			register = 8
		}
	}
	switch code[n] {
	case 0x0f:
		n++
	case 0xc4, 0xc5:
		register = uintptr(^code[n+1] >> 7 << 3)
		n += 0xc7 - int(code[n])
	default:
		isVector = false
	}
	opcode, modRM := code[n], code[n+1]
	switch n += 2 + addressLength(modRM, code[n+2]); {
	case isVector && (opcode == 0x10 || opcode == 0x6e || opcode == 0x6f || opcode == 0x7e && (code[1] == 0xf3 || code[1] >= 0xc4 && code[0xc7-int(code[1])]&3 == 2)):
		clearVector(context, register+uintptr(modRM>>3&7))
	case isVector:
	case opcode == 0x83 || opcode&1 == 0:
		n++
	default:
		n += immediate
	}
	if !isVector && opcode&^1 != 0xc6 {
		context.Flags |= zeroFlag
	}
	context.PC += sys.Addr(n)
	return true
}

// addressLength returns how many bytes of a memory operand follow its ModRM byte.
func addressLength(modRM, next byte) (n int) {
	mode, base := modRM>>6, modRM&7
	if base == 4 {
		n, base = 1, next&7
	}
	switch {
	case mode == 1:
		return n + 1
	case mode == 2 || base == 5:
		return n + 4
	}
	return n
}

// clearVector clears an xmm register where the kernel has saved it. The upper half of a ymm register is cleared too, if it is in use.
func clearVector(context *sys.Context, number uintptr) {
	const xmmArea, features, ymmArea, hasYMM = 160, 512, 576, 1 << 2
	sys.Fill(context.Vectors.Plus(xmmArea+16*number), 16, 0)
	if *sys.At[uint64](context.Vectors + features)&hasYMM != 0 {
		sys.Fill(context.Vectors.Plus(ymmArea+16*number), 16, 0)
	}
}
