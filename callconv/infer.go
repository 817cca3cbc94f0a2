package callconv

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// A routine is something that can be called: a local function, an import, or whatever one
// indirect call reaches.
type routine struct {
	Signature
	// used holds the results that some caller is seen to depend on.
	used Results
	// known is set if the signature comes from a prototype, and unseen if there is no code to go by.
	known, unseen bool
	callers       []cfg.FuncID
	sites         int
}

// An inference spreads evidence over the call graph. Signatures only ever grow, so it ends.
type inference struct {
	summaries *Summaries
	facts     []facts    // by function
	routines  []*routine // starts with the functions
	queue     *funcQueue
	scratch   view
}

func newInference(summaries *Summaries, all []facts) *inference {
	in := &inference{summaries: summaries, facts: all, queue: newFuncQueue(len(all))}
	for id := range all {
		f, r := &all[id], &routine{}
		r.Params.Stack, r.Results.X87 = f.stackReads, f.leavesX87
		if f.variadic {
			r.Params, r.Variadic = f.named, true
		}
		in.routines = append(in.routines, r)
	}
	prototypes, imports := libraryPrototypes(), map[x86.Addr]*routine{}
	for id := range all {
		for i := range all[id].sites {
			s := &all[id].sites[i]
			s.routine = in.routineOf(s.callee, imports, prototypes)
			s.routine.sites++
			s.routine.Results.X87 = s.routine.Results.X87 || s.popsX87
			if n := len(s.routine.callers); n == 0 || s.routine.callers[n-1] != cfg.FuncID(id) {
				s.routine.callers = append(s.routine.callers, cfg.FuncID(id))
			}
		}
	}
	return in
}

// routineOf takes an interposable function to have the signature of the local one.
func (in *inference) routineOf(callee cfg.Callee, imports map[x86.Addr]*routine, prototypes map[string]Signature) *routine {
	if callee.Func != nil && callee.Addr == callee.Func.Entry {
		return in.routines[callee.Func.ID]
	}
	key := max(callee.Slot, callee.Addr)
	r := imports[key]
	if r == nil {
		r = &routine{unseen: true}
		if callee.Slot != 0 {
			r.Signature, r.known = prototypes[callee.Name]
		}
		in.routines = append(in.routines, r)
	}
	if key != 0 {
		imports[key] = r
	}
	return r
}

// solve alternates between what the code needs, which is nearly certain, and what it suggests.
func (in *inference) solve() {
	const rounds = 3
	for id := range in.facts {
		in.queue.add(cfg.FuncID(id))
	}
	in.settle()
	for range rounds {
		in.countArguments()
		in.settle()
	}
	in.guessResults()
}

// settle carries parameters from callees to the callers that pass theirs straight on, and results
// the other way.
func (in *inference) settle() {
	for id := range in.queue.drain() {
		view, self := in.needs(id), in.routines[id]
		params := self.Params
		for i := range raxIndex {
			if view.needed[i] && !self.Variadic {
				params = params.with(i)
			}
		}
		for i := range view.sites {
			if s := &view.sites[i]; s.tail && !self.Variadic {
				params.Stack = max(params.Stack, s.routine.Params.Stack)
			}
		}
		in.growParams(self, params)
		for v, value := range view.values {
			if value.kind == callValue && view.needed[v] {
				in.useResult(&view.sites[value.site], value, view)
			}
		}
	}
}

// with returns p extended as far as paramRegs[i].
func (p Params) with(i int) Params {
	if i < MaxInts {
		return p.union(Params{Ints: i + 1})
	}
	return p.union(Params{Vectors: i - MaxInts + 1})
}

func (p Params) has(i int) bool { return i < raxIndex && p.with(i) == p }

func (in *inference) growParams(r *routine, params Params) {
	if params = params.union(r.Params); params != r.Params && !r.known {
		r.Params = params
		in.queue.add(r.callers...)
	}
}

// with returns r extended as far as reg, if that is a result register.
func (r Results) with(reg x86.Reg) Results {
	switch reg {
	case x86.RAX:
		r.Ints = max(r.Ints, 1)
	case x86.RDX:
		r.Ints = 2
	case x86.V0:
		r.Vectors = max(r.Vectors, 1)
	case x86.V1:
		r.Vectors = 2
	}
	return r
}

func (r Results) has(reg x86.Reg) bool {
	return r.with(reg) == r && (Results{}).with(reg) != Results{}
}

func (in *inference) useResult(s *site, result value, caller *view) {
	// An argument that the callee ignores may be left undefined, and rdx is seldom a result.
	if second := result.reg == x86.RDX || result.reg == x86.V1; second && !result.read && !caller.self.used.has(result.reg) {
		return
	}
	if used := s.routine.used.with(result.reg); used != s.routine.used {
		s.routine.used = used
		if !s.routine.unseen {
			in.queue.add(s.callee.Func.ID)
		}
	}
}
