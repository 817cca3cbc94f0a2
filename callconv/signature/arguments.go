package signature

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// Compilers do not compute values that nothing uses. So a register that is set for no other
// purpose before a call is an argument, even if the callee never reads it.

// An argumentVotes is what the calls of one routine say about its parameters.
type argumentVotes struct {
	set, undefined [raxIndex]int32 // calls at which each register is set for the call alone, or is undefined
	fewestSlots    int
	calls          int
	setsAL         int
}

// weighDedicatedValues adds the parameters that callers are seen to pass, and the results that
// functions are seen to compute.
func (in *inference) weighDedicatedValues() {
	for _, r := range in.routines {
		r.argumentVotes = argumentVotes{fewestSlots: maxStackSlots}
	}
	for id := range in.facts {
		view := in.view(cfg.FuncID(id))
		in.useResults(view.self, view.dedicatedResults())
		for i := range view.sites {
			s := &view.sites[i]
			s.routine.argumentVotes.add(view, s)
		}
	}
	for _, r := range in.routines {
		if b := &r.argumentVotes; b.calls > 0 && !r.known {
			if r.local == nil && b.setsAL == b.calls {
				r.Variadic = true
			}
			if !r.Variadic {
				in.growParams(r, b.params(r))
			}
		}
	}
}

func (b *argumentVotes) add(v *view, s *site) {
	b.calls++
	for i := range raxIndex {
		if from := v.sources[s.args[i]]; from&fromCall != 0 {
			b.undefined[i]++
		} else if from&fromDedicated != 0 || (s.routine.local == nil || s.routine.Params.Stack > 0) && v.suggestsArgument(s, i) {
			b.set[i]++
		}
	}
	if _, ok := v.vectorCount(s); ok {
		b.setsAL++
	}
	if !s.tail {
		b.fewestSlots = min(b.fewestSlots, s.stackArgs)
	}
}

// suggestsArgument weighs the lesser evidence for argument i, which serves where there is no
// callee to look at, or where parameters on the stack make it likely that the registers ran out.
func (v *view) suggestsArgument(s *site, i int) bool {
	from := v.sources[s.args[i]]
	ownParam := from&fromEntry == 0 || v.self.Params.has(i)
	switch {
	case !ownParam:
		return false
	case from == fromEntry && !v.needed[i] && v.consumers[i] != manyConsumers:
		return true // the parameter has no other use
	}
	// Nearly every call through a pointer has an object or a context to pass.
	return s.callee == (cfg.Callee{}) && (from&fromShared != 0 || i == 0 && from != fromResult)
}

func (b *argumentVotes) params(r *routine) Params {
	params := r.Params
	for i := range raxIndex {
		if b.set[i] > b.undefined[i] {
			params = params.with(i)
		}
	}
	if b.fewestSlots < maxStackSlots && (params.Ints == MaxInts || params.Vectors == MaxVectors) {
		params.Stack = b.fewestSlots
	}
	return params
}

// vectorCount returns the value of al at a call that sets it, as a variadic call must.
func (v *view) vectorCount(s *site) (n int, ok bool) {
	if from := v.sources[s.args[raxIndex]]; from&(fromDedicated|fromShared) == 0 && !s.routine.Variadic {
		return 0, false
	}
	for _, constant := range s.constants {
		if al := int(uint8(constant.Value)); constant.Reg == x86.RAX && !constant.InImage && al <= MaxVectors {
			return al, true
		}
	}
	return 0, false
}

// signatureAt returns the signature of one call.
func (v *view) signatureAt(i int) Signature {
	s := &v.sites[i]
	signature := s.routine.Signature
	if !signature.Variadic {
		return signature
	}
	for r := range MaxInts {
		if from := v.sources[s.args[r]]; from&(fromDedicated|fromShared) != 0 && from&fromCall == 0 {
			signature.Params = signature.Params.with(r)
		}
	}
	vectors, _ := v.vectorCount(s)
	signature.Params = signature.Params.union(Params{Vectors: vectors, Stack: s.stackArgs})
	return signature
}
