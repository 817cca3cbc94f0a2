package rt

import (
	"hoist/translate/rt/module"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// enterByTrap leads a thread to the translation from an entry that had room for nothing but a trap.
func enterByTrap(context *sys.Context) bool {
	m := stack.ModuleAt(context.PC)
	if m == nil || context.Fetched() {
		return false
	}
	at := module.Addr(context.PC - m.Bias)
	patches := m.Header().PatchesIn(at, at+1)
	if len(patches) != 1 || patches[0].Size != module.TrapSize || *sys.At[byte](context.PC) != module.Trap {
		return false
	}
	context.PC = m.Header().Loaded(patches[0].Target)
	return true
}
