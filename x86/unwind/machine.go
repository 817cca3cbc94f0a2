package unwind

import (
	"math"

	"hoist/x86"
)

// Call frame instructions. The first three carry an operand in their low six bits.
const (
	cfaAdvanceLoc  = 0x40
	cfaOffset      = 0x80
	cfaRestore     = 0xc0
	cfaOperandMask = 0x3f

	cfaNop              = 0x00
	cfaSetLoc           = 0x01
	cfaAdvanceLoc1      = 0x02
	cfaAdvanceLoc2      = 0x03
	cfaAdvanceLoc4      = 0x04
	cfaOffsetExtended   = 0x05
	cfaRestoreExtended  = 0x06
	cfaUndefined        = 0x07
	cfaSameValue        = 0x08
	cfaRegister         = 0x09
	cfaRememberState    = 0x0a
	cfaRestoreState     = 0x0b
	cfaDefCFA           = 0x0c
	cfaDefCFARegister   = 0x0d
	cfaDefCFAOffset     = 0x0e
	cfaDefCFAExpression = 0x0f
	cfaExpression       = 0x10
	cfaOffsetExtendedSF = 0x11
	cfaDefCFASF         = 0x12
	cfaDefCFAOffsetSF   = 0x13
	cfaValOffset        = 0x14
	cfaValOffsetSF      = 0x15
	cfaValExpression    = 0x16
	cfaArgsSize         = 0x2e
	cfaNegativeOffset   = 0x2f
)

// Bounds on the memory that one FDE can ask for.
const (
	maxRemembered = 1 << 10
	maxRows       = 1 << 20
)

type state struct {
	row Row
	// The latest register and offset of the CFA. They are kept across a CFA expression, because
	// hand-written code returns to them by setting only the register.
	cfa Rule
}

// A machine runs a call frame program.
type machine struct {
	reader
	state
	cie        *CIE
	remembered []state
	rows       Rows
	end        x86.Addr // rows from here on are dropped
}

func (c *CIE) initialState(program reader) (state, error) {
	m := machine{reader: program, cie: c}
	m.run()
	if m.row.Addr != 0 {
		m.failf("the CIE advances the location")
	}
	return m.state, m.err
}

func (m *machine) run() {
	for m.more() {
		op := m.byte()
		operand := uint64(op & cfaOperandMask)
		switch op &^ cfaOperandMask {
		case cfaAdvanceLoc:
			m.advance(operand)
		case cfaOffset:
			m.set(operand, Rule{Kind: Offset, Offset: m.factored(int64(m.uleb()))})
		case cfaRestore:
			m.restore(operand)
		default:
			m.step(op)
		}
	}
}

func (m *machine) step(op byte) {
	switch op {
	case cfaNop:
	case cfaSetLoc:
		m.advanceTo(m.address(m.cie.fdeEncoding))
	case cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4:
		m.advance(m.fixed(1 << (op - cfaAdvanceLoc1)))
	case cfaRestoreExtended:
		m.restore(m.uleb())
	case cfaRememberState:
		if len(m.remembered) == maxRemembered {
			m.failf("more than %d remembered states", maxRemembered)
		}
		m.remembered = append(m.remembered, m.state)
	case cfaRestoreState:
		m.restoreState()
	case cfaDefCFA:
		m.defineCFA(m.register(), m.narrow(int64(m.uleb())))
	case cfaDefCFASF:
		m.defineCFA(m.register(), m.factored(m.sleb()))
	case cfaDefCFARegister:
		m.defineCFA(m.register(), m.cfa.Offset)
	case cfaDefCFAOffset:
		m.setCFAOffset(m.narrow(int64(m.uleb())))
	case cfaDefCFAOffsetSF:
		m.setCFAOffset(m.factored(m.sleb()))
	case cfaDefCFAExpression:
		m.row.CFA = m.expression(ValExpression)
	case cfaArgsSize:
		m.row.ArgsSize = uint32(m.narrow(int64(m.uleb())))
	default:
		m.set(m.registerRule(op))
	}
}

// registerRule reads the operands of an instruction that gives a register a rule.
func (m *machine) registerRule(op byte) (column uint64, rule Rule) {
	switch op {
	case cfaOffsetExtended:
		return m.uleb(), Rule{Kind: Offset, Offset: m.factored(int64(m.uleb()))}
	case cfaOffsetExtendedSF:
		return m.uleb(), Rule{Kind: Offset, Offset: m.factored(m.sleb())}
	case cfaNegativeOffset:
		return m.uleb(), Rule{Kind: Offset, Offset: m.factored(-int64(m.uleb()))}
	case cfaValOffset:
		return m.uleb(), Rule{Kind: ValOffset, Offset: m.factored(int64(m.uleb()))}
	case cfaValOffsetSF:
		return m.uleb(), Rule{Kind: ValOffset, Offset: m.factored(m.sleb())}
	case cfaUndefined:
		return m.uleb(), Rule{Kind: Undefined}
	case cfaSameValue:
		return m.uleb(), Rule{Kind: SameValue}
	case cfaRegister:
		return m.uleb(), Rule{Kind: Register, Reg: m.register()}
	case cfaExpression:
		return m.uleb(), m.expression(Expression)
	case cfaValExpression:
		return m.uleb(), m.expression(ValExpression)
	}
	m.failf("unknown call frame instruction %#x", op)
	return NumRegs, Rule{}
}

func (m *machine) advance(delta uint64) { m.advanceTo(m.row.Addr + x86.Addr(delta*m.cie.codeAlign)) }

// advanceTo ends the current row.
func (m *machine) advanceTo(addr x86.Addr) {
	switch {
	case addr > m.row.Addr && m.row.Addr < m.end:
		if len(m.rows) == maxRows {
			m.failf("more than %d rows", maxRows)
		}
		m.rows = append(m.rows, m.row)
	case addr < m.row.Addr && addr < m.end:
		m.failf("the location moves backwards")
	}
	m.row.Addr = addr
}

func (m *machine) set(column uint64, rule Rule) {
	if column < NumRegs {
		m.row.Regs[column] = rule
	}
}

func (m *machine) restore(column uint64) {
	if column < NumRegs {
		m.row.Regs[column] = m.cie.initial.row.Regs[column]
	}
}

func (m *machine) restoreState() {
	last := len(m.remembered) - 1
	if last < 0 {
		m.failf("a state is restored that was not remembered")
		return
	}
	saved := &m.remembered[last]
	m.cfa, m.row.CFA, m.row.Regs = saved.cfa, saved.row.CFA, saved.row.Regs
	m.remembered = m.remembered[:last]
}

func (m *machine) defineCFA(reg Reg, offset int32) {
	m.cfa = Rule{Kind: Register, Reg: reg, Offset: offset}
	m.row.CFA = m.cfa
}

func (m *machine) setCFAOffset(offset int32) {
	m.cfa.Offset = offset
	if m.row.CFA.Kind == Register {
		m.row.CFA.Offset = offset
	}
}

func (m *machine) expression(kind RuleKind) Rule {
	rule := Rule{Kind: kind, Offset: int32(m.pos)}
	m.bytes(m.uleb())
	return rule
}

func (m *machine) register() Reg {
	n := m.uleb()
	if n > math.MaxUint8 {
		m.failf("unknown register %d", n)
	}
	return Reg(n)
}

func (m *machine) factored(n int64) int32 { return m.narrow(n * m.cie.dataAlign) }

func (m *machine) narrow(n int64) int32 {
	if n != int64(int32(n)) {
		m.failf("offset %d is out of range", n)
	}
	return int32(n)
}
