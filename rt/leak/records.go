package leak

import (
	"unsafe"

	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/stack"
)

// LossRecords turns groups, in place, into Valgrind's loss records: it merges those of one kind whose
// innermost frames are the same, and puts the smallest first.
func LossRecords(groups []Group, frames uintptr) []Group {
	for i := range groups {
		groups[i].key = hashOf(groups[i].Stack.Trace(), frames)
	}
	sortGroups(groups, func(a, b *Group) bool {
		return a.key < b.key || a.key == b.key && (a.Kind < b.Kind || a.Kind == b.Kind && a.Stack < b.Stack)
	})
	n := 0
	for i := range groups {
		if g := &groups[i]; n > 0 && g.key == groups[n-1].key && g.Kind == groups[n-1].Kind {
			groups[n-1].Add(g.Total)
			groups[n-1].Indirect += g.Indirect
		} else {
			groups[n] = *g
			n++
		}
	}
	sortGroups(groups[:n], isSmallerLoss)
	return groups[:n]
}

// places is static, since a search may run on a small stack.
var places [options.MaxCallers]stack.Location

func hashOf(trace stack.Trace, frames uintptr) (hash uint64) {
	for _, at := range trace.Visible(places[:frames]) {
		hash = (hash ^ uint64(at.PC())) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	return hash
}

// severities orders the records of one size.
var severities = [...]uint8{report.Reachable: 0, report.Possible: 1, report.Indirect: 2, report.Definite: 3}

func isSmallerLoss(a, b *Group) bool {
	switch {
	case a.Bytes+a.Indirect != b.Bytes+b.Indirect:
		return a.Bytes+a.Indirect < b.Bytes+b.Indirect
	case a.Kind != b.Kind:
		return severities[a.Kind] < severities[b.Kind]
	}
	return a.Blocks < b.Blocks || a.Blocks == b.Blocks && a.Stack < b.Stack
}

// interrupted holds the registers of the thread that a signal has stopped.
var interrupted [16 + len(thread{}.vectors)]uintptr

// Interrupted returns what Run needs of the calling thread, when a signal has stopped it at any instruction.
func Interrupted(context *sys.Context) (live stack.Frame, registers []uintptr) {
	const redZone = 128
	for ; len(registers) < 16; registers = interrupted[:len(registers)+1] {
		interrupted[len(registers)] = context.Reg(uint8(len(registers)))
	}
	if context.AtSystemCall() {
		// The caller of the C library keeps what it needs elsewhere, and the other registers may hold what malloc left there.
		if m := stack.ModuleAt(context.PC); m != nil && isLibc(m.Path) {
			c := context
			registers = interrupted[:copy(interrupted[:], []uintptr{c.BX, c.BP, c.R12, c.R13, c.R14, c.R15})]
		}
		return stack.Frame{SP: context.SP &^ 7}, registers
	}
	n := len(registers)
	if context.Vectors != 0 {
		n += copy(interrupted[n:], words(context.Vectors, context.Vectors.Plus(unsafe.Sizeof(thread{}.vectors))))
	}
	return stack.Frame{SP: (context.SP - redZone) &^ 7}, interrupted[:n]
}

func isLibc(path string) bool {
	_, found := sys.CutPrefix(sys.BaseName(path), "libc.so")
	return found
}
