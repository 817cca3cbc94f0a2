package image

import (
	"bytes"
	"debug/elf"

	"hoist/x86"
	"hoist/x86/unwind"
)

// readUnwind prefers the table that the program headers name. Static programs have only the section.
func (img *Image) readUnwind() (err error) {
	header, section := img.Prog(elf.PT_GNU_EH_FRAME), img.Section(".eh_frame")
	switch {
	case header != nil && header.Memsz > 0:
		img.Unwind, err = unwind.ParseHeader(img, x86.Addr(header.Vaddr))
	case section != nil && section.Size > 0:
		img.Unwind, err = unwind.Parse(img, x86.Addr(section.Addr), section.Size)
	case len(img.Sections) == 0:
		img.Unwind = img.searchUnwind()
	}
	if err != nil {
		return damaged("%v", err)
	}
	if img.Unwind == nil {
		img.Unwind = &unwind.Table{}
	}
	return nil
}

// searchUnwind finds an .eh_frame that nothing points to by the CIE that it starts with.
func (img *Image) searchUnwind() *unwind.Table {
	const (
		lengthSize = 4
		cieStart   = "\x00\x00\x00\x00\x01zR\x00\x01\x78\x10" // id, version, augmentation, factors, return column
	)
	for _, s := range img.loads {
		if i := bytes.Index(s.data, []byte(cieStart)); i >= lengthSize {
			table, err := unwind.Parse(img, s.Start+x86.Addr(i-lengthSize), 0)
			if err == nil && len(table.FDEs) > 0 && img.Executable(table.FDEs[0].Start) {
				return table
			}
		}
	}
	return nil
}
