package cfg

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"hoist/internal/reuse"
	"hoist/x86"
	"hoist/x86/unwind"
)

// nodeID indexes the instructions that an explorer has decoded, reached or not.
type nodeID int32

const noNode nodeID = -1

// node is an instruction's place in the graph.
type node struct {
	next, taken, pad nodeID
	block            BlockID
	entry            EntryKind
	reached          bool
	leader           bool // starts a block
	fallenInto       bool
	ends             bool // ends a block
	patchable        bool
	run              runKind
}

// explorer finds the control flow of one function at a time by recursive descent. It reuses the
// linear sweep's instructions, and decodes only at addresses where the sweep has none.
type explorer struct {
	*recovery
	decoder x86.Decoder
	swept   []x86.Inst

	unit    *unit
	insts   []x86.Inst
	inSweep int // how many of insts, from the first, came from the sweep
	nodes   []node
	byByte  []nodeID // for each byte of the regions in turn, 1 + the instruction that starts there
	sites   []unwind.CallSite
	work    []nodeID
	jumps   []indirectJump
	cut     []nodeID // calls whose fall-through edge was left out
	order   []nodeID
	graph   backGraph
	rows    unwind.Rows
	rowsOf  *unwind.FDE
}

// explore fills in a unit's function and transfers, or the reason to skip it.
func (e *explorer) explore(u *unit) {
	u.stale, u.fn, u.transfers = false, nil, nil
	if u.skip == "" {
		e.load(u)
		e.enter(u.regions[0].Start, CrossJump)
		for _, addr := range slices.Sorted(maps.Keys(u.arrivals)) {
			e.enter(addr, u.arrivals[addr])
		}
		e.enterLandingPads()
		for e.descend(); u.skip == "" && e.findMore(); {
			e.descend()
		}
	}
	if u.skip == "" {
		u.fn = e.layOut()
		return
	}
	for _, reg := range u.regions {
		reg.insts = nil
		for _, m := range reg.mentions {
			if kind := m.entryKind(); kind != 0 {
				u.transfers = append(u.transfers, transfer{m.addr, kind, true})
			}
		}
	}
}

func (m mention) entryKind() EntryKind {
	switch m.kind {
	case called:
		return Called
	case jumpedTo:
		return CrossJump
	}
	return 0
}

// findMore looks for code that direct branches do not reach, best evidence first.
func (e *explorer) findMore() bool {
	return e.resolveTables() || e.enterLabels() || e.enterColdPart() || e.enterOrphans() || e.restoreFallThroughs()
}

func (e *explorer) load(u *unit) {
	e.unit, e.insts = u, nil
	for _, reg := range u.regions {
		if reg.insts == nil {
			reg.insts = e.appendSweep(nil, reg.Range)
			e.summarize(reg)
		}
		e.insts = join(e.insts, reg.insts)
		reg.insts = nil
	}
	e.insts, e.inSweep = slices.Clip(e.insts), len(e.insts)
	e.nodes, e.byByte = reuse.Zeroed(e.nodes, len(e.insts)), reuse.Zeroed(e.byByte, int(u.size()))
	for i := range e.insts {
		_, offset := e.locate(e.insts[i].Addr)
		e.byByte[offset] = nodeID(i + 1)
	}
	e.work, e.jumps, e.cut = e.work[:0], e.jumps[:0], e.cut[:0]
	e.graph.reset(len(e.insts))
}

// join concatenates two sweeps, in place if they are neighbours.
func join(a, b []x86.Inst) []x86.Inst {
	switch spare := a[len(a):cap(a)]; {
	case len(a) == 0:
		return b
	case len(b) > 0 && len(spare) >= len(b) && &spare[0] == &b[0]:
		return a[:len(a)+len(b)]
	}
	return slices.Concat(a, b)
}

// locate returns the function's region that holds addr, or nil, and the index of addr in byByte.
func (e *explorer) locate(addr x86.Addr) (*region, uint64) {
	var offset uint64
	for _, reg := range e.unit.regions {
		if reg.Contains(addr) {
			return reg, offset + uint64(addr-reg.Start)
		}
		offset += reg.Size()
	}
	return nil, 0
}

// nodeAt returns the instruction that has been decoded at addr, or noNode.
func (e *explorer) nodeAt(addr x86.Addr) nodeID {
	if reg, offset := e.locate(addr); reg != nil {
		return e.byByte[offset] - 1
	}
	return noNode
}

// decodeAt returns the instruction at addr. It returns noNode if that lies outside the function,
// or does not decode, in which case the function is skipped.
func (e *explorer) decodeAt(addr x86.Addr) nodeID {
	reg, offset := e.locate(addr)
	if reg == nil {
		return noNode
	}
	if e.byByte[offset] == 0 {
		in, err := e.decoder.Decode(e.img.Bytes(Range{Start: addr, End: reg.End}), addr)
		if err != nil {
			e.unit.skip = Undecodable
			return noNode
		}
		e.insts, e.nodes = append(e.insts, in), append(e.nodes, node{})
		e.byByte[offset] = nodeID(len(e.insts))
	}
	return e.byByte[offset] - 1
}

// lead makes an instruction a block leader, and puts it on the work list.
func (e *explorer) lead(n nodeID) nodeID {
	if n != noNode && !e.nodes[n].leader {
		e.nodes[n].leader = true
		e.work = append(e.work, n)
	}
	return n
}

