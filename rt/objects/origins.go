package objects

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/stack"
)

// NameInFrame returns the variable that lies some bytes below the call frame address of the function at pc, or "".
func NameInFrame(pc sys.Addr, depth uintptr) string {
	m := stack.ModuleAt(pc)
	if m == nil || depth == 0 {
		return ""
	}
	header := m.Header()
	if frame := header.FrameAt(abi.Addr(pc - m.Bias)); frame != nil {
		locals := header.LocalsOf(frame)
		for i := range locals {
			if o := &locals[i]; o.Start <= -int64(depth) && -int64(depth) < o.End() {
				return header.NameAt(o.Name)
			}
		}
	}
	return ""
}
