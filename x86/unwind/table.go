package unwind

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"hoist/x86"
)

// A Table is a parsed .eh_frame. A nil Table is empty to Find.
type Table struct {
	Addr x86.Addr // of .eh_frame
	FDEs []FDE    // sorted by Start; those that cover nothing are left out

	mem  Memory
	data []byte // from Addr on
}

// A CIE holds what several FDEs share.
type CIE struct {
	Personality Pointer // null if there is none
	SignalFrame bool    // the frames are signal trampolines

	table        *Table
	codeAlign    uint64
	dataAlign    int64
	returnColumn uint64
	augmented    bool
	fdeEncoding  encoding
	lsdaEncoding encoding
	unknown      byte  // an augmentation letter that we cannot interpret
	initial      state // after the CIE's own program
	initialErr   error
}

// An FDE describes the frames of the code in [Start, End).
type FDE struct {
	Start, End x86.Addr
	Addr       x86.Addr // of the record
	LSDA       x86.Addr // of the exception table, or 0
	CIE        *CIE

	program extent
}

// An extent is a range of offsets in .eh_frame.
type extent struct{ start, end int32 }

// Find returns the FDE that covers addr, or nil.
func (t *Table) Find(addr x86.Addr) *FDE {
	if t == nil {
		return nil
	}
	i := sort.Search(len(t.FDEs), func(i int) bool { return t.FDEs[i].Start > addr })
	if i == 0 || addr >= t.FDEs[i-1].End {
		return nil
	}
	return &t.FDEs[i-1]
}

// Parse reads the .eh_frame at addr. If size is 0, it reads up to the terminating record.
func Parse(mem Memory, addr x86.Addr, size uint64) (*Table, error) {
	p, err := newParser(mem, addr, size)
	if err != nil {
		return nil, err
	}
	const terminatorSize = 4
	for offset := int64(0); offset < int64(len(p.table.data)); {
		next, err := p.record(offset)
		if err != nil {
			return nil, err
		}
		if size == 0 && next == offset+terminatorSize {
			break
		}
		offset = next
	}
	return p.finish(), nil
}

// ParseHeader reads the .eh_frame that the .eh_frame_hdr at addr describes. Like an unwinder,
// it takes the FDEs from the search table if there is one, wherever they lie.
func ParseHeader(mem Memory, addr x86.Addr) (*Table, error) {
	frames, records, err := readHeader(mem, addr)
	if err != nil {
		return nil, fmt.Errorf(".eh_frame_hdr at %#x: %w", uint64(addr), err)
	}
	if records == nil {
		return Parse(mem, frames, 0)
	}
	slices.Sort(records)
	records = slices.Compact(records)
	p, err := newParser(mem, frames, 0)
	if err != nil {
		return nil, err
	}
	p.fdes = make([]FDE, 0, len(records))
	for _, record := range records {
		if _, err := p.record(int64(record - frames)); err != nil {
			return nil, err
		}
	}
	return p.finish(), nil
}

const (
	headerVersion  = 1
	searchEncoding = encDataRel | encSData4 // the only one that unwinders search
)

// readHeader returns the address of .eh_frame and those of the FDEs in the search table.
func readHeader(mem Memory, addr x86.Addr) (frames x86.Addr, records []x86.Addr, err error) {
	r := readerAt(mem, addr)
	if version := r.byte(); version != headerVersion {
		r.failf("unknown version %d", version)
	}
	framesEnc, countEnc, tableEnc := encoding(r.byte()), encoding(r.byte()), encoding(r.byte())
	frames = r.address(framesEnc)
	if countEnc == encOmit || tableEnc != searchEncoding {
		return frames, nil, r.err
	}
	for count := r.value(countEnc); count > 0 && r.err == nil; count-- {
		r.value(tableEnc)
		records = append(records, addr+x86.Addr(r.value(tableEnc)))
	}
	return frames, records, r.err
}

type parser struct {
	table *Table
	cies  map[int64]*CIE
	fdes  []FDE
}

func newParser(mem Memory, addr x86.Addr, size uint64) (*parser, error) {
	data := mem.At(addr)
	if data == nil || size > uint64(len(data)) {
		return nil, fmt.Errorf(".eh_frame at %#x lies outside the file", uint64(addr))
	}
	if size != 0 {
		data = data[:size]
	}
	table := &Table{Addr: addr, mem: mem, data: data[:min(len(data), math.MaxInt32)]}
	return &parser{table: table, cies: map[int64]*CIE{}}, nil
}

