// Package dwarfraw reads the entries of DWARF where they lie, without decoding them. That is for rewriting them
// in place, and for passing over the many that debug/dwarf would allocate.
package dwarfraw

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// A Form is the encoding of an attribute's value (DWARF 5, section 7.5.6).
type Form uint16

// The forms.
const (
	FormAddr Form = iota + 1
	_
	FormBlock2
	FormBlock4
	FormData2
	FormData4
	FormData8
	FormString
	FormBlock
	FormBlock1
	FormData1
	FormFlag
	FormSdata
	FormStrp
	FormUdata
	FormRefAddr
	FormRef1
	FormRef2
	FormRef4
	FormRef8
	FormRefUdata
	FormIndirect
	FormSecOffset
	FormExprloc
	FormFlagPresent
	FormStrx
	FormAddrx
	FormRefSup4
	FormStrpSup
	FormData16
	FormLineStrp
	FormRefSig8
	FormImplicitConst
	FormLoclistx
	FormRnglistx
	FormRefSup8
	FormStrx1
	FormStrx2
	FormStrx3
	FormStrx4
	FormAddrx1
	FormAddrx2
	FormAddrx3
	FormAddrx4

	FormGNUAddrIndex Form = 0x1f01
	FormGNUStrIndex  Form = 0x1f02
	FormGNURefAlt    Form = 0x1f20
	FormGNUStrpAlt   Form = 0x1f21
)

// FixedSize returns the size of a form's values, or 0 if that varies or they take no room.
func (f Form) FixedSize() int {
	switch f {
	case FormData1, FormFlag, FormRef1, FormStrx1, FormAddrx1:
		return 1
	case FormData2, FormRef2, FormStrx2, FormAddrx2:
		return 2
	case FormStrx3, FormAddrx3:
		return 3
	case FormData4, FormStrp, FormRefAddr, FormRef4, FormSecOffset, FormRefSup4, FormStrpSup, FormLineStrp, FormStrx4, FormAddrx4,
		FormGNURefAlt, FormGNUStrpAlt:
		return 4
	case FormAddr, FormData8, FormRef8, FormRefSig8, FormRefSup8:
		return 8
	case FormData16:
		return 16
	}
	return 0
}

// IsAddressIndex reports whether the values are indexes in .debug_addr.
func (f Form) IsAddressIndex() bool { return f == FormAddrx || FormAddrx1 <= f && f <= FormAddrx4 }

// A Reader panics at the end of its data.
type Reader struct {
	Data []byte
	Pos  int
}

// Bytes passes over n bytes, and returns them.
func (r *Reader) Bytes(n int) []byte {
	r.Pos += n
	return r.Data[r.Pos-n : r.Pos : len(r.Data)]
}

// Fixed reads a number of some size.
func (r *Reader) Fixed(size int) uint64 {
	var value [8]byte
	copy(value[:], r.Bytes(size))
	return binary.LittleEndian.Uint64(value[:])
}

// LEB reads an unsigned LEB128 number. It also passes over a signed one.
func (r *Reader) LEB() (value uint64) {
	for shift := 0; ; shift += 7 {
		b := r.Bytes(1)[0]
		if value |= uint64(b&0x7f) << shift; b < 0x80 {
			return value
		}
	}
}

// Value passes over a value, and returns it if it is a number.
func (r *Reader) Value(f Form) uint64 {
	if size := f.FixedSize(); size > 0 {
		return r.Fixed(size)
	}
	switch f {
	case FormSdata, FormUdata, FormRefUdata, FormStrx, FormAddrx, FormLoclistx, FormRnglistx, FormGNUAddrIndex, FormGNUStrIndex:
		return r.LEB()
	case FormString:
		r.Bytes(bytes.IndexByte(r.Data[r.Pos:], 0))
		r.Bytes(1)
	case FormBlock1:
		r.Bytes(int(r.Fixed(1)))
	case FormBlock2:
		r.Bytes(int(r.Fixed(2)))
	case FormBlock4:
		r.Bytes(int(r.Fixed(4)))
	case FormBlock, FormExprloc:
		r.Bytes(int(r.LEB()))
	case FormIndirect:
		r.Value(Form(r.LEB()))
	case FormFlagPresent, FormImplicitConst:
	default:
		panic(fmt.Sprintf("unknown form %#x", f))
	}
	return 0
}
