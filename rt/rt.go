// Package rt is the runtime that lives inside a translated program. Its parts, from the top:
//
//	process   start-up, and the hooks on system calls, signals and the loader
//	request   Valgrind's client requests
//	alloc     malloc, free and related functions
//	check     the exact checks behind the probes, and the contracts of string functions
//	failure   what becomes of an error: suppressions, reports, and the run's status
//	signals   the signal actions, masks and stacks that the program believes it has
//	tool      running the hoist command
//	threads   each thread's state
//	self      the process's settings, and the registers that an entry point gets
//
// Below those are the mechanisms: heap, pool, leak, stack, watch, step, debugger and mem.
//
// It is Go without Go's runtime. Nothing in it, or in what it uses of other packages, may allocate,
// panic, use an interface or a map, or need initialising. Package rtlink extracts the compiled code
// and makes the thunks through which translated code calls it.
package rt

// These import the rest.
import (
	_ "hoist/rt/process"
	_ "hoist/rt/request"
)
