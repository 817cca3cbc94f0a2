package signature

import (
	"slices"

	"hoist/callconv/internal/idiom"
	"hoist/callconv/summary"
	"hoist/regstate"
	"hoist/regstate/memssa"
	"hoist/x86"
	"hoist/x86/cfg"
)

// facts is what one function's code shows, before anything is known of the others.
type facts struct {
	valueGraph
	sites        []site
	returns      [][len(resultRegs)]valueID // at each return and tail call
	stackReads   int                        // incoming stack slots, up to the last one that is used
	readDirectly x86.RegSet                 // entry values that an instruction reads without a phi between
	variadic     bool
	named        Params // of a variadic function
	leavesX87    bool
	consumers    []consumer // by value; set once the sites know their routines
}

// A site is a call or a tail call.
type site struct {
	inst       cfg.InstID
	tail       bool
	usesResult [len(resultRegs)]bool
	popsX87    bool
	callee     cfg.Callee
	routine    *routine
	args       [len(paramRegs)]valueID
	stackArgs  int
	constants  []Constant // of the integer registers and rax
}

// An extractor reduces a function to its facts.
type extractor struct {
	facts
	graphBuilder
	prog    *cfg.Program
	state   regstate.State
	ssa     *memssa.SSA
	frame   frameUse
	padding map[cfg.InstID]bool // pushes that only align the stack
}

// extract returns the facts of f. The constants that it passes are no evidence, but for that in
// rax, so they are found only if wanted. The extractor can then serve another function.
func (e *extractor) extract(summaries *summary.Table, f *cfg.Func, wantsConstants bool) facts {
	e.state.AnalyzeValues(e.prog.Image, f, summaries)
	e.ssa = memssa.BuildRegisters(f, summaries, x86.Regs(paramRegs[:]...), e.ssa)
	e.facts, e.padding = facts{sites: e.sites[:0]}, map[cfg.InstID]bool{}
	e.graphBuilder.start(f, e.ssa)
	e.findSites(wantsConstants)
	e.surveyFrame()
	e.findVariadic()
	e.markReads()
	e.collectValues()
	e.traceX87()
	for i := range e.sites {
		e.sites[i].stackArgs = e.outgoingSlots(&e.sites[i])
	}
	kept := e.facts
	kept.sites = slices.Clone(e.sites)
	kept.valueGraph = valueGraph{slices.Clone(e.graphBuilder.values), slices.Clone(e.graphBuilder.links)}
	return kept
}

func (e *extractor) findSites(wantsConstants bool) {
	for b := range e.f.Blocks {
		block := &e.f.Blocks[b]
		for id := block.First; id < block.End; id++ {
			in := &e.f.Insts[id]
			tail := id == block.Last() && in.Flow != x86.Next && !in.IsCall() && e.isTailCall(block)
			if in.IsCall() || tail {
				e.siteAt[id] = int32(len(e.sites))
				e.sites = append(e.sites, site{inst: id, tail: tail, callee: e.prog.Callee(in), constants: e.constantsAt(id, wantsConstants)})
			}
		}
	}
}

func (e *extractor) isTailCall(block *cfg.Block) bool {
	if block.Exit == cfg.IndirectLocal {
		return e.state.Reg(block.Last(), x86.RSP) == regstate.FrameBase
	}
	return block.Exit == cfg.IndirectTail || block.Exit == cfg.TailCall && block.Taken == cfg.NoBlock
}

func (e *extractor) constantsAt(id cfg.InstID, all bool) (constants []Constant) {
	for _, reg := range paramRegs {
		if reg != x86.RAX && !(all && reg.IsGPR()) {
			continue
		}
		if root, value := e.state.Split(e.state.Reg(id, reg)); root == regstate.Zero || root == regstate.ImageBase {
			constants = append(constants, Constant{Reg: reg, Value: value, InImage: root == regstate.ImageBase})
		}
	}
	return constants
}

