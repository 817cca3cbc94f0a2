package unwind

import (
	"bytes"
	"encoding/binary"
	"math"
)

// The new CIEs count code in bytes and data in bytes downwards, so any offset can be written
// and those of saved registers still take one byte.
const (
	newCodeAlign = 1
	newDataAlign = -1

	addressSize = 8
)

// EntryRow returns the row at a function's entry, which is the initial row of the new CIEs.
func EntryRow() Row {
	row := Row{CFA: Rule{Kind: Register, Reg: RSP, Offset: addressSize}}
	row.Regs[RIP] = Rule{Kind: Offset, Offset: -addressSize}
	return row
}

func appendEntryRow(out []byte) []byte {
	return append(out, cfaDefCFA, byte(RSP), addressSize, cfaOffset|byte(RIP), addressSize)
}

// A position is the state that determines the unwind rules at an offset in new code.
type position struct {
	row      *Row
	shift    int32
	argsSize int64
	pushes   Pushes // those that hold values of the caller's
	cfaPush  uint8  // as in Pushes, of the register that the CFA is based on
}

// notePushes keeps the pushes that an unwinder needs. A function's new code uses only one callee-saved
// register, rbx. Glue records every push, since its caller's CFA may be based on any register.
func (p *position) notePushes(pushes Pushes, isGlue bool) {
	for reg := range RIP {
		if kind := p.row.Regs[reg].Kind; (isGlue || reg == RBX) && (kind == Unspecified || kind == SameValue) {
			p.pushes[reg] = pushes[reg]
		}
	}
	if cfa := p.row.CFA; cfa.Kind == Register && cfa.Reg < RIP {
		p.cfaPush = pushes[cfa.Reg]
	}
}

// appendPushed appends an expression for the address of a pushed word.
func (p position) appendPushed(expr []byte, push uint8) []byte {
	return AppendSLEB(append(expr, opBreg0+byte(RSP)), int64(p.shift)-int64(push)*addressSize)
}

// A programWriter writes a call frame program as the differences between positions.
type programWriter struct {
	out     []byte
	fde     *FDE
	at      position
	written uint32 // the offset that out has advanced to
	entry   Row
	// shiftsRegs is whether any register's rule may depend on rsp, which few do.
	shiftsRegs bool

	before, expr []byte // scratch
}

func (w *programWriter) reset(s *source) {
	w.out, w.fde, w.written, w.entry = w.out[:0], s.fde, 0, EntryRow()
	w.at, w.shiftsRegs = position{row: &w.entry}, s.hasComputedRegs
}

// moveTo makes the rules from offset on those of to.
func (w *programWriter) moveTo(offset uint32, to position) {
	from := w.at
	if to == from {
		return
	}
	w.at = to
	undo := len(w.out)
	w.out = appendAdvance(w.out, offset-w.written)
	advanced := len(w.out)

	w.changeCFA(from, to)
	if to.row != from.row || w.shiftsRegs {
		w.changeRegs(from, to)
	}
	if from.pushes != (Pushes{}) || to.pushes != (Pushes{}) {
		w.changePushes(from, to)
	}
	if to.argsSize != from.argsSize {
		w.out = appendULEB(append(w.out, cfaArgsSize), uint64(to.argsSize))
	}
	if len(w.out) == advanced {
		w.out = w.out[:undo]
	} else {
		w.written = offset
	}
}

func (w *programWriter) changePushes(from, to position) {
	for reg := range RIP {
		switch push := to.pushes[reg]; {
		case push == 0 && from.pushes[reg] != 0:
			w.out = w.appendRule(w.out, reg, to.row.Regs[reg], to.shift)
		case push == 0:
		case to.row.CFA.Kind != Register || to.row.CFA.Reg != RSP:
			w.expr = to.appendPushed(w.expr[:0], push)
			w.out = append(append(w.out, cfaExpression, byte(reg), byte(len(w.expr))), w.expr...)
		case push != from.pushes[reg] || to.row != from.row:
			w.out = w.appendRule(w.out, reg, Rule{Kind: Offset, Offset: -to.row.CFA.Offset - int32(push)*addressSize}, 0)
		}
	}
}

