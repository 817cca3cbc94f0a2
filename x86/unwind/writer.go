package unwind

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"hoist/x86"
)

// Align is the alignment that the new tables need.
const Align = 8

// A Part is a range of the bytes that a Writer writes.
type Part struct{ Offset, Size uint64 }

// A Writer lays out the new tables as one read-only block, whose size does not depend on any address.
type Writer struct {
	Header     Part // .eh_frame_hdr, for PT_GNU_EH_FRAME; it covers the original FDEs too
	Frames     Part // .eh_frame, with the new FDEs only
	Exceptions Part // .gcc_except_table

	originals []FDE
	fragments []*Fragment
}

// Addresses say where everything has been put.
type Addresses struct {
	Tables    x86.Addr   // of the block
	Fragments []x86.Addr // in the order given to NewWriter
	// LandingPad returns where to enter a pad of the original code from a fragment.
	// A fragment's own first byte cannot be named, so the original pad is entered instead.
	LandingPad func(fragment int, original x86.Addr) x86.Addr
}

// A cieKey is what distinguishes the new CIEs.
type cieKey struct {
	personality Pointer
	hasLSDA     bool
	signalFrame bool
}

// Sizes of the fixed parts of records.
const (
	headerSize      = 12
	searchEntrySize = 8
	fdeHeadSize     = 17 // length, CIE, start, size, and the length of the augmentation
)

// NewWriter lays out the tables for the fragments. The original table, which may be nil, stays
// where it is and in force. Fragments that are nil or cover no code are left out.
func NewWriter(original *Table, fragments []*Fragment) *Writer {
	w := &Writer{fragments: fragments}
	if original != nil {
		w.originals = original.FDEs
	}
	entries, frames, exceptions := len(w.originals), terminatorSize, 0
	cies := map[cieKey]bool{}
	for _, f := range fragments {
		if f.isEmpty() {
			continue
		}
		if !cies[f.cie] {
			cies[f.cie] = true
			record, _ := f.cie.encode()
			frames += len(record)
		}
		entries++
		frames += f.recordSize()
		if f.exceptions != nil {
			exceptions += len(f.exceptions.bytes)
		}
	}
	w.Header = Part{0, uint64(headerSize + searchEntrySize*entries)}
	w.Frames = Part{uint64(aligned(int(w.Header.Size))), uint64(frames)}
	w.Exceptions = Part{w.Frames.Offset + w.Frames.Size, uint64(exceptions)}
	return w
}

// Size returns the size of the block.
func (w *Writer) Size() uint64 { return w.Exceptions.Offset + w.Exceptions.Size }

func aligned(n int) int { return (n + Align - 1) &^ (Align - 1) }

func (f *Fragment) isEmpty() bool { return f == nil || f.size == 0 }

func (f *Fragment) augmentationSize() int {
	if f.cie.hasLSDA {
		return pointerSize
	}
	return 0
}

func (f *Fragment) recordSize() int {
	return aligned(fdeHeadSize + f.augmentationSize() + len(f.program))
}

// encode returns a CIE, and the offset of the placeholder for its personality.
func (k cieKey) encode() (record []byte, personalityAt int) {
	letters, data := "z", []byte(nil)
	if k.personality.Addr != 0 {
		letters, data = letters+"P", append(data, byte(k.personality.encoding()), 0, 0, 0, 0)
	}
	if k.hasLSDA {
		letters, data = letters+"L", append(data, byte(pointerEncoding))
	}
	letters, data = letters+"R", append(data, byte(pointerEncoding))
	if k.signalFrame {
		letters += "S"
	}
	const version = 1
	record = append(append(make([]byte, 8), version), letters...)
	record = AppendSLEB(append(record, 0, newCodeAlign), newDataAlign)
	record = append(record, byte(RIP), byte(len(data)))
	personalityAt = len(record) + 1
	record = appendEntryRow(append(record, data...))
	record = append(record, make([]byte, aligned(len(record))-len(record))...)
	binary.LittleEndian.PutUint32(record, uint32(len(record)-4))
	return record, personalityAt
}

