package signature

import (
	"hoist/callconv/internal/schedule"
	"hoist/callconv/summary"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Function is a function's signature and its calls.
type Function struct {
	Func *cfg.Func
	Signature
	Calls []Call // in the order of their instructions
}

// Call is one call or tail call. Its Params include the unnamed arguments of a variadic call.
type Call struct {
	Inst   cfg.InstID
	Callee cfg.Callee // zero for an indirect call
	Tail   bool
	Signature
	Constants []Constant
}

// Constant is an integer argument whose value is the same on every path.
type Constant struct {
	Reg     x86.Reg
	Value   int64
	InImage bool // Value is a link-time address, to which the load bias is added
}

// Recover estimates the signatures of some functions and of their calls. Evidence passes both ways
// along every call, so it has to read the whole program.
func Recover(summaries *summary.Table, funcs []*cfg.Func) []Function {
	prog := summaries.Program()
	wanted := make([]bool, len(prog.Funcs))
	for _, f := range funcs {
		wanted[f.ID] = true
	}
	all := make([]facts, len(prog.Funcs))
	schedule.ForEachFunc(prog, func() func(*cfg.Func) {
		e := extractor{prog: prog}
		return func(f *cfg.Func) { all[f.ID] = e.extract(summaries, f, wanted[f.ID]) }
	})
	in := newInference(summaries, all)
	in.solve()
	functions := make([]Function, len(funcs))
	for i, f := range funcs {
		functions[i] = Function{Func: f, Signature: in.routines[f.ID].Signature, Calls: in.callsOf(f.ID)}
	}
	return functions
}

func (in *inference) callsOf(id cfg.FuncID) []Call {
	view := in.view(id)
	calls := make([]Call, len(view.sites))
	for i := range view.sites {
		s := &view.sites[i]
		calls[i] = Call{Inst: s.inst, Callee: s.callee, Tail: s.tail, Signature: view.signatureAt(i)}
		for _, constant := range s.constants {
			if paramIndex(constant.Reg) < calls[i].Params.Ints {
				calls[i].Constants = append(calls[i].Constants, constant)
			}
		}
	}
	return calls
}
