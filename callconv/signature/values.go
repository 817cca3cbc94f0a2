package signature

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/regstate/memssa"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A valueID indexes valueGraph.values.
type valueID int32

// garbage is what a call leaves in a register that cannot hold a result. The ids before it are
// the entry values, in the order of paramRegs.
const garbage = valueID(len(paramRegs))

// A source is a set of the places that a register's value may come from.
type source uint8

const (
	fromEntry       source = 1 << iota // the function's caller
	fromCall                           // whatever a callee left behind
	fromResult                         // a callee's result
	fromSpareResult                    // a result that most callers drop, such as that of memcpy
	fromScratch                        // an instruction whose value is used elsewhere, or a by-product
	fromDedicated                      // an instruction that has no other purpose
	fromShared                         // an instruction whose only purpose is one of several calls
)

type valueKind uint8

const (
	entryValue valueKind = iota
	instValue
	byProduct // written by an instruction that may be there for another reason
	callValue
	garbageValue
	phiValue
)

// A value is a definition or phi of one register.
type value struct {
	kind valueKind
	reg  x86.Reg
	read bool  // an instruction reads it, perhaps through phis
	site int32 // of a callValue, the call
	// firstInput and firstUser start lists in valueGraph.links. Zero ends a list.
	firstInput, firstUser int32
}

// A link joins a phi to one of its inputs.
type link struct {
	phi, input          valueID
	nextInput, nextUser int32
}

// A valueGraph is the part of a function's MemorySSA that its calls and returns can see.
// It is small enough to keep for a whole program.
type valueGraph struct {
	values []value
	links  []link
}

// spreadBack offers v to visit, and the inputs of each phi that visit accepts.
func (g *valueGraph) spreadBack(v valueID, visit func(valueID) bool) {
	if visit(v) {
		for l := g.values[v].firstInput; l != 0; l = g.links[l].nextInput {
			g.spreadBack(g.links[l].input, visit)
		}
	}
}

// spreadSource adds a source to v and to the phis that v reaches.
func (g *valueGraph) spreadSource(sources []source, v valueID, from source) {
	if sources[v]&from == 0 {
		sources[v] |= from
		for l := g.values[v].firstUser; l != 0; l = g.links[l].nextUser {
			g.spreadSource(sources, g.links[l].phi, from)
		}
	}
}

// A graphBuilder copies accesses into a valueGraph as they are asked for.
type graphBuilder struct {
	valueGraph
	f       *cfg.Func
	read    []bool    // by access
	touched []bool    // by access: an instruction may read it
	copied  []valueID // by access, plus one
	siteAt  map[cfg.InstID]int32
}

func (b *graphBuilder) start(f *cfg.Func, ssa *memssa.SSA) {
	n := ssa.NumIDs()
	b.f, b.siteAt = f, map[cfg.InstID]int32{}
	b.read, b.touched, b.copied = reuse.Zeroed(b.read, n), reuse.Zeroed(b.touched, n), reuse.Zeroed(b.copied, n)
	b.values, b.links = b.values[:0], append(b.links[:0], link{})
	for _, reg := range paramRegs {
		b.add(value{kind: entryValue, reg: reg})
	}
	b.add(value{kind: garbageValue})
}

func (b *graphBuilder) add(v value) valueID {
	b.values = append(b.values, v)
	return valueID(len(b.values) - 1)
}

// skipUpperHalves looks past vzeroupper, which leaves the xmm registers alone.
func (b *graphBuilder) skipUpperHalves(def *memssa.Access) *memssa.Access {
	for def.Inst != cfg.NoInst && b.f.Insts[def.Inst].Op == x86.VZEROUPPER {
		def = def.Defining()
	}
	return def
}

// markRead records that an instruction reads reg as def leaves it.
func (b *graphBuilder) markRead(def *memssa.Access, reg x86.Reg) {
	if def = b.skipUpperHalves(def); def.Kind == memssa.LiveOnEntry {
		b.values[paramIndex(reg)].read = true
	} else if !b.read[def.ID] {
		b.read[def.ID] = true
		for _, input := range def.Incoming() {
			b.markRead(input, reg)
		}
	}
}

// markTouched records that an instruction may read def. That explains why an instruction
// computes it, but is no evidence of a parameter or a result.
func (b *graphBuilder) markTouched(def *memssa.Access) {
	if !b.touched[def.ID] {
		b.touched[def.ID] = true
		for _, input := range def.Incoming() {
			b.markTouched(input)
		}
	}
}

// valueOf returns the value of reg as def leaves it. Every read must have been marked.
func (b *graphBuilder) valueOf(def *memssa.Access, reg x86.Reg) valueID {
	if def = b.skipUpperHalves(def); def.Kind == memssa.LiveOnEntry {
		return valueID(paramIndex(reg))
	}
	if id := b.copied[def.ID]; id != 0 {
		return id - 1
	}
	v := value{kind: instValue, reg: reg, read: b.read[def.ID]}
	switch {
	case def.Kind == memssa.Phi:
		return b.copyPhi(def, reg)
	case def.Inst == cfg.NoInst:
		return garbage // the unwinder's
	case b.f.Insts[def.Inst].IsCall():
		if !slices.Contains(resultRegs[:], reg) {
			return garbage
		}
		v.kind, v.site = callValue, b.siteAt[def.Inst]
	case b.touched[def.ID] || isByProduct(b.f, def.Inst, reg):
		v.kind = byProduct
	}
	id := b.add(v)
	b.copied[def.ID] = id + 1
	return id
}

// copyPhi leaves out a phi whose inputs are all one earlier value. Most phis merge only garbage.
func (b *graphBuilder) copyPhi(phi *memssa.Access, reg x86.Reg) valueID {
	id := b.add(value{kind: phiValue, reg: reg, read: b.read[phi.ID]})
	b.copied[phi.ID] = id + 1
	first := b.valueOf(phi.Incoming()[0], reg)
	for _, access := range phi.Incoming()[1:] {
		if input := b.valueOf(access, reg); input != first {
			b.link(id, input)
		}
	}
	if int(id) == len(b.values)-1 && b.values[id].firstInput == 0 && first != id {
		b.values, b.copied[phi.ID] = b.values[:id], first+1
		return first
	}
	b.link(id, first)
	return id
}

func (b *graphBuilder) link(phi, input valueID) {
	b.links = append(b.links, link{phi, input, b.values[phi].firstInput, b.values[input].firstUser})
	b.values[phi].firstInput, b.values[input].firstUser = int32(len(b.links)-1), int32(len(b.links)-1)
}
