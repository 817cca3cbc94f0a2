package stack

import (
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/mem"
)

// An index finds saved stacks by fingerprint, mostly with one cache miss. It is a hash table with
// linear probing, never more than half full, whose entries follow this header. Readers take no lock,
// so an index that has been outgrown stays where it is.
type index struct{ size uintptr }

// An indexEntry is the low bits of a fingerprint above an ID. The high bits choose its place.
type indexEntry uint64

func newIndexEntry(fp fingerprint, id ID) indexEntry { return indexEntry(fp)<<idBits | indexEntry(id) }

func (x *index) entries() []indexEntry {
	return sys.Slice[indexEntry](sys.AddrOf(x).Plus(unsafe.Sizeof(*x)), x.size)
}

// find returns the id that has a fingerprint, or else 0 and the place where it belongs.
//
//hoist:inline
func (x *index) find(fp fingerprint) (*indexEntry, ID) {
	for i := uintptr(fp >> (64 - idBits)); ; i++ {
		place := &x.entries()[i&(x.size-1)]
		if entry := *place; entry == 0 || entry^newIndexEntry(fp, 0) < 1<<idBits {
			return place, ID(entry % (1 << idBits))
		}
	}
}

// The functions below need the package's lock.

func (x *index) rebuild() {
	clear(x.entries())
	for id := ID(1); id <= depot.used; id = id.next() {
		if fp := id.saved().fingerprint; fp != 0 {
			place, _ := x.find(fp)
			*place = newIndexEntry(fp, id)
		}
	}
}

func makeRoomInIndex() bool {
	const smallest = 256
	if depot.index != nil && 2*depot.count < depot.index.size {
		return true
	}
	size := max(8*depot.count, smallest)
	at := mem.Reserve(unsafe.Sizeof(index{}) + size*unsafe.Sizeof(indexEntry(0)))
	if at == 0 {
		return false
	}
	larger := sys.At[index](at)
	larger.size = size
	larger.rebuild()
	depot.index = larger
	return true
}