// enter makes addr an entry, of this function or another.
func (e *explorer) enter(addr x86.Addr, kind EntryKind) nodeID {
	n := e.lead(e.decodeAt(addr))
	if n == noNode {
		e.leave(addr, kind)
		return noNode
	}
	e.nodes[n].entry |= kind
	e.nodes[n].patchable = e.nodes[n].patchable || kind&(Named|Loader|Called|CrossJump) != 0
	return n
}

func (e *explorer) leave(to x86.Addr, kind EntryKind) {
	e.unit.transfers = append(e.unit.transfers, transfer{to: to, kind: kind})
}

func (e *explorer) enterLandingPads() {
	e.sites = e.sites[:0]
	for _, reg := range e.unit.regions {
		if reg.fde == nil {
			continue
		}
		sites, err := reg.fde.CallSites()
		if err != nil {
			e.unit.skip = BadUnwind
		}
		for _, site := range sites {
			if site.LandingPad != 0 {
				e.sites = append(e.sites, site)
				e.enter(site.LandingPad, LandingPad)
			}
		}
	}
	slices.SortFunc(e.sites, func(a, b unwind.CallSite) int { return cmp.Compare(a.Start, b.Start) })
}

// padOf returns the landing pad of a call, or noNode. Unwinders look up the call's last byte.
func (e *explorer) padOf(call *x86.Inst) nodeID {
	last := call.End() - 1
	if i := sort.Search(len(e.sites), func(i int) bool { return e.sites[i].End > last }); i < len(e.sites) && e.sites[i].Start <= last {
		return e.nodeAt(e.sites[i].LandingPad)
	}
	return noNode
}

// descend visits everything that is reachable from the work list.
func (e *explorer) descend() {
	for len(e.work) > 0 && e.unit.skip == "" {
		for n := pop(&e.work); n != noNode && !e.nodes[n].reached; n = e.nodes[n].next {
			e.visit(n)
		}
	}
}

// visit finds an instruction's edges. Decoding may reallocate nodes, so no pointer into it is kept across that.
func (e *explorer) visit(n nodeID) {
	in, self := &e.insts[n], &e.nodes[n]
	self.reached, self.next, self.taken, self.pad = true, noNode, noNode, noNode
	self.ends = in.Flow != x86.Next
	switch in.Flow {
	case x86.Next:
		e.fallThrough(n)
	case x86.Jump, x86.Branch:
		taken := e.lead(e.decodeAt(in.Target()))
		if e.nodes[n].taken = taken; taken == noNode {
			e.leave(in.Target(), CrossJump)
		}
		if in.Flow == x86.Branch {
			e.fallThrough(n)
		}
	case x86.Call, x86.IndirectCall:
		e.visitCall(n)
	case x86.IndirectJump:
		e.jumps = append(e.jumps, indirectJump{node: n})
	}
}

func (e *explorer) visitCall(n nodeID) {
	in := &e.insts[n]
	callee, pad := e.calleeEvidence(in), e.padOf(in)
	e.nodes[n].pad, e.nodes[n].ends = pad, pad != noNode || callee&(neverReturns|returnsTwice) != 0
	reg, _ := e.locate(in.Addr)
	if in.Flow == x86.Call {
		if in.Target() == e.unit.regions[0].Start {
			e.leave(in.Target(), Called)
		} else if target := e.enter(in.Target(), Called); target != noNode && in.Target() == in.End() && e.insts[target].Op == x86.POP {
			e.unit.skip = ReadsOwnAddress
		}
	}
	if e.usesReturnAddress(n) {
		e.unit.skip = ReadsOwnAddress
	}
	switch {
	case in.End() == reg.finalCall || in.End() == reg.End:
		e.nodes[n].ends = true
	case callee&neverReturns != 0:
		e.cut = append(e.cut, n)
	case callee&returnsTwice != 0:
		e.enter(in.End(), Resume)
		fallthrough
	default:
		e.fallThrough(n)
	}
}

func (e *explorer) fallThrough(n nodeID) {
	end := e.insts[n].End()
	next := n + 1
	if int(next) >= len(e.insts) || e.insts[next].Addr != end {
		next = e.decodeAt(end)
	}
	e.nodes[n].next = next
	if next == noNode {
		e.nodes[n].ends = true
		e.leave(e.afterPadding(end), CrossJump)
		return
	}
	startsPart := end == e.unit.regions[len(e.unit.regions)-1].Start
	if e.nodes[n].ends || e.nodes[next].fallenInto || startsPart {
		e.lead(next)
	}
	e.nodes[next].fallenInto = true
}

// afterPadding returns the first address past the padding, for control that falls out of a function.
func (e *explorer) afterPadding(addr x86.Addr) x86.Addr {
	return e.skipPadding(e.freeFrom(addr))
}

// restoreFallThroughs restores the fall-through edge of a call that was taken not to return, if
// nothing else reaches the code after it. The compiler expected a return, and may have been right.
func (e *explorer) restoreFallThroughs() (found bool) {
	for len(e.cut) > 0 && e.unit.skip == "" {
		call := pop(&e.cut)
		next := e.nodeAt(e.insts[call].End())
		if next == noNode || e.nodes[next].reached || isFiller(&e.insts[next]) {
			continue
		}
		if reg, _ := e.locate(e.insts[call].Addr); reg.fde != nil && e.isCodeRun(next) {
			e.fallThrough(call)
			e.descend()
			found = true
		}
	}
	return found
}
