package emulate

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"hoist/x86"
)

const vectorSize = 16

type vector [vectorSize]byte

func (v *vector) lane(i int, size uint8) uint64 {
	var word [8]byte
	copy(word[:size], v[i*int(size):])
	return binary.LittleEndian.Uint64(word[:])
}

func (v *vector) setLane(i int, size uint8, value uint64) {
	copy(v[i*int(size):], binary.LittleEndian.AppendUint64(nil, value)[:size])
}

// A wideVector is a whole register. Most instructions treat its halves apart.
type wideVector [2]vector

// vectorOperations holds, by mnemonic, the instructions that move, compare or add vectors of integers.
// One entry serves the SSE form, and the AVX form whose name has a v before it.
var vectorOperations = func() map[string]operation {
	table := map[string]operation{
		"movd": moveLow(4), "movq": moveLow(8), "movlpd": moveHalf(0), "movlps": moveHalf(0), "movhpd": moveHalf(1), "movhps": moveHalf(1),
		"movhlps": combine(func(a, b vector, _ int) vector { return vector(slices.Concat(b[8:], a[8:])) }),
		"movlhps": interleave(8, 0), "movddup": narrow(broadcast(8)),
		"pslldq":  combine(func(a, _ vector, n int) vector { return window(vector{}, a, vectorSize-min(n, vectorSize)) }),
		"psrldq":  combine(func(a, _ vector, n int) vector { return window(a, vector{}, n) }),
		"palignr": combine(func(a, b vector, n int) vector { return window(b, a, n) }),
		"pshufd":  shuffle(4), "pshuflw": shuffle(2), "pshufb": combine(lookUpBytes),
		"shufpd": narrow(combine(func(a, b vector, n int) vector { return vector(slices.Concat(a[n&1*8:][:8], b[n&2*4:][:8])) })),
		"pinsrq": insert(8), "pinsrd": insert(4), "pextrq": extract(8), "pextrd": extract(4),
		"pmovmskb": signMask, "ptest": testVectors, "pcmpistri": compareStrings(false), "pcmpistrm": compareStrings(true),
		"inserti128": func(m *Machine, in *x86.Inst) {
			v := m.getVector(in, 1)
			v[in.Imm&1] = m.getVector(in, 2)[0]
			m.setVector(in, v)
		},
		"zeroupper": func(m *Machine, _ *x86.Inst) {
			for i := range m.vectors {
				m.vectors[i][1] = vector{}
			}
		},
	}
	for names, op := range map[string]operation{
		"movaps movapd movups movupd movdqa movdqu lddqu movntdq": func(m *Machine, in *x86.Inst) { m.setVector(in, m.getVector(in, 1)) },
		"pand andps":   lanewise(8, func(a, b uint64) uint64 { return a & b }),
		"pandn andnps": lanewise(8, func(a, b uint64) uint64 { return b &^ a }),
		"por orps":     lanewise(8, func(a, b uint64) uint64 { return a | b }),
		"pxor xorps":   lanewise(8, func(a, b uint64) uint64 { return a ^ b }),
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = op
		}
	}
	for i, unpacked := range []string{"bw", "wd", "dq", "qdq"} {
		size, suffix := uint8(1)<<i, unpacked[:1]
		table["padd"+suffix] = lanewise(size, func(a, b uint64) uint64 { return a + b })
		table["psub"+suffix] = lanewise(size, func(a, b uint64) uint64 { return a - b })
		table["pminu"+suffix] = lanewise(size, func(a, b uint64) uint64 { return min(a, b) })
		table["pmaxu"+suffix] = lanewise(size, func(a, b uint64) uint64 { return max(a, b) })
		table["pcmpeq"+suffix] = lanewise(size, func(a, b uint64) uint64 { return -bit(a == b) })
		table["pcmpgt"+suffix] = lanewise(size, func(a, b uint64) uint64 { return -bit(extend(a, size) > extend(b, size)) })
		table["punpckl"+unpacked], table["punpckh"+unpacked] = interleave(size, 0), interleave(size, vectorSize/2)
		table["pbroadcast"+suffix] = broadcast(size)
	}
	return table
}()

