package memcheck

import (
	"cmp"
	"math/bits"
	"slices"

	"hoist/abi"
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// A definedSpan is memory whose shadow has been tested or cleared, no earlier than at some position.
type definedSpan struct {
	extent
	since position
}

// spanHolding returns the index of the first span that contains e, or -1.
func spanHolding(spans []definedSpan, e extent) int {
	return slices.IndexFunc(spans, func(s definedSpan) bool { return s.contains(e) })
}

// maxDefinedSpans bounds what is remembered at one point.
const maxDefinedSpans = 12

// shadowOps tests the shadow of each load and clears that of each store, unless that has been done already.
// Nothing is known at the header of a loop, so that the tracking copy can always leave there.
type shadowOps struct {
	*draft
	demands *demands
	spares  x86.RegSet
	isLeaf  bool

	ops     []ShadowOp
	marks   int // how many of the ops mark the frame
	known   []definedSpan
	atEnd   [][]definedSpan // by block
	visited []bool
	relied  []int32 // by position: how many reliances start there, less those that end
	// Ops of the current block that a later access may widen.
	openTests, openClears []openOp
	barrier               cfg.InstID // no test may move above it
	carries               []carry
	buffer                []x86.Access
}

type openOp struct {
	extent
	op int
}

func (so *shadowOps) run(dr *draft, demands *demands, spares x86.RegSet) {
	so.draft, so.demands, so.spares, so.ops = dr, demands, spares, append(so.ops[:0], dr.plan.Shadow.Ops...)
	fn, shadow := so.fn, so.plan.Shadow
	so.isLeaf = isLeaf(fn)
	so.visited, so.relied = reuse.Zeroed(so.visited, len(fn.Blocks)), reuse.Zeroed(so.relied, len(fn.Insts)+2)
	so.atEnd = reuse.Resized(so.atEnd, len(fn.Blocks))
	so.marks = len(so.ops)
	for _, b := range so.state.Dom.Order {
		so.startBlock(b)
		for id := fn.Blocks[b].First; id < fn.Blocks[b].End; id++ {
			if so.instruction(b, id); so.isMarked(id) || so.insts[id].barrier {
				so.forget(id)
			}
		}
		so.atEnd[b], so.visited[b] = append(so.atEnd[b][:0], so.known...), true
	}
	slices.SortStableFunc(so.ops, func(a, b ShadowOp) int { return cmp.Or(cmp.Compare(a.Inst, b.Inst), a.Kind.stage()-b.Kind.stage()) })
	shadow.Ops, shadow.Relies = slices.Clone(so.ops), make([]bool, len(fn.Insts))
	for p := 1; p < len(so.relied); p++ {
		so.relied[p] += so.relied[p-1]
	}
	for b := range fn.Blocks {
		for id := fn.Blocks[b].First; id < fn.Blocks[b].End; id++ {
			shadow.Relies[id] = so.relied[so.position[id]] > 0 && !(id == fn.Blocks[b].First && so.state.IsHeader(cfg.BlockID(b)))
		}
	}
}

func (so *shadowOps) isMarked(id cfg.InstID) bool {
	return slices.ContainsFunc(so.ops[:so.marks], func(op ShadowOp) bool { return op.Inst == id })
}

func isLeaf(fn *cfg.Func) bool {
	return !slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool { return in.IsCall() })
}

func (so *shadowOps) startBlock(b cfg.BlockID) {
	block := &so.fn.Blocks[b]
	so.forget(block.First - 1)
	so.findCarries(block)
	if b == 0 && !so.isLeaf {
		slot := x86.Access{Mem: x86.Mem{Base: x86.RSP}, Size: 8}
		_, addr := so.state.DescribeAccess(0, &slot)
		so.openClears = append(so.openClears, openOp{so.extentAt(addr, 8), len(so.ops)})
		so.ops = append(so.ops, ShadowOp{Kind: ClearReturn, Mem: slot.Mem, Size: 8})
	}
	if so.plan.Level < Full || so.state.IsEntry(b) || slices.ContainsFunc(block.Preds, func(p cfg.BlockID) bool { return !so.visited[p] }) {
		return
	}
	so.known = append(so.known, so.atEnd[block.Preds[0]]...)
	for _, pred := range block.Preds[1:] {
		kept := so.known[:0]
		for _, span := range so.known {
			if i := spanHolding(so.atEnd[pred], span.extent); i >= 0 {
				kept = append(kept, definedSpan{span.extent, min(span.since, so.atEnd[pred][i].since)})
			}
		}
		so.known = kept
	}
}

