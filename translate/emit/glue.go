package emit

import (
	"unsafe"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/asm"
)

// Symbols of a program's start-up code. Glue exports the first, and the linker's user defines the second.
var (
	StartSymbol  = asm.Named("start")
	HeaderSymbol = asm.Named("header")
)

// Glue emits what a module's functions share: the thunks, the runtime's addresses, and for a
// program the code that the kernel starts.
func (e *Emitter) Glue(thunks []Thunk, steps []Step, isProgram bool) (*Unit, error) {
	e.reset(asm.Named("glue"))
	for _, thunk := range thunks {
		e.thunk(thunk)
	}
	if isProgram {
		e.start()
	}
	if e.HasHarness {
		e.harnessLoop()
	}
	if e.Hooks.GoSyscall != 0 {
		e.goSyscall(e.Hooks.GoSyscall)
	}
	if e.Hooks.GoExit != 0 {
		e.goExit(e.Hooks.GoExit)
	}
	if e.Definedness != memcheck.IgnoreUndefined {
		e.shadowTables(steps)
	}
	e.Section(Slots)
	e.AlignData(8)
	for _, entry := range rtlink.Entries() {
		e.Global(slotSymbol(entry))
		e.Data64(asm.Const(int64(e.runtime.Addr(entry))))
	}
	return e.finish()
}

// start boots the runtime, which has not filled the slots yet.
func (c *code) start() {
	c.begin(nil, "hoist.start")
	c.Global(StartSymbol)
	c.at(0, 0)
	rax, boot, header := asm.R64(x86.RAX), asm.R64(x86.RCX), c.Extern(HeaderSymbol)
	c.Lea(rax, asm.At(header.Expr()))
	c.Mov(asm.R64(x86.RBX), asm.R64(x86.RSP))
	c.Lea(boot, asm.At(header.Plus(int64(c.runtime.Addr(abi.Boot)))))
	c.Add(boot, asm.At(header.Plus(int64(unsafe.Offsetof(abi.Header{}.Runtime)))))
	c.Sub(boot, asm.At(header.Plus(int64(unsafe.Offsetof(abi.Header{}.Self)))))
	c.call(abi.OwnCall, 0, func() { c.CallIndirect(boot) })
	c.Mov(asm.R64(x86.RSP), asm.R64(x86.RBX))
	for r := range x86.GPRs.Without(x86.RAX).Without(x86.RSP).All() {
		c.Xor(asm.R32(r), asm.R32(r))
	}
	c.JmpIndirect(rax)
	c.end()
}