func appendAdvance(out []byte, delta uint32) []byte {
	switch {
	case delta == 0:
		return out
	case delta <= cfaOperandMask:
		return append(out, cfaAdvanceLoc|byte(delta))
	case delta <= math.MaxUint8:
		return append(out, cfaAdvanceLoc1, byte(delta))
	case delta <= math.MaxUint16:
		return binary.LittleEndian.AppendUint16(append(out, cfaAdvanceLoc2), uint16(delta))
	}
	return binary.LittleEndian.AppendUint32(append(out, cfaAdvanceLoc4), delta)
}

// cfaOffset returns the offset of a CFA that is based on a register.
func (p position) cfaOffset() int64 {
	if p.row.CFA.Reg == RSP {
		return int64(p.row.CFA.Offset) + int64(p.shift)
	}
	return int64(p.row.CFA.Offset)
}

func (w *programWriter) changeCFA(from, to position) {
	was, now := from.row.CFA, to.row.CFA
	if to.cfaPush != 0 {
		w.expr = append(AppendSLEB(append(to.appendPushed(w.expr[:0], to.cfaPush), opDeref, opConsts), int64(now.Offset)), opPlus)
		w.out = append(append(w.out, cfaDefCFAExpression, byte(len(w.expr))), w.expr...)
		return
	}
	if now.isExpression() {
		w.before = w.before[:0]
		if was.isExpression() {
			w.before = w.appendExpression(append(w.before, cfaDefCFAExpression), was, from.shift)
		}
		w.keepIfNew(w.appendExpression(append(w.out, cfaDefCFAExpression), now, to.shift))
		return
	}
	// A negative offset wraps, which unwinders take as it is meant.
	switch offset := to.cfaOffset(); {
	case was.isExpression() || from.cfaPush != 0 || was.Reg != now.Reg:
		w.out = appendULEB(appendULEB(append(w.out, cfaDefCFA), uint64(now.Reg)), uint64(offset))
	case offset != from.cfaOffset():
		w.out = appendULEB(append(w.out, cfaDefCFAOffset), uint64(offset))
	}
}

// keepIfNew replaces w.out with out, which extends it, unless the added bytes equal w.before.
func (w *programWriter) keepIfNew(out []byte) {
	if bytes.Equal(out[len(w.out):], w.before) {
		out = out[:len(w.out)]
	}
	w.out = out
}

func (w *programWriter) changeRegs(from, to position) {
	for reg := range Reg(NumRegs) {
		switch was, now := from.row.Regs[reg], to.row.Regs[reg]; {
		case now.Kind >= Register:
			w.before = w.appendRule(w.before[:0], reg, was, from.shift)
			w.keepIfNew(w.appendRule(w.out, reg, now, to.shift))
		case now != was:
			w.out = w.appendRule(w.out, reg, now, to.shift)
		}
	}
}

func (w *programWriter) appendRule(out []byte, reg Reg, rule Rule, shift int32) []byte {
	column, factored := byte(reg), int64(rule.Offset)/newDataAlign
	switch rule.Kind {
	case Unspecified:
		if reg != RIP { // whose initial rule is different
			return append(out, cfaRestore|column)
		}
	case Undefined:
		return append(out, cfaUndefined, column)
	case Offset:
		if factored >= 0 {
			return appendULEB(append(out, cfaOffset|column), uint64(factored))
		}
		return AppendSLEB(append(out, cfaOffsetExtendedSF, column), factored)
	case ValOffset:
		return AppendSLEB(append(out, cfaValOffsetSF, column), factored)
	case Register:
		if rule.Reg != RSP || shift == 0 {
			return appendULEB(append(out, cfaRegister, column), uint64(rule.Reg))
		}
		return w.appendExpression(append(out, cfaValExpression, column), rule, shift)
	case Expression:
		return w.appendExpression(append(out, cfaExpression, column), rule, shift)
	case ValExpression:
		return w.appendExpression(append(out, cfaValExpression, column), rule, shift)
	}
	return append(out, cfaSameValue, column)
}

// appendExpression appends, with its length, the expression of a rule, or of "is in rsp".
func (w *programWriter) appendExpression(out []byte, rule Rule, shift int32) []byte {
	expr := []byte{opBreg0 + byte(RSP), 0}
	if rule.isExpression() {
		expr = w.fde.Expression(rule)
	}
	w.expr, _ = appendShifted(w.expr[:0], expr, shift) // loading the source has checked it
	return append(appendULEB(out, uint64(len(w.expr))), w.expr...)
}
