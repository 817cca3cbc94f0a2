package rtlink

import (
	"maps"
	"slices"
	"strings"
	"syscall"

	"hoist/internal/sys"
	"hoist/translate/rtlink/extract"
	"hoist/x86"
	"hoist/x86/asm"
)

// The routines here take their arguments as Go does, in rax, rbx, rcx, rdi, rsi, r8 and r9, and
// may overwrite every register but r14 and xmm15.

var (
	rax, rbx, rcx, rdx = asm.R64(x86.RAX), asm.R64(x86.RBX), asm.R64(x86.RCX), asm.R64(x86.RDX)
	rsi, rdi, rbp, rsp = asm.R64(x86.RSI), asm.R64(x86.RDI), asm.R64(x86.RBP), asm.R64(x86.RSP)
)

var routines = map[string]func(*builder){
	"syscall.RawSyscall6":          (*builder).rawSyscall,
	"runtime.memmove":              (*builder).memmove,
	"runtime.memequal":             (*builder).memequal,
	"runtime.memclrNoHeapPointers": (*builder).memclr,
	"hoist/internal/sys.Fill":      (*builder).fill,
	"hoist/internal/sys.CallC":     (*builder).callC,
	"hoist/internal/sys.Clone":     (*builder).clone,
	"hoist/internal/sys.Prefetch":  (*builder).prefetch,

	"hoist/internal/sys.ThreadPointer": (*builder).threadPointer,
}

// These variables of the runtime hold the addresses of thunks.
var thunkPointers = map[string]string{
	extract.Package + "/signals.FaultHandler": faultHandlerThunk,
	extract.Package + "/signals.SignalReturn": signalReturnThunk,
	extract.Package + "/track.TrackedReturn":  trackedReturnThunk,
	extract.Package + "/process.VDSOStubs":    vdsoStubTable,

	extract.Package + "/debugger.ListChangedStub": listChangedStub,
	extract.Package + "/debugger.ReportStub":      reportStub,
	extract.Package + "/debugger.AbortStub":       abortStub,
}

// isTrap recognises calls that are never made: the stack check always passes, and the other checks
// of Go's that cannot be turned off guard against what the runtime never does.
func isTrap(name string) bool {
	return strings.HasPrefix(name, "runtime.morestack") || strings.HasPrefix(name, "runtime.panic")
}

func isSupplied(name string) bool {
	return routines[name] != nil || thunkPointers[name] != "" || isTrap(name)
}

func (b *builder) supply(object *extract.Object) {
	for _, name := range slices.Sorted(maps.Keys(routines)) {
		b.function(name)
		routines[name](b)
	}
	b.debuggerStubs()
	b.function("hoist.unreachable")
	traps := map[string]bool{}
	for _, symbol := range object.Symbols {
		for _, r := range symbol.Relocs {
			if isTrap(r.Target) && !traps[r.Target] {
				traps[r.Target] = true
				b.Global(asm.Named(r.Target))
			}
		}
	}
	b.Ud2()
	b.Section(constantSection)
	b.AlignData(8)
	for _, name := range slices.Sorted(maps.Keys(thunkPointers)) {
		b.Global(asm.Named(name))
		b.Data64(b.symbol(thunkPointers[name]).Expr())
	}
}

// rawSyscall holds sys.CallMark only during the call, so that no stale copy can mark one of the program's.
func (b *builder) rawSyscall() {
	unmarked, succeeded, r9 := b.NewLabel(), b.NewLabel(), asm.R64(x86.R9)
	b.Test(rax, rax)
	b.Jcc(x86.CondNS, unmarked)
	b.Mov(asm.R32(x86.RAX), asm.R32(x86.RAX))
	b.Mov(r9, asm.Imm(sys.CallMark<<32))
	b.Bind(unmarked)
	b.Mov(asm.R64(x86.R10), rsi)
	b.Mov(rdx, rdi)
	b.Mov(rsi, rcx)
	b.Mov(rdi, rbx)
	b.Syscall()
	b.Xor(r9, r9)
	b.Xor(rcx, rcx)
	b.Cmp(rax, asm.Imm(-4095))
	b.Jcc(x86.CondB, succeeded)
	b.Sub(rcx, rax)
	b.Bind(succeeded)
	b.Ret()
}

// clone keeps its return address in a register, since a child that shares the stack overwrites it.
func (b *builder) clone() {
	r9 := asm.R64(x86.R9)
	b.Mov(rbx, onStack(0))
	b.Mov(rdi, rax)
	b.Xor(rsi, rsi)
	b.Mov(r9, asm.Imm(sys.CallMark<<32))
	b.Mov(rax, asm.Imm(syscall.SYS_CLONE))
	b.Syscall()
	b.Xor(r9, r9)
	b.Mov(onStack(0), rbx)
	b.Ret()
}

