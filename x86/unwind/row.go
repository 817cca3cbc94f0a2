package unwind

import (
	"sort"
	"sync"

	"hoist/x86"
)

// A Reg is a register in DWARF's numbering, which differs from the processor's.
type Reg uint8

// The registers that unwinders restore. Rules for others (vector registers) are dropped.
const (
	RAX Reg = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	RIP // the return address

	NumRegs = iota
)

// RegOf returns the number of a general register.
func RegOf(r x86.Reg) Reg {
	return [...]Reg{RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15}[r.Num()]
}

// A RuleKind says how a value of the caller's frame is found.
type RuleKind uint8

// The kinds of rule. The CFA's is Register or ValExpression.
const (
	Unspecified   RuleKind = iota // no rule: unchanged, except that rsp becomes the CFA
	Undefined                     // lost; for RIP, this is the outermost frame
	SameValue                     // unchanged
	Offset                        // saved at CFA+Offset
	ValOffset                     // is CFA+Offset
	Register                      // is Reg+Offset
	Expression                    // saved at the address that an expression gives
	ValExpression                 // is what an expression gives
)

// A Rule locates one value. Equal rules of one FDE mean the same.
type Rule struct {
	Kind   RuleKind
	Reg    Reg
	Offset int32 // for the expression kinds, a handle for [FDE.Expression]
}

func (r Rule) isExpression() bool { return r.Kind == Expression || r.Kind == ValExpression }

// A Row holds the rules from Addr up to the next row, or to the end of the FDE.
type Row struct {
	Addr     x86.Addr
	CFA      Rule // the value of rsp before the call that made this frame
	Regs     [NumRegs]Rule
	ArgsSize uint32 // bytes of pushed arguments that the unwinder pops before a landing pad
}

// Rows are the rows of one FDE, by strictly rising address. The first is at the FDE's start.
type Rows []Row

// At returns the row in force at addr, or nil if addr is before the first.
func (rows Rows) At(addr x86.Addr) *Row {
	if i := rows.index(addr); i >= 0 {
		return &rows[i]
	}
	return nil
}

func (rows Rows) index(addr x86.Addr) int {
	return sort.Search(len(rows), func(i int) bool { return rows[i].Addr > addr }) - 1
}

// Rows decodes the FDE's rows.
func (f *FDE) Rows() (Rows, error) {
	return f.AppendRows(nil)
}

var rowBuffers = sync.Pool{New: func() any { return new(Rows) }}

// WithRows lends the FDE's rows to a function, unless they cannot be decoded. Then the answer is false.
func (f *FDE) WithRows(ask func(Rows) bool) bool {
	rows := rowBuffers.Get().(*Rows)
	defer rowBuffers.Put(rows)
	var err error
	*rows, err = f.AppendRows((*rows)[:0])
	return err == nil && ask(*rows)
}

// AppendRows is Rows for callers that reuse a buffer.
func (f *FDE) AppendRows(rows Rows) (Rows, error) {
	m := machine{cie: f.CIE, state: f.CIE.initial, rows: rows, end: f.End}
	m.reader = reader{data: f.CIE.data[:f.program.end], base: f.CIE.addr, pos: int(f.program.start)}
	m.row.Addr = f.Start
	if f.CIE.initialErr != nil {
		m.fail(f.CIE.initialErr)
	}
	m.run()
	m.advanceTo(f.End)
	if m.err != nil {
		return rows, f.wrap("unwind rules", m.err)
	}
	return m.rows, nil
}

// Expression returns the DWARF expression of one of the FDE's rules, or nil if it has none.
func (f *FDE) Expression(rule Rule) []byte {
	if !rule.isExpression() {
		return nil
	}
	r := reader{data: f.CIE.data}
	r.seek(int64(rule.Offset))
	return r.bytes(r.uleb())
}
