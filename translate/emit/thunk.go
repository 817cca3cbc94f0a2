package emit

import (
	"fmt"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/unwind"
)

// A Thunk names a routine of a module's glue that checks one sort of access. Its caller lowers rsp
// by the red zone, pushes rax and puts the address in rax; the thunk undoes all three. That keeps
// the code at each of a million call sites to sixteen bytes.
//
// From the top, the value holds a kind, a variant, and a size or an abi.Use.
type Thunk uint64

type thunkKind uint8

const (
	spanThunk thunkKind = iota // sets ZF unless a span is addressable, and never reports
	plainThunk
	maskedThunk
	broadcastThunk
	compressedThunk
	gatheredThunk
	bitStringThunk
	repeatedThunk // its parameter has an abi.Repeat above the abi.Use
	alignedThunk  // its parameter has the required alignment above the abi.Use
	trackThunk    // its parameter is the size of a load, or with storeOnly of a store
	fillThunk     // marks as many bytes of a frame as its parameter says
	frameThunk    // has the runtime mark rdx bytes; its parameter is a ShadowOp's Bits
	codeThunk     // checks invalidation; its parameter is a size, or 0 for all of memory
)

type thunkVariant uint8

const (
	keepsFlags     thunkVariant = 1 << iota
	mayDescend                  // the direction flag may be set
	threadRelative              // the address is an offset from fs
	counted                     // there is no access if rcx is zero
	withPools                   // bytes may be hidden
	writes                      // of a codeThunk, whose size is also that of an element if it is counted
)

var thunkKinds = [...]struct {
	name  string
	exact abi.Entry
}{
	spanThunk:       {name: "span"},
	plainThunk:      {"plain", abi.CheckPlain},
	maskedThunk:     {"masked", abi.CheckMasked},
	broadcastThunk:  {"broadcast", abi.CheckBroadcast},
	compressedThunk: {"compressed", abi.CheckCompressed},
	gatheredThunk:   {"gathered", abi.CheckGathered},
	bitStringThunk:  {"bits", abi.CheckBitString},
	repeatedThunk:   {"repeated", abi.CheckRepeated},
	alignedThunk:    {"aligned", abi.Misaligned},
	trackThunk:      {name: "track"},
	fillThunk:       {name: "fill"},
	frameThunk:      {name: "frame"},
	codeThunk:       {name: "code"},
}

func newThunk(kind thunkKind, variant thunkVariant, parameter uint64) Thunk {
	return Thunk(kind)<<56 | Thunk(variant)<<48 | Thunk(parameter)
}

func (t Thunk) kind() thunkKind        { return thunkKind(t >> 56) }
func (t Thunk) is(v thunkVariant) bool { return thunkVariant(t>>48)&v != 0 }
func (t Thunk) use() abi.Use           { return abi.Use(t) }
func (t Thunk) repeat() abi.Repeat     { return abi.Repeat(t >> 32) }
func (t Thunk) demand() int64          { return int64(uint8(t >> 32)) }
func (t Thunk) leaf() abi.Entry {
	if t.is(withPools) {
		return abi.Accessible
	}
	return abi.Addressable
}

func (t Thunk) symbol() asm.Symbol { return asm.Keyed("thunk", x86.Addr(t)) }

// thunkPops is what a thunk pops after its return address.
const thunkPops = 8 + redZone

// thunkRow is a thunk's first unwind row. Its frame includes what it pops, so that the caller has
// the same row on both sides of the return address. Unwinders rely on that: libunwind caches one
// row for an address, whether a signal has stopped there or a callee will return there.
func thunkRow() unwind.Row {
	row := unwind.EntryRow()
	row.CFA.Offset += thunkPops
	row.Regs[unwind.RIP].Offset -= thunkPops
	row.Regs[unwind.RAX] = unwind.Rule{Kind: unwind.Offset, Offset: -thunkPops}
	return row
}

// callThunk calls a thunk on the address of m.
func (c *code) callThunk(thunk Thunk, m x86.Mem) {
	c.prepareThunk(func() { c.Lea(asm.R64(x86.RAX), c.addressOf(m)) }, thunk)
}

// addressOf returns the operand with which lea computes the address of an original access.
func (c *code) addressOf(m x86.Mem) asm.Operand {
	if m.Base == x86.RIP {
		return asm.At(c.Abs(x86.Addr(m.Disp)).Expr())
	}
	return asm.Ptr(c.rebased(m, 0))
}

func (c *code) prepareThunk(loadOperands func(), thunk Thunk) {
	c.lower(redZone)
	c.push(x86.RAX)
	loadOperands()
	c.call(abi.OwnCall, thunkPops, func() { c.Call(c.Extern(thunk.symbol())) })
	c.thunks = append(c.thunks, thunk)
}