// forget follows an instruction that may make any memory undefined.
func (so *shadowOps) forget(id cfg.InstID) {
	so.known, so.openTests, so.openClears, so.barrier = so.known[:0], so.openTests[:0], so.openClears[:0], id
}

func (so *shadowOps) learn(e extent, at cfg.InstID) {
	if len(so.known) == maxDefinedSpans {
		so.known = slices.Delete(so.known, 0, 1)
	}
	so.known = append(so.known, definedSpan{e, so.position[at]})
}

// rely records that an instruction needs an Op at an earlier position.
func (so *shadowOps) rely(since position, id cfg.InstID) {
	so.relied[since+1]++
	so.relied[so.position[id]+1]--
}

func (so *shadowOps) instruction(b cfg.BlockID, id cfg.InstID) {
	in := &so.fn.Insts[id]
	first := so.insts[id].firstSite
	so.buffer = in.Accesses(so.buffer[:0])
	if kind, isSpecial := specialShadowOp(in, so.buffer); isSpecial {
		op := ShadowOp{Kind: kind, Inst: id}
		// Whichever lanes a mask chooses, there is nothing to do if all of them are defined.
		if a := &so.buffer[0]; (a.Shape == x86.Masked || a.Shape == x86.Compressed) && hasShadow(a) {
			op = ShadowOp{Kind: TestShadow, Inst: id, Mem: a.Mem, Size: int32(a.Size)}
		}
		so.ops = append(so.ops, op)
		for i := range so.buffer {
			if so.buffer[i].Read {
				so.plan.Accesses[first+int32(i)].Definedness = Verdict{InPlace, NoReason, NoGuard}
			}
		}
		so.forget(id)
		return
	}
	for i := range so.buffer {
		switch a, at := &so.buffer[i], first+int32(i); {
		case a.Read:
			so.openClears = so.openClears[:0]
			fate, reason := so.load(b, id, a, at)
			if so.plan.Accesses[at].Definedness = (Verdict{fate, reason, NoGuard}); a.Write && fate == Discharged && !isStackProbe(in) {
				so.store(id, a, at)
			}
		case in.Flow == x86.Next && hasShadow(a):
			so.store(id, a, at)
		}
	}
	if in.Is(x86.ReadsMem) {
		so.openClears = so.openClears[:0] // a later store's clear must not come before this load
	}
}

// specialShadowOp returns what serves an instruction whose accesses are no fixed spans.
func specialShadowOp(in *x86.Inst, accesses []x86.Access) (kind ShadowOpKind, isSpecial bool) {
	for i := range accesses {
		switch a := &accesses[i]; {
		case a.Shape == x86.Plain && a.Size <= abi.VectorSize:
		case in.Op == x86.MOVS || !a.Read && a.Shape != x86.Gathered:
			return Show, true
		default:
			return Track, true
		}
	}
	return 0, false
}

// hasShadow leaves out the operands that no instruction can name with gs.
func hasShadow(a *x86.Access) bool {
	return a.Mem.Seg != x86.GS && (a.Mem.Base == x86.RIP || max(a.Mem.Disp, -a.Mem.Disp) <= maxDisplacement)
}

// isStackProbe recognises an instruction that only touches a page.
func isStackProbe(in *x86.Inst) bool {
	return in.Op == x86.OR && in.Args[1].Kind == x86.KindImm && in.Imm == 0 && in.Mem.Base == x86.RSP
}

// whyUntested returns why a load needs no test, or NoReason.
func (so *shadowOps) whyUntested(id cfg.InstID, at int32) Reason {
	const tcbSize = 0x40 // the thread pointer and the guards of the stack
	in, d, m := &so.fn.Insts[id], so.plan.Accesses[at].Descriptor, so.sites[at].mem
	switch {
	case d.Space == regstate.ConstantPool || d.Space == regstate.GOTEntry || d.Space == regstate.JumpTable,
		m.Seg == x86.FS && m.Regs() == 0 && uint64(m.Disp) < tcbSize,
		in.Flow == x86.Return || d.Exact && d.Offset == 0 && (d.Space == regstate.Stack || d.Space == regstate.StackArg),
		!hasShadow(&x86.Access{Mem: m}):
		return ReasonConstant
	case in.Flow == x86.Next && (!in.Is(x86.WritesMem) || isStackProbe(in)) && propagation.Writes(in).Without(x86.RSP)&so.demands.after[id].perhaps == 0 && !in.Writes.Has(x86.X87),
		in.Op == x86.LEAVE:
		return ReasonUnused
	}
	return NoReason
}

func (so *shadowOps) isPlain(a *x86.Access) bool {
	return so.plan.Level != None && a.Mem.Seg == x86.NoSeg && !a.Mem.Addr32
}