// cover emits a routine that does something to each of n bytes, and returns: by pieces, which may overlap,
// from the last down. For a long span it falls through instead, to a string instruction. Those take some 80 cycles to start.
func (b *builder) cover(n x86.Reg, piece func(size int, at func(base x86.Reg) asm.Operand)) {
	const stringThreshold = 1536
	count, long := asm.R64(n), b.NewLabel()
	b.Cmp(count, asm.Imm(stringThreshold))
	b.Jcc(x86.CondA, long)
	for _, size := range []int{16, 4, 1} {
		shorter := b.NewLabel()
		b.Sub(count, asm.Imm(int64(size)))
		b.Jcc(x86.CondB, shorter)
		loop := b.Here()
		piece(size, func(base x86.Reg) asm.Operand { return asm.Ptr(x86.Mem{Base: base, Index: n, Scale: 1}) })
		b.Sub(count, asm.Imm(int64(size)))
		b.Jcc(x86.CondA, loop)
		piece(size, func(base x86.Reg) asm.Operand { return asm.Ptr(asm.Base(base, 0)) })
		b.Ret()
		b.Bind(shorter)
		b.Add(count, asm.Imm(int64(size)))
	}
	b.Ret()
	b.Bind(long)
}

// movePiece moves 16 bytes to or from xmm0, or fewer to or from rdx.
func (b *builder) movePiece(size int, memory asm.Operand, loads bool) {
	move, register := b.Mov, asm.R8(x86.RDX)
	switch size {
	case 16:
		move, register = b.Movups, asm.XMM(x86.V0)
	case 4:
		register = asm.R32(x86.RDX)
	}
	if loads {
		move(register, memory)
	} else {
		move(memory, register)
	}
}

// memmove serves because the runtime never copies between overlapping ranges.
func (b *builder) memmove() {
	b.cover(x86.RCX, func(size int, at func(x86.Reg) asm.Operand) {
		b.movePiece(size, at(x86.RBX), true)
		b.movePiece(size, at(x86.RAX), false)
	})
	b.Mov(rdi, rax)
	b.Mov(rsi, rbx)
	b.RepMovsb()
	b.Ret()
}

func (b *builder) memequal() {
	done := b.NewLabel()
	loop := b.Here()
	b.Test(rcx, rcx)
	b.Jcc(x86.CondE, done)
	b.Dec(rcx)
	b.Mov(asm.R8(x86.RDX), asm.Ptr(x86.Mem{Base: x86.RAX, Index: x86.RCX, Scale: 1}))
	b.Cmp(asm.R8(x86.RDX), asm.Ptr(x86.Mem{Base: x86.RBX, Index: x86.RCX, Scale: 1}))
	b.Jcc(x86.CondE, loop)
	b.Bind(done)
	b.Setcc(x86.CondE, asm.R8(x86.RAX))
	b.Ret()
}

func (b *builder) memclr() {
	b.Xor(rcx, rcx)
	b.fill()
}

func (b *builder) fill() {
	b.Movzx(asm.R32(x86.RCX), asm.R8(x86.RCX))
	b.Mov(rdx, asm.Imm(0x0101_0101_0101_0101))
	b.Imul(rdx, rcx)
	b.Movq(asm.XMM(x86.V0), rdx)
	b.Punpcklqdq(asm.XMM(x86.V0), asm.XMM(x86.V0))
	b.cover(x86.RBX, func(size int, at func(x86.Reg) asm.Operand) { b.movePiece(size, at(x86.RAX), false) })
	b.Mov(rdi, rax)
	b.Mov(rax, rcx)
	b.Mov(rcx, rbx)
	b.RepStosb()
	b.Ret()
}

// callC aligns the stack as C expects, which Go does not.
func (b *builder) callC() {
	aligned := b.NewLabel()
	call := func() {
		b.CallIndirect(rax)
		b.Xorps(asm.XMM(x86.V15), asm.XMM(x86.V15))
	}
	b.Mov(rdx, rdi)
	b.Mov(rdi, rbx)
	b.Xchg(rsi, rcx)
	b.Test(asm.R32(x86.RSP), asm.Imm(8))
	b.Jcc(x86.CondE, aligned)
	b.Sub(rsp, asm.Imm(8))
	call()
	b.Add(rsp, asm.Imm(8))
	b.Ret()
	b.Bind(aligned)
	call()
	b.Ret()
}

func (b *builder) threadPointer() {
	b.Mov(rax, asm.Ptr(x86.Mem{Seg: x86.FS}))
	b.Ret()
}

func (b *builder) prefetch() {
	b.prefetchAt(x86.RAX, x86.RBX)
	b.Ret()
}

func (b *builder) prefetchAt(pointers ...x86.Reg) {
	for _, r := range pointers {
		b.Prefetchw(asm.Byte(asm.Base(r, 0)))
	}
}
