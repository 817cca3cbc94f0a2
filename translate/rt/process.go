package rt

import (
	"hoist/translate/rt/launch"
	"hoist/translate/rt/module"
	"hoist/translate/rt/options"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// OwnFailure is the exit status when hoist itself cannot go on.
const OwnFailure = 125

var process struct {
	// settings are NUL-terminated. A standalone program has only Program.
	settings [launch.Count]string
	options  options.Options
	pid      uintptr // of the process that owns this memory, which the child of a vfork does not

	isFork bool // and has not executed another program since
	hasGo  bool

	// forwardNew leaves operator new and delete to their own code, which ends in malloc and free.
	forwardNew bool
	failedNew  uintptr // the size for which operator new has last failed
}

// ErrnoLocation is the address of the C library's __errno_location, for the thunks.
var ErrnoLocation sys.Addr

func register(header *module.Header, path string) {
	stack.Register(header, path)
	relocate(header)
	watchModule(header)
	if header.Flags&module.CustomNew != 0 {
		process.forwardNew = true
	}
	process.hasGo = process.hasGo || header.Flags&module.HasGo != 0
	if header.Notice.Count != 0 {
		notice(path, header.Text(header.Notice))
	}
	if header.Flags&module.Counting != 0 && !counting {
		startCounting()
	}
	if header.ErrnoFor != 0 && ErrnoLocation == 0 {
		ErrnoLocation = header.Loaded(header.ErrnoFor)
	}
}

// notice prints one line about a file.
//
//go:noinline
func notice(path, message string) {
	var buf [512]byte
	line := sys.NewText(buf[:])
	line.Add("hoist: ")
	line.Name(path[max(len(path)-256, 0):])
	line.Add(": ", message, "\n")
	sys.Stderr.Write(line.String())
}

func giveUp(path, message string) {
	notice(path, message)
	sys.Exit(OwnFailure)
}