func isAVX(in *x86.Inst) bool { return in.Op.String()[0] == 'v' }

// sources returns the numbers of the two operands that an instruction combines. They may be the same.
func sources(in *x86.Inst) (a, b int) {
	switch third := in.Args[2].Kind; {
	case !isAVX(in):
		return 0, 1
	case third == x86.KindReg || third == x86.KindMem:
		return 1, 2
	}
	return 1, 1
}

// getVector returns any operand, extended with zeros.
func (m *Machine) getVector(in *x86.Inst, i int) (v wideVector) {
	switch arg := in.Args[i]; {
	case arg.Kind == x86.KindMem:
		var bytes [2 * vectorSize]byte
		m.Read(m.address(in.Mem), bytes[:arg.Size])
		v = wideVector{vector(bytes[:]), vector(bytes[vectorSize:])}
	case arg.Kind == x86.KindReg && arg.Reg.IsVector():
		copy(v[:arg.Size/vectorSize], m.vectors[arg.Reg.Num()][:])
	case arg.Kind == x86.KindReg:
		v[0].setLane(0, 8, m.get(in, i))
	}
	return v
}

// setVector sets the first operand. Only SSE keeps the upper half of a register that it does not name.
func (m *Machine) setVector(in *x86.Inst, v wideVector) {
	switch arg := in.Args[0]; {
	case arg.Kind == x86.KindMem:
		m.Write(m.address(in.Mem), slices.Concat(v[0][:], v[1][:])[:arg.Size])
	case !arg.Reg.IsVector():
		m.set(in, 0, v[0].lane(0, 8))
	case isAVX(in):
		m.vectors[arg.Reg.Num()] = wideVector{}
		fallthrough
	default:
		copy(m.vectors[arg.Reg.Num()][:arg.Size/vectorSize], v[:])
	}
}

func moveLow(size uint8) operation {
	return func(m *Machine, in *x86.Inst) {
		v := m.getVector(in, 1)
		clear(v[0][size:])
		m.setVector(in, v)
	}
}

func moveHalf(half int) operation {
	return func(m *Machine, in *x86.Inst) {
		a, b := sources(in)
		if in.MemArg() == 0 {
			m.set(in, 0, m.vectors[in.Args[1].Reg.Num()][0].lane(half, 8))
			return
		}
		v := m.getVector(in, a)
		v[0].setLane(half, 8, m.get(in, b))
		m.setVector(in, v)
	}
}

func insert(size uint8) operation {
	return func(m *Machine, in *x86.Inst) {
		a, b := sources(in)
		v := m.getVector(in, a)
		v[0].setLane(int(in.Imm)%(vectorSize/int(size)), size, m.get(in, b))
		m.setVector(in, v)
	}
}

func extract(size uint8) operation {
	return func(m *Machine, in *x86.Inst) {
		m.set(in, 0, m.vectors[in.Args[1].Reg.Num()][0].lane(int(in.Imm)%(vectorSize/int(size)), size))
	}
}

func broadcast(size uint8) operation {
	return func(m *Machine, in *x86.Inst) {
		source := m.getVector(in, 1)
		half := vector(slices.Repeat(source[0][:size], vectorSize/int(size)))
		m.setVector(in, wideVector{half, half})
	}
}

// narrow refuses the wide form of an operation, which has another meaning.
func narrow(op operation) operation {
	return func(m *Machine, in *x86.Inst) {
		if op(m, in); in.Args[0].Size > vectorSize {
			m.Stop(ErrUnsupported)
		}
	}
}

// combine makes an operation of a function of the two sources' halves and the immediate.
func combine(f func(a, b vector, immediate int) vector) operation {
	return func(m *Machine, in *x86.Inst) {
		first, second := sources(in)
		a, b := m.getVector(in, first), m.getVector(in, second)
		for half := range in.Args[0].Size / vectorSize {
			a[half] = f(a[half], b[half], int(uint8(in.Imm)))
		}
		m.setVector(in, a)
	}
}

