package emit

import (
	"hoist/abi"
	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// hook emits the hook at a block, if it has one.
func (e *Emitter) hook(b cfg.BlockID) {
	if len(e.Hooks.At) == 0 {
		return
	}
	addr := e.fn.BlockAddr(b)
	h, hooked := e.Hooks.At[addr]
	if !hooked || e.fn.EntryAt(b) == nil {
		return
	}
	body := e.entryLabel(b)
	e.at(addr, 0)
	e.Global(EntrySymbol(addr))
	switch h.Kind {
	case hooks.Replaced:
		if h.Entry == abi.Realloc || h.Entry == abi.ReallocToEmpty {
			e.mallocIfNull(addr)
		}
		e.callRuntime(h.Entry)
		e.Ret()
	case hooks.Preceded:
		e.callRuntime(h.Entry)
		e.Test(asm.R64(x86.RAX), asm.R64(x86.RAX))
		e.Jcc(x86.CondE, body)
		e.Ret()
	case hooks.Substituted:
		e.Jmp(e.destination(h.Targets[0]))
	case hooks.Offered:
		e.Mov(asm.R32(x86.RAX), asm.Imm(int64(h.Shape)))
		e.Mov(asm.R64(x86.R11), asm.Ptr(x86.Mem{Seg: x86.FS}))
		e.callRuntime(abi.Offer)
		e.Test(asm.R64(x86.R11), asm.R64(x86.R11))
		e.Jcc(x86.CondNE, body)
		e.Ret()
	case hooks.ByContract:
		e.checkCall(h.Contract, body)
	case hooks.Adjusted:
		e.callRuntime(h.Entry)
	case hooks.Resolver:
		e.resolveToChecks(h.Contract, h.Targets, body)
	}
}

// mallocIfNull serves realloc(NULL, n). Its frame is one byte into realloc, by which suppressions
// know that Valgrind calls it malloc.
func (e *Emitter) mallocIfNull(realloc x86.Addr) {
	resizes := e.NewLabel()
	e.Test(asm.R64(x86.RDI), asm.R64(x86.RDI))
	e.Jcc(x86.CondNE, resizes)
	e.Mov(asm.R64(x86.RDI), asm.R64(x86.RSI))
	e.at(realloc+1, 0)
	e.callRuntime(abi.Malloc)
	e.Ret()
	e.at(realloc, 0)
	e.Bind(resizes)
}
