// Package memssa is MemorySSA, in LLVM's vocabulary, for machine code.
//
// It takes a function with its register state and gives, for every read and write of a register,
// a promoted stack slot or memory, an Access that names the definition reaching it. Each register
// and each slot is a variable of its own, so its reaching definition is exact. All other memory
// is one variable, whose chain of definitions Clobber searches with address descriptors.
//
// The form can be updated in place, and Verify proves it again. It is not safe for concurrent use.
package memssa

import (
	"iter"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Var is something that accesses define and use: Memory, a register or a promoted stack slot.
type Var int32

// Memory stands for all memory outside the promoted stack slots.
const Memory Var = 0

const firstSlotVar = Var(x86.NumRegs)

// RegVar returns the variable of a register.
func RegVar(r x86.Reg) Var { return Var(r) }

// Reg returns the register that v stands for, or NoReg.
func (v Var) Reg() x86.Reg {
	if v >= firstSlotVar {
		return x86.NoReg
	}
	return x86.Reg(v)
}

// Kind says what an Access is.
type Kind uint8

// The kinds of access.
const (
	LiveOnEntry Kind = iota // what every variable holds when control arrives from outside
	Def
	Use
	Phi
)

// Access is one node of the form.
type Access struct {
	Kind  Kind
	Var   Var
	ID    int32 // unique in its SSA and below NumIDs; liveOnEntry has 0
	Block cfg.BlockID
	Inst  cfg.InstID // NoInst unless an instruction of the function makes the access
	// Where is the bytes that a definition or use of Memory touches. Nil means any.
	Where *regstate.Descriptor

	defining *Access
	incoming []*Access
}

// Defining returns the nearest definition or phi of the same variable above a Def or Use.
func (a *Access) Defining() *Access { return a.defining }

// Incoming returns a phi's inputs, in the order of SSA.Preds. The caller must not change them.
func (a *Access) Incoming() []*Access { return a.incoming }

// SSA is the SSA form of one function.
type SSA struct {
	graph
	pool
	phis        [][]*Access // by block
	accesses    [][]*Access // by block, in order; an instruction's uses precede its definitions
	liveOnEntry *Access
	slots       []regstate.Descriptor // by Var, from firstSlotVar
	numVars     Var
	numIDs      int32

	walks    uint64   // searches for a clobber so far
	seenBy   []uint64 // by access: the latest search to visit it
	clobbers map[clobberQuery]*Access
}

// LiveOnEntry returns the access that defines every variable on entry.
func (s *SSA) LiveOnEntry() *Access { return s.liveOnEntry }

// NumIDs returns the length of an array indexed by Access.ID.
func (s *SSA) NumIDs() int { return int(s.numIDs) }

// Phis returns the phis at the top of a block. The caller must not change the slice.
func (s *SSA) Phis(b cfg.BlockID) []*Access { return s.phis[b] }

// Accesses returns a block's definitions and uses in order. The caller must not change the slice.
func (s *SSA) Accesses(b cfg.BlockID) []*Access { return s.accesses[b] }

// All yields every phi, definition and use, block by block.
func (s *SSA) All() iter.Seq[*Access] {
	return func(yield func(*Access) bool) {
		for b := range s.accesses {
			for _, list := range [...][]*Access{s.phis[b], s.accesses[b]} {
				for _, a := range list {
					if !yield(a) {
						return
					}
				}
			}
		}
	}
}

// Phi returns the phi of v at the top of a block, or nil.
func (s *SSA) Phi(b cfg.BlockID, v Var) *Access {
	for _, phi := range s.phis[b] {
		if phi.Var == v {
			return phi
		}
	}
	return nil
}

func newSSA(g graph, memory pool) *SSA {
	s := &SSA{graph: g, pool: memory, phis: make([][]*Access, g.NumBlocks()), accesses: make([][]*Access, g.NumBlocks())}
	s.liveOnEntry = s.newAccess(LiveOnEntry, Memory, g.root, cfg.NoInst)
	return s
}

func (s *SSA) newAccess(kind Kind, v Var, b cfg.BlockID, inst cfg.InstID) *Access {
	a := &s.nodes.take(1)[0]
	a.Kind, a.Var, a.ID, a.Block, a.Inst = kind, v, s.numIDs, b, inst
	s.numIDs++
	s.numVars = max(s.numVars, v+1)
	return a
}
