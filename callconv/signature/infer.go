package signature

import (
	"slices"

	"hoist/callconv/internal/schedule"
	"hoist/callconv/summary"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A routine is something that can be called: a local function, an import, or whatever one
// indirect call reaches.
type routine struct {
	Signature
	local *cfg.Func // nil if there is no code to go by
	known bool      // the signature comes from a prototype
	used  Results   // the results that are nearly certain

	callers []cfg.FuncID
	unset   x86.RegSet // what some caller leaves as another callee clobbered it

	// These count calls: all of them, those that seem to use each of resultRegs, and those that
	// are seen to use and to drop the result.
	sites           int
	users           [len(resultRegs)]int
	heeded, ignored int

	argumentVotes argumentVotes // of the present round
}

// An inference spreads evidence over the call graph. Signatures only ever grow, so it ends.
type inference struct {
	summaries *summary.Table
	facts     []facts    // by function
	routines  []*routine // starts with the functions
	queue     *schedule.Queue
	scratch   view
}

func newInference(summaries *summary.Table, all []facts) *inference {
	in := &inference{summaries: summaries, facts: all, queue: schedule.NewQueue(len(all))}
	for id := range all {
		f, r := &all[id], &routine{local: summaries.Program().Funcs[id]}
		r.Params.Stack, r.Results.X87 = f.stackReads, f.leavesX87
		if f.variadic {
			r.Params, r.Variadic = f.named, true
		} else {
			params, _ := mangledParams(r.local.Name)
			r.Params = r.Params.union(params)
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
	schedule.ForEachFunc(summaries.Program(), func() func(*cfg.Func) { return func(f *cfg.Func) { all[f.ID].findConsumers() } })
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
		r = &routine{}
		if callee.Slot != 0 {
			if r.Signature, r.known = prototypes[callee.Name]; !r.known {
				r.Params, r.Variadic = mangledParams(callee.Name)
			}
		}
		in.routines = append(in.routines, r)
	}
	if key != 0 {
		imports[key] = r
	}
	return r
}

// solve alternates between dataflow, which is nearly certain, and heuristics.
func (in *inference) solve() {
	const rounds = 3
	for id := range in.facts {
		in.view(cfg.FuncID(id)).markUnset()
		in.queue.Add(cfg.FuncID(id))
	}
	in.propagate()
	for round := range rounds {
		in.weighDedicatedValues()
		in.propagate()
		if round == 1 {
			in.shareAmongOverriders(findOverrideSets(in.summaries.Program()))
		}
		in.propagate()
	}
	in.guessResults()
}

// propagate carries parameters from callees to the callers that pass theirs straight on, and results
// the other way.
func (in *inference) propagate() {
	for id := range in.queue.Drain() {
		view, self := in.needs(id), in.routines[id]
		if !self.Variadic {
			in.growParams(self, view.neededParams())
		}
		for v, value := range view.values {
			if value.kind == callValue && view.needed[v] {
				in.useResult(&view.sites[value.site], value, view)
			}
		}
	}
}

// markUnset tells the function's callees which registers it leaves undefined.
func (v *view) markUnset() {
	for i := range v.sites {
		s := &v.sites[i]
		for r, reg := range paramRegs {
			if v.sources[s.args[r]]&fromCall != 0 && !slices.Contains(resultRegs[:], reg) {
				s.routine.unset = s.routine.unset.With(reg)
			}
		}
	}
}

// neededParams returns the parameters that the function reads or passes on.
func (v *view) neededParams() Params {
	params, sure := v.self.Params, v.readDirectly
	for i := range v.sites {
		s := &v.sites[i]
		if s.tail {
			params.Stack = max(params.Stack, s.routine.Params.Stack)
		}
		for r, arg := range s.args {
			if arg == valueID(r) && s.routine.Params.has(r) {
				sure = sure.With(paramRegs[r])
			}
		}
	}
	for i, reg := range paramRegs[:raxIndex] {
		// An entry value that only reaches a phi may be a variable that some path leaves unset.
		follows := i == 0 || i == MaxInts || params.has(i-1)
		if sure.Has(reg) || v.needed[i] && follows && !v.self.unset.Has(reg) {
			params = params.with(i)
		}
	}
	return params
}

func (in *inference) growParams(r *routine, params Params) {
	if params = params.union(r.Params); params != r.Params && !r.known {
		r.Params = params
		in.queue.Add(r.callers...)
	}
}

func (in *inference) useResult(s *site, result value, caller *view) {
	// An argument that the callee ignores may be left undefined, and rdx is seldom a result.
	if second := result.reg == x86.RDX || result.reg == x86.V1; second && !result.read && !caller.self.used.has(result.reg) {
		return
	}
	r := slices.Index(resultRegs[:], result.reg)
	if !s.usesResult[r] {
		s.usesResult[r] = true
		s.routine.users[r]++
	}
	// Among thousands of calls, some seem to use any register: a variable is unset on one path.
	const quorum = 8
	if result.reg == x86.RAX || s.routine.users[r]*quorum >= s.routine.sites {
		in.useResults(s.routine, Results{}.with(result.reg))
	}
}

func (in *inference) useResults(r *routine, results Results) {
	if results = results.union(r.used); results == r.used {
		return
	}
	if r.used = results; !r.known {
		r.Results = r.Results.union(results)
	}
	if r.local != nil {
		in.queue.Add(r.local.ID)
	}
}