func (p *parser) finish() *Table {
	slices.SortFunc(p.fdes, func(a, b FDE) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Addr, b.Addr))
	})
	p.table.FDEs = p.fdes
	return p.table
}

// open returns a reader that starts after the length of the record at offset and ends with it.
func (t *Table) open(offset int64) reader {
	r := reader{data: t.data, base: t.Addr}
	r.seek(offset)
	length := r.fixed(4)
	if length == math.MaxUint32 {
		length = r.fixed(8)
	}
	start := r.pos
	if r.bytes(length); r.err == nil {
		r.data, r.pos = r.data[:r.pos], start
	}
	return r
}

// record reads the record at offset, keeps it if it is an FDE, and returns the offset after it.
func (p *parser) record(offset int64) (int64, error) {
	r := p.table.open(offset)
	addr := p.table.Addr + x86.Addr(offset)
	if r.more() {
		here := int64(r.pos)
		if back := int64(int32(r.fixed(4))); back != 0 {
			p.fde(&r, addr, here-back)
		}
	}
	if r.err != nil {
		return 0, fmt.Errorf(".eh_frame record at %#x: %w", uint64(addr), r.err)
	}
	return int64(len(r.data)), nil
}

func (p *parser) fde(r *reader, addr x86.Addr, cieOffset int64) {
	cie, err := p.cie(cieOffset)
	if err != nil {
		r.failf("its CIE: %w", err)
		return
	}
	f := FDE{Addr: addr, CIE: cie, Start: r.address(cie.fdeEncoding)}
	f.End = f.Start + x86.Addr(r.value(cie.fdeEncoding))
	if cie.augmented {
		data := r.sub(r.uleb())
		if cie.lsdaEncoding != encOmit {
			f.LSDA = data.address(cie.lsdaEncoding)
		}
		if data.err != nil {
			r.fail(data.err)
		}
	}
	f.program = extent{int32(r.pos), int32(len(r.data))}
	// Linkers leave a null start in the FDE of a function that they discard.
	if f.Start != 0 && f.Start < f.End {
		p.fdes = append(p.fdes, f)
	}
}

func (p *parser) cie(offset int64) (*CIE, error) {
	if cie := p.cies[offset]; cie != nil {
		return cie, nil
	}
	r := p.table.open(offset)
	if r.fixed(4) != 0 {
		r.failf("not a CIE")
	}
	version := r.byte()
	if version != 1 && version != 3 {
		r.failf("unknown version %d", version)
	}
	letters, _, _ := bytes.Cut(r.data[r.pos:], []byte{0})
	r.bytes(uint64(len(letters)) + 1)
	cie := &CIE{table: p.table, lsdaEncoding: encOmit, codeAlign: r.uleb(), dataAlign: r.sleb()}
	if version == 1 {
		cie.returnColumn = uint64(r.byte())
	} else {
		cie.returnColumn = r.uleb()
	}
	if len(letters) > 0 {
		cie.augment(&r, letters)
	}
	if r.err != nil {
		return nil, r.err
	}
	cie.initial, cie.initialErr = cie.initialState(r)
	p.cies[offset] = cie
	return cie, nil
}

func (c *CIE) augment(r *reader, letters []byte) {
	if letters[0] != 'z' {
		r.failf("unknown augmentation %.16q", letters)
		return
	}
	c.augmented = true
	data := r.sub(r.uleb())
	for i := 1; i < len(letters) && c.unknown == 0; i++ {
		switch letters[i] {
		case 'P':
			c.Personality = data.pointer(encoding(data.byte()))
		case 'L':
			c.lsdaEncoding = encoding(data.byte())
		case 'R':
			c.fdeEncoding = encoding(data.byte())
		case 'S':
			c.SignalFrame = true
		default:
			c.unknown = letters[i]
		}
	}
	if data.err != nil {
		r.fail(data.err)
	}
}

// wrap names the FDE in an error, if there is one.
func (f *FDE) wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s of the code at %#x: %w", what, uint64(f.Start), err)
}
