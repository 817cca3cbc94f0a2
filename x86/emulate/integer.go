package emulate

import (
	"math/bits"

	"hoist/x86"
)

// integerOperations holds, by mnemonic, the instructions on general registers. A flag that one leaves undefined keeps its value.
var integerOperations = map[string]operation{
	"nop": nothing, "endbr64": nothing, "pause": nothing, "lfence": nothing, "sfence": nothing, "mfence": nothing,
	"prefetcht0": nothing, "prefetcht1": nothing, "prefetchnta": nothing, "prefetchw": nothing,
	"rdsspq": nothing, // as without a shadow stack
	"fldcw":  nothing, "fnstcw": store(0x37f), "stmxcsr": store(0x1f80),
	"hlt": fault, "ud2": fault, "int3": fault,

	"mov": move, "movzx": move, "movsx": moveSigned, "movsxd": moveSigned,
	"lea":  func(m *Machine, in *x86.Inst) { m.set(in, 0, m.offset(in.Mem)) },
	"xchg": func(m *Machine, in *x86.Inst) { m.exchange(in, m.get(in, 1), m.get(in, 0)) },
	"xadd": func(m *Machine, in *x86.Inst) {
		m.exchange(in, add(m, m.get(in, 0), m.get(in, 1), in.Args[0].Size), m.get(in, 0))
	},
	"setcc":  func(m *Machine, in *x86.Inst) { m.set(in, 0, bit(m.holds(in.Cond))) },
	"cmovcc": func(m *Machine, in *x86.Inst) { m.set(in, 0, m.get(in, int(bit(m.holds(in.Cond))))) },
	"cwde":   widen(2), "cdqe": widen(4), "cdq": spreadSign(4), "cqo": spreadSign(8),
	"cmpxchg": compareAndExchange,

	"push":  func(m *Machine, in *x86.Inst) { m.push(m.get(in, 0)) },
	"pop":   func(m *Machine, in *x86.Inst) { m.set(in, 0, m.pop()) },
	"leave": func(m *Machine, _ *x86.Inst) { *m.Reg(x86.RSP) = *m.Reg(x86.RBP); *m.Reg(x86.RBP) = m.pop() },
	"jmp":   jump,
	"jcc":   jumpIf(func(m *Machine, in *x86.Inst) bool { return m.holds(in.Cond) }),
	"jrcxz": jumpIf(func(m *Machine, _ *x86.Inst) bool { return *m.Reg(x86.RCX) == 0 }),
	"call":  func(m *Machine, in *x86.Inst) { jump(m, in); m.push(uint64(in.End())) },
	"ret":   func(m *Machine, _ *x86.Inst) { m.Return() },

	"add": assign(add), "adc": assign(addWithCarry), "sub": assign(subtract), "sbb": assign(subtractWithBorrow), "cmp": compare(subtract),
	"and": assign(and), "test": compare(and),
	"or":  assign(func(m *Machine, a, b uint64, size uint8) uint64 { return m.logical(a|b, size) }),
	"xor": assign(func(m *Machine, a, b uint64, size uint8) uint64 { return m.logical(a^b, size) }),
	"inc": count(add), "dec": count(subtract),
	"neg": func(m *Machine, in *x86.Inst) { m.set(in, 0, subtract(m, 0, m.get(in, 0), in.Args[0].Size)) },
	"not": func(m *Machine, in *x86.Inst) { m.set(in, 0, ^m.get(in, 0)) },
	"bswap": func(m *Machine, in *x86.Inst) {
		m.set(in, 0, bits.ReverseBytes64(m.get(in, 0))>>(64-8*in.Args[0].Size))
	},
	"mul": multiply, "imul": multiply, "div": divide, "idiv": divide,
	"shl": shift, "shr": shift, "sar": shift, "rol": shift, "ror": shift,

	"movbe": func(m *Machine, in *x86.Inst) {
		m.set(in, 0, bits.ReverseBytes64(m.get(in, 1))>>(64-8*in.Args[0].Size))
	},
	"shlx":   shiftAside(func(x, n uint64, _ uint8) uint64 { return x << n }),
	"shrx":   shiftAside(func(x, n uint64, _ uint8) uint64 { return x >> n }),
	"sarx":   shiftAside(func(x, n uint64, size uint8) uint64 { return uint64(extend(x, size) >> n) }),
	"rorx":   shiftAside(func(x, n uint64, size uint8) uint64 { return x>>n | x<<(8*uint64(size)-n) }),
	"andn":   manipulate(func(a, b, _ uint64) (uint64, bool) { return b &^ a, false }),
	"bzhi":   manipulate(func(a, b, width uint64) (uint64, bool) { return a & (1<<uint8(b) - 1), b&0xff >= width }),
	"blsr":   manipulate(func(a, _, _ uint64) (uint64, bool) { return a & (a - 1), a == 0 }),
	"blsmsk": manipulate(func(a, _, _ uint64) (uint64, bool) { return a ^ (a - 1), a == 0 }),

	"bsf":    scan(bits.TrailingZeros64),
	"bsr":    scan(func(x uint64) int { return bits.Len64(x) - 1 }),
	"tzcnt":  countBits(func(x uint64, width int) int { return min(bits.TrailingZeros64(x), width) }),
	"lzcnt":  countBits(func(x uint64, width int) int { return width - bits.Len64(x) }),
	"popcnt": countBits(func(x uint64, _ int) int { return bits.OnesCount64(x) }),
	"bt":     testBit(nil),
	"bts":    testBit(func(x, mask uint64) uint64 { return x | mask }),
	"btr":    testBit(func(x, mask uint64) uint64 { return x &^ mask }),
	"btc":    testBit(func(x, mask uint64) uint64 { return x ^ mask }),

	"movs": repeat, "stos": repeat, "cmps": repeat, "scas": repeat,
	"cld":     func(m *Machine, _ *x86.Inst) { m.descend = false },
	"std":     func(m *Machine, _ *x86.Inst) { m.descend = true },
	"rdtsc":   func(m *Machine, _ *x86.Inst) { *m.Reg(x86.RAX), *m.Reg(x86.RDX) = 0, 0 },
	"cpuid":   identify,
	"syscall": func(m *Machine, _ *x86.Inst) { m.Stop(m.Kernel(m)) },
}