// Write fills the first Size bytes of buf.
func (w *Writer) Write(buf []byte, at Addresses) error {
	if uint64(len(buf)) < w.Size() || len(at.Fragments) != len(w.fragments) || at.Tables%Align != 0 {
		return fmt.Errorf("unwind tables of %d bytes and %d fragments got %d bytes at %v and %d addresses",
			w.Size(), len(w.fragments), len(buf), at.Tables, len(at.Fragments))
	}
	out := &output{bytes: buf[:w.Size()], addr: at.Tables}
	clear(out.bytes)
	entries := make([]searchEntry, 0, w.Header.Size/searchEntrySize)
	for i := range w.originals {
		f := &w.originals[i]
		entries = append(entries, searchEntry{start: f.Start, end: f.End, record: f.Addr})
	}
	w.writeHeader(out, w.writeFragments(out, at, entries))
	if out.err != nil {
		return fmt.Errorf("unwind tables: %w", out.err)
	}
	return nil
}

type searchEntry struct {
	start, end, record x86.Addr
	isNew              bool
}

func (w *Writer) writeFragments(out *output, at Addresses, entries []searchEntry) []searchEntry {
	record, lsda := int(w.Frames.Offset), int(w.Exceptions.Offset)
	cies := map[cieKey]int{}
	for i, f := range w.fragments {
		if f.isEmpty() {
			continue
		}
		cie, ok := cies[f.cie]
		if !ok {
			cie, cies[f.cie] = record, record
			record += f.cie.write(out, record)
		}
		start := at.Fragments[i]
		entries = append(entries, searchEntry{start, start + x86.Addr(f.size), out.addrOf(record), true})
		f.write(out, record, cie, start)
		if f.exceptions != nil {
			out.putPointer(record+fdeHeadSize, out.addrOf(lsda))
			f.exceptions.write(out, lsda, start, func(pad x86.Addr) x86.Addr { return at.LandingPad(i, pad) })
			lsda += len(f.exceptions.bytes)
		}
		record += f.recordSize()
	}
	return entries
}

func (k cieKey) write(out *output, offset int) (size int) {
	record, personalityAt := k.encode()
	copy(out.bytes[offset:], record)
	out.putPointer(offset+personalityAt, k.personality.Addr)
	return len(record)
}

func (f *Fragment) write(out *output, record, cie int, start x86.Addr) {
	out.put32(record, uint32(f.recordSize()-4))
	out.put32(record+4, uint32(record+4-cie))
	out.putPointer(record+8, start)
	out.put32(record+12, f.size)
	out.bytes[record+16] = byte(f.augmentationSize())
	copy(out.bytes[record+fdeHeadSize+f.augmentationSize():], f.program)
}

func (w *Writer) writeHeader(out *output, entries []searchEntry) {
	slices.SortFunc(entries, func(a, b searchEntry) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.record, b.record))
	})
	copy(out.bytes, []byte{headerVersion, byte(pointerEncoding), byte(encUData4), byte(searchEncoding)})
	out.putPointer(4, out.addrOf(int(w.Frames.Offset)))
	out.put32(8, uint32(len(entries)))
	for i, e := range entries {
		if i > 0 && entries[i-1].end > e.start && (e.isNew || entries[i-1].isNew) {
			out.fail(fmt.Errorf("the code at %v overlaps that at %v", e.start, entries[i-1].start))
		}
		offset := headerSize + searchEntrySize*i
		out.putDistance(offset, out.addr, e.start)
		out.putDistance(offset+pointerSize, out.addr, e.record)
	}
}

// An output is the block being written. It keeps its first error.
type output struct {
	bytes []byte
	addr  x86.Addr
	err   error
}

func (o *output) fail(err error)             { o.err = cmp.Or(o.err, err) }
func (o *output) addrOf(offset int) x86.Addr { return o.addr + x86.Addr(offset) }
func (o *output) put32(offset int, v uint32) { binary.LittleEndian.PutUint32(o.bytes[offset:], v) }

// putPointer fills a placeholder in pointerEncoding. An unfilled one reads as null.
func (o *output) putPointer(offset int, to x86.Addr) {
	if to != 0 {
		o.putDistance(offset, o.addrOf(offset), to)
	}
}

func (o *output) putDistance(offset int, from, to x86.Addr) {
	distance := int64(to - from)
	if distance != int64(int32(distance)) {
		o.fail(fmt.Errorf("%v is more than 2 GB from %v", to, from))
	}
	o.put32(offset, uint32(distance))
}
