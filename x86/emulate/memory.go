package emulate

import (
	"encoding/binary"

	"hoist/x86"
	"hoist/x86/image"
)

// PageSize is the granule of a machine's memory.
const PageSize = 4096

// RAM and RAMEnd bound the memory that a machine has beside its image. It starts as zeros.
const RAM, RAMEnd = 1 << 40, RAM + 1<<30

type page [PageSize]byte

// memory holds the pages that have been touched since a fork.
type memory struct {
	image  *image.Image
	parent *memory
	pages  map[uint64]*page // by number
}

// page returns nil where nothing is mapped.
func (m *memory) page(number uint64) *page {
	if p := m.pages[number]; p != nil {
		return p
	}
	p := new(page)
	if m.parent == nil {
		if !m.load(p, number*PageSize) {
			return nil
		}
	} else if inherited := m.parent.page(number); inherited != nil {
		*p = *inherited
	} else {
		return nil
	}
	m.pages[number] = p
	return p
}

func (m *memory) load(p *page, start uint64) (mapped bool) {
	if RAM <= start && start < RAMEnd {
		return true
	}
	for i := 0; i < PageSize; {
		at := x86.Addr(start) + x86.Addr(i)
		mapped = mapped || m.image.Mapped(at)
		i += max(copy(p[i:], m.image.At(at)), 1)
	}
	return mapped
}

// each passes the pieces of memory that n bytes lie in, with their offsets, or stops the run.
func (m *Machine) each(a uint64, n int, do func(piece []byte, offset int)) {
	for done := 0; done < n; {
		p := m.page(a / PageSize)
		if p == nil {
			m.Stop(ErrFault)
			return
		}
		piece := p[a%PageSize:]
		piece = piece[:min(len(piece), n-done)]
		do(piece, done)
		a, done = a+uint64(len(piece)), done+len(piece)
	}
}

// Read fills buf from memory.
func (m *Machine) Read(a uint64, buf []byte) {
	m.each(a, len(buf), func(piece []byte, offset int) { copy(buf[offset:], piece) })
}

// Write copies data to memory.
func (m *Machine) Write(a uint64, data []byte) {
	m.each(a, len(data), func(piece []byte, offset int) { copy(piece, data[offset:]) })
}

// Load returns the integer of so many bytes at an address.
func (m *Machine) Load(a uint64, size uint8) uint64 {
	var word [8]byte
	m.Read(a, word[:size])
	return binary.LittleEndian.Uint64(word[:])
}

// Store is the inverse of Load.
func (m *Machine) Store(a uint64, size uint8, value uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], value)
	m.Write(a, word[:size])
}
