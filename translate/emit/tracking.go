package emit

import (
	"bytes"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// The tracking copy calls the runtime before each instruction that can matter:
//
//	lea  rsp, [rsp-128]
//	push rax
//	lea  rax, [operand]  if it has a plain one
//	call track           returns here, or to the fast copy if all is defined again
//	nop  [site]          the distance to an abi.Site, which names a Step
//	...                  the other checks, and the instruction

// A Step is the bytes of a propagation.Step. The glue has one of each.
type Step string

func (s Step) symbol() asm.Symbol { return asm.Named(string(s)) }

// A Crossing is an abi.Crossing whose To is left to the linker.
type Crossing struct {
	asm.Location
	From x86.Addr
}

// A trackedSite is an abi.Site whose labels have no addresses yet.
type trackedSite struct {
	at              asm.Label
	live            x86.RegSet
	passed, watched uint32
	fields          [4]asm.Label // as they follow Watched
}

// trackingState is what the tracking copy of one function gathers.
type trackingState struct {
	step      propagation.Step
	interned  map[Step]Step
	steps     []Step // those that no earlier function of this Emitter has named
	sites     []trackedSite
	crossings map[x86.Addr]asm.Label
	// mayBeUndefined bounds the registers that the runtime takes as undefined, since the last site of the block.
	mayBeUndefined x86.RegSet
	variant        thunkVariant // of the function's thunks
	access         *x86.Access  // what the thunk is to test or clear at the current site, or nil
}

func (e *Emitter) newTrackingCopy() *funcCopy {
	c := &funcCopy{
		has: func(cfg.InstID) bool { return e.shadow != nil && e.shadow.Live != nil },
		startPart: func() {
			e.Section(Tracking)
			e.begin(e.part.FDE, "")
			if e.Definedness != memcheck.IgnoreUndefined && !e.Hooks.LoaderOnly() {
				e.trackHooks()
			}
		},
		startBlock: func(b cfg.BlockID) {
			e.arrive(b)
			e.track.mayBeUndefined = ^x86.RegSet(0)
			if entry := e.fn.EntryAt(b); entry != nil && !e.Hooks.Has(entry.Addr) {
				e.track.crossings[entry.Addr] = e.Here()
			}
		},
	}
	c.fallback, c.resume = c, c
	e.track.interned, e.track.crossings = map[Step]Step{}, map[x86.Addr]asm.Label{}
	return c
}

// trackHooks gives each hooked entry of the part a way in that requires its arguments.
func (e *Emitter) trackHooks() {
	for _, entry := range e.fn.Entries {
		if hook := e.Hooks.At[entry.Addr]; hook.Kind != 0 && e.part.Contains(entry.Addr) {
			e.at(entry.Addr, 0)
			e.track.crossings[entry.Addr] = e.Here()
			required := requiredArguments(hook)
			e.track.step = propagation.Step{Step: abi.Step{Propagation: abi.Enters, Reads: abi.SlotSet(required)}}
			e.showStep(required, 0, 0, 0)
			e.Jmp(e.Extern(EntrySymbol(entry.Addr)))
		}
	}
}

// requiredArguments returns the pointers and sizes that a hooked function takes.
func requiredArguments(hook hooks.Hook) x86.RegSet {
	if hook.Kind == hooks.ByContract {
		pointers, limit := stringsRead(hook.Contract)
		if hook.Contract.Copies() {
			pointers = x86.Regs(x86.RSI)
		}
		return pointers.With(x86.RDI).With(limit)
	}
	switch hook.Entry {
	case abi.Calloc, abi.Realloc, abi.ReallocToEmpty, abi.Memalign, abi.AlignedAlloc, abi.MuslAlignedAlloc:
		return x86.Regs(x86.RDI, x86.RSI)
	case abi.PosixMemalign:
		return x86.Regs(x86.RDI, x86.RSI, x86.RDX)
	case abi.Malloc, abi.Free, abi.New, abi.NewArray, abi.Delete, abi.DeleteArray, abi.DeleteSized, abi.DeleteArraySized:
		return x86.Regs(x86.RDI)
	}
	return 0
}

// describeStep sets the current step, and returns the address that its site needs, if any.
func (e *Emitter) describeStep(in *x86.Inst) asm.Label {
	step := &e.track.step
	propagation.Describe(step, in)
	if propagation.WithX87Place(step, in, e.Program.Image.At(in.Addr)); step.Traits&abi.FromImage != 0 {
		return e.Abs(x86.Addr(in.Mem.Disp))
	}
	return 0
}

// showInstruction shows an instruction that does not jump.
func (e *Emitter) showInstruction(id cfg.InstID, live x86.RegSet, resume asm.Label) {
	e.showStep(live, resume, e.describeStep(&e.fn.Insts[id]), 0)
}

// resumption returns where the tracking copy may go before an instruction, or 0.
func (e *Emitter) resumption(id cfg.InstID) asm.Label {
	switch {
	case e.shadow.Relies[id]:
	case e.plan.Points[id].Resume:
		return e.labelIn(e.copies[0].bodies, id)
	case e.hasExactCopy(id):
		return e.labelIn(e.copies[0].fallback.bodies, id)
	}
	return 0
}

// trackInstruction precedes an instruction of the tracking copy, and its checks.
func (e *Emitter) trackInstruction(b cfg.BlockID, id cfg.InstID) {
	in, t, step, live := &e.fn.Insts[id], &e.track, &e.track.step, e.shadow.Live[id]
	touched := propagation.Reads(in) | propagation.Writes(in)
	isIdle := in.Flow == x86.Next && !in.HasAccess() && in.Op != x86.SYSCALL && touched.Without(x86.RSP)&t.mayBeUndefined == 0
	if (isIdle || in.Op == x86.NOP || in.Flow == x86.Jump) && !e.mayTrack(id) {
		return
	}
	t.mayBeUndefined = live | propagation.Writes(in)
	addr, target := e.describeStep(in), asm.Label(0)
	switch {
	case in.Op == x86.JCC:
		step.Propagation = abi.Branches
		if pair, isPair := e.shadow.Pairs[id]; isPair {
			addr = e.describePair(pair, in.Cond)
		}
	case in.Flow == x86.Branch:
		step.Propagation = abi.Requires
	case in.Op == x86.SYSCALL:
		step.Propagation, step.Writes = abi.Invokes, abi.SlotSet(in.Writes)
	case in.Flow == x86.Return:
		step.Propagation = abi.Returns
	case in.Flow == x86.IndirectJump && e.tables.byLoad[id] == nil:
		step.Propagation = abi.Jumps
	case in.IsCall() && !e.readsPC(in):
		if in.Flow == x86.Call {
			addr, target = e.describeTarget(in.Target())
		}
		step.Propagation, step.Reads, step.Writes = abi.Calls, 0, abi.SlotSet(e.shadow.Kept[id])
		t.mayBeUndefined = ^x86.RegSet(0)
	case e.readsReturnAddress(id):
		step.Propagation = abi.Defines
	}
	isPlain := e.findPlainAccess(in)
	e.showStep(live, e.resumption(id), addr, target)
	site := &t.sites[len(t.sites)-1]
	if t.access, site.passed = nil, uint32(e.shadow.Passed[id]); isPlain {
		site.watched = uint32(touched | ^live)
	}
	if in.Op == x86.JCC {
		site.watched |= site.passed // for the tracker to count
	}
}

// findPlainAccess reports whether the thunk can serve the current step when all that it reads is defined, and sets the access.
func (e *Emitter) findPlainAccess(in *x86.Inst) bool {
	step := &e.track.step
	if step.Traits&abi.HasValues != 0 || step.Propagation > abi.Floats && step.Propagation != abi.Branches {
		return false
	}
	e.accesses = in.Accesses(e.accesses[:0])
	if len(e.accesses) == 0 {
		return true
	}
	a := &e.accesses[0]
	if len(e.accesses) > 1 || a.Shape != x86.Plain || a.Size > 2*xmmSize || a.Mem.Seg != x86.NoSeg || a.Mem.Addr32 || a.Mem.Base != x86.RIP && !fits32(2*a.Mem.Disp) {
		return false
	}
	e.track.access = a
	return true
}

// readsReturnAddress recognises a load that the plan takes as defined, whatever marks an earlier frame has left there.
func (e *Emitter) readsReturnAddress(id cfg.InstID) bool {
	first := e.firstAccess[id]
	return first < e.firstAccess[id+1] && e.plan.Accesses[first].Definedness.Reason == memcheck.ReasonConstant && e.plan.Accesses[first].Descriptor.Exact &&
		e.fn.Insts[id].Reads.Has(x86.RSP)
}

// describePair describes the second test of a pair, for the first one's branch.
func (e *Emitter) describePair(pair memcheck.Pair, cond x86.Cond) asm.Label {
	load, test := &e.fn.Insts[pair.Load], &e.fn.Insts[pair.Test]
	var second propagation.Step
	propagation.Describe(&second, test)
	addr, step := e.describeStep(load), &e.track.step
	loaded, source := step.Dst.Slot, step.A
	for _, o := range []*abi.Operand{&second.A, &second.B} {
		if load != test && o.IsRegister() && o.Slot == loaded {
			size := min(o.Size, source.Size)
			*o = source
			o.Size = size
		}
	}
	step.Propagation, step.Second, step.Cond = abi.Branches, second.Propagation, uint8(cond)|uint8(pair.Cond)<<4
	step.A, step.B, step.Imm, step.Width, step.Writes = second.A, second.B, second.Imm, test.Args[0].Size, 0
	step.Traits = step.Traits&^abi.SameSources | second.Traits&abi.SameSources
	return addr
}

// describeTarget makes the current step that of a direct call or jump, and returns the fields of its site.
func (e *Emitter) describeTarget(to x86.Addr) (addr, target asm.Label) {
	step := &e.track.step
	if stub := e.Program.StubAt(to); stub != nil {
		step.A, step.MemSize, step.Traits = abi.Operand{Place: abi.InMemory, Size: 8}, 8, abi.ReadsMemory|abi.FromImage
		return e.Abs(stub.Slot), 0
	}
	step.Traits = abi.IsDirect
	return e.Abs(to), e.destination(to)
}

// trackedCall makes a call whose site has chosen where it goes.
func (e *Emitter) trackedCall(b cfg.BlockID, id cfg.InstID) {
	in, block := &e.fn.Insts[id], &e.fn.Blocks[b]
	e.call(abi.Call, 0, func() { e.CallIndirect(asm.Qword(asm.Base(x86.RSP, -abi.CallTarget))) })
	if id == block.Last() && block.Exit == cfg.Stop {
		return
	}
	if e.shadow.Kept[id] != 0 {
		e.track.step = propagation.Step{Step: abi.Step{Propagation: abi.Returned}}
		e.showStep(^x86.RegSet(0), 0, 0, 0)
	}
	e.track.crossings[in.Addr+1] = e.Here()
}

// leaveFor returns where a jump to code outside the function leads from the current copy.
func (e *Emitter) leaveFor(to x86.Addr) asm.Label {
	if e.current != e.tracking {
		return e.destination(to)
	}
	return e.later(&e.detours, func() {
		e.track.step = propagation.Step{Step: abi.Step{Propagation: abi.Jumps}}
		addr, target := e.describeTarget(to)
		e.showStep(x86.AllRegs, 0, addr, target)
		e.Jmp(e.destination(to))
	})
}

// trackBinding precedes an indirect jump of the loader's.
func (e *Emitter) trackBinding(b cfg.BlockID, in *x86.Inst) {
	if e.shadow != nil && e.Hooks.LoaderOnly() && e.fn.Blocks[b].Exit != cfg.TableJump && in.Args[0].Kind == x86.KindReg {
		e.describeStep(in)
		e.track.step.Propagation = abi.Binds
		e.showStep(0, 0, 0, 0)
	}
}

// shadowTables emits the constants that a module's functions share.
func (e *Emitter) shadowTables(steps []Step) {
	e.Section(Tables)
	e.AlignData(xmmSize)
	e.Global(unwrittenSymbol)
	e.Bytes(bytes.Repeat([]byte{abi.Unwritten}, xmmSize))
	for _, step := range steps {
		e.AlignData(8)
		e.Global(step.symbol())
		e.Bytes([]byte(step))
	}
}

// startTracking prepares for a function.
func (e *Emitter) startTracking() {
	t := &e.track
	t.sites, t.variant, e.shadow = t.sites[:0], 0, nil
	clear(t.crossings)
	if e.plan != nil && e.plan.Shadow != nil {
		if e.shadow = e.plan.Shadow; e.setsDirection() {
			t.variant = mayDescend
		}
		e.firstOp = indexByInst(e.firstOp, len(e.fn.Insts), e.shadow.Ops, func(op *memcheck.ShadowOp) cfg.InstID { return op.Inst })
	}
}

// finishTracking gives a finished unit its steps and crossings.
func (e *Emitter) finishTracking(unit *Unit) {
	unit.Steps, e.track.steps = e.track.steps, nil
	for from, to := range e.track.crossings {
		unit.Crossings = append(unit.Crossings, Crossing{e.Locate(to), from})
	}
}
