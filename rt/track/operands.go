package track

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/shadow"
)

// effectiveAddress returns the sum that the step's address names, without a segment.
//
//hoist:inline
func (m *machine) effectiveAddress() (sum uintptr) {
	step := m.step
	if sum = uintptr(step.Disp); step.Base != 0 {
		sum += *m.general(step.Base)
	}
	if step.Index != 0 {
		sum += *m.general(step.Index) * uintptr(step.Scale)
	}
	if step.Traits&abi.ShortAddr != 0 {
		sys.Rarely()
		sum = uintptr(uint32(sum))
	}
	return sum
}

// findAddress finds where the instruction accesses memory, which must be defined.
//
//hoist:inline
func (m *machine) findAddress(site *abi.Site) {
	step := m.step
	if step.Traits&abi.FromImage != 0 {
		sys.Rarely()
		m.addr = site.Addr.Addr()
		return
	}
	if m.addr = sys.Addr(m.effectiveAddress()); step.Traits&abi.FromTCB != 0 {
		sys.Rarely()
		m.addr += sys.ThreadPointer()
	}
	if step.Propagation == abi.TestsBit && step.B.IsRegister() {
		sys.Rarely()
		size := uintptr(step.MemSize)
		m.addr += sys.Addr(signExtend(m.value(step.B), size)>>3) &^ sys.Addr(size-1)
	}
	if formers := abi.SlotSet(1<<step.Base | 1<<step.Index); m.undefined&formers != 0 && step.Second == abi.Defines {
		sys.Rarely()
		m.require(formers, 8, asAddress)
	}
}

// load reads the shadow of an operand in memory, and reports whether any of it is undefined.
//
//hoist:inline
func (m *machine) load(a sys.Addr, size uintptr) bool {
	if size <= 8 && abi.HasShadow(a) && !shadow.IsMarked(a, size) {
		m.memory[0] = 0
		return false
	}
	return m.loadWords(a, size)
}

func (m *machine) loadWords(a sys.Addr, size uintptr) bool {
	var any uint64
	covered := abi.HasShadow(a)
	for i := uintptr(0); i < size; i += 8 {
		var word uint64
		if covered {
			word = shadow.Word(a.Plus(i), min(size-i, 8))
		}
		if word != 0 && any == 0 && shadow.HasOrigins {
			m.origin = shadow.OriginAt(a.Plus(i + uintptr(bits.TrailingZeros64(word)/8)))
		}
		m.memory[i/8%8], any = word, any|word
	}
	return any != 0
}

//hoist:inline
func (m *machine) clear(a sys.Addr, size uintptr) {
	for i := uintptr(0); i < size && abi.HasShadow(a); i += 8 {
		shadow.SetWord(a.Plus(i), min(size-i, 8), 0)
	}
}

// store sets the shadow of up to eight bytes.
func (m *machine) store(a sys.Addr, size uintptr, undefined uint64) {
	if !abi.HasShadow(a) {
		return
	}
	if shadow.SetWord(a, size, undefined); undefined != 0 {
		if m.stored.size == 0 {
			m.stored.addr = a
		}
		m.stored.size = uintptr(a-m.stored.addr) + size
		shadow.SetOrigin(a, size, m.origin)
	}
}

func signExtend(x uint64, size uintptr) int64 {
	unused := (64 - 8*size) & 63
	return int64(x) << unused >> unused
}

// shadowOf returns the undefined bits of an operand of up to eight bytes.
//
//hoist:inline
func (m *machine) shadowOf(o abi.Operand) uint64 {
	switch {
	case o.Place == abi.InMemory || o.Place == abi.OnStack:
		return m.memory[0] & shadow.Low(uintptr(o.Size))
	case o.IsRegister() && m.undefined.Has(o.Slot):
		return m.shadows[o.Slot][0] >> (8 * o.Offset & 63) & shadow.Low(uintptr(o.Size))
	}
	return 0
}

// value returns the contents of a source of up to eight bytes.
func (m *machine) value(o abi.Operand) uint64 {
	switch {
	case o.Place == abi.InImm:
		return uint64(m.step.Imm)
	case o.IsRegister() && o.Slot < abi.FirstVector:
		return uint64(*m.general(o.Slot)) >> (8 * o.Offset & 63) & shadow.Low(uintptr(o.Size))
	case o.IsRegister() && m.step.Traits&abi.HasValues != 0 && o == m.step.A:
		return *sys.At[uint64](sys.AddrOf(&m.values.A)) & shadow.Low(uintptr(o.Size))
	case o.IsRegister() && m.step.Traits&abi.HasValues != 0:
		return *sys.At[uint64](sys.AddrOf(&m.values.B)) & shadow.Low(uintptr(o.Size))
	case o.Place != abi.InMemory:
		return 0
	}
	switch o.Size {
	case 1:
		return uint64(*sys.At[uint8](m.addr))
	case 2:
		return uint64(*sys.At[uint16](m.addr))
	case 4:
		return uint64(*sys.At[uint32](m.addr))
	}
	return *sys.At[uint64](m.addr)
}

// setSlot sets the shadow of a whole register of up to eight bytes.
func (m *machine) setSlot(slot abi.Slot, undefined uint64) {
	if m.undefined &^= 1 << (slot & 63); undefined != 0 && slot != abi.RSP {
		m.undefined |= 1 << (slot & 63)
		m.shadows[slot][0], m.origins[slot] = undefined, m.origin
	}
}

func (m *machine) slot(slot abi.Slot) uint64 {
	if m.undefined.Has(slot) {
		return m.shadows[slot][0]
	}
	return 0
}

// set sets the shadow of a destination of up to eight bytes.
func (m *machine) set(o abi.Operand, undefined uint64) {
	size := uintptr(o.Size)
	switch undefined &= shadow.Low(size); o.Place {
	case abi.InWhole:
		m.setSlot(o.Slot, undefined)
	case abi.InRegister:
		shift := 8 * o.Offset & 63
		if undefined == 0 {
			m.origin = m.origins[o.Slot]
		}
		m.setSlot(o.Slot, m.slot(o.Slot)&^(shadow.Low(size)<<shift)|undefined<<shift)
	case abi.InMemory:
		m.store(m.addr, size, undefined)
	case abi.OnStack:
		m.store(m.sp()-sys.Addr(size), size, undefined)
	}
}
