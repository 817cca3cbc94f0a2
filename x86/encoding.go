package x86

import "encoding/binary"

// scheme is the kind of prefix that introduces an opcode.
type scheme uint8

const (
	legacy scheme = iota
	vex
	evex
	xop
)

// The opcode maps, numbered as VEX, EVEX and XOP number them.
const (
	mapOneByte = 0
	map0F      = 1
	map0F38    = 2
	map0F3A    = 3
	mapXOP8    = 8
	mapXOPA    = 10
)

// The bits of a REX prefix. The other schemes' copies of them are stored in the same form.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// encoding is the layout of an instruction: where its fields lie, but not what it means.
type encoding struct {
	code []byte // the whole instruction

	scheme scheme
	opMap  uint8
	opcode uint8
	modRM  uint8

	lock, size16, addr32, notrack bool
	rep                           uint8 // the last of 0xF2 and 0xF3, or 0
	seg                           Segment
	rex                           uint8

	// Fields of VEX, EVEX and XOP, with inversions undone.
	pp, vvvv, vectorLen, mask uint8
	zeroing, evexB, highReg   bool

	bodyOff  int // the first byte after the legacy and REX prefixes
	modRMOff int // 0 if there is no ModRM
	dispOff  int // the displacement runs from here to immOff
	immOff   int // the immediate runs from here to the end
	immKind  immKind
}

// immKind says what follows the ModRM byte and its displacement. The values are the letters of
// the layout tables.
type immKind uint8

const (
	immNone     immKind = '.'
	immOne      immKind = '1' // the implied count of a shift
	immByte     immKind = 'b' // signed
	immSelector immKind = 'u' // an unsigned byte
	immWord     immKind = 'w' // unsigned
	immSized    immKind = 'z' // 2 or 4 bytes, signed
	immFull     immKind = 'v' // 2, 4 or 8 bytes, signed
	immRel8     immKind = 'j'
	immRel32    immKind = 'J'
	immAddress  immKind = 'a' // an absolute address, which scan counts as a displacement
	immEnter    immKind = 'e' // a word and a byte
	immPair     immKind = 'p' // two bytes
)

// The layout of the one-byte map and then the 0F map, sixteen opcodes to a group.
const (
	modRMLayout = "" +
		"mmmm....mmmm...." + "mmmm....mmmm...." + "mmmm....mmmm...." + "mmmm....mmmm...." +
		"................" + "................" + "...m.....m.m...." + "................" +
		"mmmmmmmmmmmmmmmm" + "................" + "................" + "................" +
		"mm....mm........" + "mmmm....mmmmmmmm" + "................" + "......mm......mm" +

		"mmmm.........m.m" + "mmmmmmmmmmmmmmmm" + "mmmm....mmmmmmmm" + "................" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmm.mmmmmmmm" +
		"................" + "mmmmmmmmmmmmmmmm" + "...mmmmm...mmmmm" + "mmmmmmmmmmmmmmmm" +
		"mmmmmmmm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
	immLayout = "" +
		"....bz......bz.." + "....bz......bz.." + "....bz......bz.." + "....bz......bz.." +
		"................" + "................" + "........zzbb...." + "jjjjjjjjjjjjjjjj" +
		"bz.b............" + "................" + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"uuw...bze.w..u.." + "11.............." + "jjjjuuuuJJ.j...." + "......bz........" +

		"...............u" + "................" + "................" + "................" +
		"................" + "................" + "................" + "uuuu............" +
		"JJJJJJJJJJJJJJJJ" + "................" + "....u.......u..." + "..........u....." +
		"..u.uuu........." + "................" + "................" + "................"
)

