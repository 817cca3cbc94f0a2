// Package afl is the target's side of AFL++: the map of counters, the fork server, and persistent mode.
package afl

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
)

var target struct {
	program       *abi.Header
	about         *abi.Fuzzing // the program's
	harness, loop sys.Addr

	isFuzzed, hasStarted bool
	input                sys.Addr // the fuzzer's shared memory for inputs, or 0
	inputPath            string   // where the input is otherwise
	refusesDictionary    bool
}

// An Environment holds the variables that concern a fuzzer. One that is not set is empty.
type Environment struct {
	MapID, InputID, Replay string
	NoDictionary           bool
}

// About returns what a module brings to a fuzzer, or nil.
func About(module *abi.Header) *abi.Fuzzing {
	if module.Fuzzing.Count == 0 {
		return nil
	}
	return sys.At[abi.Fuzzing](module.Loaded(module.Fuzzing.Addr))
}

// Register notes a module that has just been mapped.
func Register(module *abi.Header) {
	if about := About(module); about != nil && about.Harness != 0 {
		target.harness, target.loop = module.Loaded(about.Harness), module.Loaded(about.Loop)
	}
}

// Attach maps the counters, before any code of the program runs. It reports whether they are a fuzzer's.
func Attach(program *abi.Header, env *Environment, args []sys.Addr) bool {
	target.program, target.about, target.inputPath = program, About(program), env.Replay
	// The fuzzer's memory may be too small at first, until it has been told the size.
	if !mem.MapAt(abi.CounterBase, sys.RoundUp(uintptr(target.about.Counters), sys.PageSize)) {
		self.GiveUp("mmap", "cannot map the counters of edges")
	}
	if env.MapID == "" {
		return false
	}
	const replace = 0o40000 // SHM_REMAP
	attach(env.MapID, abi.CounterBase, replace)
	*sys.At[byte](abi.CounterBase) = 1 // by which afl-showmap knows that the target is instrumented
	if target.isFuzzed, target.refusesDictionary = true, env.NoDictionary; target.about.IsPersistent == 0 {
		return true
	}
	if env.InputID != "" {
		target.input = attach(env.InputID, 0, 0)
	}
	if target.inputPath = "/dev/stdin\x00"; len(args) > 1 {
		target.inputPath = sys.CString(args[len(args)-1])
	}
	return true
}

func attach(id string, at sys.Addr, flags uintptr) sys.Addr {
	number, rest := sys.Digits(id, 10)
	result := sys.Call(syscall.SYS_SHMAT, number, uintptr(at), flags)
	if rest != "" || result.Failed() {
		self.GiveUp(id, "not the id of a fuzzer's shared memory")
	}
	return sys.Addr(result)
}

// Begin reports whether this is the first arrival at the function at which fuzzing starts, and
// whether a fuzzer then waits for a fork server.
func Begin() (isFirst, serves bool) {
	if target.hasStarted {
		return false, false
	}
	target.hasStarted = true
	if serves = target.isFuzzed && greet(); !serves {
		target.input = 0
	}
	return true, serves
}

// Loop returns the code that is to run in place of that function, or 0.
func Loop() sys.Addr {
	if target.about.IsPersistent == 0 || target.inputPath == "" {
		return 0
	}
	if target.loop == 0 {
		self.GiveUp("--afl-persistent", "the function's library is not loaded yet; choose a later --afl-start")
	}
	return target.loop
}
