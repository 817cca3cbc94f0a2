package dwarfout

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"io"
	"slices"
	"sort"

	"hoist/x86"
	"hoist/x86/dwarfraw"
	"hoist/x86/image"
	"hoist/x86/unwind"
)

// A row is a row of a line table.
type row struct {
	addr                x86.Addr
	file, line, column  int
	isStmt, prologueEnd bool
}

// A stretch is new code with the rows that all lie at its start.
type stretch struct {
	image.Range
	rows []row
	// isMidLine is set if the last of the rows only goes on here, which is then no place to stop.
	isMidLine bool
}

// rewriteLines appends a line program, with the header of the one at offset, and returns its offset.
func (u *unit) rewriteLines(root dwarf.Offset, offset int) (int, error) {
	entries := u.data.Reader()
	entries.Seek(root)
	entry, err := entries.Next()
	if err != nil {
		return 0, err
	}
	lines, err := u.data.LineReader(entry)
	if lines == nil {
		return offset, err
	}
	stretches, err := u.translateLines(lines)
	if err != nil {
		return 0, err
	}
	start := len(u.out["line"])
	p := startProgram(u.out["line"], dwarfraw.Reader{Data: u.in["line"], Pos: offset})
	for _, s := range stretches {
		p.add(s)
	}
	p.endSequence()
	setLength(p.out[start:])
	u.out["line"] = p.out
	return start, nil
}

// translateLines returns the new code of a unit in order of address.
func (u *unit) translateLines(lines *dwarf.LineReader) (all []stretch, err error) {
	files := map[*dwarf.LineFile]int{}
	for i, file := range lines.Files() {
		files[file] = i
	}
	var rows []row
	for {
		var e dwarf.LineEntry
		if err := lines.Next(&e); err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		if !e.EndSequence {
			rows = append(rows, row{x86.Addr(e.Address), files[e.File], e.Line, e.Column, e.IsStmt, e.PrologueEnd})
			continue
		}
		if len(rows) > 0 && rows[0].addr != 0 { // the linker moves the code that it has discarded to 0
			all = u.translateSequence(all, rows, image.Range{Start: rows[0].addr, End: x86.Addr(e.Address)})
		}
		rows = nil
	}
	slices.SortStableFunc(all, func(a, b stretch) int { return byStart(a.Range, b.Range) })
	return all, nil
}

func (u *unit) translateSequence(all []stretch, rows []row, whole image.Range) []stretch {
	// rowsAt returns the rows at the last address that is at most addr, and where the next ones start.
	rowsAt := func(addr x86.Addr) ([]row, x86.Addr) {
		past, end := sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr }), whole.End
		first, _ := slices.BinarySearchFunc(rows, rows[past-1].addr, func(r row, a x86.Addr) int { return cmp.Compare(r.addr, a) })
		if past < len(rows) {
			end = rows[past].addr
		}
		return rows[first:past], end
	}
	for _, p := range u.code.piecesOf(whole) {
		found, _ := rowsAt(p.Origin)
		all = append(all, stretch{p.Range, found, !p.IsHead || found[0].addr != p.Origin})
	}
	for _, kept := range u.code.keptOf(whole) {
		for kept.Start < kept.End {
			found, end := rowsAt(kept.Start)
			all = append(all, stretch{image.Range{Start: kept.Start, End: min(end, kept.End)}, found, found[0].addr != kept.Start})
			kept.Start = end
		}
	}
	return all
}

// The opcodes of a line program.
const (
	opExtended = iota
	opCopy
	opAdvancePC
	opAdvanceLine
	opSetFile
	opSetColumn
	opNegateStmt
	opSetPrologueEnd = 10

	opEndSequence = 1
	opSetAddress  = 2
)

// A program writes a line program.
type program struct {
	out            []byte
	initial, state row
	end            x86.Addr // of the open sequence, or 0
	hasPrologueEnd bool
}

// startProgram appends to out the header that r is at.
func startProgram(out []byte, r dwarfraw.Reader) *program {
	start := r.Pos
	r.Bytes(offsetSize)
	version := r.Fixed(2)
	if version == 5 {
		r.Bytes(2) // the sizes of an address and a segment
	}
	header := r.Bytes(int(r.Fixed(offsetSize)))[1:] // after the size of an instruction
	if version >= 4 {
		header = header[1:] // the operations in one
	}
	defaultIsStmt, opcodeBase := header[0] != 0, header[3]
	return &program{
		out: append(out, r.Data[start:r.Pos]...), initial: row{file: 1, line: 1, isStmt: defaultIsStmt}, hasPrologueEnd: opcodeBase > opSetPrologueEnd,
	}
}

func (p *program) add(s stretch) {
	last := s.rows[len(s.rows)-1]
	goesOn := s.Start == p.end && last.file == p.state.file && last.line == p.state.line
	if s.Start != p.end {
		p.endSequence()
		p.out = binary.LittleEndian.AppendUint64(append(p.out, opExtended, 1+addressSize, opSetAddress), uint64(s.Start))
		p.state, p.state.addr = p.initial, s.Start
	}
	if !s.isMidLine {
		for _, r := range s.rows {
			p.emit(r, s.Start)
		}
	} else if !goesOn {
		last.isStmt, last.prologueEnd = false, false
		p.emit(last, s.Start)
	}
	p.end = s.End
}

func (p *program) emit(r row, at x86.Addr) {
	r.addr = at
	p.op(r.addr != p.state.addr, opAdvancePC, int(r.addr-p.state.addr))
	p.op(r.file != p.state.file, opSetFile, r.file)
	p.op(r.column != p.state.column, opSetColumn, r.column)
	if r.line != p.state.line {
		p.out = unwind.AppendSLEB(append(p.out, opAdvanceLine), int64(r.line-p.state.line))
	}
	if r.isStmt != p.state.isStmt {
		p.out = append(p.out, opNegateStmt)
	}
	if r.prologueEnd && p.hasPrologueEnd {
		p.out = append(p.out, opSetPrologueEnd)
	}
	p.out, p.state = append(p.out, opCopy), r
}

func (p *program) op(needed bool, opcode byte, operand int) {
	if needed {
		p.out = binary.AppendUvarint(append(p.out, opcode), uint64(operand))
	}
}

func (p *program) endSequence() {
	if p.end != 0 {
		p.op(true, opAdvancePC, int(p.end-p.state.addr))
		p.out, p.end = append(p.out, opExtended, 1, opEndSequence), 0
	}
}