// scan finds the fields of the instruction at the start of code.
func (e *encoding) scan(code []byte) error {
	// Reading from a padded copy lets the length be checked once, at the end.
	var padded [2 * MaxLen]byte
	window := code
	if len(code) < len(padded) {
		copy(padded[:], code)
		window = padded[:]
	}
	e.bodyOff = e.scanPrefixes(window[:MaxLen])
	pos := e.bodyOff + e.scanOpcode(window[e.bodyOff:])
	e.dispOff, e.immOff = pos, pos
	if e.opMap > map0F || modRMLayout[e.layoutIndex()] == 'm' {
		e.scanModRM(window, pos)
	}
	e.immKind = e.immediateKind()
	if e.immKind == immAddress {
		e.immOff += e.addressSize()
	}
	end := e.immOff + e.immediateSize()
	switch {
	case end > len(code) && len(code) < MaxLen:
		return ErrTruncated
	case end > MaxLen:
		return ErrUnknown
	}
	e.code = code[:end]
	return nil
}

func (e *encoding) layoutIndex() int { return int(e.opMap)<<8 | int(e.opcode) }

// scanPrefixes returns the number of legacy and REX prefixes.
func (e *encoding) scanPrefixes(code []byte) int {
	for i, b := range code {
		if b&0xF0 == 0x40 {
			e.rex = b
			continue
		}
		switch b {
		case 0x66:
			e.size16 = true
		case 0x67:
			e.addr32 = true
		case 0xF0:
			e.lock = true
		case 0xF2, 0xF3:
			e.rep = b
		case 0x64:
			e.seg = FS
		case 0x65:
			e.seg = GS
		case 0x3E:
			e.notrack = true
		case 0x26, 0x2E, 0x36:
		default:
			return i
		}
		e.rex = 0 // REX counts only as the last prefix
	}
	return len(code)
}

// scanOpcode reads the escape bytes or vector prefix and the opcode, and returns their length.
func (e *encoding) scanOpcode(body []byte) int {
	n := 0
	switch first := body[0]; {
	case first == 0x0F && body[1] == 0x38:
		e.opMap, n = map0F38, 2
	case first == 0x0F && body[1] == 0x3A:
		e.opMap, n = map0F3A, 2
	case first == 0x0F:
		e.opMap, n = map0F, 1
	case first == 0xC5:
		e.scanVector(vex, body[1]&0x80|0x60|map0F, body[1]&0x7F)
		n = 2
	case first == 0xC4:
		e.scanVector(vex, body[1], body[2])
		n = 3
	case first == 0x8F && body[1]&0x1F >= mapXOP8:
		e.scanVector(xop, body[1], body[2])
		n = 3
	case first == 0x62:
		e.scanEVEX(body[1], body[2], body[3])
		n = 4
	}
	e.opcode = body[n]
	return n + 1
}

// scanVector reads the two payload bytes that the vector schemes share.
func (e *encoding) scanVector(s scheme, rxbMap, wvLP byte) {
	e.scheme, e.opMap = s, rxbMap&0x1F
	e.rex = e.rex&0x40 | ^rxbMap>>5 | wvLP>>7<<3
	e.vvvv, e.vectorLen, e.pp = ^wvLP>>3&15, wvLP>>2&1, wvLP&3
}

func (e *encoding) scanEVEX(p0, p1, p2 byte) {
	e.scanVector(evex, p0&^0x10, p1)
	e.highReg = p0&0x10 == 0
	e.vvvv |= ^p2 & 8 << 1
	e.zeroing, e.vectorLen, e.evexB, e.mask = p2&0x80 != 0, p2>>5&3, p2&0x10 != 0, p2&7
}

func (e *encoding) scanModRM(code []byte, pos int) {
	e.modRMOff, e.modRM = pos, code[pos]
	e.dispOff = pos + 1
	base := e.rm()
	if e.hasSIB() {
		base = code[pos+1] & 7
		e.dispOff++
	}
	e.immOff = e.dispOff
	switch mod := e.mod(); {
	case mod == 1:
		e.immOff++
	case mod == 2, mod == 0 && base == 5:
		e.immOff += 4
	}
}

func (e *encoding) mod() uint8   { return e.modRM >> 6 }
func (e *encoding) reg() uint8   { return e.modRM >> 3 & 7 }
func (e *encoding) rm() uint8    { return e.modRM & 7 }
func (e *encoding) hasMem() bool { return e.modRMOff != 0 && e.mod() != 3 }
func (e *encoding) hasSIB() bool { return e.mod() != 3 && e.rm() == 4 }
func (e *encoding) wide() bool   { return e.rex&rexW != 0 }

