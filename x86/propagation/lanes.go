package propagation

import (
	"strings"

	"hoist/abi"
	"hoist/x86"
)

// The rules of this file are for vector instructions that compute, or that choose by a value.

// lanesOf makes each lane of the result depend on all of that lane in each source. With 0, the name gives the size.
func lanesOf(size uint8) rule {
	return func(b *builder) {
		if b.set(abi.MixesLanes, b.first(), b.last()); b.in.Reads.Has(b.in.Args[0].Reg) && b.accumulates() {
			b.C = b.arg(0)
		}
		if b.args == 2 && b.isUnary() {
			b.A = abi.Operand{}
		}
		if b.Lane = size; size == 0 {
			b.Lane = laneOf(b.name)
		}
		b.finishLanes()
		if b.Traits&abi.SameSources != 0 && strings.HasPrefix(b.name, "psub") && b.in.Mask == x86.NoReg {
			b.Propagation = abi.Defines
		}
	}
}

func (b *builder) accumulates() bool {
	return b.name[0] == 'f' || strings.HasPrefix(b.name, "pdp") || strings.HasPrefix(b.name, "pmadd52") || strings.HasSuffix(b.name[:len(b.name)-1], "dv")
}

func (b *builder) isUnary() bool {
	return b.isVEX || strings.HasPrefix(b.name, "pabs") || b.name == "aesimc" || b.name == "aeskeygenassist"
}

func (b *builder) unaryLanes() {
	b.set(abi.MixesLanes, b.last())
	b.Lane = laneOf(b.name)
	b.finishLanes()
}

// finishLanes deals with a scalar instruction.
func (b *builder) finishLanes() {
	if b.MaskLane = b.Lane; isScalar(b.name) && b.Lane < xmm {
		if b.Rest, b.Width = b.first(), b.Lane; b.name[0] == 'f' {
			b.Rest = b.arg(0)
		}
	}
}

// bitwise serves the propagations that take the values into account.
func bitwise(p abi.Propagation) rule {
	return func(b *builder) {
		if b.set(p, b.first(), b.last()); p != abi.XorsVectors {
			b.Traits |= abi.HasValues
		}
		b.Lane = laneOf(b.name)
		if b.finishLanes(); b.Traits&abi.SameSources != 0 && p == abi.AndsNotVectors && b.in.Mask == x86.NoReg {
			b.Propagation, b.Traits = abi.Defines, b.Traits&^abi.HasValues
		}
	}
}

func (b *builder) compareLanes() {
	bitwise(abi.ComparesLanes)(b)
	predicate := abi.Predicate(b.imm()&7) | abi.Signed
	switch kind := b.name[:len(b.name)-1]; kind {
	case "pcmpeq":
		predicate = abi.Equal
	case "pcmpgt":
		predicate = abi.LessOrEqual | abi.Negated | abi.Signed
	case "pcmpu":
		predicate &^= abi.Signed
	case "ptestnm":
		predicate = abi.AfterAnding
	case "ptestm":
		predicate = abi.AfterAnding | abi.Negated
	}
	if b.Cond = uint8(predicate); b.Traits&abi.SameSources != 0 && predicate < abi.AfterAnding && b.in.Mask == x86.NoReg {
		b.Propagation, b.Traits = abi.Defines, b.Traits&^abi.HasValues
	}
}

func (b *builder) ternary() {
	b.set(abi.LooksUp, b.arg(0), b.arg(1), b.arg(2))
	b.Imm, b.Traits = int64(b.imm()), b.Traits|abi.HasValues
}

func (b *builder) testVectors() {
	b.set(abi.TestsVectors, b.arg(0), b.arg(1))
	b.Dst, b.Traits = abi.Operand{}, b.Traits|abi.HasValues
}

func shiftLanes(p abi.Propagation) rule {
	return func(b *builder) {
		if b.Lane = laneOf(b.name); b.in.Args[b.args].Kind == x86.KindImm {
			b.set(p, b.last(), b.arg(b.args))
			return
		}
		b.set(p, b.first(), b.last())
		b.Traits |= abi.HasValues
	}
}

func (b *builder) gatherSigns() {
	b.set(abi.GathersSigns, b.last())
	b.Lane = laneOf(strings.TrimSuffix(b.name, "2m"))
}

func (b *builder) spreadBits() {
	b.set(abi.SpreadsBits, b.last())
	b.Lane = laneOf(b.name)
}

func (b *builder) compareScalars() {
	b.set(abi.Mixes, b.arg(0), b.arg(1))
	b.Dst, b.A.Size, b.B.Size = abi.Operand{}, laneOf(b.name), laneOf(b.name)
}

// elementSizes has the types that conversions name, but for integers of the general registers.
var elementSizes = map[string]int{
	"ps": 4, "psx": 4, "ss": 4, "pd": 8, "sd": 8, "ph": 2, "phx": 2, "sh": 2, "dq": 4, "udq": 4, "qq": 8, "uqq": 8, "w": 2, "uw": 2,
}

func (b *builder) convert() {
	fromName, toName, _ := strings.Cut(strings.TrimPrefix(b.name[len("cvt"):], "t"), "2")
	from, to := elementSizes[fromName], elementSizes[toName]
	source := b.last()
	switch {
	case strings.HasSuffix(toName, "si"):
		source.Size = uint8(from)
		b.set(abi.Mixes, source)
	case to == 0:
	case toName[0] == 's':
		if from != 0 {
			source.Size = uint8(from)
		}
		b.permute(source, abi.Operand{}, 1, func(int) int { return 0 })
		b.Lane, b.MaskLane, b.Rest, b.Width = source.Size, uint8(to), b.first(), uint8(to)
	case from != 0:
		b.convertLanes(from, to)
	}
}

// multiplyEven ignores the upper half of each lane, as the instruction does.
func (b *builder) multiplyEven() {
	b.set(abi.MixesLanes, b.first(), b.last())
	b.Lane, b.Imm = 8, 0xffff_ffff
}

func (b *builder) blendBySign() {
	if b.isVEX {
		b.set(abi.Blends, b.arg(1), b.arg(2), b.arg(3))
	} else {
		b.set(abi.Blends, b.arg(0), b.arg(1), register(x86.V0, xmm))
	}
	b.Lane, b.Traits = laneOf(b.name), b.Traits|abi.HasValues
}

// blendByMask is a masked move whose other lanes come from Rest.
func (b *builder) blendByMask() {
	b.set(abi.MovesVector, b.last())
	b.Rest = b.first()
}

func (b *builder) shuffleByIndex() {
	size := int64(b.in.Args[0].Size)
	switch {
	case b.name == "pshufb" || strings.HasPrefix(b.name, "permil"):
		b.set(abi.Shuffles, b.first(), b.last())
		size = xmm
	case strings.HasPrefix(b.name, "permi2"):
		b.set(abi.Shuffles, b.arg(1), b.arg(0), b.arg(2))
	case strings.HasPrefix(b.name, "permt2"):
		b.set(abi.Shuffles, b.arg(0), b.arg(1), b.arg(2))
	default:
		b.set(abi.Shuffles, b.last(), b.first())
	}
	b.Imm, b.Lane, b.Traits = size, laneOf(b.name), b.Traits|abi.HasValues
	if b.name == "pshufb" {
		b.Cond = abi.SignClears
	} else if b.name == "permilpd" {
		b.Cond = abi.SecondBitChooses
	}
}
