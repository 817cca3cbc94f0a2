package unwind_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/x86"
	"hoist/x86/unwind"
)

// A program is an ELF file with its unwind table.
type program struct {
	path  string
	data  []byte
	file  *elf.File
	table *unwind.Table
}

func open(t testing.TB, path string) *program {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	p := &program{path: path, data: data, file: file}
	p.table, err = unwind.ParseHeader(p, x86.Addr(file.Progs[p.segment(elf.PT_GNU_EH_FRAME)].Vaddr))
	require.NoError(t, err)
	return p
}

func (p *program) At(addr x86.Addr) []byte {
	for _, s := range p.file.Progs {
		if offset := uint64(addr) - s.Vaddr; s.Type == elf.PT_LOAD && offset < s.Filesz {
			return p.data[s.Off+offset : s.Off+s.Filesz]
		}
	}
	return nil
}

func (p *program) segment(kind elf.ProgType) int {
	return slices.IndexFunc(p.file.Progs, func(s *elf.Prog) bool { return s.Type == kind })
}

func (p *program) symbols(t testing.TB) map[string]x86.Addr {
	symbols, err := p.file.Symbols()
	require.NoError(t, err)
	addrs := map[string]x86.Addr{}
	for _, s := range symbols {
		addrs[s.Name] = x86.Addr(s.Value)
	}
	return addrs
}

const (
	pageSize   = 0x1000
	tablesAddr = 0x2000000 // above every test program
)

// withTables returns a copy of the program, in dir, whose headers lead to the tables of w.
// Their segment takes the place of a note.
func (p *program) withTables(t testing.TB, dir string, w *unwind.Writer, at unwind.Addresses) *program {
	t.Helper()
	offset := uint64(len(p.data)+pageSize) &^ (pageSize - 1)
	data := slices.Concat(p.data, bytes.Repeat([]byte{0xaa}, int(offset+w.Size())-len(p.data)))
	at.Tables = tablesAddr
	require.NoError(t, w.Write(data[offset:], at))

	var header elf.Header64
	decode := func(at uint64, v any) {
		_, err := binary.Decode(data[at:], binary.LittleEndian, v)
		require.NoError(t, err)
	}
	encode := func(at uint64, v any) {
		_, err := binary.Encode(data[at:], binary.LittleEndian, v)
		require.NoError(t, err)
	}
	decode(0, &header)
	segments, sections := make([]elf.Prog64, header.Phnum), make([]elf.Section64, header.Shnum)
	decode(header.Phoff, segments)
	decode(header.Shoff, sections)
	segment := func(kind elf.ProgType, size uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(kind), Flags: uint32(elf.PF_R), Off: offset, Vaddr: tablesAddr, Filesz: size, Memsz: size, Align: pageSize}
	}
	segments[p.segment(elf.PT_GNU_EH_FRAME)] = segment(elf.PT_GNU_EH_FRAME, w.Header.Size)
	note := p.segment(elf.PT_NOTE)
	segments = append(slices.Delete(segments, note, note+1), segment(elf.PT_LOAD, w.Size()))
	frames := &sections[slices.Index(p.file.Sections, p.file.Section(".eh_frame"))]
	frames.Addr, frames.Off, frames.Size = tablesAddr+w.Frames.Offset, offset+w.Frames.Offset, w.Frames.Size
	encode(header.Phoff, segments)
	encode(header.Shoff, sections)

	path := filepath.Join(dir, filepath.Base(p.path))
	require.NoError(t, os.WriteFile(path, data, 0o755))
	return open(t, path)
}
