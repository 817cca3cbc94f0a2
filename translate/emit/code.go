package emit

import (
	"slices"

	"hoist/abi"
	"hoist/internal/reuse"
	"hoist/internal/spill"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/unwind"
)

// redZone is how many bytes below rsp belong to the program.
const redZone = 128

// code is an assembler that also records, for every byte, which original instruction it stands
// for and how far it has moved rsp. That keeps the stack walkable at every instruction.
type code struct {
	asm.Assembler
	runtime     *rtlink.Runtime
	scratch     *spill.File
	keepsPlaces bool

	origin  x86.Addr
	shift   int32
	pushes  unwind.Pushes // where an unwinder finds the registers that added code has borrowed
	marks   []mark
	pieces  []piece
	thunks  []Thunk
	demands []demand

	encoder unwind.Encoder
	spans   []unwind.Span
	rules   ruleFinder
	rows    abi.RowWriter
}

type mark struct {
	at     asm.Label
	shift  int32
	pushes unwind.Pushes
	kind   abi.RowKind
	isHead bool
	origin x86.Addr
}

type demand struct {
	at asm.Label
	abi.Demand
}

// A piece is a Fragment whose labels have no offsets yet.
type piece struct {
	name            string
	fde             *unwind.FDE
	isThunk         bool
	start, end      asm.Label
	firstMark, last int
}

func (c *code) reset(name asm.Symbol) {
	c.Reset(name, Hot)
	c.marks, c.pieces, c.thunks, c.demands = c.marks[:0], c.pieces[:0], c.thunks[:0], c.demands[:0]
}

// begin starts a fragment of code that was made from the code of fde. Glue has a name instead.
func (c *code) begin(fde *unwind.FDE, name string) {
	c.pieces = append(c.pieces, piece{name: name, fde: fde, start: c.Here(), firstMark: len(c.marks)})
}

func (c *code) end() {
	p := &c.pieces[len(c.pieces)-1]
	p.end, p.last = c.Here(), len(c.marks)
}

func (c *code) mark(kind abi.RowKind) {
	// Most marks would cover no byte. One with another stack may be what follows a call: see describe.
	if n := len(c.marks); !c.keepsPlaces && n > 0 && n > c.pieces[len(c.pieces)-1].firstMark {
		if m := &c.marks[n-1]; c.IsHere(m.at) && m.shift == c.shift && m.pushes == c.pushes && !m.kind.IsCall() {
			m.kind, m.origin = kind, c.origin
			return
		}
	}
	m := reuse.Extend(&c.marks)
	m.at, m.shift, m.pushes, m.kind, m.isHead, m.origin = c.Here(), c.shift, c.pushes, kind, false, c.origin
}

// at says what the following code stands for.
func (c *code) at(origin x86.Addr, shift int32) {
	if c.origin, c.shift = origin, shift; c.pushes != (unwind.Pushes{}) {
		c.pushes.Raise(shift)
	}
	c.mark(abi.Added)
}

func (c *code) push(r x86.Reg) {
	c.Push(asm.R64(r))
	c.pushes.Push(unwind.RegOf(r), c.shift+8)
	c.at(c.origin, c.shift+8)
}

func (c *code) pop(r x86.Reg) {
	c.Pop(asm.R64(r))
	c.at(c.origin, c.shift-8)
}

func (c *code) pushAll(regs x86.RegSet) {
	for r := range regs.All() {
		c.push(r)
	}
}

func (c *code) popAll(regs x86.RegSet) {
	for r := x86.R15; r >= x86.RAX; r-- {
		if regs.Has(r) {
			c.pop(r)
		}
	}
}

// lower moves rsp down, or up if n is negative, and leaves the flags alone.
func (c *code) lower(n int32) {
	if n != 0 {
		c.Lea(asm.R64(x86.RSP), asm.Ptr(asm.Base(x86.RSP, -int64(n))))
		c.at(c.origin, c.shift+n)
	}
}

// clearRedZone makes it safe to push. Code that has lowered rsp at all has done that first.
func (c *code) clearRedZone() {
	if c.shift == 0 {
		c.lower(redZone)
	}
}

// rebased returns an operand of the original instruction as it must be written while rsp is shifted.
func (c *code) rebased(m x86.Mem, offset int64) x86.Mem {
	if m.Disp += offset; m.Base == x86.RSP {
		m.Disp += int64(c.shift)
	}
	return m
}

