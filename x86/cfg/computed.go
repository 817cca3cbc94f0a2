package cfg

import (
	"encoding/binary"
	"slices"

	"hoist/x86"
)

// Hand-written code, above all that of codecs, jumps through tables that cannot be proved. The index has no
// bound and need not start at 0, the entries may be words, and the jump may stand far off, in another function:
//
//	lea   r10, [base]
//	tzcnt r8d, r8d
//	movzx r8d, word [r10 + 2*r8 + table - base]
//	add   r8, r10
//	...
//	jmp   r8
//
// Such code has no unwind data. Its tables are found in the sweep, by the order of the instructions, and their targets become labels.

// computedTargets returns the instructions to which the first entries of a table lead, if the one at sum adds such an entry to its base.
func (c *gapCutter) computedTargets(sum int) (targets []int) {
	const entries = 16
	base, table, load := c.offsetTable(sum)
	if load == nil {
		return nil
	}
	data, size := c.img.At(table), int(load.Args[1].Size)
	var read []int
	for entry := range slices.Chunk(data[:min(entries, len(data)/size)*size], size) {
		read = append(read, c.indexOf(base+x86.Addr(extended(entry, load.Op == x86.MOVSXD || load.Op == x86.MOVSX))))
	}
	// The entries of a neighbouring table have another base. By chance one of them may hit an instruction, but seldom two in a row.
	for i, target := range read {
		if target >= 0 && (i > 0 && read[i-1] >= 0 || i+1 < len(read) && read[i+1] >= 0) {
			targets = append(targets, target)
		}
	}
	return targets
}

func (c *gapCutter) offsetTable(sum int) (base, table x86.Addr, load *x86.Inst) {
	bare := c.insts[sum]
	bare.Mem.Disp = 0
	entry, baseReg, isSum := summands(&bare)
	for n := 0; isSum && n < 2; n, entry, baseReg = n+1, baseReg, entry {
		at := lastWrite(c.insts, sum, entry)
		if at < 0 || !loadsEntry(&c.insts[at], baseReg) || isBounded(c.insts[:at]) {
			continue
		}
		if base, table = c.addressIn(sum, baseReg), c.addressIn(at, baseReg); base != 0 && table != 0 {
			return base + x86.Addr(c.insts[sum].Mem.Disp), table + x86.Addr(c.insts[at].Mem.Disp), &c.insts[at]
		}
	}
	return 0, 0, nil
}

func loadsEntry(in *x86.Inst, base x86.Reg) bool {
	return (in.Op == x86.MOVSXD || in.Op == x86.MOVSX || in.Op == x86.MOVZX) && in.Args[1].Kind == x86.KindMem && in.Mem.Base == base && in.Mem.Index != x86.NoReg
}

// addressIn returns the address that a lea, and sums with constants, have left in a register before an instruction, or 0.
func (c *gapCutter) addressIn(before int, reg x86.Reg) x86.Addr {
	const maxSums = 2
	var offset int64
	for range maxSums + 1 {
		if before = lastWrite(c.insts, before, reg); before < 0 {
			break
		}
		switch in := &c.insts[before]; {
		case in.Op == x86.LEA && in.Mem.Base == x86.RIP:
			return x86.Addr(in.Mem.Disp + offset)
		case in.Op == x86.ADD && in.Args[1].Kind == x86.KindImm:
			offset += in.Imm
		case in.Op == x86.SUB && in.Args[1].Kind == x86.KindImm:
			offset -= in.Imm
		default:
			return 0
		}
	}
	return 0
}

// lastWrite returns the nearest instruction before end that writes a register, or -1.
func lastWrite(insts []x86.Inst, end int, reg x86.Reg) int {
	const reach = 256
	for i := end - 1; i >= max(end-reach, 0); i-- {
		if insts[i].Writes.Has(reg) {
			return i
		}
	}
	return -1
}

// isBounded recognises the test with which a compiler guards the load of a switch.
func isBounded(beforeLoad []x86.Inst) bool {
	const reach = 8
	return slices.ContainsFunc(beforeLoad[max(len(beforeLoad)-reach, 0):], func(in x86.Inst) bool { return in.Op == x86.JCC && in.Cond == x86.CondA })
}

func extended(entry []byte, signed bool) int64 {
	var word [wordSize]byte
	unused := 8 * (wordSize - copy(word[:], entry))
	value := int64(binary.LittleEndian.Uint64(word[:]))
	if signed {
		return value << unused >> unused
	}
	return value
}

// farthestOwn returns the last of some targets that lies in the function of an instruction, as far as the file and compiled code tell, or 0.
func (c *gapCutter) farthestOwn(from int, targets []int) (farthest int) {
	const longest = 1 << 13
	for i := from + 1; len(targets) > 0 && i < min(len(c.insts), from+longest) && !c.evidence.has(c.insts[i].Addr, declared|pointedFromFDE); i++ {
		if slices.Contains(targets, i) {
			farthest = i
		}
	}
	return farthest
}

// goesToSum reports whether a jump that has no table goes to an address that has been computed, and so to no function.
func (e *explorer) goesToSum(j indirectJump) bool {
	target := e.insts[j.node].Args[0]
	if !j.mayBeLocal() || target.Kind != x86.KindReg {
		return false
	}
	i := lastWrite(e.insts, int(j.node), target.Reg)
	return i >= 0 && (e.insts[i].Op == x86.ADD || e.insts[i].Op == x86.LEA && e.insts[i].Mem.Base != x86.RIP)
}
