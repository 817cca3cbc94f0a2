package track

import (
	"hoist/abi"
	"hoist/report"
	"hoist/rt/failure"
)

const asCondition, asAddress = report.AsCondition, report.AsValue

// require reports if any of some registers is undefined. They then count as defined, so that one value gives one error.
func (m *machine) require(slots abi.SlotSet, size uintptr, use report.Use) {
	if m.undefined&slots != 0 {
		origin := m.origin
		m.origin = m.originOf(slots)
		m.undefined &^= slots
		m.complain(size, use)
		m.origin = origin
	}
}

//go:noinline
func (m *machine) complain(size uintptr, use report.Use) {
	failure.ReportUndefined(m.regs.Frame(), use, failure.Access{Size: size}, 0, m.origin)
}
