// Package callconv says what System V functions take, give and do.
//
// It has two jobs, with a package for each. Package summary is cheap and sound: it bounds what each
// call may do, and checks are removed on its word. Package signature guesses the parameters and
// results of each function and call, and nothing that is emitted depends on it.
package callconv

import (
	"hoist/callconv/signature"
	"hoist/callconv/summary"
	"hoist/platform/hooks"
	"hoist/x86/cfg"
)

// Summarize computes the summary of every function.
func Summarize(prog *cfg.Program) *summary.Table { return summary.New(prog, hooks.Default(prog)) }

// Recover estimates the signature of every function and call. The result is indexed by cfg.FuncID.
func Recover(summaries *summary.Table) []signature.Function {
	return signature.Recover(summaries, summaries.Program().Funcs)
}

// RecoverFuncs gives what Recover does for some functions only, in their order.
func RecoverFuncs(summaries *summary.Table, funcs []*cfg.Func) []signature.Function {
	return signature.Recover(summaries, funcs)
}
