package process

import (
	"hoist/abi"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/afl"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// attachFuzzer prepares a program that has been translated for a fuzzer, whether or not one has started it.
//
//go:noinline
func attachFuzzer(program *abi.Header, env, args []sys.Addr) {
	about := afl.About(program)
	if about == nil {
		return
	}
	var vars afl.Environment
	vars.MapID, _ = getenv(env, program.Text(about.MapVariable))
	vars.InputID, _ = getenv(env, program.Text(about.InputVariable))
	vars.Replay, _ = getenv(env, abi.ReplayVariable)
	_, vars.NoDictionary = getenv(env, "AFL_NO_AUTODICT")
	if o := &self.Process.Options; afl.Attach(program, &vars, args) {
		// A fuzzer sees only signals, and nobody reads the reports.
		if o.Abort = true; o.Leaks == options.NoLeaks && o.Callers == 0 {
			stack.KeepNoFrames()
		}
	}
}

// StartFuzzing runs before the function at which fuzzing starts. In persistent mode it returns to the loop instead.
func StartFuzzing(r *self.Regs) {
	isFirst, serves := afl.Begin()
	if serves {
		afl.Serve()
		becomeFork()
		self.Process.IsFork = false // it stands for the whole program, so its leaks count
	}
	if loop := afl.Loop(); isFirst && loop != 0 {
		r.PC = loop
	}
}
