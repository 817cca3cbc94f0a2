package rt

import (
	"hoist/report"
	"hoist/translate/rt/module"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// Misaligned reports an access at the address in AX that strict alignment forbids.
func Misaligned(r *Regs) {
	access := Use(r.CX).at(r.AX, 1)
	fail(&Error{Kind: report.Misaligned, Access: access, Bad: access.Addr, Frame: r.frame()}, false)
}

// rejectedAccess recognises the fault by which the processor refuses a misaligned movaps or one of
// its kin. The fault has no address, so that is worked out from the instruction's operand.
func rejectedAccess(context *sys.Context) (access Access, rejected bool) {
	m := stack.ModuleAt(context.PC)
	if m == nil || context.Trap != sys.ProtectionFault {
		return access, false
	}
	demand := m.Header().DemandAt(module.Addr(context.PC - m.Bias))
	if demand == nil {
		return access, false
	}
	access.Addr = sys.Addr(demand.Disp)
	if demand.Base != 0 {
		access.Addr += sys.Addr(context.Reg(demand.Base - 1))
	}
	if demand.Index != 0 {
		access.Addr += sys.Addr(context.Reg(demand.Index-1) * uintptr(demand.Scale))
	}
	if demand.Base == 0 && demand.Index == 0 {
		access.Addr += m.Bias
	}
	access.Size, access.Write = 1<<(demand.Access&^module.DemandWrites), demand.Access&module.DemandWrites != 0
	return access, uintptr(access.Addr)&(access.Size-1) != 0
}
