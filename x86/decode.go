package x86

import (
	"errors"
	"math/bits"
)

// The reasons why bytes do not decode.
var (
	ErrTruncated = errors.New("truncated instruction")
	ErrUnknown   = errors.New("unknown instruction")
)

// Decode decodes the instruction at the start of code, which lies at addr.
func Decode(code []byte, addr Addr) (Inst, error) {
	if isRequest(code) {
		return request(addr), nil
	}
	var e encoding
	if err := e.scan(code); err != nil {
		return Inst{}, err
	}
	in, _, ok := e.template()
	if !ok {
		return Inst{}, ErrUnknown
	}
	e.place(&in, addr)
	return in, nil
}

// Decoder decodes as Decode does, but remembers what it has seen, which is several times faster
// over a whole program. The zero value is ready. Use one for each goroutine.
type Decoder struct {
	memo *[1 << memoBits]memoEntry
}

const memoBits = 13

// memoEntry holds the template that all instructions with the same head and selector share.
type memoEntry struct {
	head     uint64 // the bytes before the displacement
	selector uint8
	template Inst
}

// Decode decodes the instruction at the start of code, which lies at addr.
func (d *Decoder) Decode(code []byte, addr Addr) (Inst, error) {
	var e encoding
	if err := e.scan(code); err != nil {
		return Inst{}, err
	}
	if e.dispOff > 8 || isRequest(code) {
		return Decode(code, addr)
	}
	if d.memo == nil {
		d.memo = new([1 << memoBits]memoEntry)
	}
	var head uint64
	for _, b := range code[:e.dispOff] {
		head = head<<8 | uint64(b)
	}
	// Aligned to the left, heads are distinct, because none is a prefix of another.
	head, selector := bits.RotateLeft64(head, -8*e.dispOff), e.selector()
	const goldenRatio = 0x9E3779B97F4A7C15
	entry := &d.memo[(bits.ReverseBytes64(head)^uint64(selector)<<40)*goldenRatio>>(64-memoBits)]
	if entry.head != head || entry.selector != selector || entry.template.Len == 0 {
		template, _, ok := e.template()
		if !ok {
			return Inst{}, ErrUnknown
		}
		*entry = memoEntry{head, selector, template}
	}
	in := entry.template
	e.place(&in, addr)
	return in, nil
}

// template returns the instruction without its address, displacement and immediate, and the names
// of its operands.
func (e *encoding) template() (in Inst, n named, ok bool) {
	if in, n, ok = e.exactTemplate(); ok {
		return in, n, true
	}
	for _, plain := range e.withoutIgnored() {
		if in, n, ok = plain.exactTemplate(); ok {
			break
		}
	}
	return in, n, ok
}

func (e *encoding) exactTemplate() (in Inst, n named, ok bool) {
	if n, ok = e.recognise(); ok {
		in, ok = describe(e, &n)
	}
	return in, n, ok
}

// place completes a template.
func (e *encoding) place(in *Inst, addr Addr) {
	in.Addr = addr
	in.Imm = e.immediate()
	if e.immKind == immRel8 || e.immKind == immRel32 {
		in.Imm += int64(in.End())
	}
	in.Mem.Disp = signed(e.code[e.dispOff:e.immOff])
	switch {
	case in.Mem.Base == RIP:
		in.Mem.Disp += int64(in.End())
	case e.scheme == evex && e.mod() == 1:
		in.Mem.Disp *= in.displacementUnit()
	}
}

// displacementUnit returns the factor by which EVEX scales a one-byte displacement.
func (in *Inst) displacementUnit() int64 {
	if in.Is(packsLanes) {
		return int64(in.elem)
	}
	return int64(in.Args[in.MemArg()].Size)
}
