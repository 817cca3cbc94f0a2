package rtlink

import (
	"fmt"
	"slices"
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/translate/rtlink/extract"
	"hoist/x86"
	"hoist/x86/asm"
)

const (
	faultHandlerThunk  = "hoist.faultHandler"
	signalReturnThunk  = "hoist.signalReturn"
	trackedReturnThunk = "hoist.trackedReturn"
	signalFrame        = "hoist.signalFrame"
	goroutineStandIn   = "hoist.goroutine"

	// spillSpace is what a Go function may use of its caller's frame: a slot for each argument.
	spillSpace = 9 * 8
	// savedSPDepth is how far below the return address a self.Regs has rsp.
	savedSPDepth = 13 * 8
)

func thunkName(e abi.Entry) string { return "hoist.enter." + string(e) }

func (b *builder) thunks(object *extract.Object) error {
	// Go checks the stack against a limit that it finds through r14. A zero limit always passes.
	b.Section(zeroedSection)
	b.AlignData(64)
	b.Global(asm.Named(goroutineStandIn))
	b.Reserve(64)

	for _, entry := range Entries() {
		switch kind := conventions[entry]; kind {
		case replacesC, precedesC:
			b.function(thunkName(entry))
			if err := b.tryQuickly(object, entry); err != nil {
				return err
			}
			b.fromC(entry, kind)
		case preservesAll, frequent:
			b.function(thunkName(entry))
			b.fromAnywhere(entry, kind)
		}
	}

	b.function(faultHandlerThunk)
	handled := b.NewLabel()
	b.Call(b.symbol(thunkName(abi.Fault)))
	b.Test(rax, rax)
	b.Jcc(x86.CondE, handled)
	b.JmpIndirect(rax)
	b.Bind(handled)
	b.Ret()

	// An unwinder looks up the byte before a return address.
	b.function(signalFrame)
	b.Bytes([]byte{0x90})
	b.Global(asm.Named(trackedReturnThunk))
	b.Call(b.symbol(thunkName(abi.AfterHandler)))
	b.Global(asm.Named(signalReturnThunk))
	b.Mov(rax, asm.Imm(syscall.SYS_RT_SIGRETURN))
	b.Syscall()
	return nil
}

func (b *builder) callGo(entry abi.Entry) {
	b.Lea(asm.R64(x86.R14), asm.At(b.symbol(goroutineStandIn).Expr()))
	b.Xorps(asm.XMM(x86.V15), asm.XMM(x86.V15))
	b.Call(b.symbol(goName(entry)))
}

func onStack(offset int) asm.Operand { return asm.Ptr(asm.Base(x86.RSP, int64(offset))) }

// Of the registers that C preserves, Go itself preserves only rbp.
var calleeSaved, arguments = []x86.Reg{x86.RBX, x86.R12, x86.R13, x86.R14, x86.R15}, []x86.Reg{x86.RDI, x86.RSI, x86.RDX}

func (b *builder) pushAll(regs []x86.Reg) {
	for _, r := range regs {
		b.Push(asm.R64(r))
	}
}

func (b *builder) popAll(regs []x86.Reg) {
	for _, r := range slices.Backward(regs) {
		b.Pop(asm.R64(r))
	}
}

// passCaller puts a self.Caller and the first two C arguments where Go takes them.
func (b *builder) passCaller(returnAddress int) {
	b.Mov(asm.R64(x86.R8), rsi)
	b.Mov(rsi, rdi)
	b.Mov(rax, onStack(returnAddress))
	b.Lea(rbx, onStack(returnAddress+8))
	b.Mov(rcx, rbp)
	b.Mov(rdi, asm.Ptr(x86.Mem{Seg: x86.FS}))
}

// tryQuickly calls an entry's fast path and returns its result, or falls through with the arguments unchanged.
func (b *builder) tryQuickly(object *extract.Object, entry abi.Entry) error {
	quick, exists := quickEntries[entry]
	if !exists {
		return nil
	}
	leaf, err := describeLeaf(object, goName(quick.leaf), 0)
	if err != nil {
		return fmt.Errorf("%s cannot be called as a leaf: %w", goName(quick.leaf), err)
	}
	saved := slices.DeleteFunc(slices.Clone(calleeSaved), func(r x86.Reg) bool { return !leaf.Clobbers.Has(r) })
	arguments, scratch := arguments[:quick.arguments], 0
	if leaf.Scratch != 0 {
		scratch = spillSpace
	}
	b.pushAll(saved)
	b.pushAll(arguments)
	if scratch != 0 {
		b.Sub(rsp, asm.Imm(spillSpace))
	}
	b.passCaller(scratch + 8*(len(saved)+len(arguments)))
	b.Xorps(asm.XMM(x86.V15), asm.XMM(x86.V15))
	b.Call(b.symbol(goName(quick.leaf)))
	declined := b.NewLabel()
	b.Test(rax, rax)
	b.Jcc(x86.CondE, declined)
	shadowed, prefetched := b.NewLabel(), b.NewLabel()
	if quick.allocates {
		// A loop over the block's cache lines would be mispredicted. This sequence covers up to five.
		b.prefetchAt(x86.RDI, x86.RBX, x86.RCX)
		b.Cmp(asm.At(b.symbol(extract.Package+"/shadow.Enabled").Expr()).Sized(1), asm.Imm(0))
		b.Jcc(x86.CondNE, shadowed)
		b.Bind(prefetched)
		for _, line := range []x86.Mem{asm.Base(x86.RBX, sys.CacheLine), asm.Base(x86.RCX, -sys.CacheLine), asm.Base(x86.RBX, 2*sys.CacheLine)} {
			b.Prefetchw(asm.Byte(line))
		}
	}
	b.Add(rsp, asm.Imm(int64(scratch+8*len(arguments))))
	b.popAll(saved)
	b.Ret()

	if quick.allocates {
		b.Bind(shadowed)
		b.Prefetchw(asm.Byte(x86.Mem{Seg: x86.GS, Base: x86.RBX}))
		b.Prefetchw(asm.Byte(x86.Mem{Seg: x86.GS, Base: x86.RCX}))
		b.Jmp(prefetched)
	}
	if b.Bind(declined); scratch != 0 {
		b.Add(rsp, asm.Imm(spillSpace))
	}
	b.popAll(arguments)
	b.popAll(saved)
	return nil
}

