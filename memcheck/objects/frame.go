package objects

import (
	"slices"
	"strings"

	"hoist/abi"
	"hoist/regstate"
	"hoist/x86/debuginfo"
)

// A Frame holds the objects of one function, at offsets from its CFA.
type Frame struct {
	List
	Depth int64 // as in abi.Frame
	Flags abi.FrameFlags
	Calls bool // so that it does not use the red zone

	// Described is set if DWARF covers the function, and Literal if it is also not optimised, so that its
	// instructions follow the source.
	Described, Literal bool
	Toolchain          debuginfo.Toolchain
	// Scalars holds, for a Literal function, the variables that are numbers or pointers.
	Scalars map[int64]Scalar
}

// A Scalar is a variable that is a number or a pointer.
type Scalar struct {
	debuginfo.Type
	Parameter bool
	Escapes   bool // its address is taken
	IsLength  bool // clang has made it for an array of variable length
}

// RedZone is how many bytes below rsp a function that makes no call may use.
const RedZone = 128

// Frame returns the frame of the function that has been analysed, or nil if nothing is known of it or
// no check could ask.
func (m *Map) Frame(state *regstate.State) *Frame {
	var described *debuginfo.Function
	if m.variables != nil {
		described = m.variables.Functions[state.Func.Entry]
	}
	if described == nil && !state.FrameEscapes() {
		return nil
	}
	s, ok := surveyFrame(state)
	if !ok {
		return nil
	}
	f := &Frame{Depth: -s.lowest, Calls: s.calls, Described: described != nil}
	if !s.calls {
		f.Depth += RedZone
	}
	fence := func(start, size int64, kind abi.ObjectKind) piece {
		return piece{Object: abi.Object{Start: start, Size: uint32(size), Reach: uint32(size), Kind: kind}, certain: true, exact: true}
	}
	pieces := []piece{fence(s.saved, -s.saved, abi.SavedRegisters)}
	if s.canary != 0 {
		pieces = append(pieces, fence(s.canary, 8, abi.Canary))
	}
	if described != nil {
		f.Toolchain = described.Toolchain
		pieces = append(pieces, f.locals(described, &s)...)
	}
	pieces = merge(pieces)
	for i := range len(pieces) - 1 {
		if p := &pieces[i]; p.Kind < abi.Canary {
			m.fit(p, pieces[i+1].Start, described, &s)
		}
	}
	if f.List = listOf(pieces); s.grows {
		f.Flags = abi.Grows
	}
	if s.grows && !s.realigns && s.framePointer && s.bottom != 0 {
		// A block of alloca may take the place that the prologue made for outgoing arguments.
		f.Flags, f.Depth = abi.Grows|abi.Allocates, -s.firstUse(s.bottom, pieces[0].Start, func(u use) bool { return u.byRBP })
	}
	return f
}

// baseOf returns the offset of a function's frame base from the CFA.
func baseOf(fn *debuginfo.Function, s *survey) (offset int64, ok bool) {
	switch fn.Base {
	case debuginfo.CFA:
		return 0, !s.realigns
	case debuginfo.RBP:
		return -16, s.framePointer && !s.realigns
	case debuginfo.RSP:
		return s.bottom, s.bottom != 0 && !s.grows
	}
	return 0, false
}

// locals returns the variables that lie in the function's own frame, or none if DWARF and the code disagree.
func (f *Frame) locals(fn *debuginfo.Function, s *survey) (pieces []piece) {
	base, ok := baseOf(fn, s)
	if !ok {
		return nil
	}
	scalars := map[int64]Scalar{}
	for i := range fn.Locals {
		v := &fn.Locals[i]
		p := newPiece(base+v.Offset, v)
		if p.Start >= 0 || v.Size == 0 && v.Shape == debuginfo.Array {
			continue // an argument in the caller's frame, or an array of no elements
		}
		if p.End() > s.saved || p.Start < s.lowest-RedZone && !s.grows {
			return nil
		}
		p.certain, p.exact = v.Size != 0 && hasOwnSlot(fn, v, s.takesAddress(p.Start)), v.Size != 0 && !mayShareSlot(fn, v, s)
		if pieces = append(pieces, p); p.Kind == abi.Scalar {
			scalars[p.Start] = Scalar{v.Type, v.Parameter, s.takesAddress(p.Start), strings.HasPrefix(v.Name, "__vla_expr")}
		}
	}
	if f.Literal = !fn.Optimized && s.framePointer; f.Literal {
		f.Scalars = scalars
	}
	return pieces
}

// hasOwnSlot reports whether a variable is certain not to be a field of a temporary, as the result of an
// inlined call may be, or a value that the optimiser knows to be there.
func hasOwnSlot(fn *debuginfo.Function, v *debuginfo.Variable, escapes bool) bool {
	switch {
	case fn.Toolchain == debuginfo.Rustc: // which moves arrays too, and binds names to fields
		return v.Shape == debuginfo.Array && !v.Inlined && !v.Parameter
	case v.Shape == debuginfo.Array:
		return true
	case v.Shape == debuginfo.Record:
		return !v.Inlined && !v.Parameter
	}
	return !fn.Optimized || !v.Inlined && (escapes || v.Volatile)
}

// mayShareSlot reports whether the compiler may have given a variable's slot to others with different lifetimes.
// Without optimisation only gcc does, for large variables of inner blocks, or to arrange a protected frame.
func mayShareSlot(fn *debuginfo.Function, v *debuginfo.Variable, s *survey) bool {
	const leastShared = 32
	return fn.Optimized || fn.Toolchain == debuginfo.GCC && (s.canary != 0 || !v.Outermost && v.Size >= leastShared)
}

// fit decides what becomes of the gap between a variable and the next object. A temporary that shares the
// variable's slot starts where that does, so the gap is the variable's unless no temporary can be longer.
func (m *Map) fit(p *piece, next int64, fn *debuginfo.Function, s *survey) {
	gap := next - p.End()
	if !p.exact && gap > 0 && m.mayHoldMore(p, gap, fn, s) {
		p.Reach, p.Kind = p.Reach+uint32(gap), min(p.Kind, abi.Record)
		return
	}
	// Whatever follows the variable shows in the code, though perhaps only by an address that an optimiser has moved.
	if used := s.firstUse(p.End(), next, anyUse); gap < widestPadding && (used == next || !fn.Optimized && fn.Toolchain == debuginfo.Clang) {
		p.Padding = uint16(used - p.End())
	}
}

func (m *Map) mayHoldMore(p *piece, gap int64, fn *debuginfo.Function, s *survey) bool {
	if gap >= widestPadding || m.variables.HidesRecords || fn.Toolchain == debuginfo.Rustc || slices.Contains(fn.Unplaced, 0) {
		return true
	}
	for size := int64(p.Reach) + 1; size <= int64(p.Reach)+gap; size++ {
		if m.variables.RecordSizes[size] || slices.Contains(fn.Unplaced, size) {
			return true
		}
	}
	end := p.End() + gap
	return s.firstUse(p.End(), end, func(u use) bool { return u.size != 0 }) < end
}