func nothing(*Machine, *x86.Inst)   {}
func fault(m *Machine, _ *x86.Inst) { m.Stop(ErrFault) }
func move(m *Machine, in *x86.Inst) { m.set(in, 0, m.get(in, 1)) }
func jump(m *Machine, in *x86.Inst) { m.PC = x86.Addr(m.get(in, 0)) }
func moveSigned(m *Machine, in *x86.Inst) {
	m.set(in, 0, uint64(extend(m.get(in, 1), in.Args[1].Size)))
}

func store(value uint64) operation {
	return func(m *Machine, in *x86.Inst) { m.set(in, 0, value) }
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// exchange writes memory first, since its address may depend on the other operand.
func (m *Machine) exchange(in *x86.Inst, first, second uint64) {
	at := max(in.MemArg(), 0)
	values := [...]uint64{first, second}
	m.set(in, at, values[at])
	m.set(in, 1-at, values[1-at])
}

func compareAndExchange(m *Machine, in *x86.Inst) {
	size, old := in.Args[0].Size, m.get(in, 0)
	if subtract(m, cut(*m.Reg(x86.RAX), size), old, size); m.zero {
		move(m, in)
	} else {
		m.setReg(x86.RAX, size, old)
	}
}

func widen(size uint8) operation {
	return func(m *Machine, _ *x86.Inst) { m.setReg(x86.RAX, 2*size, uint64(extend(*m.Reg(x86.RAX), size))) }
}

func spreadSign(size uint8) operation {
	return func(m *Machine, _ *x86.Inst) { m.setReg(x86.RDX, size, uint64(extend(*m.Reg(x86.RAX), size)>>63)) }
}

func jumpIf(taken func(*Machine, *x86.Inst) bool) operation {
	return func(m *Machine, in *x86.Inst) {
		if taken(m, in) {
			jump(m, in)
		}
	}
}

// holds goes by the hardware's numbering, in which each odd condition negates the one before.
func (m *Machine) holds(c x86.Cond) bool {
	less := m.sign != m.overflow
	return [...]bool{m.overflow, m.carry, m.zero, m.carry || m.zero, m.sign, m.parity, less, less || m.zero}[c/2] != (c%2 == 1)
}

// An arithmetic computes a result and sets the flags.
type arithmetic func(m *Machine, a, b uint64, size uint8) uint64

func assign(op arithmetic) operation {
	return func(m *Machine, in *x86.Inst) { m.set(in, 0, op(m, m.get(in, 0), m.get(in, 1), in.Args[0].Size)) }
}

func compare(op arithmetic) operation {
	return func(m *Machine, in *x86.Inst) { op(m, m.get(in, 0), m.get(in, 1), in.Args[0].Size) }
}

func count(op arithmetic) operation {
	return func(m *Machine, in *x86.Inst) {
		carry := m.carry
		m.set(in, 0, op(m, m.get(in, 0), 1, in.Args[0].Size))
		m.carry = carry
	}
}

// logical sets the flags as and does.
func (m *Machine) logical(result uint64, size uint8) uint64 {
	result = cut(result, size)
	m.zero, m.sign, m.parity = result == 0, extend(result, size) < 0, bits.OnesCount8(uint8(result))%2 == 0
	m.carry, m.overflow = false, false
	return result
}

// sum adds, and gives the carry out of the top bit.
func (m *Machine) sum(a, b, carry uint64, size uint8) uint64 {
	result := m.logical(a+b+carry, size)
	m.carry, m.overflow = extend(a&b|(a|b)&^result, size) < 0, extend((a^result)&(b^result), size) < 0
	return result
}

func (m *Machine) difference(a, b, borrow uint64, size uint8) uint64 {
	result := m.sum(a, ^b, 1-borrow, size)
	m.carry = !m.carry
	return result
}

func and(m *Machine, a, b uint64, size uint8) uint64          { return m.logical(a&b, size) }
func add(m *Machine, a, b uint64, size uint8) uint64          { return m.sum(a, b, 0, size) }
func addWithCarry(m *Machine, a, b uint64, size uint8) uint64 { return m.sum(a, b, bit(m.carry), size) }
func subtract(m *Machine, a, b uint64, size uint8) uint64     { return m.difference(a, b, 0, size) }
func subtractWithBorrow(m *Machine, a, b uint64, size uint8) uint64 {
	return m.difference(a, b, bit(m.carry), size)
}

// multiply works on operands in the top bytes of a word, so that one product serves every size.
func multiply(m *Machine, in *x86.Inst) {
	size, a, b := in.Args[0].Size, *m.Reg(x86.RAX), m.get(in, 0)
	isWide := in.Args[1].Kind == x86.KindNone
	if !isWide {
		a = m.get(in, 1)
	}
	if in.Args[2].Kind != x86.KindNone {
		b = m.get(in, 2)
	}
	low := cut(a*b, size)
	high, _ := bits.Mul64(a<<(64-8*size), b)
	excess := high
	if in.Op == x86.IMUL {
		high -= bit(extend(a, size) < 0)*b + bit(extend(b, size) < 0)*a
		excess = cut(high^uint64(extend(low, size)>>63), size)
	}
	switch m.carry, m.overflow = excess != 0, excess != 0; {
	case !isWide:
		m.set(in, 0, low)
	case size == 1:
		m.setReg(x86.RAX, 2, high<<8|low)
	default:
		m.setReg(x86.RAX, size, low)
		m.setReg(x86.RDX, size, high)
	}
}

// divide takes only what compilers make: a dividend of four or eight bytes, extended into rdx.
func divide(m *Machine, in *x86.Inst) {
	size, divisor := in.Args[0].Size, m.get(in, 0)
	dividend, high := cut(*m.Reg(x86.RAX), size), cut(*m.Reg(x86.RDX), size)
	signed := extend(dividend, size)
	switch {
	case divisor == 0:
		m.Stop(ErrFault)
	case size >= 4 && in.Op == x86.DIV && high == 0:
		m.setReg(x86.RAX, size, dividend/divisor)
		m.setReg(x86.RDX, size, dividend%divisor)
	case size >= 4 && in.Op == x86.IDIV && extend(high, size) == signed>>63:
		m.setReg(x86.RAX, size, uint64(signed/extend(divisor, size)))
		m.setReg(x86.RDX, size, uint64(signed%extend(divisor, size)))
	default:
		m.Stop(ErrUnsupported)
	}
}

func shift(m *Machine, in *x86.Inst) {
	size, value := in.Args[0].Size, m.get(in, 0)
	width := uint64(8 * size)
	n := m.get(in, 1) % max(width, 32)
	result := value
	switch turn := n % width; {
	case n == 0:
	case in.Op == x86.SHL:
		result, m.carry = m.logical(value<<n, size), extend(value<<(n-1), size) < 0
	case in.Op == x86.SHR:
		result, m.carry = m.logical(value>>n, size), value>>(n-1)&1 != 0
	case in.Op == x86.SAR:
		result, m.carry = m.logical(uint64(extend(value, size)>>n), size), extend(value, size)>>(n-1)&1 != 0
	case in.Op == x86.ROL:
		result = value<<turn | value>>(width-turn)
		m.carry = result&1 != 0
	default:
		result = value>>turn | value<<(width-turn)
		m.carry = extend(result, size) < 0
	}
	m.set(in, 0, result)
}

// shiftAside leaves the flags alone.
func shiftAside(f func(value, n uint64, size uint8) uint64) operation {
	return func(m *Machine, in *x86.Inst) {
		size := in.Args[0].Size
		m.set(in, 0, f(m.get(in, 1), m.get(in, 2)%uint64(8*size), size))
	}
}

// manipulate makes an operation of a function that gives a result and the carry.
func manipulate(f func(a, b, width uint64) (uint64, bool)) operation {
	return func(m *Machine, in *x86.Inst) {
		result, carry := f(m.get(in, 1), m.get(in, 2), uint64(8*in.Args[0].Size))
		m.set(in, 0, m.logical(result, in.Args[0].Size))
		m.carry = carry
	}
}

func scan(find func(uint64) int) operation {
	return func(m *Machine, in *x86.Inst) {
		value := m.get(in, 1)
		if m.zero = value == 0; !m.zero {
			m.set(in, 0, uint64(find(value)))
		}
	}
}

func countBits(of func(value uint64, width int) int) operation {
	return func(m *Machine, in *x86.Inst) {
		value := m.get(in, 1)
		m.set(in, 0, m.logical(uint64(of(value, 8*int(in.Args[0].Size))), 8))
		m.carry = value == 0 && in.Op != x86.POPCNT
	}
}

func testBit(change func(value, mask uint64) uint64) operation {
	return func(m *Machine, in *x86.Inst) {
		if in.MemArg() == 0 && in.Args[1].Kind == x86.KindReg {
			m.Stop(ErrUnsupported) // the number may lead out of the operand
		}
		value, mask := m.get(in, 0), uint64(1)<<(m.get(in, 1)%uint64(8*in.Args[0].Size))
		if m.carry = value&mask != 0; change != nil {
			m.set(in, 0, change(value, mask))
		}
	}
}

// repeat runs a string instruction for one element, and comes back to it while its prefix says so.
func repeat(m *Machine, in *x86.Inst) {
	repeats, left := in.Is(x86.Rep|x86.RepNE), m.Reg(x86.RCX)
	if repeats && *left == 0 {
		return
	}
	size := uint8(in.Accesses(nil)[0].Size)
	next := func(r x86.Reg) uint64 {
		at := *m.Reg(r)
		*m.Reg(r) += uint64(size) * (1 - 2*bit(m.descend))
		return at
	}
	value := cut(*m.Reg(x86.RAX), size)
	if in.Op == x86.MOVS || in.Op == x86.CMPS {
		value = m.Load(next(x86.RSI), size)
	}
	goesOn := true
	if in.Op == x86.MOVS || in.Op == x86.STOS {
		m.Store(next(x86.RDI), size, value)
	} else {
		subtract(m, value, m.Load(next(x86.RDI), size), size)
		goesOn = m.zero == in.Is(x86.Rep)
	}
	if *left -= bit(repeats); repeats && goesOn {
		m.PC = in.Addr
	}
}

// identify describes a processor of no known maker with only SSE2, so that a library picks its simplest code.
func identify(m *Machine, _ *x86.Inst) {
	const baseline = 0x0788_8111
	var eax, edx uint64
	switch uint32(*m.Reg(x86.RAX)) {
	case 0:
		eax = 1
	case 1:
		edx = baseline
	}
	*m.Reg(x86.RAX), *m.Reg(x86.RBX), *m.Reg(x86.RCX), *m.Reg(x86.RDX) = eax, 0, 0, edx
}