// coverAddress spares an access its probes, since the shadow of its bytes has been found clean at a position,
// and the shadow of poison is poison. The exact copy checks it, and so must not have been left since.
func (so *shadowOps) coverAddress(at int32, since position) {
	if s := &so.sites[at]; s.open && so.plan.Level == Full {
		so.settle(at, Covered, ReasonShadow, NoGuard)
		so.relyOnSpan(place{s.inst, cfg.NoBlock}, proof{NoGuard, since})
	}
}

// isKnown reports whether an access lies in memory that is known to be defined, and if so relies on that.
func (so *shadowOps) isKnown(id cfg.InstID, at int32) (Reason, bool) {
	i := spanHolding(so.known, so.sites[at].extent)
	if i < 0 {
		return NoReason, false
	}
	so.rely(so.known[i].since, id)
	so.coverAddress(at, so.known[i].since)
	if so.known[i].since > so.position[so.barrier+1]-1 {
		return ReasonRepeat, true
	}
	return ReasonAvailable, true
}

func (so *shadowOps) load(b cfg.BlockID, id cfg.InstID, a *x86.Access, at int32) (Fate, Reason) {
	if reason := so.whyUntested(id, at); reason != NoReason {
		return Discharged, reason
	}
	if c := so.carryOf(id); c != nil {
		so.ops = append(so.ops, ShadowOp{Kind: Fetch, Inst: id, Mem: a.Mem, Size: int32(a.Size), Reg: c.carrier})
		so.rely(so.position[id], c.lastStore)
		so.barrier = id
		return Covered, ReasonCopied
	}
	e := so.sites[at].extent
	if so.isPlain(a) {
		if reason, known := so.isKnown(id, at); known {
			return Covered, reason
		}
	}
	op := ShadowOp{Kind: TestShadow, Inst: so.testPoint(id, a.Mem), Mem: a.Mem, Size: int32(a.Size)}
	isPartial := so.narrow(&op, id, so.fn.Blocks[b].End)
	if so.isPlain(a) && !isPartial {
		if open := so.widen(so.openTests, e, 8); open != nil {
			so.rely(so.position[so.ops[open.op].Inst], id)
			if so.learn(open.extent, so.ops[open.op].Inst); e.lo > open.lo { // the page below a block may fault, and have no shadow to say so
				so.coverAddress(at, so.position[so.ops[open.op].Inst])
			}
			return Covered, ReasonMerge
		}
		// If the load faults, the runtime takes the branch of its test. Nothing may have happened in between.
		if flow := so.fn.Insts[id].Flow; so.points[id].LiveFlags&x86.StatusFlags == 0 && (flow == x86.Next || flow == x86.IndirectCall) {
			so.coverAddress(at, so.position[id])
		}
		so.openTests = append(so.openTests, openOp{e, len(so.ops)})
		so.learn(e, op.Inst)
	}
	so.ops = append(so.ops, op)
	so.rely(so.position[op.Inst], id)
	return Guarded, NoReason
}

// testPoint returns the nearest instruction of the block, at or above a load, before which the flags are free.
func (so *shadowOps) testPoint(load cfg.InstID, m x86.Mem) cfg.InstID {
	for id := load; so.plan.Level != None; id-- {
		if so.points[id].LiveFlags&x86.StatusFlags == 0 {
			return id
		}
		if id-1 <= so.barrier || so.fn.Insts[id-1].Writes&m.Regs() != 0 || so.fn.Insts[id-1].Is(x86.WritesMem) {
			break
		}
	}
	return load
}

// narrow confines a test to the bits that can matter, and reports whether those are fewer than all.
func (so *shadowOps) narrow(op *ShadowOp, id, end cfg.InstID) bool {
	in, used := &so.fn.Insts[id], ^uint64(0)
	switch {
	case so.plan.Level == None || op.Size > 8:
	case in.Op == x86.TEST && in.Args[1].Kind == x86.KindImm:
		used = uint64(in.Imm)
	case (in.Op == x86.MOV || in.Op == x86.MOVZX) && in.Args[0].Reg.IsGPR() && !in.Args[0].High:
		used = so.demands.usedBits(id, end)
	}
	whole := ^uint64(0) >> (64 - 8*min(op.Size, 8))
	if used &= whole; used == whole || used == 0 {
		return false
	}
	skipped := min(bits.TrailingZeros64(used)/8, int(op.Size)-1)
	size := int32(1) << bits.Len(uint(bits.Len64(used>>(8*skipped))-1)/8)
	if size > 4 {
		return false
	}
	skipped = min(skipped, int(op.Size-size))
	op.Mem.Disp, op.Size, op.Bits = op.Mem.Disp+int64(skipped), size, uint32(used>>(8*skipped))
	for shift := 0; shift < 32; shift += 8 {
		if mask := byte(op.Bits >> shift); mask != 0 && mask&abi.Unwritten == 0 {
			op.Bits |= uint32(mask>>1) << shift
		}
	}
	return true
}

