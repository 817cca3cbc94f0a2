package emit

import (
	"cmp"
	"math/bits"
	"slices"

	"hoist/abi"
	"hoist/internal/reuse"
	"hoist/internal/spill"
	"hoist/memcheck"
	"hoist/platform/hooks"
	"hoist/translate/afl"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// Module is what all the functions of one image share. It is not changed while they are emitted.
type Module struct {
	Program *cfg.Program
	Runtime *rtlink.Runtime
	Scratch *spill.File // holds the bulk of each Unit; may be nil
	Hooks   *hooks.Set
	// Translated says, by FuncID, which functions will have a Unit.
	Translated []bool
	// Stranded holds the entries that a pointer may lead to, and where the original code has no way to the translation.
	Stranded map[x86.Addr]bool
	// Frames describes the code that has no unwind entry.
	Frames []cfg.FrameRow
	// Bounded has the string functions check variables too.
	Bounded bool
	// Counting adds code that counts the executed checks.
	Counting bool
	// Definedness is as in the plans.
	Definedness memcheck.Definedness
	// KeepPlaces fills in the Places of each fragment.
	KeepPlaces bool
	// SpareDeadRegs has guards keep even dead registers, in which a debugger may look for variables.
	SpareDeadRegs bool
	// ServesRequests hands client requests to the runtime, and Pools is as in the plans.
	ServesRequests, Pools bool
	// EdgeCounters holds a fuzzer's counters by function and block, or is nil.
	EdgeCounters [][]afl.BlockCounters
	// HasHarness adds the loop of persistent mode to the glue.
	HasHarness bool
}

// An Emitter emits one function after another, reusing its memory. Use one for each goroutine.
type Emitter struct {
	code
	*Module

	fn   *cfg.Func
	plan *memcheck.Plan // nil if the function is not checked
	part *cfg.Part

	copies  []*funcCopy // the first is the one that callers enter
	current *funcCopy

	shadow   *memcheck.Shadow // the plan's, or nil
	tracking *funcCopy        // nil if the module has no shadow
	track    trackingState
	firstOp  []int32
	usesVEX  bool // in the current block

	firstGuard  []int32     // by instruction, and one more: where its guards start in the plan
	firstAccess []int32     // the same for accesses
	exactness   []exactness // by instruction
	tables      tableCopies
	labelMaps   map[*cfg.Part]*labelMap
	escapes     []x86.Addr

	// Out-of-line code, for the end of the current copy of the part, and for that of the last.
	detours, stubs []func()
	accesses       []x86.Access
}

// NewEmitter returns an Emitter for the module's functions.
func (m *Module) NewEmitter() *Emitter {
	e := &Emitter{code: code{runtime: m.Runtime, scratch: m.Scratch, keepsPlaces: m.KeepPlaces, rules: ruleFinder{inferred: m.Frames}}, Module: m}
	e.copies = e.checkingCopies()
	return e
}

// Function emits a function. Without a plan it has no checks.
func (e *Emitter) Function(fn *cfg.Func, plan *memcheck.Plan) (*Unit, error) {
	e.reset(asm.Keyed("function", fn.Entry))
	e.fn, e.plan, e.escapes = fn, plan, nil
	for _, c := range e.copies {
		c.reset(len(fn.Insts))
	}
	e.indexPlan()
	e.startTracking()
	e.tables.reset(e)
	e.labelMaps = e.mapLabels()
	e.findExactCode()
	for i := range fn.Parts {
		e.part = &fn.Parts[i]
		for _, e.current = range e.copies {
			e.emitCopy()
		}
	}
	e.tables.emit(e)
	e.emitLabelMaps()
	e.emitSites()
	for _, entry := range fn.Entries {
		body := e.entryLabel(entry.Block).Expr()
		if e.Hooks.Has(entry.Addr) {
			e.Export(bodySymbol(entry.Addr), body)
		} else {
			e.Export(EntrySymbol(entry.Addr), body)
		}
	}
	unit, err := e.finish()
	if err == nil {
		unit.Escapes = e.escapes
		e.finishTracking(unit)
	}
	return unit, err
}

// Forward returns a unit that sends whatever calls a function to the original.
func (e *Emitter) Forward(fn *cfg.Func) (*Unit, error) {
	e.reset(asm.Keyed("function", fn.Entry))
	for _, entry := range fn.Entries {
		original := e.Abs(entry.Addr).Expr()
		e.Export(EntrySymbol(entry.Addr), original)
		e.Export(bodySymbol(entry.Addr), original)
	}
	return e.finish()
}

// count adds to a counter, if the module is made for counting. It overwrites the flags.
func (e *Emitter) count(counter abi.Counter, n int) {
	if e.Counting {
		e.Add(asm.Qword(x86.Mem{Seg: x86.GS, Disp: 8 * int64(counter)}), asm.Imm(int64(n)))
	}
}

func (e *Emitter) indexPlan() {
	n, plan := len(e.fn.Insts), cmp.Or(e.plan, new(memcheck.Plan))
	e.firstGuard = indexByInst(e.firstGuard, n, plan.Guards, func(g *memcheck.Guard) cfg.InstID { return g.Inst })
	e.firstAccess = indexByInst(e.firstAccess, n, plan.Accesses, func(a *memcheck.Access) cfg.InstID { return a.Inst })
}

// indexByInst returns, for each of n instructions and one more, where its items start in a sorted list.
func indexByInst[T any](first []int32, n int, items []T, instOf func(*T) cfg.InstID) []int32 {
	first = reuse.Zeroed(first, n+1)
	for i := range items {
		first[instOf(&items[i])+1]++
	}
	for i := range n {
		first[i+1] += first[i]
	}
	return first
}

// flush emits deferred code, which may defer more.
func (e *Emitter) flush(queue *[]func()) {
	for i := 0; i < len(*queue); i++ {
		(*queue)[i]()
	}
	*queue = (*queue)[:0]
}

// later defers code that continues from the current state, and returns its label.
func (e *Emitter) later(queue *[]func(), emit func()) asm.Label {
	label, origin, shift, pushes, current := e.NewLabel(), e.origin, e.shift, e.pushes, e.current
	*queue = append(*queue, func() {
		e.pushes, e.current = pushes, current
		e.at(origin, shift)
		e.Bind(label)
		emit()
	})
	return label
}

// instruction emits what stands for one instruction, with its guards and the checks that it needs in place.
func (e *Emitter) instruction(b cfg.BlockID, id cfg.InstID) {
	in, guards := &e.fn.Insts[id], e.guardsAt(id, cfg.NoBlock)
	if e.current == e.tracking {
		e.trackInstruction(b, id)
	} else {
		e.testShadows(id)
	}
	e.guardGroup(guards, id)
	e.countArrival(b, id, false)
	e.checkInPlace(id)
	e.updateShadows(id)
	defer e.countArrival(b, id, true)
	defer e.markGrowth(id)
	switch {
	case len(guards) > 0 && e.fusedLoad(guards):
	case e.tables.load(e, id):
	case in.Flow == x86.Jump || in.Flow == x86.Branch:
		e.branch(b, in)
	case in.IsCall() && e.current == e.tracking && !e.readsPC(in):
		e.trackedCall(b, id)
	case in.Flow == x86.Call:
		e.directCall(in)
	case in.Flow == x86.IndirectCall:
		e.call(abi.Call, 0, func() { e.verbatim(in) })
	case in.Op == x86.REQUEST && e.ServesRequests:
		e.request(id)
	case in.Op == x86.SYSCALL:
		e.systemCall(id)
	case in.Op == x86.NOP && e.isPadding(b, id):
	case in.Flow == x86.IndirectJump:
		e.trackBinding(b, in)
		e.lookUpLabel(b, in)
		fallthrough
	default:
		e.noteDemand(in)
		e.mark(abi.Copied)
		e.verbatim(in)
	}
}

// isPadding reports whether only nops lie between an instruction and an aligned block.
// Other nops stay, since a program may mean to patch them.
func (e *Emitter) isPadding(b cfg.BlockID, id cfg.InstID) bool {
	block := &e.fn.Blocks[b]
	const longest = 64
	return block.Next%8 == 0 && block.End-id < longest &&
		!slices.ContainsFunc(e.fn.Insts[id:block.End], func(in x86.Inst) bool { return in.Op != x86.NOP })
}

// noteDemand records what the runtime needs to explain the fault of a misaligned operand.
func (e *Emitter) noteDemand(in *x86.Inst) {
	m := in.Mem
	if !in.Is(x86.Aligned) || in.MemArg() < 0 || m.Seg != x86.NoSeg || m.Addr32 || !fits32(m.Disp) {
		return
	}
	size := in.Args[in.MemArg()].Size
	if size == 0 || m.Base == x86.RIP && m.Disp%int64(size) == 0 {
		return
	}
	number := func(r x86.Reg) uint8 {
		if r.IsGPR() {
			return uint8(r.Num()) + 1
		}
		return 0
	}
	d := abi.Demand{Disp: int32(m.Disp), Base: number(m.Base), Index: number(m.Index), Scale: m.Scale, Access: uint8(bits.Len8(size) - 1)}
	if in.Is(x86.WritesMem) {
		d.Access |= abi.DemandWrites
	}
	e.demands = append(e.demands, demand{e.Here(), d})
}

func (e *Emitter) verbatim(in *x86.Inst) {
	bytes := e.Program.Image.At(in.Addr)[:in.Len]
	if in.RelOff == 0 {
		e.Bytes(bytes)
	} else {
		e.Relocated(bytes, int(in.RelOff), e.Abs(x86.Addr(in.Mem.Disp)).Expr())
	}
}
