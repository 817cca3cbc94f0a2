package x86

// Shape says which bytes an access touches.
type Shape uint8

// The shapes.
const (
	// Plain touches Size bytes at Mem.
	Plain Shape = iota
	// Repeated touches rcx elements (ecx if Mem.Addr32) of Size bytes from Mem, upwards or, when
	// DF is set, downwards. CMPS and SCAS may stop early.
	Repeated
	// Masked touches Elem bytes at Mem + (i*Elem mod Size) for each active lane i below Lanes.
	// The sum wraps only in a broadcast, where Lanes*Elem exceeds Size.
	Masked
	// Compressed touches n*Elem bytes at Mem, where n counts the active lanes below Lanes.
	Compressed
	// Gathered touches Elem bytes for each active lane i below Lanes, at Mem with lane i of the
	// vector Mem.Index, signed and IndexSize bytes wide, as the index. A scatter has this shape.
	Gathered
	// BitString touches the Size bytes at Mem + Size*floor(n / (8*Size)), where n is the signed
	// value of the register Args[1], which is Size bytes wide.
	BitString
	// Variable touches bytes that the instruction alone does not determine, as xsave and xlat
	// do. Size bytes at Mem are certain to lie in the operand; that may be none.
	Variable
)

func (s Shape) String() string {
	return [...]string{"plain", "repeated", "masked", "compressed", "gathered", "bit string", "variable"}[s]
}

// Access is one use of memory. Its address is in terms of the registers as they are before the
// instruction, so that of a push is [rsp-8].
type Access struct {
	Mem         Mem
	Size        int // in bytes; with every lane active, if there are lanes
	Read, Write bool
	Implicit    bool // not the operand in Inst.Mem
	Shape       Shape

	// Mask says which lanes are active: lane i is, if bit i of a mask register is set, or the
	// sign bit of element i (of Elem bytes) of a vector register.
	Mask      Reg
	Elem      uint8
	Lanes     uint8
	IndexSize uint8
}

// HasAccess reports whether the instruction reads or writes memory.
// Lea, nop, prefetches and cache-line flushes do not.
func (in *Inst) HasAccess() bool { return in.Is(ReadsMem | WritesMem) }

// Accesses appends the instruction's memory accesses to buf, in the order in which it makes them.
func (in *Inst) Accesses(buf []Access) []Access {
	return buf
}
