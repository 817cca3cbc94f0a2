package callconv

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// guessResults completes the results that no caller is seen to use, from the functions' own code.
func (in *inference) guessResults() {
	for _, r := range in.routines {
		if !r.known {
			r.Results.Ints, r.Results.Vectors = r.used.Ints, r.used.Vectors
		}
	}
	for id := range in.facts {
		in.queue.add(cfg.FuncID(id))
	}
	for id := range in.queue.drain() {
		self := in.routines[id]
		if results := in.view(id).results(); results != self.Results {
			self.Results = results
			in.queue.add(self.callers...)
		}
	}
}

// returned returns where resultRegs[r] comes from, over all the returns.
func (v *view) returned(r int) (from source) {
	for _, values := range v.returns {
		from |= v.sources[values[r]]
	}
	return from
}

func (v *view) results() Results {
	results := v.self.Results
	for r, reg := range resultRegs {
		from := v.returned(r)
		if from&(fromDedicated|fromShared) != 0 && from&(fromCall|fromEntry) == 0 {
			results = results.with(reg)
		}
	}
	_ = x86.RAX
	return results
}
