package propagation

import (
	"cmp"
	"strings"

	"hoist/abi"
	"hoist/x86"
)

// The rules of this file are for instructions that only move bytes, to places that they fix themselves.

const (
	none = -1 // as the source of a lane: it is constant
	xmm  = 16
)

// permute gives each lane of the destination, of size bytes, the lane that source names: of x, or of y from FromB/size on.
func (b *builder) permute(x, y abi.Operand, size int, source func(lane int) int) {
	b.set(abi.Permutes, x, y)
	b.Traits &^= abi.SameSources
	for i := range int(b.Dst.Size) {
		if b.Map[i] = abi.NoSource; source(i/size) != none {
			b.Map[i] = byte(source(i/size)*size + i%size)
		}
	}
}

// inB returns the number by which permute knows a lane of its second source.
func inB(lane, size int) int { return abi.FromB/size + lane }

func (b *builder) imm() int { return int(uint8(b.in.Imm)) }

func (b *builder) moveVector() {
	b.set(abi.MovesVector, b.arg(1))
	if b.MaskLane = map[string]uint8{"u8": 1, "16": 2, "32": 4, "64": 8}[b.name[len(b.name)-2:]]; b.MaskLane == 0 {
		b.MaskLane = laneOf(b.name)
	}
}

func (b *builder) moveMasked() {
	b.set(abi.MovesVector, b.last())
	b.Mask, b.MaskLane, b.Traits = b.arg(1), laneOf(b.name), b.Traits|abi.HasValues|abi.ZeroMasks
	if b.name == "maskmovdqu" {
		b.Dst, b.A, b.MaskLane = abi.Operand{Place: abi.InMemory, Size: xmm}, b.arg(0), 1
	}
}

func (b *builder) moveScalar() {
	size := laneOf(b.name)
	source := b.last()
	source.Size = size
	if b.set(abi.MovesVector, source); strings.HasPrefix(b.name, "movs") && b.in.MemArg() < 0 {
		b.Rest, b.Width = b.first(), size
	} else {
		b.limitMask(int(size))
	}
}

// limitMask says that an instruction writes only some bytes of a register and clears the rest, whatever its mask holds.
func (b *builder) limitMask(bytes int) {
	if b.in.Mask != x86.NoReg {
		b.Dst.Size = uint8(min(bytes, int(b.Dst.Size)))
	}
}

func sideBySide(p abi.Propagation) rule {
	return func(b *builder) {
		if b.set(p, b.last()); b.in.Mask == x86.NoReg {
			b.Propagation = abi.MovesVector
		}
	}
}

// byIndexes serves gathers and scatters.
func (b *builder) byIndexes() {
	var buf [1]x86.Access
	access := b.in.Accesses(buf[:0])[0]
	indexes := register(access.Mem.Index, access.Lanes*access.IndexSize)
	if access.Write {
		b.set(abi.Scatters, b.last(), indexes)
	} else {
		b.set(abi.Gathers, abi.Operand{}, indexes)
	}
	b.setAddress(access.Mem)
	b.Index, b.Dst.Size, b.Lane, b.MaskLane = 0, uint8(access.Size), access.IndexSize, access.Elem
	b.Mask, b.Traits = register(access.Mask, b.Dst.Size), b.Traits|abi.HasValues|abi.HasIndexes
}

func (b *builder) moveHalf() {
	high := b.name[3] == 'h'
	switch {
	case b.in.Args[0].Kind == x86.KindMem && high:
		b.permute(b.last(), abi.Operand{}, 8, func(int) int { return 1 })
	case b.in.Args[0].Kind == x86.KindMem:
		b.set(abi.MovesVector, b.last())
	case b.name == "movhlps":
		b.permute(b.first(), b.last(), 8, func(i int) int { return []int{inB(1, 8), 1}[i] })
	case high || b.name == "movlhps":
		b.permute(b.first(), b.last(), 8, func(i int) int { return []int{0, inB(0, 8)}[i] })
	default:
		b.permute(b.first(), b.last(), 8, func(i int) int { return []int{inB(0, 8), 1}[i] })
	}
}

