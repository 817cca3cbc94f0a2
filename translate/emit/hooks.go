package emit

import (
	"hoist/abi"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

type hookKind uint8

const (
	replaced   hookKind = iota // by the runtime's function
	preceded                   // by the runtime's function, which may leave the work to the original
	offered                    // to the runtime, with a description of its arguments
	byContract                 // the call is checked, and the body is not
	adjusted                   // the runtime changes the arguments first
	resolver                   // of an IFUNC, whose calls are checked on their way to an implementation
)

type hook struct {
	kind     hookKind
	entry    rtlink.Entry
	contract abi.Contract
	shape    abi.Shape
	targets  []x86.Addr // a resolver's implementations
}

// Hooks lists the functions of a module that the runtime takes over or checks by contract.
// The zero value has none.
type Hooks struct {
	at        map[x86.Addr]hook
	unchecked map[cfg.FuncID]bool
}

func (h *Hooks) add(addr x86.Addr, k hook) {
	if h.at == nil {
		h.at, h.unchecked = map[x86.Addr]hook{}, map[cfg.FuncID]bool{}
	}
	h.at[addr] = k
}

// Replace makes an entry of the runtime stand in for the C function at addr.
func (h *Hooks) Replace(addr x86.Addr, entry rtlink.Entry) {
	h.add(addr, hook{kind: replaced, entry: entry})
}

// Precede makes an entry of the runtime run first, and the function at addr only if that returns 0.
func (h *Hooks) Precede(addr x86.Addr, entry rtlink.Entry) {
	h.add(addr, hook{kind: preceded, entry: entry})
}

// Adjust lets an entry of the runtime change the arguments of the function at addr.
func (h *Hooks) Adjust(addr x86.Addr, entry rtlink.Entry) {
	h.add(addr, hook{kind: adjusted, entry: entry})
}

// Offer lets the runtime serve those calls of an allocator's function at addr that concern its heap.
func (h *Hooks) Offer(addr x86.Addr, shape abi.Shape) {
	h.add(addr, hook{kind: offered, shape: shape})
}

// CheckByContract checks the calls of the string function at addr. Its code, which is in the given
// functions, goes unchecked.
func (h *Hooks) CheckByContract(addr x86.Addr, contract abi.Contract, code []*cfg.Func) {
	h.add(addr, hook{kind: byContract, contract: contract})
	for _, fn := range code {
		h.unchecked[fn.ID] = true
	}
}

// CheckResolved checks the calls that go through the IFUNC at addr by a contract of their own, in
// place of the one that each implementation must already have.
func (h *Hooks) CheckResolved(addr x86.Addr, contract abi.Contract, implementations []x86.Addr) {
	h.add(addr, hook{kind: resolver, contract: contract, targets: implementations})
}

// Has reports whether a hook stands at addr.
func (h *Hooks) Has(addr x86.Addr) bool {
	_, hooked := h.at[addr]
	return hooked
}

// Replaces reports whether the hook at addr belongs to the allocator, and so must never be passed by.
func (h *Hooks) Replaces(addr x86.Addr) bool { return h.Has(addr) && h.at[addr].kind < byContract }

// Unchecked reports whether a function is part of a string function.
func (h *Hooks) Unchecked(fn *cfg.Func) bool { return h.unchecked[fn.ID] }

// hook emits the hook at a block, if it has one.
func (e *Emitter) hook(b cfg.BlockID) {
	if len(e.Hooks.at) == 0 {
		return
	}
	addr := e.fn.BlockAddr(b)
	h, hooked := e.Hooks.at[addr]
	if !hooked || e.fn.EntryAt(b) == nil {
		return
	}
	body := e.entryLabel(b)
	e.at(addr, 0)
	e.Global(EntrySymbol(addr))
	switch h.kind {
	case replaced:
		if h.entry == rtlink.Realloc || h.entry == rtlink.ReallocToEmpty {
			e.mallocIfNull(addr)
		}
		e.callRuntime(h.entry)
		e.Ret()
	case preceded:
		e.callRuntime(h.entry)
		e.Test(asm.R64(x86.RAX), asm.R64(x86.RAX))
		e.Jcc(x86.CondE, body)
		e.Ret()
	case offered:
		e.Mov(asm.R32(x86.RAX), asm.Imm(int64(h.shape)))
		e.Mov(asm.R64(x86.R11), asm.Ptr(x86.Mem{Seg: x86.FS}))
		e.callRuntime(rtlink.Offer)
		e.Test(asm.R64(x86.R11), asm.R64(x86.R11))
		e.Jcc(x86.CondNE, body)
		e.Ret()
	case byContract:
		e.checkCall(h.contract, body)
	case adjusted:
		e.callRuntime(h.entry)
	case resolver:
		e.resolveToChecks(h.contract, h.targets, body)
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
	e.callRuntime(rtlink.Malloc)
	e.Ret()
	e.at(realloc, 0)
	e.Bind(resizes)
}
