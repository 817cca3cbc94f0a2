package asm

import (
	"encoding/binary"
	"math"
)

// A field is the place in an instruction or datum where a value goes.
type field uint8

const (
	field8        field = 1 // these four take signed and unsigned values
	field16       field = 2
	field32       field = 4
	field64       field = 8
	fieldSigned32 field = 4 | 0x10 // the processor extends its sign
	fieldRelative field = 4 | 0x20 // signed, and less the address of the field
)

func (f field) size() int { return int(f & 0xf) }

func (f field) holds(v int64) bool {
	if f > field64 {
		return v == int64(int32(v))
	}
	above := v >> (8*f - 1)
	return above >= -1 && above <= 1
}

func (f field) put(b []byte, v int64) {
	switch f.size() {
	case 1:
		b[0] = byte(v)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(v))
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(v))
	default:
		binary.LittleEndian.PutUint64(b, uint64(v))
	}
}

// A fixup is a field whose value is not known yet.
type fixup struct {
	value Expr
	mark
	field field
	back  uint8 // bytes from the start of the item to the field
}

// addFixup records a field that lies the given number of bytes into the item being added.
func (s *section) addFixup(into int, f field, value Expr) {
	at := s.here()
	at.pos += int32(into)
	s.fixups = append(s.fixups, fixup{value, at, f, uint8(into)})
}

// Bytes adds raw bytes.
func (a *Assembler) Bytes(b []byte) {
	s := a.begin()
	s.bytes = append(s.bytes, b...)
}

// A Rel32 is a 32-bit field in raw bytes that holds the distance to Target.
type Rel32 struct {
	Offset int // of the field
	From   int // offset of the end of the field's instruction, from which the distance counts
	Target Expr
}

// Code adds raw bytes and fills in their relative fields.
func (a *Assembler) Code(b []byte, fields ...Rel32) {
	s := a.begin()
	for _, f := range fields {
		if f.Offset < 0 || f.Offset > len(b)-fieldRelative.size() {
			a.failf(ErrOperand, "a field at offset %d of %d bytes", f.Offset, len(b))
			continue
		}
		s.addFixup(f.Offset, fieldRelative, f.Target.Plus(int64(f.Offset-f.From)))
		if f.Offset > math.MaxUint8 {
			s.fixups[len(s.fixups)-1].back = 0
		}
	}
	s.bytes = append(s.bytes, b...)
}

// Relocated adds one raw instruction whose 32-bit relative field, at offset, is to reach target.
func (a *Assembler) Relocated(inst []byte, offset int, target Expr) {
	a.Code(inst, Rel32{Offset: offset, From: len(inst), Target: target})
}

// Data8 adds a byte. Like the wider data, it may be signed or unsigned.
func (a *Assembler) Data8(e Expr) { a.data(field8, e) }

// Data16 adds a 2-byte value.
func (a *Assembler) Data16(e Expr) { a.data(field16, e) }

// Data32 adds a 4-byte value.
func (a *Assembler) Data32(e Expr) { a.data(field32, e) }

// DataSigned32 adds a 4-byte value that its reader will sign-extend, as in a jump table.
func (a *Assembler) DataSigned32(e Expr) { a.data(fieldSigned32, e) }

// Data64 adds an 8-byte value.
func (a *Assembler) Data64(e Expr) { a.data(field64, e) }

func (a *Assembler) data(f field, e Expr) {
	s, b := a.open()
	s.close(s.putValue(b, 0, f, e))
}

// Reserve adds size zero bytes. At the end of a section they take no memory and no file space.
func (a *Assembler) Reserve(size int) {
	if size < 0 || size > maxSectionSize {
		a.failf(ErrRange, "a reservation of %d bytes", size)
		return
	}
	a.addGap(gap{kind: gapZeros, size: int32(size)})
}

// Align pads with nops to a multiple of n bytes.
func (a *Assembler) Align(n int) { a.AlignMax(n, n) }

// AlignMax is Align, except that it does nothing where more than maxSkip bytes would be needed.
func (a *Assembler) AlignMax(n, maxSkip int) {
	a.cur.isCode = true
	a.align(gapAlignCode, n, maxSkip)
}

// AlignData pads with zeros to a multiple of n bytes.
func (a *Assembler) AlignData(n int) { a.align(gapAlignData, n, n) }

func (a *Assembler) align(kind gapKind, n, maxSkip int) {
	const maxAlign = 1 << 24
	if !isPowerOfTwo(n) || n > maxAlign {
		a.failf(ErrOperand, "alignment to %d bytes", n)
		return
	}
	a.cur.align = max(a.cur.align, uint32(n))
	a.addGap(gap{kind: kind, align: int32(n), maxSkip: int32(min(max(maxSkip, 0), n))})
}

// nops holds the recommended nop of each length.
var nops = [...]string{
	1:  "\x90",
	2:  "\x66\x90",
	3:  "\x0f\x1f\x00",
	4:  "\x0f\x1f\x40\x00",
	5:  "\x0f\x1f\x44\x00\x00",
	6:  "\x66\x0f\x1f\x44\x00\x00",
	7:  "\x0f\x1f\x80\x00\x00\x00\x00",
	8:  "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	9:  "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
	10: "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
	11: "\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

func fillWithNops(b []byte) {
	for len(b) > 0 {
		b = b[copy(b, nops[min(len(b), len(nops)-1)]):]
	}
}
