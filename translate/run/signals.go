package run

import (
	"go/version"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/arch/x86/x86asm"

	"hoist/internal/sys"
)

// testedGo lists the versions of Go in which the tests have shown restoreSignals to work.
var testedGo = []string{"go1.26", "go1.27", "go1.28"}

// restoreSignals gives the calling thread the ignored and blocked signals that hoist was started
// with, and reports whether it could. Go's runtime overrides both before main and has no call that
// returns them, but it keeps them in two variables, fwdSig and initSigmask.
func restoreSignals(goVersion string) bool {
	release, _, _ := strings.Cut(goVersion, " ") // experiments may follow
	if !slices.Contains(testedGo, version.Lang(release)) {
		return false
	}
	handlers, mask := firstVariableOf("runtime.raisebadsignal"), firstVariableOf("runtime.newm")
	if handlers == 0 || mask == 0 {
		return false
	}
	for number, handler := range sys.Slice[sys.Addr](handlers, sys.LastSignal+1) {
		if handler == sys.IgnoreHandler {
			sys.SetAction(syscall.Signal(number), &sys.Action{Handler: handler}, nil)
		}
	}
	sys.SetMask(*sys.At[sys.Signals](mask))
	return true
}

// firstVariableOf returns the address of the first variable that a function of Go's runtime names.
// A stripped executable has no names for variables, but tracebacks need those of functions.
func firstVariableOf(function string) sys.Addr {
	// The runtime's files are linked in order of name, so search backwards from a function in a later file.
	end := sys.Addr(reflect.ValueOf(runtime.CallersFrames).Pointer())
	for f := runtime.FuncForPC(uintptr(end - 1)); f != nil; f = runtime.FuncForPC(uintptr(end - 1)) {
		start := sys.Addr(f.Entry())
		if runtime.FuncForPC(f.Entry()).Name() == function {
			return firstVariableIn(start, end)
		}
		end = start
	}
	return 0
}

// firstVariableIn does without package x86, whose tables would take a fifth of a warm start to build.
func firstVariableIn(start, end sys.Addr) sys.Addr {
	for at := start; at < end; {
		in, err := x86asm.Decode(sys.Slice[byte](at, uintptr(end-at)), 64)
		if err != nil {
			break
		}
		at += sys.Addr(in.Len)
		if source, isMemory := in.Args[1].(x86asm.Mem); isMemory && source.Base == x86asm.RIP {
			return at + sys.Addr(int32(source.Disp))
		}
	}
	return 0
}