// markReads marks the values whose bits an instruction uses.
func (e *extractor) markReads() {
	dead := e.deadCopies()
	for a := range e.ssa.All() {
		if a.Kind != memssa.Use || dead[a.Inst] {
			continue
		}
		if in, reg := &e.f.Insts[a.Inst], a.Var.Reg(); e.usesValue(a) {
			e.markRead(a.Defining(), reg)
			if a.Defining().Kind == memssa.LiveOnEntry {
				e.readDirectly = e.readDirectly.With(reg)
			}
		} else if idiom.MergedInto(in) == reg || in.Op == x86.SYSCALL {
			e.markTouched(a.Defining())
		}
	}
}

// deadCopies finds the copies between registers that are overwritten unread, as gcc makes at -O0.
func (e *extractor) deadCopies() []bool {
	dead := make([]bool, len(e.f.Insts))
	for b := range cfg.BlockID(len(e.f.Blocks)) {
		var overwritten x86.RegSet
		for _, a := range slices.Backward(e.ssa.Accesses(b)) {
			in, reg := &e.f.Insts[a.Inst], a.Var.Reg()
			if a.Kind == memssa.Def {
				dead[a.Inst] = in.Op == x86.MOV && idiom.WholeReg(in.Args[1]) != x86.NoReg && overwritten.Has(reg)
				overwritten = overwritten.With(reg)
			} else if !dead[a.Inst] {
				overwritten = overwritten.Without(reg)
			}
		}
	}
	return dead
}

func (e *extractor) usesValue(use *memssa.Access) bool {
	in, reg := &e.f.Insts[use.Inst], use.Var.Reg()
	switch {
	case in.Op == x86.SYSCALL:
		return e.syscallReads(use.Inst).Has(reg)
	case !in.Reads.Has(reg) || in.Op == x86.VZEROUPPER || idiom.MergedInto(in) == reg || e.frame.varargSaves[use.Inst]:
		return false
	case in.Op == x86.PUSH && in.Args[0].Reg == reg:
		e.padding[use.Inst] = e.isPadding(use)
		return !e.padding[use.Inst]
	}
	return true
}

// collectValues builds the graph from what calls and returns see, and from the results that are read.
func (e *extractor) collectValues() {
	var returned [len(resultRegs)]valueID
	for a := range e.ssa.All() {
		if a.Inst == cfg.NoInst {
			continue
		}
		reg := a.Var.Reg()
		site, isSite := e.siteAt[a.Inst]
		result := slices.Index(resultRegs[:], reg)
		switch {
		case a.Kind == memssa.Def:
			if isSite && result >= 0 && e.read[a.ID] {
				e.valueOf(a, reg)
			}
		case isSite:
			e.addArgument(&e.sites[site], a.Defining(), reg)
		case e.f.Insts[a.Inst].Flow == x86.Return && result >= 0:
			// Uses come in the order of their registers, so xmm1 is the last.
			if returned[result] = e.valueOf(a.Defining(), reg); reg == x86.V1 {
				e.returns = append(e.returns, returned)
			}
		}
	}
	for i := range e.sites {
		if e.sites[i].tail {
			for r, reg := range resultRegs {
				returned[r] = e.add(value{kind: callValue, reg: reg, site: int32(i)})
			}
			e.returns = append(e.returns, returned)
		}
	}
}

func (e *extractor) addArgument(s *site, def *memssa.Access, reg x86.Reg) {
	s.args[paramIndex(reg)] = e.valueOf(def, reg)
	if reg == x86.RAX && def.Inst != cfg.NoInst {
		// "mov al, 1" leaves the rest of rax unknown, but al is all that counts.
		if in := &e.f.Insts[def.Inst]; in.Op == x86.MOV && in.Args[0].Size == 1 && in.Args[1].Kind == x86.KindImm {
			s.constants = append(s.constants, Constant{Reg: reg, Value: in.Imm})
		}
	}
}
