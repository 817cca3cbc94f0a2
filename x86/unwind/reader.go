package unwind

import (
	"errors"
	"fmt"

	"hoist/x86"
)

// Memory is a program as it lies in its file, by link-time address.
type Memory interface {
	// At returns the bytes from addr to the end of its segment's file content, or nil.
	At(addr x86.Addr) []byte
}

// An encoding is a DW_EH_PE value: a format, what it is relative to, and an indirection bit.
type encoding uint8

const (
	encPointer encoding = 0x00
	encULEB    encoding = 0x01
	encUData2  encoding = 0x02
	encUData4  encoding = 0x03
	encUData8  encoding = 0x04
	encSLEB    encoding = 0x09
	encSData2  encoding = 0x0a
	encSData4  encoding = 0x0b
	encSData8  encoding = 0x0c

	encPCRel    encoding = 0x10
	encDataRel  encoding = 0x30
	encIndirect encoding = 0x80
	encOmit     encoding = 0xff

	encFormatMask encoding = 0x0f
	encBaseMask   encoding = 0x70
)

// width returns the size of a value, or 0 if the format has no fixed size.
func (e encoding) width() int {
	switch e & encFormatMask {
	case encUData2, encSData2:
		return 2
	case encUData4, encSData4:
		return 4
	case encPointer, encUData8, encSData8:
		return 8
	}
	return 0
}

// A Pointer is an address held in a table. The zero Pointer is null.
type Pointer struct {
	Addr     x86.Addr
	Indirect bool // Addr is that of a slot which holds the address at run time
}

var errTruncated = errors.New("truncated")

// A reader decodes values from data. After its first error it is empty and yields zeros.
type reader struct {
	data []byte
	base x86.Addr // address of data[0]
	pos  int
	err  error
}

func readerAt(mem Memory, addr x86.Addr) reader { return reader{data: mem.At(addr), base: addr} }

func (r *reader) addr() x86.Addr { return r.base + x86.Addr(r.pos) }
func (r *reader) more() bool     { return r.pos < len(r.data) }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *reader) failf(format string, args ...any) { r.fail(fmt.Errorf(format, args...)) }

func (r *reader) seek(pos int64) {
	if r.err != nil || pos < 0 || pos > int64(len(r.data)) {
		r.fail(errTruncated)
		return
	}
	r.pos = int(pos)
}

func (r *reader) bytes(n uint64) []byte {
	if n > uint64(len(r.data)-r.pos) {
		r.fail(errTruncated)
		return nil
	}
	start := r.pos
	r.pos += int(n)
	return r.data[start:r.pos:r.pos]
}

// sub consumes n bytes and returns a reader of them.
func (r *reader) sub(n uint64) reader {
	base := r.addr()
	data := r.bytes(n)
	return reader{data: data, base: base, err: r.err}
}

func (r *reader) byte() byte {
	if !r.more() {
		r.fail(errTruncated)
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *reader) fixed(width int) (v uint64) {
	for i, b := range r.bytes(uint64(width)) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

// leb returns the bits of a LEB128 number, and how many there are.
func (r *reader) leb() (v uint64, bits uint) {
	const longest = 16 * 7 // assemblers pad a number to align what follows it
	for bits < longest {
		b := r.byte()
		v |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return v, bits
		}
	}
	r.failf("endless LEB128 number")
	return 0, bits
}

func (r *reader) uleb() uint64 {
	v, _ := r.leb()
	return v
}

func (r *reader) sleb() int64 { return signExtend(r.leb()) }

func signExtend(v uint64, bits uint) int64 {
	shift := 64 - min(bits, 64)
	return int64(v<<shift) >> shift
}

// value reads a number in the format of enc.
func (r *reader) value(enc encoding) uint64 {
	switch width := enc.width(); enc & encFormatMask {
	case encULEB:
		return r.uleb()
	case encSLEB:
		return uint64(r.sleb())
	case encSData2, encSData4:
		return uint64(signExtend(r.fixed(width), uint(8*width)))
	case encPointer, encUData2, encUData4, encUData8, encSData8:
		return r.fixed(width)
	}
	r.failf("unknown pointer encoding %#x", uint8(enc))
	return 0
}

// address reads a direct pointer. A stored zero is null whatever it is relative to.
func (r *reader) address(enc encoding) x86.Addr {
	at := r.addr()
	v := x86.Addr(r.value(enc))
	switch base := enc &^ encFormatMask; {
	case base != 0 && base != encPCRel:
		r.failf("unsupported pointer encoding %#x", uint8(enc))
		return 0
	case base == encPCRel && v != 0:
		return at + v
	}
	return v
}

// pointer reads a pointer that may be indirect.
func (r *reader) pointer(enc encoding) Pointer {
	if enc.width() == 8 && enc&encBaseMask == 0 {
		// The loader may relocate a full absolute pointer, so the field itself is the slot.
		if enc&encIndirect != 0 {
			r.failf("unsupported pointer encoding %#x", uint8(enc))
		}
		slot := r.addr()
		r.bytes(8)
		return Pointer{Addr: slot, Indirect: true}
	}
	addr := r.address(enc &^ encIndirect)
	return Pointer{Addr: addr, Indirect: addr != 0 && enc&encIndirect != 0}
}
