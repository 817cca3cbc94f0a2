package x86

import "strings"

// amd3DNowOpcodes stand where other instructions have their immediate.
const amd3DNowOpcodes = "\x0c\x0d\x1c\x1d\x8a\x8e\x90\x94\x96\x97\x9a\x9e\xa0\xa4\xa6\xa7\xaa\xae\xb0\xb4\xb6\xb7\xbb\xbf"

// valid rejects what the processor refuses, and what Intel's and AMD's processors disagree on.
func (d *description) valid() bool {
	e, f := d.enc, &d.effect
	switch {
	case e.lock && !(f.is(lockable) && d.Is(storesArg)):
		return false
	case d.Flow != Next && d.Flow != Stop && e.operandSize() == 2:
		return false
	case e.scheme == legacy && e.layoutIndex() == 0x10F:
		return strings.IndexByte(amd3DNowOpcodes, e.selector()) >= 0
	case e.rounds() && !f.is(canRound|canSuppress), e.size16 && f.is(no66):
		return false
	case f.is(distinctDest) && (d.Args[0].Reg == d.Args[1].Reg || d.Args[0].Reg == d.Args[2].Reg):
		return false
	case e.zeroing && (!d.Args[0].Reg.IsVector() || f.is(vectorIndex)):
		return false
	case f.is(vectorIndex):
		return e.hasSIB() && d.distinctGatherRegisters()
	}
	return d.registersExist()
}

func (d *description) distinctGatherRegisters() bool {
	dest, index, mask := d.Args[0].Reg, d.Mem.Index, d.laneMask()
	return dest != index && dest != mask && index != mask
}

// registersExist reports whether no extension bit asks for a register beyond k7 or r15.
func (d *description) registersExist() bool {
	e := d.enc
	inRegField := d.Args[0]
	if inRegField.Kind == KindMem {
		inRegField = d.Args[1]
	}
	if inRegField.Reg.IsMask() && (e.rex&rexR != 0 || e.highReg) {
		return false
	}
	if e.highReg && inRegField.Reg.IsGPR() && e.readsVectorFromRM() {
		return false
	}
	return e.scheme != vex || e.vvvv < 8 || !d.Args[1].Reg.IsMask()
}

// readsVectorFromRM tells the EVEX instructions whose general destination is in ModRM.reg from
// the moves and extractions that have it in ModRM.rm.
func (e *encoding) readsVectorFromRM() bool { return e.opMap != map0F3A && e.opcode != 0x7E }
