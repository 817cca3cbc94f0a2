package emit

import (
	"math/bits"
	"slices"
	"sort"
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// A bound makes one test in line. What fails it goes out of line, to a leaf that knows recent
// objects, and then to the runtime's exact check.
//
//	cmp  rcx, 9       ; a known object        lea  r11, [rdi+rcx]   ; any other
//	ja   lookup                               shr  r11, 44
//	                                          cmp  r11, 4           ; the heap?
//	                                          jne  lookup

// The bits of an address from heapShift up tell that it lies in the heap, or just above.
const heapShift = 44

// deadStack is how far below rsp an access is taken to be aimed at a frame that has returned.
const deadStack = 1 << 16

// boundLeaves holds the leaf that can tell that a bound holds, and whether it takes the access's last byte and not its first.
var boundLeaves = map[abi.Bounding]struct {
	leaf abi.Entry
	last bool
}{
	abi.Derived: {abi.Together, true}, abi.Tracked: {abi.Follows, true}, abi.Biased: {abi.Follows, true}, abi.Assigned: {leaf: abi.Reassign},
	abi.Swept: {leaf: abi.FitsVariable}, abi.SweptDown: {leaf: abi.FitsVariable}, abi.Stepped: {leaf: abi.FitsVariable},
	abi.Framed: {leaf: abi.Addressable},
}

// boundsAt returns the bounds that the current copy checks before an instruction: on the edge from a
// block, or with NoBlock on every path.
func (e *Emitter) boundsAt(id cfg.InstID, from cfg.BlockID) (made []*memcheck.Bound) {
	if e.plan == nil {
		return nil
	}
	all := e.plan.Bounds
	for i := sort.Search(len(all), func(i int) bool { return all[i].Inst >= id }); i < len(all) && all[i].Inst == id; i++ {
		if b := &all[i]; b.From == from && (b.Fate == memcheck.InPlace || b.Fate == memcheck.Guarded && !e.current.guarded) {
			made = append(made, b)
		}
	}
	return made
}

// checkBounds emits the bounds of one place.
func (e *Emitter) checkBounds(id cfg.InstID, from cfg.BlockID) {
	bounds := e.boundsAt(id, from)
	if len(bounds) == 0 {
		return
	}
	var used x86.RegSet
	for _, b := range bounds {
		used |= b.Regs()
	}
	point, origin := e.plan.Points[id], e.origin
	s, restore := site{dead: point.DeadRegs & x86.GPRs.Without(x86.RSP) &^ used}, func() {}
	if from != cfg.NoBlock {
		for _, g := range e.guardsAt(id, from) {
			s.dead &^= g.Regs()
		}
	}
	if point.LiveFlags&x86.StatusFlags != 0 {
		restore = e.saveFlags(&s, used, point.LiveFlags)
	}
	for _, b := range bounds {
		if blamed := e.fn.Insts[b.Blamed].Addr; e.part.Contains(blamed) {
			e.at(blamed, e.shift)
		}
		e.checkBound(b, s)
	}
	e.at(origin, e.shift)
	restore()
}

func (e *Emitter) checkBound(b *memcheck.Bound, s site) {
	if b.By == abi.Allocated || b.By == abi.Pushed || b.By == abi.Presumed && len(b.Extents) == 0 {
		e.lookUpBound(b, s)
		return
	}
	done := e.NewLabel()
	lookup := e.later(&e.stubs, func() {
		for _, other := range b.Extents[min(1, len(b.Extents)):] {
			e.compareWith(other.Test, b.Regs(), s)
			e.Jcc(x86.CondBE, done)
		}
		e.lookUpBound(b, s)
		e.Jmp(done)
	})
	e.count(abi.CountBounds, 1)
	switch address := b.Operands[0]; {
	case len(b.Extents) > 0:
		e.compareWith(b.Extents[0].Test, b.Regs(), s)
		e.Jcc(x86.CondA, lookup)
	case b.By == abi.Live:
		depth := address.Times(-1)
		if depth.Terms, depth.Const = append(depth.Terms, memcheck.Term{Coef: 1, Reg: x86.RSP}), depth.Const-1; e.plan.Frame != nil && !e.plan.Frame.Calls {
			depth.Const -= redZone
		}
		e.compareWith(memcheck.Test{Value: depth, Limit: deadStack}, b.Regs(), s)
		e.Jcc(x86.CondBE, lookup)
	case b.By == abi.Stepped:
		e.compareWith(nearStackTest(address), b.Regs(), s)
		e.Jcc(x86.CondBE, lookup)
	case b.By == abi.Framed:
		e.compareWithHeap(address, b.Regs(), s)
		e.Jcc(x86.CondE, lookup)
	default:
		e.compareWithHeap(address, b.Regs(), s)
		e.Jcc(x86.CondNE, lookup)
	}
	e.Bind(done)
}

// compareWith compares a test's value with its limit.
func (e *Emitter) compareWith(t memcheck.Test, used x86.RegSet, s site) {
	if t.Value.IsBased() && t.Value.Const == 0 {
		e.Cmp(asm.R64(t.Value.Terms[0].Reg), asm.Imm(int64(t.Limit)))
		return
	}
	regs, release := e.borrow(&s, registersFor(t.Value), used)
	e.evaluate(regs[0], regs[len(regs)-1], t.Value)
	e.Cmp(asm.R64(regs[0]), asm.Imm(int64(t.Limit)))
	release()
}

// compareWithHeap sets ZF if an address lies in the heap.
func (e *Emitter) compareWithHeap(address memcheck.Expr, used x86.RegSet, s site) {
	regs, release := e.borrow(&s, registersFor(address), used)
	e.evaluate(regs[0], regs[len(regs)-1], address)
	e.Shr(asm.R64(regs[0]), asm.Imm(heapShift))
	e.Cmp(asm.R32(regs[0]), asm.Imm(int64(abi.HeapBase>>heapShift)))
	release()
}

// lookUpBound leaves a bound to the runtime, if its premises hold.
func (e *Emitter) lookUpBound(b *memcheck.Bound, s site) {
	const first, second, use = x86.RAX, x86.RBX, x86.RCX
	before, quick := e.shift, boundLeaves[b.By]
	leaf := e.runtime.Leaf(quick.leaf)
	saved := x86.Regs(first, second, use, x86.RDX) &^ s.dead
	e.clearRedZone()
	frame, skip := e.save(saved), e.NewLabel()
	var premises []*memcheck.Guard
	for _, g := range slices.Clone(b.Premises) {
		g.Test = &memcheck.Test{Value: frame.restate(g.Test.Value), Limit: g.Test.Limit}
		premises = append(premises, &g)
	}
	(&calculator{Emitter: e, result: first, spare: use}).test(premises, skip)
	e.passSpan(&memcheck.Span{Start: b.Operands[0], Length: b.Operands[1], Sweep: b.Sweep}, frame)

	if quick.leaf == abi.FitsVariable {
		unknown := e.NewLabel()
		e.loadRecents(use)
		e.findRecent(byWord, first, use, x86.RDX)
		e.testRecent(first, second, x86.RDX, use, unknown)
		e.Jmp(skip)
		e.Bind(unknown)
	}

	// Both calls leave their return address in one place, by which the leaf knows this frame again.
	clobbered := leaf.Clobbers &^ x86.Regs(first, second, use, x86.RDX)
	e.count(abi.CountLookups, 1)
	e.pushAll(clobbered)
	unchanged, holds := e.shift, e.NewLabel()
	if quick.leaf != "" {
		operands := e.save(x86.Regs(first, second))
		if e.lower(int32(leaf.Scratch)); quick.last && b.Size > 1 {
			e.Add(asm.R64(first), asm.Imm(int64(b.Size-1)))
		}
		e.callRuntime(quick.leaf)
		e.Test(asm.R8(x86.RAX), asm.R8(x86.RAX))
		e.Jcc(x86.CondNE, holds)
		e.Mov(asm.R64(first), operands.of(first))
		e.Mov(asm.R64(second), operands.of(second))
	}
	e.Mov(asm.R32(use), asm.Imm(int64(abi.Use(useOf(x86.Access{Write: b.Write}, int(b.Size))).WithBounding(b.By))))
	e.callRuntime(abi.CheckBound)
	e.Bind(holds)
	e.lower(unchanged - e.shift)
	e.popAll(clobbered)
	e.Bind(skip)
	e.popAll(saved)
	e.lower(before - e.shift)
}

func (e *Emitter) loadRecents(into x86.Reg) {
	e.Mov(asm.R64(into), asm.At(e.Extern(slotSymbol(abi.RecentVariables)).Expr()))
}

// A recentTable is one of the tables of abi.Recents, in which an entry stands for some bytes.
type recentTable struct{ offset, bytes uintptr }

var byWord, byPage = recentTable{unsafe.Offsetof(abi.Recents{}.ByWord), 8}, recentTable{unsafe.Offsetof(abi.Recents{}.ByPage), sys.PageSize}

// findRecent points entry to the abi.Recent of an address.
func (e *Emitter) findRecent(table recentTable, address, recents, entry x86.Reg) {
	const scale = unsafe.Sizeof(abi.Recent{}) / 8
	e.Mov(asm.R32(entry), asm.R32(address))
	if shift := bits.TrailingZeros(uint(table.bytes / 8)); shift > 0 {
		e.Shr(asm.R32(entry), asm.Imm(int64(shift)))
	}
	e.And(asm.R32(entry), asm.Imm((abi.RecentCount-1)*8))
	e.Lea(asm.R64(entry), asm.Ptr(x86.Mem{Base: recents, Index: entry, Scale: uint8(scale), Disp: int64(table.offset)}))
}

// testRecent goes to unknown unless a span lies in an abi.Recent. It overwrites spare.
func (e *Emitter) testRecent(start, length, entry, spare x86.Reg, unknown asm.Label) {
	var r abi.Recent
	field := func(offset uintptr) asm.Operand { return asm.Qword(asm.Base(entry, int64(offset))) }
	value := asm.R64(spare)
	e.Cmp(asm.R64(start), field(unsafe.Offsetof(r.Low)))
	e.Jcc(x86.CondB, unknown)
	e.Mov(value, field(unsafe.Offsetof(r.High)))
	e.Sub(value, asm.R64(start))
	e.Jcc(x86.CondBE, unknown)
	e.Cmp(value, asm.R64(length))
	e.Jcc(x86.CondB, unknown)
	e.Mov(value, field(unsafe.Offsetof(r.Slot)))
	e.Cmp(value, asm.R64(x86.RSP))
	e.Jcc(x86.CondB, unknown)
	e.Mov(value, asm.Qword(asm.Base(spare, 0)))
	e.Sub(value, field(unsafe.Offsetof(r.Code)))
	e.Cmp(value, field(unsafe.Offsetof(r.CodeSize)))
	e.Jcc(x86.CondAE, unknown)
}

// nearStackTest passes an address that lies in the frames of the latest calls, or in dead ones.
func nearStackTest(address memcheck.Expr) memcheck.Test {
	const reach = 1 << 20
	address.Terms, address.Const = append(slices.Clone(address.Terms), memcheck.Term{Coef: -1, Reg: x86.RSP}), address.Const+deadStack
	return memcheck.Test{Value: address, Limit: reach}
}