func (b *builder) duplicate() {
	size, odd := 4, strings.Count(b.name, "h")
	if b.name == "movddup" {
		size = 8
	}
	b.MaskLane = uint8(size)
	b.permute(b.last(), abi.Operand{}, size, func(i int) int { return i&^1 + odd })
}

// blockSize returns the bytes of the element and of the whole in a name that ends as vinsertf32x4 or vinserti128 does.
func blockSize(name string) (element, whole uint8) {
	if strings.HasSuffix(name, "128") {
		return xmm, xmm
	}
	if x := len(name) - 2; name[x] == 'x' {
		element = map[byte]uint8{'2': 4, '4': 8}[name[x-1]]
		return element, element * (name[x+1] - '0')
	}
	return laneOf(name), laneOf(name)
}

func (b *builder) broadcast() {
	element, whole := blockSize(b.name)
	b.MaskLane = element
	b.permute(b.last(), abi.Operand{}, int(whole), func(int) int { return 0 })
}

// resize widens or narrows each lane. Unless the new bits are zero or cut off, the lane is taken as a whole.
func (b *builder) resize() {
	from, to := int(letterSize(b.name[len(b.name)-2])), int(letterSize(b.name[len(b.name)-1]))
	extendsSign := b.name[4:6] == "sx"
	b.convertLanes(from, to)
	if saturates := to < from && len(b.name) > len("pmovdb"); saturates || extendsSign {
		return
	}
	b.Lane = 0
	for i := range int(b.Dst.Size) {
		if b.Map[i] != abi.NoSource {
			if b.Map[i] += byte(i % to); i%to >= from {
				b.Map[i] = abi.NoSource
			}
		}
	}
}

// convertLanes makes each lane of the destination depend on all of the same lane of the source.
func (b *builder) convertLanes(from, to int) {
	source := b.last()
	lanes := int(source.Size) / from
	if b.in.Is(x86.Broadcast) {
		var buf [1]x86.Access
		lanes = cmp.Or(int(b.in.Accesses(buf[:0])[0].Lanes), int(b.in.Args[0].Size)/to)
	}
	b.permute(source, abi.Operand{}, 1, func(i int) int {
		if i/to >= lanes || i/to*from >= abi.VectorSize {
			return none
		}
		return i / to * from
	})
	b.Lane, b.MaskLane = uint8(from), uint8(to)
	b.limitMask(lanes * to)
}

// halve makes each lane of size bytes depend on one of twice that: in each 16 bytes, the low half on the first source and the high on the second.
func (b *builder) halve(size int) {
	b.permute(b.first(), b.last(), 1, func(i int) int { return i%xmm/8*abi.FromB + i/xmm*xmm + i%8*2 })
	b.Lane, b.MaskLane = uint8(2*size), uint8(size)
}

func (b *builder) pack() { b.halve(int(letterSize(b.name[len(b.name)-1]))) }

func (b *builder) horizontal() { b.halve(int(laneOf(b.name))) }

func (b *builder) extract() {
	element, size := blockSize(b.name)
	source := b.arg(1)
	source.Offset, source.Size = uint8(b.imm())*size%source.Size, size
	b.set(abi.MovesVector, source)
	b.MaskLane = element
}

func (b *builder) insert() {
	element, size := blockSize(b.name)
	place := b.imm() % int(b.in.Args[0].Size/size)
	b.MaskLane = element
	b.permute(b.first(), b.last(), int(size), func(i int) int {
		if i == place {
			return inB(0, int(size))
		}
		return i
	})
}

func (b *builder) insertSingle() {
	source, place := b.imm()>>6, b.imm()>>4&3
	if b.in.MemArg() >= 0 {
		source = 0
	}
	b.permute(b.first(), b.last(), 4, func(i int) int {
		switch {
		case b.imm()>>i&1 != 0:
			return none
		case i == place:
			return inB(source, 4)
		}
		return i
	})
}

