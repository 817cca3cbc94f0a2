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

	mem Memory
}

// A CIE holds what several FDEs share.
type CIE struct {
	Personality Pointer // null if there is none
	SignalFrame bool    // the frames are signal trampolines

	table        *Table
	addr         x86.Addr
	data         []byte // from addr on, FDEs included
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

// An extent is a range of offsets from the start of a CIE.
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
	available := uint64(len(mem.At(addr)))
	if available == 0 || size > available {
		return nil, fmt.Errorf(".eh_frame at %v lies outside the file", addr)
	}
	p := newParser(mem, addr)
	for at, end := addr, addr+x86.Addr(cmp.Or(size, available)); at < end; {
		next, err := p.record(at)
		if err != nil {
			return nil, err
		}
		if size == 0 && next == at+terminatorSize {
			break
		}
		at = next
	}
	return p.finish(), nil
}

// ParseHeader reads the .eh_frame that the .eh_frame_hdr at addr describes. Like an unwinder,
// it takes the FDEs from the search table if there is one, wherever they lie.
func ParseHeader(mem Memory, addr x86.Addr) (*Table, error) {
	frames, records, err := readHeader(mem, addr)
	if err != nil {
		return nil, fmt.Errorf(".eh_frame_hdr at %v: %w", addr, err)
	}
	if records == nil {
		return Parse(mem, frames, 0)
	}
	slices.Sort(records)
	p := newParser(mem, frames)
	p.fdes = make([]FDE, 0, len(records))
	for _, record := range slices.Compact(records) {
		if _, err := p.record(record); err != nil {
			return nil, err
		}
	}
	return p.finish(), nil
}

const (
	terminatorSize = 4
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
	cies  map[x86.Addr]*CIE
	fdes  []FDE
}

func newParser(mem Memory, addr x86.Addr) *parser {
	return &parser{table: &Table{Addr: addr, mem: mem}, cies: map[x86.Addr]*CIE{}}
}

func (p *parser) finish() *Table {
	slices.SortFunc(p.fdes, func(a, b FDE) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Addr, b.Addr))
	})
	p.table.FDEs = p.fdes
	return p.table
}

// open returns a reader of the record at addr, placed after its length.
func (p *parser) open(addr x86.Addr) reader {
	r := readerAt(p.table.mem, addr)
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

// record reads the record at addr, keeps it if it is an FDE, and returns the address after it.
func (p *parser) record(addr x86.Addr) (x86.Addr, error) {
	r := p.open(addr)
	if r.more() {
		here := r.addr()
		if back := x86.Addr(r.fixed(4)); back != 0 {
			p.fde(&r, addr, here-back)
		}
	}
	if r.err != nil {
		return 0, fmt.Errorf(".eh_frame record at %v: %w", addr, r.err)
	}
	return addr + x86.Addr(len(r.data)), nil
}

func (p *parser) fde(r *reader, addr, cieAddr x86.Addr) {
	cie, err := p.cie(cieAddr)
	if err != nil {
		r.failf("its CIE: %w", err)
		return
	}
	offset := int(addr - cieAddr)
	if offset < 0 || offset+len(r.data) > len(cie.data) {
		r.failf("it does not follow its CIE")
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
	f.program = extent{int32(offset + r.pos), int32(offset + len(r.data))}
	// Linkers leave a null start in the FDE of a function that they discard.
	if f.Start != 0 && f.Start < f.End {
		p.fdes = append(p.fdes, f)
	}
}

func (p *parser) cie(addr x86.Addr) (*CIE, error) {
	if cie := p.cies[addr]; cie != nil {
		return cie, nil
	}
	r := p.open(addr)
	if r.fixed(4) != 0 {
		r.failf("not a CIE")
	}
	version := r.byte()
	if version != 1 && version != 3 {
		r.failf("unknown version %d", version)
	}
	letters, _, _ := bytes.Cut(r.data[r.pos:], []byte{0})
	r.bytes(uint64(len(letters)) + 1)
	data := p.table.mem.At(addr)
	cie := &CIE{table: p.table, addr: addr, data: data[:min(len(data), math.MaxInt32)], lsdaEncoding: encOmit}
	cie.codeAlign, cie.dataAlign = r.uleb(), r.sleb()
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
	p.cies[addr] = cie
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
	return fmt.Errorf("%s of the code at %v: %w", what, f.Start, err)
}
