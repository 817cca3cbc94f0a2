package emit

import (
	"hoist/abi"
	"hoist/memcheck"
	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// destination returns where to go for original code outside the function, or for a call of it.
// Code with no translation runs as it is, which is always safe, since the stack is the same.
func (e *Emitter) destination(addr x86.Addr) asm.Label {
	fn := e.Program.FuncAt(addr)
	if fn == nil || !e.Translated[fn.ID] {
		return e.Abs(addr)
	}
	if b := fn.BlockAt(addr); b == cfg.NoBlock || fn.EntryAt(b) == nil {
		return e.Abs(addr)
	}
	// Where one string function continues in another, the first one's contract covers both.
	if e.Hooks.At[addr].Kind == hooks.ByContract && e.Hooks.ByContract(e.fn) &&
		(e.Definedness == memcheck.IgnoreUndefined || e.Hooks.Copies(e.fn) == e.Hooks.At[addr].Contract.Copies()) {
		return e.Extern(bodySymbol(addr))
	}
	return e.Extern(EntrySymbol(addr))
}

// throughSlot returns the GOT slot of a PLT stub. Going through it directly spares the stub's
// jump, which pays for the jump at the callee's original entry.
func (e *Emitter) throughSlot(addr x86.Addr) (asm.Operand, bool) {
	if stub := e.Program.StubAt(addr); stub != nil {
		return asm.At(e.Abs(stub.Slot).Expr()).Sized(8), true
	}
	return asm.Operand{}, false
}

func (e *Emitter) directCall(in *x86.Inst) {
	if e.readsPC(in) {
		// The program counter must have its original value.
		e.mark(abi.Rewritten)
		e.clearRedZone()
		e.push(x86.RAX)
		e.Lea(asm.R64(x86.RAX), asm.At(e.Abs(in.End()).Expr()))
		e.Mov(e.pushed(8), asm.R64(x86.RAX))
		e.pop(x86.RAX)
		e.lower(8 - redZone)
		return
	}
	e.call(abi.Call, 0, func() {
		if slot, isStub := e.throughSlot(in.Target()); isStub {
			e.CallIndirect(slot)
		} else {
			e.Call(e.destination(in.Target()))
		}
	})
}

// readsPC recognises a call of the next instruction, which pops the address.
func (e *Emitter) readsPC(call *x86.Inst) bool {
	if call.Flow != x86.Call || call.Target() != call.End() {
		return false
	}
	in, err := x86.Decode(e.Program.Image.At(call.End()), call.End())
	return err == nil && in.Op == x86.POP
}

func (e *Emitter) branch(b cfg.BlockID, in *x86.Inst) {
	var target asm.Label
	switch taken := e.fn.Blocks[b].Taken; {
	case e.countersOf(b).Taken != 0:
		target = e.countedBranch(b, in)
	case taken == cfg.NoBlock:
		if slot, isStub := e.throughSlot(in.Target()); isStub && in.Flow == x86.Jump && e.current != e.tracking {
			e.mark(abi.Rewritten)
			e.JmpIndirect(slot)
			return
		}
		target = e.leaveFor(in.Target())
	case in.Flow == x86.Branch && len(e.guardsAt(e.fn.Blocks[taken].First, b))+len(e.boundsAt(e.fn.Blocks[taken].First, b)) > 0:
		target = e.later(&e.detours, func() { e.Jmp(e.crossEdge(b, taken)) })
	default:
		target = e.crossEdge(b, taken)
	}
	e.mark(abi.Rewritten)
	if in.Flow == x86.Branch && in.Reads.Has(x86.RCX) {
		// The prefixes count here: 67 chooses ecx, and on AMD's processors F2 and F3 choose the condition.
		e.Bytes(e.Program.Image.At(in.Addr)[:in.RelOff-1])
	}
	switch in.Op {
	case x86.JCC:
		e.Jcc(in.Cond, target)
	case x86.JRCXZ, x86.JECXZ:
		e.Jrcxz(target)
	case x86.LOOP:
		e.Loop(target)
	case x86.LOOPE:
		e.Loope(target)
	case x86.LOOPNE:
		e.Loopne(target)
	case x86.XBEGIN:
		e.Xbegin(target)
	default:
		e.Jmp(target)
	}
}

// crossEdge emits the bounds and guards of an edge, and returns where the edge leads.
func (e *Emitter) crossEdge(from, to cfg.BlockID) asm.Label {
	first := e.fn.Blocks[to].First
	e.checkBounds(first, from)
	e.guardGroup(e.guardsAt(first, from), first)
	return e.blockLabel(e.current, to)
}

// fallThrough ends a block whose last instruction may not have left it.
func (e *Emitter) fallThrough(b cfg.BlockID) {
	block := &e.fn.Blocks[b]
	if block.Next == 0 {
		return
	}
	if e.part.Contains(block.Next) {
		e.at(block.Next, 0)
	} else {
		e.at(e.origin, 0)
	}
	if e.countEdge(e.countersOf(b).Fall, block.Fall); block.Fall == cfg.NoBlock {
		e.Jmp(e.leaveFor(block.Next))
		return
	}
	target := e.crossEdge(b, block.Fall)
	if block.Fall != b+1 || block.Fall == e.part.EndBlock || e.Hooks.Has(block.Next) || target != e.current.arrivals[block.End] {
		e.Jmp(target)
	}
}

// systemCall lets the runtime see a system call first, unless it is known to be of no interest.
func (e *Emitter) systemCall(id cfg.InstID) {
	done := e.NewLabel()
	e.mark(abi.Rewritten)
	number, known := e.fn.SyscallNumber(id)
	isHooked := !known || abi.Intercepts(number)
	if isHooked {
		e.clearRedZone()
		e.callRuntime(abi.Syscall)
		e.lower(-redZone)
		e.Jrcxz(done)
		if !known || abi.MayStartThread(number) {
			e.Loop(e.later(&e.stubs, func() { e.startThread(done) }))
		}
	}
	e.Syscall()
	e.Bind(done)
	if e.Definedness != memcheck.IgnoreUndefined && isHooked {
		e.at(e.origin, 0)
		e.clearRedZone()
		e.callRuntime(abi.AfterSyscall)
		e.lower(-redZone)
	}
}

// startThread makes a system call that starts a thread, and shows the new thread to the runtime.
func (e *Emitter) startThread(done asm.Label) {
	child := e.NewLabel()
	e.Syscall()
	e.Mov(asm.R64(x86.RCX), asm.R64(x86.RAX))
	e.Jrcxz(child)
	e.Jmp(done)
	e.Bind(child)
	e.clearRedZone()
	e.callRuntime(abi.StartThread)
	e.lower(-redZone)
	e.Jmp(done)
}