// thunk emits a thunk: a quick question to the allocator's metadata, and if the answer is no, the
// runtime's exact check.
func (c *code) thunk(t Thunk) {
	c.Align(16)
	c.begin(nil, fmt.Sprintf("hoist.check.%s.%x", thunkKinds[t.kind()].name, uint64(t)<<8>>8))
	c.pieces[len(c.pieces)-1].isThunk = true
	c.Global(t.symbol())
	c.at(0, 0)
	if t.is(keepsFlags) {
		c.Pushf()
		c.at(0, 8)
	}
	done, exact := c.NewLabel(), c.NewLabel()
	shift := c.shift
	switch {
	case t.kind() == trackThunk:
		c.track(t, done)
	case t.kind() == fillThunk:
		c.fill(int32(t))
	case t.kind() == frameThunk:
		c.push(x86.RCX)
		c.Mov(asm.R32(x86.RCX), asm.Imm(int64(uint32(t))))
		c.callRuntime(abi.MarkFrame)
		c.pop(x86.RCX)
	case t.kind() == codeThunk:
		c.touchCode(t, done)
	case t.kind() == alignedThunk:
		c.filterAligned(t, done)
		c.Jmp(exact)
	case !c.filter(t):
		c.Jmp(exact)
	case t.kind() != spanThunk:
		c.Jcc(x86.CondE, exact)
	}
	c.Bind(done)
	if t.is(keepsFlags) {
		c.Popf()
		c.at(0, 0)
	}
	c.Mov(asm.R64(x86.RAX), c.pushed(-8))
	c.RetPop(thunkPops)

	if c.Bind(exact); thunkKinds[t.kind()].exact != "" {
		c.at(0, shift)
		c.exactCheck(t)
		c.Jmp(done)
	}
	c.end()
}

// filter sets ZF unless a span that holds the whole access is addressable. It returns false, and
// emits nothing, if the access has no such span.
func (c *code) filter(t Thunk) bool {
	rax, rbx := asm.R64(x86.RAX), asm.R64(x86.RBX)
	use := t.use()
	size, lanes := int64(use.Size()), int64(use.Lanes())
	switch t.kind() {
	case spanThunk:
		size = int64(uint32(t))
	case maskedThunk, compressedThunk:
		size *= lanes
	case gatheredThunk:
		if use&abi.WideIndexes != 0 {
			return false
		}
	case bitStringThunk:
		return false
	case repeatedThunk:
		if t.is(mayDescend) {
			return false
		}
	}

	saved := c.runtime.Leaf(t.leaf()).Clobbers
	if t.kind() == spanThunk {
		saved = saved.Without(x86.RAX)
	}
	if t.kind() == repeatedThunk {
		saved |= x86.Regs(x86.RCX, x86.RSI, x86.RDI)
	}
	frame := c.save(saved)
	switch t.kind() {
	case repeatedThunk:
		unsound := c.NewLabel()
		pointers := x86.Regs(x86.RSI, x86.RDI)
		if source, target := t.repeat().Pointers(); !source {
			pointers = pointers.Without(x86.RSI)
		} else if !target {
			pointers = pointers.Without(x86.RDI)
		}
		for pointer := range pointers.All() {
			c.Mov(rax, frame.of(pointer))
			c.Imul3(rbx, frame.of(x86.RCX), asm.Imm(size))
			c.callLeaf(t.leaf())
			c.Jcc(x86.CondE, unsound)
		}
		c.Bind(unsound)
	case gatheredThunk:
		// All that 32-bit indexes can reach: addressable only if it is well away from the heap.
		const reach = 8 << 31
		c.Mov(rbx, asm.Imm(reach))
		c.Sub(rax, rbx)
		c.Add(rbx, rbx)
		c.callLeaf(t.leaf())
	default:
		c.Mov(asm.R32(x86.RBX), asm.Imm(size))
		c.callLeaf(t.leaf())
	}
	c.popAll(saved)
	return true
}

func (c *code) exactCheck(t Thunk) {
	saved := x86.Regs(x86.RCX, x86.RDX, x86.RBX)
	c.pushAll(saved)
	switch t.kind() {
	case repeatedThunk:
		c.Mov(asm.R64(x86.RBX), asm.R64(x86.RCX))
		c.Mov(asm.R32(x86.RDX), asm.Imm(int64(t.repeat())))
	case gatheredThunk:
		// Above the return address are what the thunk pops, the caller's rdx, and the indexes.
		c.Lea(asm.R64(x86.RBX), c.pushed(-(8 + thunkPops + 8)))
	}
	c.Mov(asm.R32(x86.RCX), asm.Imm(int64(t.use())))
	c.callRuntime(thunkKinds[t.kind()].exact)
	c.popAll(saved)
}

// savedRegs finds registers on the stack after save.
type savedRegs struct {
	c     *code
	regs  x86.RegSet
	shift int32
}

func (c *code) save(regs x86.RegSet) savedRegs {
	s := savedRegs{c, regs, c.shift}
	c.pushAll(regs)
	return s
}

// shiftOf returns the shift just after a register was pushed.
func (s savedRegs) shiftOf(r x86.Reg) int32 { return s.shift + 8*int32((s.regs&(1<<r-1)).Len()+1) }

func (s savedRegs) of(r x86.Reg) asm.Operand { return s.c.pushed(s.shiftOf(r)) }
