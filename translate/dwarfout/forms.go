package dwarfout

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
)

// The sizes of an address, and of an offset in 32-bit DWARF.
const (
	addressSize = 8
	offsetSize  = 4
	maxOffset   = math.MaxUint32
)

// A form is the encoding of an attribute's value (DWARF 5, section 7.5.6).
type form uint16

const (
	formAddr form = iota + 1
	_
	formBlock2
	formBlock4
	formData2
	formData4
	formData8
	formString
	formBlock
	formBlock1
	formData1
	formFlag
	formSdata
	formStrp
	formUdata
	formRefAddr
	formRef1
	formRef2
	formRef4
	formRef8
	formRefUdata
	formIndirect
	formSecOffset
	formExprloc
	formFlagPresent
	formStrx
	formAddrx
	formRefSup4
	formStrpSup
	formData16
	formLineStrp
	formRefSig8
	formImplicitConst
	formLoclistx
	formRnglistx
	formRefSup8
	formStrx1
	formStrx2
	formStrx3
	formStrx4
	formAddrx1
	formAddrx2
	formAddrx3
	formAddrx4

	formGNUAddrIndex form = 0x1f01
	formGNUStrIndex  form = 0x1f02
	formGNURefAlt    form = 0x1f20
	formGNUStrpAlt   form = 0x1f21
)

// fixedSize returns the size of a form's values, or 0 if that varies or they take no room.
func (f form) fixedSize() int {
	switch f {
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formStrp, formRefAddr, formRef4, formSecOffset, formRefSup4, formStrpSup, formLineStrp, formStrx4, formAddrx4,
		formGNURefAlt, formGNUStrpAlt:
		return 4
	case formAddr, formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	}
	return 0
}

func (f form) isAddressIndex() bool { return f == formAddrx || formAddrx1 <= f && f <= formAddrx4 }

// A reader panics at the end of its data.
type reader struct {
	data []byte
	pos  int
}

func (r *reader) bytes(n int) []byte {
	r.pos += n
	return r.data[r.pos-n : r.pos : len(r.data)]
}

func (r *reader) fixed(size int) uint64 {
	var value [8]byte
	copy(value[:], r.bytes(size))
	return binary.LittleEndian.Uint64(value[:])
}

// leb reads an unsigned LEB128 number. It also passes over a signed one.
func (r *reader) leb() (value uint64) {
	for shift := 0; ; shift += 7 {
		b := r.bytes(1)[0]
		if value |= uint64(b&0x7f) << shift; b < 0x80 {
			return value
		}
	}
}

// value passes over a value, and returns it if it is a number.
func (r *reader) value(f form) uint64 {
	if size := f.fixedSize(); size > 0 {
		return r.fixed(size)
	}
	switch f {
	case formSdata, formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		return r.leb()
	case formString:
		r.bytes(bytes.IndexByte(r.data[r.pos:], 0))
		r.bytes(1)
	case formBlock1:
		r.bytes(int(r.fixed(1)))
	case formBlock2:
		r.bytes(int(r.fixed(2)))
	case formBlock4:
		r.bytes(int(r.fixed(4)))
	case formBlock, formExprloc:
		r.bytes(int(r.leb()))
	case formIndirect:
		r.value(form(r.leb()))
	case formFlagPresent, formImplicitConst:
	default:
		panic(fmt.Sprintf("unknown form %#x", f))
	}
	return 0
}
