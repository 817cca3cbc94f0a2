package signature

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// A result is nearly certain if a caller uses it, or if the function computes it for no other
// purpose. Beyond that it is a guess: "call g; ret" is the same code whether or not it returns
// g's result.

// returned returns where resultRegs[r] comes from, over all the returns.
func (v *view) returned(r int) (from source) {
	for _, values := range v.returns {
		from |= v.sources[values[r]]
	}
	return from
}

// dedicatedResults returns the results that the function computes only to return them.
func (v *view) dedicatedResults() (results Results) {
	for r, reg := range resultRegs {
		from := v.returned(r)
		defined := from&(fromCall|fromEntry) == 0
		if from&fromDedicated != 0 && (defined || reg == x86.RAX && from&fromEntry == 0) || from&fromShared != 0 && defined {
			results = results.with(reg)
		}
	}
	return results
}

// guessResults settles the results of functions for which no direct call gives evidence.
func (in *inference) guessResults() {
	in.countIgnoredResults()
	for id := range in.facts {
		in.queue.Add(cfg.FuncID(id))
	}
	for id := range in.queue.Drain() {
		self := in.routines[id]
		if results := self.Results.union(in.view(id).passedResults()); results != self.Results {
			self.Results = results
			in.queue.Add(self.callers...)
		}
	}
}

// countIgnoredResults counts, for each routine, the calls whose result is certainly used or dropped.
func (in *inference) countIgnoredResults() {
	for id := range in.facts {
		v := in.view(cfg.FuncID(id))
		used, returned := make([]bool, len(v.sites)), make([]bool, len(v.sites))
		for i, value := range v.values {
			if value.kind == callValue && v.sites[value.site].routine.Results.has(value.reg) {
				used[value.site] = used[value.site] || v.needed[i]
				returned[value.site] = returned[value.site] || v.consumers[i] == theCaller && v.self.sites == 0
			}
		}
		for i := range v.sites {
			if r := v.sites[i].routine; used[i] {
				r.heeded++
			} else if !returned[i] {
				r.ignored++
			}
		}
	}
}

// passedResults returns the results that the function seems to pass on from its callees.
func (v *view) passedResults() (results Results) {
	for i := range v.sites {
		results.X87 = results.X87 || v.sites[i].tail && v.sites[i].routine.Results.X87
	}
	if v.self.Results != (Results{}) {
		return results
	}
	for r, reg := range resultRegs {
		if from := v.returned(r); from == fromResult && v.self.ignored == 0 {
			results = results.with(reg)
		}
	}
	return results
}
