package objects

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/stack"
)

// OnStack reports whether the place lies in a frame that has not returned.
func (p *Place) OnStack() bool { return p.Area == Frame || p.Area == Block }

// Starts reports whether an address is the start of the variable, or of the known block, that the place is.
func (p *Place) Starts(a sys.Addr) bool {
	return p.Offset(a) == p.Low && (p.Area == Block || p.Part == abi.InObject && p.Object().Kind < abi.Canary) || p.Area == Block && p.Low == -abi.Unbounded
}

// Describe says what sort of error it is to reach a byte from the place, and names the nearest thing that has a name.
func (p *Place) Describe(bad sys.Addr) (report.Kind, report.Variable) {
	if p.Area == Dead {
		return report.UseAfterReturn, report.Variable{}
	}
	var v report.Variable
	if p.Area != Image {
		at, _ := stack.Locate(p.Owner.PC - 1)
		v.Function = at.Function()
	}
	o := p.nearest(p.Offset(bad))
	switch {
	case p.Area == Block && p.Low != -abi.Unbounded:
		v.Storage, v.Start, v.Size = report.Alloca, p.Addr(p.Low), uintptr(p.High-p.Low)
		return report.DynamicOverflow, v
	case p.Area == Block:
		v.Storage, v.Start, v.Size = report.AllocaArea, p.Owner.SP, uintptr(p.Addr(p.High)-p.Owner.SP)
		return report.DynamicOverflow, v
	case o == nil:
		data := p.Module.Header().Data
		v.Storage, v.Start, v.Size = report.Data, p.Addr(int64(data.Addr)), uintptr(data.Count)
		return report.GlobalOverflow, v
	}
	h := p.Module.Header()
	v.Start, v.Size, v.Name, v.File, v.Line = p.Addr(o.Start), uintptr(o.Size), h.NameAt(o.Name), h.NameAt(o.File), int(o.Line)
	if function := h.NameAt(o.Function); function != "" {
		v.Function = function
	}
	switch v.Storage = report.Local; {
	case p.Area == Image:
		v.Storage = report.Global
		return report.GlobalOverflow, v
	case o.Kind == abi.Canary:
		v.Storage = report.Canary
	case o.Kind == abi.SavedRegisters:
		v.Storage = report.SavedRegisters
	case bad < v.Start:
		return report.StackUnderflow, v
	}
	return report.StackBufferOverflow, v
}

// nearest returns the object that an access has left or entered, or nil if it has left the data of an image.
func (p *Place) nearest(bad int64) *abi.Object {
	o, next := p.Object(), p.Index+1
	indexable := func(i int) bool { return 0 <= i && i < len(p.Objects) && p.Objects[i].Kind < abi.Scalar }
	switch {
	case o == nil && p.Area == Image:
		return nil
	case o == nil && bad < p.Low && p.Index >= 0:
		return &p.Objects[p.Index]
	case o == nil:
		return &p.Objects[min(next, len(p.Objects)-1)]
	case bad < p.Low || bad >= p.High:
		return o // it began inside
	case indexable(next) && (!indexable(p.Index) && !indexable(p.Index-1) || p.Objects[next].Start-bad < bad-o.End()):
		return &p.Objects[next]
	case p.Part == abi.InObject && indexable(p.Index-1):
		return &p.Objects[p.Index-1]
	}
	return o
}