// widen extends an open Op that is next to e, if the two together are no longer than limit. A test must keep a size that one instruction has.
func (so *shadowOps) widen(open []openOp, e extent, limit int32) *openOp {
	for i := range open {
		o := &open[i]
		joined, op := e.hull(o.extent), &so.ops[o.op]
		size := joined.size()
		if o.root == e.root && size <= o.size()+e.size() && size <= limit && (op.Kind != TestShadow || size&(size-1) == 0) {
			op.Mem.Disp, op.Size, o.extent = op.Mem.Disp+int64(joined.lo-o.lo), size, joined
			return o
		}
	}
	return nil
}

func (so *shadowOps) store(id cfg.InstID, a *x86.Access, at int32) {
	if c := so.carryInto(id); c != nil {
		so.ops = append(so.ops, ShadowOp{Kind: Put, Inst: id, Mem: a.Mem, Size: int32(a.Size), Reg: c.carrier})
		so.forget(id)
		return
	}
	if so.isLeaf && so.savesRegister(id) {
		return // only a pop reads it, into a register that counts as defined
	}
	e := so.sites[at].extent
	// A test that reached over this store would fail on bytes that it is about to define.
	so.openTests = slices.DeleteFunc(so.openTests, func(o openOp) bool { return o.root == e.root })
	if so.isPlain(a) {
		if _, known := so.isKnown(id, at); known {
			return
		}
		if open := so.widen(so.openClears, e, 2*abi.VectorSize); open != nil {
			so.rely(so.position[so.ops[open.op].Inst], id)
			so.learn(e, so.ops[open.op].Inst)
			return
		}
		so.openClears = append(so.openClears, openOp{e, len(so.ops)})
		so.learn(e, id)
	}
	so.ops = append(so.ops, ShadowOp{Kind: Clear, Inst: id, Mem: a.Mem, Size: int32(a.Size)})
}

// savesRegister reports whether an instruction pushes a callee-saved register that still has its caller's value.
func (so *shadowOps) savesRegister(id cfg.InstID) bool {
	reg := so.fn.Insts[id].Args[0].Reg
	return so.fn.Insts[id].Op == x86.PUSH && regstate.CalleeSaved.Has(reg) &&
		so.state.Before(id)[regstate.VarOf(reg)] == so.state.Before(0)[regstate.VarOf(reg)] && len(so.fn.Blocks[0].Preds) == 0
}

// PlanStores returns a plan that makes no check, and only defines what the function stores.
func (w *Worker) PlanStores(fn *cfg.Func) *Plan {
	plan := &Plan{Func: fn.ID, Points: make([]Point, len(fn.Insts)), Shadow: w.planner.newShadow(fn)}
	var accesses []x86.Access
	for i := range fn.Insts {
		in, id := &fn.Insts[i], cfg.InstID(i)
		plan.Points[id] = Point{LiveFlags: x86.StatusFlags, Resume: true}
		if i == 0 && !isLeaf(fn) {
			plan.Shadow.Ops = append(plan.Shadow.Ops, ShadowOp{Kind: ClearReturn, Mem: x86.Mem{Base: x86.RSP}, Size: 8})
		}
		accesses = in.Accesses(accesses[:0])
		kind, isSpecial := specialShadowOp(in, accesses)
		for _, a := range accesses {
			if isSpecial && kind == Show && a.Write {
				plan.Shadow.Ops = append(plan.Shadow.Ops, ShadowOp{Kind: Show, Inst: id})
			} else if !isSpecial && a.Write && in.Flow == x86.Next && hasShadow(&a) {
				plan.Shadow.Ops = append(plan.Shadow.Ops, ShadowOp{Kind: Clear, Inst: id, Mem: a.Mem, Size: int32(a.Size)})
			}
		}
	}
	return plan
}

func (p *Planner) newShadow(fn *cfg.Func) *Shadow {
	shadow := &Shadow{Origins: p.options.Definedness == TrackOrigins}
	// The loader binds functions behind their callers' backs, and must keep every register.
	for r := range p.spares[fn.ID].All() {
		if !p.options.Hooks.LoaderOnly() {
			shadow.Spare = r
		}
	}
	return shadow
}
