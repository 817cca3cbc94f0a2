package image

import (
	"debug/elf"

	"hoist/x86"
)

// readVersions gives the dynamic symbols their versions. It stops quietly at damaged records.
func (img *Image) readVersions(names *stringTable) {
	const hidden = 1 << 15
	versions := map[uint16]string{}
	// Offsets within Elf64_Verdef, Elf64_Verneed and their auxiliary records.
	const (
		defSize, defIndex, defAux, defNext  = 20, 4, 12, 16
		needSize, needAux, needNext         = 16, 8, 12
		auxSize, auxIndex, auxName, auxNext = 16, 6, 8, 12
	)
	budget := hidden
	walk := func(list []byte, size, next int, visit func(record []byte)) {
		for ; len(list) >= size && budget > 0; list = follow(list, next) {
			budget--
			visit(list)
		}
	}
	walk(img.dynData(elf.DT_VERDEF), defSize, defNext, func(def []byte) {
		if aux, index := follow(def, defAux), le.Uint16(def[defIndex:]); len(aux) >= 4 && index > 1 {
			versions[index] = names.at(uint64(le.Uint32(aux)))
		}
	})
	walk(img.dynData(elf.DT_VERNEED), needSize, needNext, func(need []byte) {
		walk(follow(need, needAux), auxSize, auxNext, func(aux []byte) {
			versions[le.Uint16(aux[auxIndex:])] = names.at(uint64(le.Uint32(aux[auxName:])))
		})
	})
	indexes := img.dynData(elf.DT_VERSYM)
	for i := range min(len(img.Symbols), len(indexes)/2) {
		img.Symbols[i].Version = versions[le.Uint16(indexes[2*i:])&^hidden]
	}
}

// follow returns the bytes that an offset in a record leads to, or nil if it is zero or too large.
func follow(record []byte, field int) []byte {
	if offset := uint64(le.Uint32(record[field:])); offset != 0 && offset < uint64(len(record)) {
		return record[offset:]
	}
	return nil
}

// dynData returns the bytes from the address in a dynamic tag onwards, or nil.
func (img *Image) dynData(tag elf.DynTag) []byte {
	if addr, ok := img.DynValue(tag); ok {
		return img.At(x86.Addr(addr))
	}
	return nil
}