// fromC passes a self.Caller and then up to three C arguments.
func (b *builder) fromC(entry abi.Entry, kind convention) {
	saved := calleeSaved
	if kind == precedesC {
		saved = slices.Concat(saved, arguments)
	}
	b.pushAll(saved)
	b.Sub(rsp, asm.Imm(spillSpace))
	// An earlier entry may have left a self.Regs here. Package debugger must not take it for this one's.
	b.Mov(onStack(spillSpace+8*len(saved)-savedSPDepth).Sized(8), asm.Imm(0))
	b.Mov(asm.R64(x86.R9), rdx)
	b.passCaller(spillSpace + 8*len(saved))
	b.callGo(entry)
	failed := b.NewLabel()
	if kind == replacesC {
		b.Test(rbx, rbx)
		b.Jcc(x86.CondNE, failed)
	}
	done := b.Here()
	b.Add(rsp, asm.Imm(spillSpace))
	b.popAll(saved)
	b.Ret()

	if b.Bind(failed); kind == replacesC {
		b.Mov(rcx, asm.At(b.symbol(extract.Package+"/alloc.ErrnoLocation").Expr()))
		b.Jrcxz(done)
		b.Mov(asm.R64(x86.R12), rax)
		b.CallIndirect(rcx)
		b.Mov(asm.Ptr(asm.Base(x86.RAX, 0)), asm.R32(x86.RBX))
		b.Mov(rax, asm.R64(x86.R12))
		b.Jmp(done)
	}
}

// frequentVectors are the vector registers that a frequent entry may use.
var frequentVectors = x86.Regs(x86.V0, x86.V14, x86.V15)

// fromAnywhere builds a self.Regs on the stack, and passes it, and to a frequent entry the thread pointer too. Go
// uses only the low halves of the first sixteen vector registers, and leaves the upper halves alone.
func (b *builder) fromAnywhere(entry abi.Entry, kind convention) {
	const registers, overflowBit = 16, 11
	vectors := slices.Collect((x86.RegSet(1<<registers-1) << x86.V0).All())
	if kind == frequent {
		vectors = slices.Collect(frequentVectors.All())
	}
	frame := spillSpace + 16*len(vectors)
	flags, al, ax := 8*registers, asm.R8(x86.RAX), asm.R16(x86.RAX)
	if kind == frequent {
		b.Lea(rsp, onStack(-8))
	} else {
		b.Pushf()
		b.Cld()
	}
	for n := registers - 1; n >= 0; n-- {
		b.Push(asm.R64(x86.GPR(n)))
	}
	if kind == frequent { // pushf, cld and popf would each drain the pipeline
		b.Lahf()
		b.Setcc(x86.CondO, al)
		b.Shl(al, asm.Imm(overflowBit-8))
		b.Rol(ax, asm.Imm(8))
		b.Movzx(asm.R32(x86.RAX), ax)
		b.Mov(onStack(flags), rax)
	}
	b.Mov(rax, rsp)
	b.Sub(rsp, asm.Imm(int64(frame)))
	for i, r := range vectors {
		b.Movups(onStack(spillSpace+16*i), asm.XMM(r))
	}
	if kind == frequent {
		b.Mov(rbx, asm.Ptr(x86.Mem{Seg: x86.FS}))
	}
	b.callGo(entry)
	for i, r := range vectors {
		b.Movups(asm.XMM(r), onStack(spillSpace+16*i))
	}
	if kind == frequent {
		b.Mov(asm.R32(x86.RAX), onStack(frame+flags).Sized(4))
		b.Rol(ax, asm.Imm(8))
		b.Add(al, asm.Imm(0x7f)) // overflows unless al is 0
		b.Sahf()
	}
	b.Lea(rsp, onStack(frame))
	for n := range registers {
		if r := x86.GPR(n); r == x86.RSP {
			b.Lea(rsp, onStack(8))
		} else {
			b.Pop(asm.R64(r))
		}
	}
	if kind == frequent {
		b.Lea(rsp, onStack(8))
	} else {
		b.Popf()
	}
	b.Ret()
}