// extend gives a three-bit register field the fourth bit that rexBit holds.
func (e *encoding) extend(field, rexBit uint8) int {
	if e.rex&rexBit != 0 {
		field |= 8
	}
	return int(field)
}

func (e *encoding) operandSize() int {
	switch {
	case e.wide():
		return 8
	case e.size16:
		return 2
	}
	return 4
}

func (e *encoding) addressSize() int {
	if e.addr32 {
		return 4
	}
	return 8
}

// rounds reports whether EVEX.b selects a rounding mode or suppresses exceptions.
func (e *encoding) rounds() bool { return e.evexB && !e.hasMem() }

func (e *encoding) vectorSize() int {
	if e.rounds() { // the mode takes the place of the length
		return 64
	}
	return 16 << e.vectorLen
}

func (e *encoding) immediateKind() immKind {
	switch {
	case e.opMap == map0F3A, e.opMap == mapXOP8:
		return immSelector
	case e.opMap == mapXOPA:
		return immSized
	case e.opMap > map0F:
		return immNone
	}
	switch index := e.layoutIndex(); {
	case index&^1 == 0xF6 && e.reg() > 1: // of this group only test has an immediate
		return immNone
	case index == 0xC7 && e.modRM == 0xF8: // xbegin
		return immRel32
	case index == 0x178 && e.scheme == legacy: // extrq and insertq
		return immPair
	default:
		return immKind(immLayout[index])
	}
}

func (e *encoding) immediateSize() int {
	switch e.immKind {
	case immByte, immSelector, immRel8:
		return 1
	case immWord, immPair:
		return 2
	case immEnter:
		return 3
	case immRel32:
		return 4
	case immSized:
		return min(e.operandSize(), 4)
	case immFull:
		return e.operandSize()
	}
	return 0
}

// immediate returns the value that Inst.Imm documents, before any branch is resolved.
func (e *encoding) immediate() int64 {
	field := e.code[e.immOff:]
	switch e.immKind {
	case immOne:
		return 1
	case immSelector:
		return int64(field[0])
	case immWord:
		return int64(binary.LittleEndian.Uint16(field))
	case immEnter:
		return int64(binary.LittleEndian.Uint16(field)) | int64(field[2])<<16
	case immPair:
		return int64(field[0]) | int64(field[1])<<16
	}
	return signed(field)
}

// selector returns the part of the immediate on which an instruction's effects may depend.
func (e *encoding) selector() uint8 {
	if e.immKind == immSelector || e.immKind == immEnter {
		return e.code[len(e.code)-1]
	}
	return 0
}

// address returns the memory operand without its displacement. In a gather or scatter the index
// is a vector register.
func (e *encoding) address(vectorIndex bool) Mem {
	m := Mem{Seg: e.seg, Addr32: e.addr32}
	if !e.hasMem() {
		return m
	}
	base := e.rm()
	if e.hasSIB() {
		sib := e.code[e.modRMOff+1]
		base = sib & 7
		switch index := e.extend(sib>>3&7, rexX); {
		case vectorIndex:
			m.Index, m.Scale = Vector(index|int(e.vvvv&16)), 1<<(sib>>6)
		case GPR(index) != RSP:
			m.Index, m.Scale = GPR(index), 1<<(sib>>6)
		}
	}
	switch {
	case e.mod() != 0 || base != 5:
		m.Base = GPR(e.extend(base, rexB))
	case !e.hasSIB():
		m.Base = RIP
	}
	return m
}

// signed returns the value of a little-endian field of 0, 1, 2, 4 or 8 bytes.
func signed(field []byte) int64 {
	switch len(field) {
	case 1:
		return int64(int8(field[0]))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(field)))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(field)))
	case 8:
		return int64(binary.LittleEndian.Uint64(field))
	}
	return 0
}
