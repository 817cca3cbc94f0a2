package mem

import (
	"syscall"
	"unsafe"

	"hoist/internal/sys"
)

// A PageMap asks the kernel what backs the pages of the process.
type PageMap struct {
	file    sys.FD
	isOpen  bool
	first   uintptr // page number of entries[0]
	count   uintptr
	entries [512]PageState
}

// A PageState is an entry of /proc/self/pagemap.
type PageState uint64

// The bits of a PageState.
const PagePresent, PageSwapped, PageOfFile PageState = 1 << 63, 1 << 62, 1 << 61

// Open must come before State.
func (p *PageMap) Open() {
	p.file, p.count = sys.Open("/proc/thread-self/pagemap\x00", syscall.O_RDONLY), 0
	p.isOpen = p.file >= 0
}

// IsOpen reports whether the kernel answers.
func (p *PageMap) IsOpen() bool { return p.isOpen }

// Close undoes Open, if that has succeeded.
func (p *PageMap) Close() {
	if p.isOpen {
		p.file.Close()
	}
	p.isOpen = false
}

// State takes a page to be present if the kernel does not say.
func (p *PageMap) State(a sys.Addr) PageState {
	page := uintptr(a) / sys.PageSize
	if page-p.first >= p.count {
		read := p.file.ReadAt(sys.Slice[byte](sys.AddrOf(&p.entries), unsafe.Sizeof(p.entries)), 8*page)
		p.first, p.count = page, uintptr(len(read)/8)
	}
	if p.count == 0 {
		return PagePresent
	}
	return p.entries[page-p.first]
}

// Touched reports whether the process has a page of a private mapping to itself.
func (p *PageMap) Touched(a sys.Addr) bool {
	state := p.State(a)
	return state&(PagePresent|PageSwapped) != 0 && state&PageOfFile == 0
}

// IsGuard recognises a page of MADV_GUARD_INSTALL, which the kernel lists as swapped out.
func (p *PageMap) IsGuard(a sys.Addr) bool { return p.State(a)&PageSwapped != 0 && !sys.Readable(a) }