// pushed returns the word that was pushed when the shift became the given one.
func (c *code) pushed(shift int32) asm.Operand {
	return asm.Qword(asm.Base(x86.RSP, int64(c.shift-shift)))
}

// call marks what emit adds as a call that a stack walk may pass through. The callee pops some bytes.
func (c *code) call(kind abi.RowKind, popped int32, emit func()) {
	c.mark(kind)
	emit()
	c.at(c.origin, c.shift-popped)
}

func slotSymbol(entry abi.Entry) asm.Symbol { return asm.Named(string(entry)) }

// callRuntime calls through a slot, since the runtime lies in the program, which a library cannot name.
func (c *code) callRuntime(entry abi.Entry) {
	c.call(abi.OwnCall, 0, func() { c.CallIndirect(asm.At(c.Extern(slotSymbol(entry)).Expr()).Sized(8)) })
}

// callLeaf calls a leaf of the runtime and sets ZF if it says no. It overwrites the leaf's Clobbers.
func (c *code) callLeaf(entry abi.Entry) {
	scratch := int32(c.runtime.Leaf(entry).Scratch)
	c.lower(scratch)
	c.callRuntime(entry)
	c.Test(asm.R8(x86.RAX), asm.R8(x86.RAX))
	c.lower(-scratch)
}

func (c *code) finish() (*Unit, error) {
	object, err := c.FinishInto(c.scratch)
	if err != nil {
		return nil, err
	}
	slices.Sort(c.thunks)
	unit := &Unit{Object: object, Thunks: slices.Clone(slices.Compact(c.thunks))}
	for _, d := range c.demands {
		unit.Demands = append(unit.Demands, Demand{c.Locate(d.at), d.Demand})
	}
	for _, p := range c.pieces {
		fragment := Fragment{Location: c.Locate(p.start), Name: p.name}
		if fragment.Size = c.Offset(p.end) - fragment.Offset; fragment.Size == 0 {
			continue
		}
		if err := c.describe(&fragment, p); err != nil {
			return nil, err
		}
		unit.Fragments = append(unit.Fragments, fragment)
	}
	return unit, nil
}

func (c *code) addSpan(offset uint32, origin x86.Addr, stack *mark) {
	s := reuse.Extend(&c.spans)
	s.Offset, s.StackShift, s.Origin, s.Pushes = offset, stack.shift, origin, stack.pushes
}

// describe turns a piece's marks into its unwind tables and its rows.
func (c *code) describe(fragment *Fragment, p piece) (err error) {
	if err := c.rules.load(p.fde, p.name != ""); err != nil {
		return err
	}
	marks := c.marks[p.firstMark:p.last]
	c.spans, c.rows = c.spans[:0], abi.RowWriter{Index: c.rows.Index[:0], Data: c.rows.Data[:0]}
	start := uint32(0)
	for i := range marks {
		m, end := &marks[i], fragment.Size
		if i+1 < len(marks) {
			end = c.Offset(marks[i+1].at) - fragment.Offset
		}
		if end == start {
			continue
		}
		if n := len(c.spans); n == 0 || c.spans[n-1].Origin != m.origin || c.spans[n-1].StackShift != m.shift || c.spans[n-1].Pushes != m.pushes {
			c.addSpan(start, m.origin, m)
		}
		if m.kind.IsCall() && i+1 < len(marks) && marks[i+1].shift != m.shift {
			// A walk through the callee looks at this byte, and finds the callee's pops made: see thunkRow.
			c.addSpan(end-1, m.origin, &marks[i+1])
		}
		c.rows.Add(abi.Row{
			Start: abi.Addr(start), Origin: abi.Addr(m.origin), Rule: c.rules.at(m.origin, m.shift), Kind: m.kind,
		})
		start = end
	}
	c.rows.Close(abi.Addr(fragment.Size))
	if c.keepsPlaces {
		fragment.Places = c.places(fragment, marks)
	}
	fragment.Rows = abi.RowWriter{Index: spill.Clone(c.scratch, c.rows.Index), Data: spill.Clone(c.scratch, c.rows.Data)}
	if p.isThunk {
		fragment.Unwind, err = c.encoder.EncodeGlue(thunkRow(), fragment.Size, c.spans)
	} else if p.fde != nil || p.name != "" {
		fragment.Unwind, err = c.encoder.Encode(p.fde, fragment.Size, c.spans)
	}
	return err
}
