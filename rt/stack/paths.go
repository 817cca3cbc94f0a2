package stack

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/mem"
)

var realPaths struct {
	of  [maxModules]string
	buf [sys.MaxPath]byte
}

// RealPath returns the module's path with no symbolic link in it. The caller does the locking.
func (m *Module) RealPath() string {
	const pathOnly = 0x200000
	i := 0
	for &modules.list[i] != m {
		i++
	}
	if realPaths.of[i] == "" {
		realPaths.of[i] = m.Path
		if file := sys.Open(m.Path, pathOnly|syscall.O_RDONLY); file >= 0 {
			if real := file.Path(realPaths.buf[:]); real != "" {
				realPaths.of[i] = mem.Keep(real)
			}
			file.Close()
		}
	}
	return realPaths.of[i]
}

// Visible fills buf with the places of a trace in the original program, without hoist's own frames.
func (t Trace) Visible(buf []Location) []Location {
	n := 0
	for i := 0; i < len(t) && n < len(buf); i++ {
		if at, visible := Locate(t[i]); visible {
			buf[n] = at
			n++
		}
	}
	return buf[:n]
}

// Caller steps out of f, which is stopped at a call. The result's PC is 0 at the end of the stack.
func (f Frame) Caller() Frame {
	if rule := ruleAfterCall(f.PC); f.canLeave(rule, f.SP-8) {
		return f.caller(rule)
	}
	return Frame{}
}
