package cfg

import (
	"slices"

	"hoist/x86"
)

// hasLocalJump reports whether an indirect jump that has no table may stay within the function.
func (e *explorer) hasLocalJump() bool {
	return slices.ContainsFunc(e.jumps, func(j indirectJump) bool { return j.mayBeLocal() })
}

// isCodeRun reports whether the run of unreached instructions that holds n looks like code.
func (e *explorer) isCodeRun(n nodeID) bool {
	if int(n) >= e.inSweep {
		return false
	}
	if e.nodes[n].run == unjudged {
		first, end := n, n+1
		for first > 0 && e.continuesRun(first) {
			first--
		}
		for int(end) < e.inSweep && e.continuesRun(end) {
			end++
		}
		verdict := dataRun
		if e.isCode(first, end) {
			verdict = codeRun
		}
		for i := first; i < end; i++ {
			e.nodes[i].run = verdict
		}
	}
	return e.nodes[n].run == codeRun
}

// runKind is the verdict on a run of unreached instructions.
type runKind uint8

const (
	unjudged runKind = iota
	codeRun
	dataRun
)

// continuesRun reports whether an instruction and the one before it in the sweep are unreached
// and in the same region.
func (e *explorer) continuesRun(n nodeID) bool {
	before, _ := e.locate(e.insts[n-1].Addr)
	return !e.nodes[n].reached && !e.nodes[n-1].reached && before.Contains(e.insts[n].Addr)
}

func (e *explorer) isCode(first, end nodeID) bool {
	run := e.insts[first:end]
	span := Range{Start: run[0].Addr, End: run[len(run)-1].End()}
	reg, _ := e.locate(span.Start)
	if last := lastReal(run); last == nil || !mayEndCode(last) && e.nodeAt(span.End) == noNode && span.End != reg.End {
		return false
	}
	if span.Start != reg.Start && e.insts[max(first-1, 0)].End() != span.Start {
		return false
	}
	for i := range run {
		if in := &run[i]; (in.Flow == x86.Jump || in.Flow == x86.Branch) && reg.Contains(in.Target()) && e.nodeAt(in.Target()) == noNode {
			return false
		}
	}
	return e.looksLikeCode(run, span)
}

// enterLabel makes a Label of addr, if an instruction starts there that has been reached or, when
// speculating, that looks like code. It reports whether that changed anything.
func (e *explorer) enterLabel(addr x86.Addr, speculate bool) bool {
	n := e.nodeAt(addr)
	if n == noNode || addr == e.unit.regions[0].Start || e.nodes[n].entry&Label != 0 {
		return false
	}
	if !e.nodes[n].reached && !(speculate && e.isCodeRun(n)) {
		return false
	}
	e.enter(addr, Label)
	e.nodes[n].patchable = true
	return true
}

// privateTables returns the proved tables whose entries reach only their own jumps, and so need
// not be labels. If some jump has unknown targets, that rules out any table that another
// instruction may read.
func (e *explorer) privateTables(hasLocalJump bool) rangeSet {
	proved := map[nodeID]bool{}
	for _, j := range e.jumps {
		for _, load := range j.loads {
			proved[load.node] = j.table != nil
		}
	}
	named, offsetsRead := map[x86.Addr]bool{}, false
	for n := 0; hasLocalJump && n < len(e.insts); n++ {
		if in := &e.insts[n]; !proved[nodeID(n)] {
			addr, kind := e.operandAddress(in)
			named[addr] = named[addr] || kind != pointed
			offsetsRead = offsetsRead || (in.Op == x86.MOVSXD && in.Mem.Scale == 4 || in.Op == x86.ADD && in.Mem.Scale == wordSize) && in.Mem.Disp == 0
		}
	}
	var private []Range
	for _, j := range e.jumps {
		t := j.table
		if t == nil {
			continue
		}
		isSwitch := t.base == t.addr && !offsetsRead || t.kind == Absolute64 && e.insts[j.loads[0].node].Mem.Base == x86.NoReg
		if !hasLocalJump || isSwitch && !named[t.addr] {
			private = append(private, Range{Start: t.addr, End: t.slot(len(t.targets))})
		}
	}
	return newRangeSet(private)
}

// enterLabels makes entries of the instructions whose addresses are taken.
func (e *explorer) enterLabels() (found bool) {
	local := e.hasLocalJump()
	if !local && !slices.ContainsFunc(e.unit.regions, func(reg *region) bool { return len(e.pointersInto(reg.Range)) > 0 }) {
		return false
	}
	private := e.privateTables(local)
	for _, reg := range e.unit.regions {
		// Without unwind data, a region may hold several functions.
		speculate := local || reg.fde == nil
		for _, p := range e.pointersInto(reg.Range) {
			n := e.nodeAt(p.target)
			if n == noNode || private.contains(p.slot) {
				continue
			}
			if speculate || p.kind == pointed || p.target == reg.Start {
				found = e.enterLabel(p.target, speculate) || found
			}
		}
	}
	if local {
		found = e.enterLikelyTargets(private) || found
		found = e.enterStrides() || found
	}
	return found
}

// enterLikelyTargets reads each constant that the function takes the address of as a table of
// offsets: from the table itself, as for a switch, or from a label, as for differences of labels.
func (e *explorer) enterLikelyTargets(private rangeSet) (found bool) {
	const maxBases = 8
	var bases []x86.Addr
	for _, addr := range e.operands() {
		if e.nodeAt(addr) != noNode && len(bases) < maxBases {
			bases = append(bases, addr)
		}
	}
	for _, addr := range e.operands() {
		if private.contains(addr) || !e.img.ReadOnly(addr) {
			continue
		}
		for _, base := range append(bases, addr) {
			found = e.enterTargets(tableShape{addr, base, Relative32}) || found
			found = e.enterTargets(tableShape{addr, base, Relative64}) || found
		}
	}
	return found
}

func (e *explorer) enterTargets(shape tableShape) (found bool) {
	targets := e.plausibleTargets(shape, maxTableEntries)
	if len(targets) < 2 {
		return false // too likely to be chance
	}
	for _, target := range targets {
		found = e.enterLabel(target, true) || found
	}
	return found
}

// operands returns, in order, the addresses that the function's instructions take or index.
func (e *explorer) operands() []x86.Addr {
	if e.graph.operands == nil {
		addrs := []x86.Addr{}
		for i := range e.insts {
			if addr, kind := e.operandAddress(&e.insts[i]); kind&(pointed|guessed) != 0 || kind != 0 && e.insts[i].Mem.Scale != 0 {
				addrs = append(addrs, addr)
			}
		}
		slices.Sort(addrs)
		e.graph.operands = slices.Compact(addrs)
	}
	return e.graph.operands
}

// enterOrphans makes entries of unreached code, which a jump with unknown targets may reach.
// Nothing shows where such a jump lands, so these entries are not patchable.
func (e *explorer) enterOrphans() (found bool) {
	if !e.hasLocalJump() {
		return false
	}
	// Without unwind data, what follows the last reached instruction is another function's, if the jumps may be tail calls.
	end, isOpen := nodeID(e.inSweep), e.unit.regions[0].fde == nil && !slices.ContainsFunc(e.jumps, e.goesToSum)
	for isOpen && end > 0 && !e.nodes[end-1].reached {
		end--
	}
	for n := range end {
		if !e.nodes[n].reached && !isFiller(&e.insts[n]) && e.isCodeRun(n) {
			e.enter(e.insts[n].Addr, Label)
			e.descend()
			found = true
		}
	}
	return found
}
