package abi

import (
	"encoding/binary"
	"unsafe"

	"hoist/internal/sys"
)

// RowKind says what sort of translated code a Row covers.
type RowKind uint8

const (
	Copied     RowKind = iota // original instructions, byte for byte
	Added                     // other code that stands for one original instruction, or for none
	Call                      // an original call, so that the row's end is a return address
	Rewritten                 // starts with another original instruction that is not copied, such as a branch
	OwnCall                   // a call that the translator has added
	Probes                    // probes that end in a 32-bit branch, which a fault on any of them takes
	TestedLoad                // an original load that can be run again, and a test of its result that ends as Probes do
	end                       // marks where a block of rows ends
)

// IsCall reports whether the row is one call instruction.
func (k RowKind) IsCall() bool { return k == Call || k == OwnCall }

// IsOriginal reports whether the machine is exactly as it would be in the original at the row's
// start, and in Copied code at every instruction.
func (k RowKind) IsOriginal() bool {
	return k == Copied || k == Call || k == Rewritten || k == TestedLoad
}

// BranchesAtFault reports whether a fault in the row takes the branch that ends it.
func (k RowKind) BranchesAtFault() bool { return k == Probes || k == TestedLoad }

// A Row describes the translated code from Start to End.
type Row struct {
	Start, End Addr
	Origin     Addr // the original address of Start; 0 in code that is hoist's alone
	Rule       Rule
	Kind       RowKind
}

// OriginOf returns the original address of a, which the row covers.
func (r Row) OriginOf(a Addr) Addr {
	if r.Kind == Copied {
		return r.Origin + (a - r.Start)
	}
	return r.Origin
}

// An IndexEntry locates a block of rows. The index is sorted by Start.
type IndexEntry struct {
	Start  Addr
	Offset uint64 // in Rows
}

// In a block, each row is a tag, its distance from the previous row, and then whatever the tag says
// is spelled: the change of origin, and the rule. All but the tag are varints. A row of kind end has
// only the first two.
const blockRows = 32

// A tag holds a RowKind, an originCode above that, and a ruleCode on top.
const (
	kindBits   = 3
	originBits = 2
)

// An originCode says how a row's origin follows from the previous row.
type originCode uint8

const (
	sameOrigin    originCode = iota
	runningOrigin            // as far on as the row's start
	spelledOrigin
)

// A ruleCode says how a row's rule follows from the previous one.
type ruleCode uint8

const spelledRule ruleCode = 7

// step returns what a code adds to the rule. The offset changes by nothing, a
// push, a pop, and the steps over the red zone around a call of a thunk.
func (c ruleCode) step() Rule {
	const words = "\x00\x01\xff\x10\xf0\xef\x11"
	return Rule(int32(int8(words[c%spelledRule])) << (RuleBits - offsetBits))
}

// A RowWriter encodes the rows of a stretch of code. Its addresses are relative to that stretch
// until the linker adds the stretch's place to Index.
type RowWriter struct {
	Index []IndexEntry
	Data  []byte

	last    Row
	inBlock int
}

// Add appends a row, whose End is the next row's Start.
func (w *RowWriter) Add(row Row) {
	continues := row.Kind == w.last.Kind && row.Kind <= Added && row.Rule == w.last.Rule
	if w.inBlock > 0 && continues && row.Origin == w.last.OriginOf(row.Start) {
		return
	}
	if w.inBlock == blockRows {
		w.Close(row.Start)
	}
	if w.inBlock == 0 {
		w.Index = append(w.Index, IndexEntry{row.Start, uint64(len(w.Data))})
		w.last = Row{Start: row.Start}
	}
	distance, origin, rule := row.Start-w.last.Start, spelledOrigin, ruleCode(0)
	switch row.Origin - w.last.Origin {
	case 0:
		origin = sameOrigin
	case distance:
		origin = runningOrigin
	}
	for rule < spelledRule && w.last.Rule+rule.step() != row.Rule {
		rule++
	}
	w.Data = append(w.Data, uint8(row.Kind)|uint8(origin)<<kindBits|uint8(rule)<<(kindBits+originBits))
	w.Data = binary.AppendUvarint(w.Data, uint64(distance))
	if origin == spelledOrigin {
		w.Data = binary.AppendVarint(w.Data, int64(row.Origin-w.last.Origin))
	}
	if rule == spelledRule {
		w.Data = binary.AppendUvarint(w.Data, uint64(row.Rule))
	}
	w.last.Start, w.last.Origin, w.last.Rule, w.last.Kind = row.Start, row.Origin, row.Rule, row.Kind // a copy of the whole would stall
	w.inBlock++
}

// Close ends the last row at the given address.
func (w *RowWriter) Close(at Addr) {
	if w.inBlock > 0 {
		w.Data = binary.AppendUvarint(append(w.Data, uint8(end)), uint64(at-w.last.Start))
		w.inBlock = 0
	}
}

// A RowReader reads rows in order of address.
type RowReader struct {
	header *Header
	block  int
	data   sys.Addr // 0 between blocks
	tag    uint8    // of the next row
	row    Row
}

// AllRows returns a reader of every row.
func (h *Header) AllRows() RowReader { return RowReader{header: h} }

// Next returns the next row, if there is one.
func (r *RowReader) Next() (Row, bool) {
	if r.data == 0 || RowKind(r.tag%(1<<kindBits)) == end {
		index := tableOf[IndexEntry](r.header, r.header.Index)
		if r.block == len(index) {
			return Row{}, false
		}
		r.data = r.header.Loaded(r.header.Rows.Addr).Plus(uintptr(index[r.block].Offset))
		r.row = Row{Start: index[r.block].Start, End: index[r.block].Start}
		r.readTag()
		r.block++
	}
	switch originCode(r.tag >> kindBits % (1 << originBits)) {
	case runningOrigin:
		r.row.Origin += r.row.End - r.row.Start
	case spelledOrigin:
		zigzag := uvarint(&r.data)
		r.row.Origin += Addr(zigzag>>1 ^ -(zigzag & 1))
	}
	if rule := ruleCode(r.tag >> (kindBits + originBits)); rule == spelledRule {
		r.row.Rule = Rule(uvarint(&r.data))
	} else {
		r.row.Rule += rule.step()
	}
	r.row.Start, r.row.Kind = r.row.End, RowKind(r.tag%(1<<kindBits))
	r.readTag()
	return r.row, true
}

// readTag reads the start of the next row, which is where the current one ends.
func (r *RowReader) readTag() {
	r.tag = *sys.At[uint8](r.data)
	r.data++
	r.row.End += Addr(uvarint(&r.data))
}

// RowAt returns the row that covers the translated code at a.
func (h *Header) RowAt(a Addr) (Row, bool) {
	rows := RowReader{header: h, block: h.lastAtMost(h.Index, unsafe.Sizeof(IndexEntry{}), a)}
	for rows.block >= 0 {
		if row, more := rows.Next(); !more || a < row.End {
			return row, more && row.Start <= a
		}
	}
	return Row{}, false
}

// uvarint is binary.Uvarint, which the runtime cannot link.
func uvarint(at *sys.Addr) (value uint64) {
	for shift := 0; ; shift += 7 {
		b := *sys.At[byte](*at)
		*at++
		if value |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return value
		}
	}
}
