package memcheck

import (
	"slices"

	"hoist/abi"
	"hoist/memcheck/objects"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// An access that is indexed from a fixed address is compared with the ends of its object.
//
//	cmp  rcx, 9                 ; the bound
//	ja   ask the runtime
//	mov  [rsp+16+rcx*4], eax    ; int a[10]
//
// The address that optimised code starts from is no proof of the object, since b[i-10] looks the same if b
// follows a. The first address that a loop accesses is one.

// boundFixed reports whether an access belongs to this frame or to the image, at a known place.
func (bd *bounder) boundFixed(i int32, a x86.Access) bool {
	s := &bd.sites[i]
	if space := bd.plan.Accesses[i].Descriptor.Space; space.MayBeHeap() || space == regstate.JumpTable {
		return space == regstate.JumpTable
	}
	if at, fixed := bd.spotOf(s.addr); fixed {
		// A constant address may be any variable's, but only the prologue writes the canary.
		if a.Write && at.inFrame && bd.touchesCanary(at.at, int64(a.Size)) && !objects.StoresCanary(&bd.state, s.inst) {
			bd.addFor(abi.Presumed, i, a, regstate.ExprOf(a.Mem))
		}
		return true
	}
	base, walks := bd.firstAccessed(s)
	if !walks {
		var known bool
		if base, known = bd.baseOf(s); !known {
			return false
		}
	}
	list := bd.listOf(base)
	switch r := list.RegionAt(base.at); {
	case !a.Write && bd.state.Loops.Of[s.block] != cfg.NoLoop && r.IsScannedFrom(list.Objects, base.at, int64(a.Size)):
	case walks && r.Part != abi.InPadding:
		bd.boundByRegion(abi.Named, i, a, base)
	default:
		bd.presume(i, a, base)
	}
	return true
}

func (bd *bounder) touchesCanary(at, size int64) bool {
	return slices.ContainsFunc(bd.frame.Objects, func(o abi.Object) bool { return o.Kind == abi.Canary && at < o.End() && o.Start < at+size })
}

// firstAccessed returns where a site starts that steps through memory in every iteration of its loop.
func (bd *bounder) firstAccessed(s *site) (spot, bool) {
	loop := bd.state.Loops.Of[s.block]
	if loop == cfg.NoLoop || !bd.loops.of[loop].guardable || !bd.loops.everyIteration(s.block, loop) {
		return spot{}, false
	}
	pred, sole := bd.loops.soleEntry(loop)
	if !sole {
		return spot{}, false
	}
	r, ok := bd.state.Evolve(s.addr, loop, pred, false)
	if !ok || r.Slack != 0 || !r.Step.IsConst() || r.Step.Const == 0 {
		return spot{}, false
	}
	return bd.spotOf(bd.state.Collapse(r.Start))
}

// baseOf returns the fixed address from which a site's is computed, if all paths agree on its region.
func (bd *bounder) baseOf(s *site) (base spot, ok bool) {
	if s.mem.Base.IsGPR() && s.mem.Base != x86.RSP && s.mem.Base != x86.RBP {
		if held, fixed := bd.spotOf(bd.state.Reg(s.inst, s.mem.Base)); fixed && s.mem.Disp < 0 && bd.startsObject(held) {
			return held, true
		}
	}
	const maxValues = 32
	var seen []regstate.Value
	found := false
	var trace func(v regstate.Value, offset int64) bool
	trace = func(v regstate.Value, offset int64) bool {
		sum := bd.state.Expand(v)
		pointer := regstate.Zero
		for _, a := range sum.Addends() {
			if a.Coef == 1 && !bd.state.Describe(a.Value).Space.MayBeHeap() {
				pointer = a.Value
			}
		}
		offset += sum.Const
		if at, fixed := bd.spotOf(bd.state.Number(regstate.Linear{Base: pointer, Const: offset})); fixed {
			if !found {
				base, found = at, true
			}
			return at.inFrame == base.inFrame && bd.listOf(at).RegionAt(at.at) == bd.listOf(base).RegionAt(base.at)
		}
		if slices.Contains(seen, pointer) {
			return true
		}
		n := *bd.state.Node(pointer)
		switch seen = append(seen, pointer); {
		case len(seen) > maxValues || !sum.Valid():
			return false
		case n.Op == regstate.OpSelect:
			return trace(n.Base, offset) && trace(n.Index, offset)
		}
		return n.Op == regstate.OpPhi && !slices.ContainsFunc(bd.fn.Blocks[n.Block].Preds, func(pred cfg.BlockID) bool {
			incoming, known := bd.state.Incoming(pointer, pred)
			return !known || !trace(incoming, offset)
		})
	}
	ok = trace(s.addr, 0)
	return base, ok && found
}

func (bd *bounder) startsObject(s spot) bool {
	list := bd.listOf(s)
	r := list.RegionAt(s.at)
	return r.Part == abi.InObject && r.Low == s.at && list.Objects[r.Index].Kind < abi.Canary
}

// boundByRegion keeps an access in the region of an address. Of an image, only the variables have known ends.
func (bd *bounder) boundByRegion(by abi.Bounding, i int32, a x86.Access, anchor spot) {
	if r := bd.listOf(anchor).RegionAt(anchor.at); r.Part == abi.InObject || anchor.inFrame && anchor.at < 0 {
		bd.boundByExtents(by, i, a, anchor, []Extent{bd.clipped(anchor, r.Low, r.High)})
	}
}

func (bd *bounder) clipped(s spot, low, high int64) Extent {
	if s.inFrame {
		return Extent{InFrame: true, Low: max(low, -maxOffset), High: min(high, maxOffset)}
	}
	span := bd.prog.Image.Span()
	return Extent{Low: max(low, int64(span.Start)), High: min(high, int64(span.End))}
}

// presume lets an access lie in any region that can be indexed. Runs of such regions near its base are its extents.
func (bd *bounder) presume(i int32, a x86.Access, base spot) {
	const maxExtents, maxRegions, near = 4, 16, 256
	const frameRecord = 16 // the return address and the saved rbp
	list := bd.listOf(base)
	own := list.RegionAt(base.at)
	// The frame's own address leads to other frames, as when an unwinder stores the handler to which it will return.
	if base.inFrame && base.at >= -frameRecord && (base.at >= 0 || own.Part == abi.InObject && list.Objects[own.Index].Kind == abi.SavedRegisters) ||
		!base.inFrame && own.Part == abi.Unknown && own.High-base.at > near {
		return
	}
	anchored, first := own.Anchors(list.Objects, base.at), own
	for n := 0; n < maxRegions && first.Low > -abi.Unbounded; n++ {
		first = list.RegionAt(first.Low - 1)
	}
	var runs []Extent
	fenced := base.inFrame
	for n, r := 0, first; n <= 2*maxRegions; n, r = n+1, list.RegionAt(r.High) {
		switch last := len(runs) - 1; {
		case !r.Indexable(list.Objects, anchored):
			fenced = fenced || r.Low-own.High < near && own.Low-r.High < near
		case last >= 0 && runs[last].High == r.Low:
			runs[last].High = bd.clipped(base, r.Low, r.High).High
		case !base.inFrame || r.Low < 0:
			runs = append(runs, bd.clipped(base, r.Low, r.High))
		}
		if r.High == abi.Unbounded {
			break
		}
	}
	// Most constants that are folded into an index are negative, so a base that is in doubt lies below its object.
	likeliest := base.at
	if !anchored && own.Part != abi.Unknown {
		likeliest = own.High
	}
	distance := func(e Extent) int64 { return max(e.Low-likeliest, 4*(likeliest-e.High+1), 0) }
	slices.SortStableFunc(runs, func(a, b Extent) int { return int(distance(a) - distance(b)) })
	if fenced {
		bd.boundByExtents(abi.Presumed, i, a, base, runs[:min(len(runs), maxExtents)])
	}
}

func (bd *bounder) boundByExtents(by abi.Bounding, i int32, a x86.Access, anchor spot, extents []Extent) {
	s := &bd.sites[i]
	second, ok := bd.express(s.inst, bd.valueOf(anchor))
	if !ok {
		return
	}
	b := bd.addFor(by, i, a, second)
	for _, e := range extents {
		if e.Test, ok = bd.testOf(s, e); ok {
			b.Extents = append(b.Extents, e)
		}
	}
	for _, e := range b.Extents {
		offset := bd.state.Expand(s.addr).Plus(bd.state.Expand(bd.valueOf(spot{e.InFrame, e.Low})), -1)
		if lo, hi, ok := bd.state.Bounds(offset); ok && lo >= 0 && hi <= e.High-e.Low-int64(a.Size) {
			b.Fate, b.Reason, b.Extents = Discharged, ReasonBounded, []Extent{e}
			return
		}
	}
	if bd.on.Has(ReasonRepeat) && bd.repeatsBound(b) {
		b.Fate, b.Reason = Covered, ReasonRepeat
	}
}

// repeatsBound reports whether the latest bound has just been checked for the same bytes, as in a[i] += x.
func (bd *bounder) repeatsBound(b *Bound) bool {
	const remembered = 4
	s, earlier := &bd.sites[b.Origin], bd.plan.Bounds[:len(bd.plan.Bounds)-1]
	return slices.ContainsFunc(earlier[max(0, len(earlier)-remembered):], func(old Bound) bool {
		return old.By == b.By && old.Fate == InPlace && len(old.Extents) > 0 && old.Size == b.Size &&
			bd.sites[old.Origin].addr == s.addr && bd.sites[old.Origin].block == s.block &&
			slices.EqualFunc(old.Extents, b.Extents, func(x, y Extent) bool { return x.Low == y.Low && x.High == y.High })
	})
}

// testOf returns a test that a site lies in an extent. Where the operand has a fixed base, its index decides.
func (bd *bounder) testOf(s *site, e Extent) (Test, bool) {
	start, room := bd.valueOf(spot{e.InFrame, e.Low}), e.High-e.Low-int64(s.size())
	if room < 0 || room > maxReach {
		return Test{}, false
	}
	for _, part := range [...]struct {
		reg   x86.Reg
		scale int64
	}{{s.mem.Index, int64(s.mem.Scale)}, {s.mem.Base, 1}} {
		if !part.reg.IsGPR() || part.reg == x86.RSP {
			continue
		}
		rest := bd.state.Expand(s.addr).Plus(bd.state.Expand(start), -1).Plus(bd.state.Expand(bd.state.Reg(s.inst, part.reg)), -part.scale)
		if rest.IsConst() && max(rest.Const, -rest.Const) < maxReach {
			residue := rest.Const & (part.scale - 1)
			return Test{Value: registerExpr(part.reg, (rest.Const-residue)/part.scale), Limit: uint64((room - residue) / part.scale)}, residue <= room
		}
	}
	low, ok := bd.express(s.inst, start)
	offset := regstate.ExprOf(s.mem)
	offset.Terms, offset.Const = append(offset.Terms, low.Times(-1).Terms...), offset.Const-low.Const
	return Test{Value: offset, Limit: uint64(room)}, ok
}

// A boundGroup is the bounds of a loop that have one extent, and one recurrence but for a constant.
type boundGroup struct {
	accessGroup
	loop    cfg.LoopID
	pred    cfg.BlockID
	extent  Extent
	members []*Bound
}

// hoistBounds replaces the bounds of a counted loop by tests that its first and last accesses lie in their extents.
func (bd *bounder) hoistBounds() {
	if !bd.on.Has(ReasonAffine) {
		return
	}
	var groups []boundGroup
	for i := range bd.plan.Bounds {
		b := &bd.plan.Bounds[i]
		g, ok := bd.groupOf(b)
		if !ok {
			continue
		}
		recent := groups[max(0, len(groups)-maxRanges):]
		if j := slices.IndexFunc(recent, func(old boundGroup) bool {
			return old.loop == g.loop && old.Recurrence == g.Recurrence && old.afterTest == g.afterTest && old.extent.Low == g.extent.Low
		}); j >= 0 {
			old := &recent[j]
			old.lo, old.hi, old.members = min(old.lo, g.lo), max(old.hi, g.hi), append(old.members, b)
		} else {
			groups = append(groups, g)
		}
	}
	for i := range groups {
		bd.hoistGroup(&groups[i])
	}
}

func (bd *bounder) groupOf(b *Bound) (g boundGroup, ok bool) {
	if b.Fate == Discharged || len(b.Extents) == 0 {
		return g, false
	}
	s := &bd.sites[b.Origin]
	if g.loop = bd.state.Loops.Of[s.block]; g.loop == cfg.NoLoop || !bd.ranges.allowsRanges(g.loop) || !bd.loops.everyIteration(s.block, g.loop) {
		return g, false
	}
	if g.pred, ok = bd.loops.soleEntry(g.loop); !ok {
		return g, false
	}
	g.Recurrence, ok = bd.state.Evolve(s.addr, g.loop, g.pred, false)
	counts := bd.loops.countTrips(g.loop, g.pred)
	if g.trips = counts.boundFor(g.Start); !ok || g.Slack != 0 || !g.moves() || !bd.loops.exitsOnlyBy(counts, g.loop) || bd.loops.fewTrips(g.trips) {
		return g, false
	}
	g.afterTest, g.origin, g.extent, g.members = bd.loops.followsTest(s.block, g.trips), b.Origin, b.Extents[0], []*Bound{b}
	g.lo, g.hi, g.Start.Const = g.Start.Const, g.Start.Const+int64(b.Size), 0
	return g, true
}

func (bd *bounder) hoistGroup(g *boundGroup) {
	claims := bd.ranges.claimsOf(&g.accessGroup, 0)
	if len(claims) == 0 || claims[len(claims)-1].stride != (regstate.Sum{}) {
		return
	}
	span, size := claims[len(claims)-1], uint64(g.extent.High-g.extent.Low)
	offset := span.value.Plus(bd.state.Expand(bd.valueOf(spot{g.extent.InFrame, g.extent.Low})), -1)
	left := offset.Plus(span.length, 1).Times(-1).Offset(int64(size))
	claims = append(claims[:len(claims)-1], claim{kind: AtMost, value: offset, limit: size}, claim{kind: AtMost, value: left, limit: size})

	verdict := Verdict{Discharged, ReasonAffine, NoGuard}
	var p proof
	if slices.ContainsFunc(claims, func(c claim) bool { return !bd.ranges.alwaysPasses(&c) }) {
		bd.ranges.placed = bd.ranges.placed[:0]
		if p = bd.ranges.placeClaims(claims, &g.accessGroup, g.loop, g.pred); p == unguarded {
			return
		}
		verdict.Fate, verdict.Guard = Guarded, p.guard
	}
	for _, b := range g.members {
		if b.Verdict = verdict; verdict.Fate == Guarded {
			bd.relyOnRange(place{b.Inst, cfg.NoBlock}, p.and(proof{NoGuard, bd.dominatingPoint(bd.state.Loops.Loops[g.loop].Header)}))
		}
	}
}
