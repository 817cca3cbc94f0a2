package memssa

import "hoist/regstate"

func onStack(d *regstate.Descriptor) bool {
	return d.Space == regstate.Stack || d.Space == regstate.StackArg
}

// isConstant reports whether the bytes are read-only once the image is loaded.
func isConstant(d *regstate.Descriptor) bool {
	return d.Space == regstate.JumpTable || d.Exact && (d.Space == regstate.ConstantPool || d.Space == regstate.GOTEntry)
}

// region merges the spaces that one pointer can range over.
func region(d *regstate.Descriptor) regstate.Space {
	switch d.Space {
	case regstate.StackArg:
		return regstate.Stack
	case regstate.ConstantPool, regstate.GOTEntry:
		return regstate.Global
	}
	return d.Space
}

// mayAlias reports whether a store to one place may change the other. Nil stands for anywhere.
func mayAlias(store, other *regstate.Descriptor) bool {
	switch {
	case other == nil || other.Space == regstate.Unknown:
		return true
	case store == nil || store.Space == regstate.Unknown:
		return !isConstant(other)
	case region(store) != region(other), store.Space == regstate.Heap && store.Site != other.Site:
		return false
	}
	return mayOverlap(store, other)
}

// mayOverlap compares two places whose offsets have the same origin.
func mayOverlap(a, b *regstate.Descriptor) bool {
	if !a.Exact || !b.Exact || a.Size == 0 || b.Size == 0 {
		return true
	}
	return a.Offset < b.Offset+int64(b.Size) && b.Offset < a.Offset+int64(a.Size)
}
