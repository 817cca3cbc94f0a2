package signature

import (
	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

// A view reads one function's facts given the signatures so far.
type view struct {
	*facts
	self    *routine
	needed  []bool   // by value: an instruction, a callee or a caller is known to depend on it
	sources []source // by value
}

// A consumer is the call that a value reaches, plus one, or one of these.
type consumer int32

const (
	noConsumer    consumer = 0
	theCaller     consumer = -1
	manyConsumers consumer = -2
)

// needs returns a view without sources. It is valid until the next one is made.
func (in *inference) needs(id cfg.FuncID) *view {
	v := &in.scratch
	v.facts, v.self = &in.facts[id], in.routines[id]
	v.needed = reuse.Zeroed(v.needed, len(v.values))
	need := func(id valueID) bool {
		was := v.needed[id]
		v.needed[id] = true
		return !was
	}
	for i := range v.sites {
		s := &v.sites[i]
		for _, arg := range s.args[:s.routine.Params.Ints] {
			v.spreadBack(arg, need)
		}
		for _, arg := range s.args[MaxInts:][:s.routine.Params.Vectors] {
			v.spreadBack(arg, need)
		}
	}
	for _, returned := range v.returns {
		for r, reg := range resultRegs {
			if v.self.used.has(reg) {
				v.spreadBack(returned[r], need)
			}
		}
	}
	for id := range v.values {
		v.needed[id] = v.needed[id] || v.values[id].read
	}
	return v
}

// view returns a whole view. It is valid until the next one is made.
func (in *inference) view(id cfg.FuncID) *view {
	v := in.needs(id)
	v.sources = reuse.Zeroed(v.sources, len(v.values))
	for id := range valueID(len(v.values)) {
		if v.values[id].kind != phiValue {
			v.spreadSource(v.sources, id, v.sourceOf(id))
		}
	}
	return v
}

func (f *facts) findConsumers() {
	f.consumers = make([]consumer, len(f.values))
	var by consumer
	take := func(id valueID) bool {
		switch f.consumers[id] {
		case by, manyConsumers:
			return false
		case noConsumer:
			f.consumers[id] = by
		default:
			f.consumers[id] = manyConsumers
		}
		return true
	}
	for i := range f.sites {
		if s := &f.sites[i]; !s.routine.known || s.routine.Variadic {
			by = consumer(i + 1)
			for _, arg := range s.args {
				f.spreadBack(arg, take)
			}
		}
	}
	by = theCaller
	for _, returned := range f.returns {
		for _, result := range returned {
			f.spreadBack(result, take)
		}
	}
}

func (v *view) sourceOf(id valueID) source {
	switch value := &v.values[id]; {
	case value.kind == entryValue:
		return fromEntry
	case value.kind == garbageValue:
		return fromCall
	case value.kind == callValue:
		switch callee := v.sites[value.site].routine; {
		case !callee.Results.has(value.reg):
			return fromCall
		case callee.ignored > callee.heeded:
			return fromSpareResult
		}
		return fromResult
	case value.kind == byProduct || v.needed[id]:
		return fromScratch
	case v.consumers[id] == manyConsumers:
		return fromShared
	}
	return fromDedicated
}
