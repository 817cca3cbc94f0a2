// Package verify proves again, from a plan and its function alone, that the plan misses no error.
//
// It takes a memcheck.Plan and gives nil, or an Error that names what is not proved. It has its own
// analyses of values, loops' bounds and liveness, and ignores the reasons that the plan gives.
// docs/plan.md lists what it trusts. It makes three assumptions about the program:
//
//   - An address on the stack or in an image, plus an index, stays outside the heap.
//   - A pointer into a frame reaches nothing below the lowest address that the function took.
//   - Another thread frees a block only across a call that may free, a system call, a locked
//     instruction, a fence, a pause, or the exit of a small loop that spins on memory or on a getter.
package verify

import (
	"fmt"

	"hoist/callconv/summary"
	"hoist/memcheck"
	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Verifier verifies the plans of one program. It is safe for concurrent use.
type Verifier struct {
	prog      *cfg.Program
	summaries *summary.Table
}

// New returns a Verifier for a program.
func New(prog *cfg.Program) *Verifier { return &Verifier{prog, summary.New(prog, hooks.Default(prog))} }

// For returns a Verifier that assumes of calls what a planner does.
func For(planner *memcheck.Planner) *Verifier {
	return &Verifier{planner.Summaries().Program(), planner.Summaries()}
}

// Error is the first flaw that was found in a plan. Its text leaves the function for the caller to name.
type Error struct {
	Func  *cfg.Func
	Addr  x86.Addr // of the instruction at which the flaw shows
	Inst  string   // its disassembly
	Cause string
}

func (e *Error) Error() string {
	return fmt.Sprintf("the plan is not proved: at %v (%s), %s", e.Addr, e.Inst, e.Cause)
}

// A proof is the verification of one plan.
type proof struct {
	*Verifier
	algebra
	fn    *cfg.Func
	plan  *memcheck.Plan
	dom   *cfg.DomTree
	loops *cfg.LoopForest

	layout
	frame
	trace
	origins     inference[origin]
	moduli      [64]*modulus // by the number of bits
	loopEntries map[loopEntryKey]*loopEntry
	// unpoisoned is set, by access, where a test of the shadow or an earlier store shows the bytes to be addressable.
	unpoisoned []bool
}

// Verify returns an error unless every access of the plan's function is safe on every path.
func (v *Verifier) Verify(plan *memcheck.Plan) error {
	if plan.Func < 0 || int(plan.Func) >= len(v.prog.Funcs) {
		return fmt.Errorf("the plan is for function %d, which does not exist", plan.Func)
	}
	p := &proof{Verifier: v, fn: v.prog.Funcs[plan.Func], plan: plan, loopEntries: map[loopEntryKey]*loopEntry{}, unpoisoned: make([]bool, len(plan.Accesses))}
	if err := p.checkLayout(); err != nil {
		return err
	}
	if err := p.checkLowering(); err != nil {
		return err
	}
	p.dom = p.fn.Dominators()
	p.loops = p.dom.Loops()
	if err := p.checkPoints(); err != nil {
		return err
	}
	p.execute()
	p.findSpinTests()
	if err := p.checkShadow(); err != nil {
		return err
	}
	return p.checkCoverage()
}

func (p *proof) flaw(id cfg.InstID, format string, args ...any) error {
	addr := p.fn.Insts[id].Addr
	return &Error{p.fn, addr, x86.Format(p.prog.Image.At(addr), addr), fmt.Sprintf(format, args...)}
}

func isTrap(in *x86.Inst) bool {
	return in.Op == x86.SYSCALL || in.Op == x86.INT || in.Op == x86.INT3 || in.Op == x86.REQUEST
}

// mayFree reports whether a block may have been freed by the time that an instruction is done.
func (p *proof) mayFree(id cfg.InstID) bool {
	in := &p.fn.Insts[id]
	return p.calls[id].MayFree || isTrap(in) || in.Is(x86.Locked|x86.Fence|x86.Pause) || p.spinTests[id]
}

// interrupts reports whether what follows an instruction may not happen, or see another heap.
func (p *proof) interrupts(id cfg.InstID) bool { return p.fn.Insts[id].IsCall() || p.mayFree(id) }

func (p *proof) isBackEdge(from, to cfg.BlockID) bool { return p.dom.Rank(from) >= p.dom.Rank(to) }