func (b *builder) interleave() {
	kind, half := strings.TrimPrefix(b.name, "p")[len("unpck"):], 0
	size := int(laneOf(b.name))
	if b.name[0] == 'p' {
		size = int(letterSize(kind[1]))
	}
	perBlock := xmm / size
	if kind[0] == 'h' {
		half = perBlock / 2
	}
	b.MaskLane = uint8(size)
	b.permute(b.first(), b.last(), size, func(i int) int { return inB(0, size)*(i&1) + i/perBlock*perBlock + half + i%perBlock/2 })
}

func (b *builder) shuffle() {
	if b.in.Args[b.args].Kind != x86.KindImm {
		b.shuffleByIndex()
		return
	}
	field := func(i int) int { return b.imm() >> (i % 4 * 2) & 3 }
	inFour := func(i int) int { return i&^3 + field(i) }
	inTwo := func(i int) int { return i&^1 + b.imm()>>i&1 }
	switch b.name {
	case "pshufd", "permilps":
		b.permute(b.last(), abi.Operand{}, 4, inFour)
	case "permq", "permpd":
		b.permute(b.last(), abi.Operand{}, 8, inFour)
	case "permilpd":
		b.permute(b.last(), abi.Operand{}, 8, inTwo)
	case "pshuflw", "pshufhw":
		b.permute(b.last(), abi.Operand{}, 2, func(i int) int {
			if (i&4 != 0) == (b.name == "pshufhw") {
				return inFour(i)
			}
			return i
		})
	case "shufps":
		b.permute(b.first(), b.last(), 4, func(i int) int { return inB(0, 4)*(i>>1&1) + inFour(i) })
	case "shufpd":
		b.permute(b.first(), b.last(), 8, func(i int) int { return inB(0, 8)*(i&1) + inTwo(i) })
	default: // whole blocks of 16 bytes
		b.MaskLane, _ = blockSize(b.name)
		b.permute(b.first(), b.last(), xmm, func(i int) int {
			if b.in.Args[0].Size == abi.VectorSize {
				return inB(0, xmm)*(i>>1) + field(i)
			}
			return inB(0, xmm)*i + b.imm()>>i&1
		})
	}
}

func (b *builder) permuteHalves() {
	b.permute(b.first(), b.last(), xmm, func(i int) int {
		if field := b.imm() >> (4 * i); field&8 == 0 {
			return inB(0, xmm)*(field>>1&1) + field&1
		}
		return none
	})
}

// slide shifts whole bytes: within each 16, or for valign across the register.
func (b *builder) slide() {
	low, high, block, distance := b.last(), b.first(), xmm, b.imm()
	switch b.name {
	case "pslldq":
		high, distance = abi.Operand{}, -distance
	case "psrldq":
		high = abi.Operand{}
	case "palignr":
		b.MaskLane = 1
	default:
		block = int(b.in.Args[0].Size)
		distance = distance * int(laneOf(b.name)) % block
	}
	b.permute(low, high, 1, func(i int) int {
		if at := i%block + distance; at >= 0 && at < 2*block {
			return at/block*abi.FromB + i/block*block + at%block
		}
		return none
	})
}

func (b *builder) blend() {
	size := int(laneOf(b.name))
	b.permute(b.first(), b.last(), size, func(i int) int { return inB(0, size)*(b.imm()>>(i%8)&1) + i })
}

func (b *builder) multiplyCarryless() {
	b.set(abi.MixesLanes, b.first(), b.last())
	b.A.Offset, b.B.Offset = uint8(b.imm()&1*8), uint8(b.imm()>>4&1*8)
	b.A.Size, b.B.Size, b.Lane, b.Cond = b.A.Size-8, b.B.Size-8, xmm, abi.LowHalves
}
