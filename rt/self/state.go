// Package self holds what every part of the runtime may ask about the process, and the two ways in
// which translated code passes its registers.
package self

import (
	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/options"
	"hoist/internal/sys"
)

// Process is what every part of the runtime may ask.
var Process struct {
	// Settings are NUL-terminated. A standalone program has only Program.
	Settings [launch.Count]string
	Options  options.Options
	Pid      uintptr // of the process that owns this memory; the child of a vfork sees its parent's

	IsFork bool // and has not executed another program since
	HasGo  bool
}

// Standalone reports whether the program runs without hoist.
func Standalone() bool { return Process.Settings[launch.Tool] == "" }

// Notice prints one line about a file.
//
//go:noinline
func Notice(path, message string) {
	var buf [512]byte
	line := sys.NewText(buf[:])
	line.Add("hoist: ")
	line.Name(path[max(len(path)-256, 0):])
	line.Add(": ", message, "\n")
	sys.Stderr.Write(line.String())
}

// GiveUp ends the process with a notice.
func GiveUp(path, message string) {
	Notice(path, message)
	sys.Exit(abi.OwnFailure)
}