func lanewise(size uint8, f func(a, b uint64) uint64) operation {
	return combine(func(a, b vector, _ int) (v vector) {
		for i := range vectorSize / int(size) {
			v.setLane(i, size, f(a.lane(i, size), b.lane(i, size)))
		}
		return v
	})
}

func interleave(size uint8, fromByte int) operation {
	return combine(func(a, b vector, _ int) (v vector) {
		for i := range vectorSize / 2 / int(size) {
			v.setLane(2*i, size, a.lane(fromByte/int(size)+i, size))
			v.setLane(2*i+1, size, b.lane(fromByte/int(size)+i, size))
		}
		return v
	})
}

// shuffle reorders the first four lanes.
func shuffle(size uint8) operation {
	return combine(func(_, b vector, order int) vector {
		v := b
		for i := range 4 {
			v.setLane(i, size, b.lane(order>>(2*i)&3, size))
		}
		return v
	})
}

func lookUpBytes(table, indexes vector, _ int) (v vector) {
	for i, index := range indexes {
		if index < 0x80 {
			v[i] = table[index%vectorSize]
		}
	}
	return v
}

// window returns the bytes from an offset in two vectors that zeros follow.
func window(low, high vector, offset int) (v vector) {
	copy(v[:], slices.Concat(low[:], high[:])[min(offset, 2*vectorSize):])
	return v
}

func signMask(m *Machine, in *x86.Inst) {
	var mask uint64
	for half, v := range m.getVector(in, 1) {
		for i, b := range v {
			mask |= uint64(b>>7) << (half*vectorSize + i)
		}
	}
	m.set(in, 0, mask)
}

func testVectors(m *Machine, in *x86.Inst) {
	var both, onlySecond byte
	a, b := m.getVector(in, 0), m.getVector(in, 1)
	for half := range a {
		for i := range vectorSize {
			both, onlySecond = both|a[half][i]&b[half][i], onlySecond|b[half][i]&^a[half][i]
		}
	}
	m.zero, m.carry, m.sign, m.overflow, m.parity = both == 0, onlySecond == 0, false, false, false
}

// compareStrings takes bytes, and no ranges. It gives an index, or a mask of bits.
func compareStrings(givesMask bool) operation {
	const words, ranges, each, ordered, negate, onlyValid, last = 1, 4, 8, 12, 0x10, 0x20, 0x40
	return func(m *Machine, in *x86.Inst) {
		text := func(i int) string {
			v := m.getVector(in, i)
			s, _, _ := strings.Cut(string(v[0][:]), "\x00")
			return s
		}
		a, b, mode := text(0), text(1), in.Imm&ordered
		if in.Imm&words != 0 || mode == ranges || givesMask && in.Imm&last != 0 {
			m.Stop(ErrUnsupported)
		}
		var mask uint16
		for i := range vectorSize {
			match := i < len(b) && strings.Contains(a, b[i:i+1])
			if mode == each {
				match = i >= max(len(a), len(b)) || i < min(len(a), len(b)) && a[i] == b[i]
			} else if mode == ordered {
				match = strings.HasPrefix(b[min(i, len(b)):], a[:min(len(a), vectorSize-i)])
			}
			mask |= uint16(bit(match != (in.Imm&negate != 0 && (in.Imm&onlyValid == 0 || i < len(b))))) << i
		}
		switch {
		case givesMask:
			if m.vectors[0][0] = (vector{byte(mask), byte(mask >> 8)}); isAVX(in) {
				m.vectors[0][1] = vector{}
			}
		case in.Imm&last != 0 && mask != 0:
			*m.Reg(x86.RCX) = uint64(bits.Len16(mask) - 1)
		default:
			*m.Reg(x86.RCX) = uint64(bits.TrailingZeros16(mask))
		}
		m.carry, m.zero, m.sign, m.overflow, m.parity = mask != 0, len(b) < vectorSize, len(a) < vectorSize, mask&1 != 0, false
	}
}
