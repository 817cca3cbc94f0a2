package process

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/threads"
	"hoist/rt/tool"
)

// Any code may touch a pool's blocks, or code that lies among variables. So a process checks for
// either as a whole: if the program does, so do its libraries. Other processes pay nothing.

// initialArguments is the vector that the loader was started with, or 0. The environment follows it.
var initialArguments sys.Addr

func program() *abi.Header { return stack.Modules()[0].Header() }

// rolesFor returns the roles of a process's program and libraries, if one of its modules has some flags.
func rolesFor(flags abi.ModuleFlags) (program, library string) {
	switch {
	case flags&abi.Pools != 0:
		return launch.AsPooledProgram, launch.AsPooledLibrary
	case flags&abi.CodeAmongData != 0:
		return launch.AsWatchingProgram, launch.AsWatchingLibrary
	}
	return launch.AsProgram, launch.AsLibrary
}

func libraryRole() string {
	_, role := rolesFor(program().Flags)
	return role
}

// restartFor begins the process again in other roles, if a library turns out to need them before any of
// the program's code has run. That is certain while there is no thread pointer, which glibc's loader sets
// once it has mapped the libraries that the program is linked with.
//
//go:noinline
func restartFor(library *abi.Header) {
	const noPointer = 1
	role, libraries := rolesFor(program().Flags | library.Flags)
	if libraries == libraryRole() || self.Standalone() || initialArguments == 0 || threads.Pointer() != noPointer {
		return
	}
	settings, argv := self.Process.Settings, sys.Vector(initialArguments)
	env := sys.Vector(initialArguments.Plus(8 * uintptr(len(argv)+1)))
	x := newExecution(argv, env)
	if x == nil || settings[launch.Restarted] == role[:len(role)-1] {
		return
	}
	original := sys.Open(settings[launch.Program], syscall.O_RDONLY)
	translated := tool.OpenCached(original, role, settings[launch.Program], x.entry[:])
	if original.Close(); translated >= 0 {
		translated.Close()
		settings[launch.Restarted] = role[:len(role)-1] // without its NUL
		withProgramSignals(func() sys.Result { return x.start(argv, env, &settings) })
	}
}
