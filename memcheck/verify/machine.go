package verify

import (
	"debug/elf"
	"math"
	"math/bits"

	"hoist/x86"
	"hoist/x86/cfg"
)

// A comparison says that the flags are those of left-right, at the given size in bytes.
type comparison struct {
	left, right value
	size        uint8 // zero if nothing is known
	ordered     bool  // CF and OF are too; otherwise only ZF and SF
}

// A machine runs one block on symbols. Whatever it does not model gets a new, unknown value.
type machine struct {
	*proof
	vars  variables
	flags comparison
	depth int32 // of the loops around the block

	id       cfg.InstID
	inst     *x86.Inst
	before   variables // as the instruction found them
	unknowns uint16    // that it has made
}

func (p *proof) run(b cfg.BlockID) {
	m := machine{proof: p, vars: p.end[b], before: make(variables, len(p.end[b]))}
	if loop := p.loops.Of[b]; loop != cfg.NoLoop {
		m.depth = p.loops.Loops[loop].Depth
	}
	copy(m.vars, p.start[b])
	for m.id = p.fn.Blocks[b].First; m.id < p.fn.Blocks[b].End; m.id++ {
		m.inst, m.unknowns = &p.fn.Insts[m.id], 0
		copy(m.before, m.vars)
		m.observe()
		m.clobber()
		m.compute()
	}
	p.comparisons[b] = m.flags
}

func (m *machine) observe() {
	for i, end := m.guardsAt(m.id, cfg.NoBlock); i < end; i++ {
		m.claims[i] = m.evaluate(&m.plan.Guards[i], m.vars)
	}
	for i := m.firstAccess[m.id]; i < m.firstAccess[m.id+1]; i++ {
		switch mem := m.accesses[i].Mem; mem.Seg {
		case x86.NoSeg:
			m.addresses[i] = m.address(m.vars, mem)
		case x86.FS:
			m.addresses[i] = m.plus(m.address(m.vars, mem), 1, term{kind: threadPointer}.value())
		default:
			m.addresses[i] = m.unknown(64)
		}
	}
	m.observeBounds()
	m.surveyFrame(x86.RSP)
	m.surveyFrame(x86.RBP)
}

func (m *machine) named(k kind, width int) value {
	m.unknowns++
	return term{k, uint8(width), m.unknowns, int32(m.id)}.value()
}

// unknown returns a new value of so many bits.
func (m *machine) unknown(width int) value { return m.named(result, width) }

func (m *machine) widthOf(v value) int { return bits.Len64(m.arcOf(v).max()) }

// changedBy returns the registers that may differ after an instruction.
func (p *proof) changedBy(id cfg.InstID) x86.RegSet {
	switch in := &p.fn.Insts[id]; {
	case in.IsCall():
		return p.calls[id].Clobbers.Without(x86.RSP)
	case isTrap(in):
		return in.Writes | x86.Regs(x86.RAX, x86.RCX, x86.R11)
	default:
		return in.Writes
	}
}

// clobber forgets all that the instruction may change.
func (m *machine) clobber() {
	in := m.inst
	for r := range (m.changedBy(m.id) & x86.GPRs).All() {
		if m.vars[r.Num()] = m.unknown(64); r == x86.RSP {
			m.vars[r.Num()] = m.named(stackPointer, 64)
		}
	}
	if in.FlagsWritten != 0 || in.IsCall() || isTrap(in) {
		m.flags = comparison{}
	}
	m.forgetSlots()
}

func (m *machine) compute() {
	switch in := m.inst; in.Op {
	case x86.CALL:
		if m.calls[m.id].Fresh.Exists() {
			m.set(x86.RAX, m.named(newBlock, 64))
		}
	case x86.PUSH:
		m.set(x86.RSP, m.before.reg(x86.RSP).shifted(-int64(m.accesses[m.firstAccess[m.id+1]-1].Size)))
	case x86.POP:
		if in.Args[0].Reg != x86.RSP {
			m.set(x86.RSP, m.before.reg(x86.RSP).shifted(int64(m.accesses[m.firstAccess[m.id]].Size)))
		}
	case x86.LEAVE:
		m.set(x86.RSP, m.before.reg(x86.RBP).shifted(int64(m.accesses[m.firstAccess[m.id]].Size)))
	case x86.CDQE:
		m.set(x86.RAX, m.extend(m.before.reg(x86.RAX), signExtended))
	case x86.CMP:
		m.flags = comparison{m.read(0), m.read(1), in.Args[0].Size, true}
	case x86.TEST:
		if in.Args[0] == in.Args[1] {
			m.flags = comparison{m.read(0), constant(0), in.Args[0].Size, true}
		}
	case x86.XCHG:
		if in.MemArg() < 0 {
			x, y := m.read(0), m.read(1)
			m.write(0, y)
			m.write(1, x)
		}
	default:
		if v, known := m.outcome(); known {
			m.write(0, v)
		}
	}
}

// outcome returns a value whose low bytes the instruction writes to its first operand.
func (m *machine) outcome() (v value, known bool) {
	in := m.inst
	if !in.Args[0].Reg.IsGPR() && in.Args[0].Kind != x86.KindMem {
		return v, false
	}
	if in.Is(x86.ZeroIdiom) {
		return constant(0), true
	}
	switch in.Op {
	case x86.MOV:
		return m.read(1), true
	case x86.MOVZX:
		return m.and(m.read(1), maskOf(in.Args[1].Size)), true
	case x86.MOVSXD:
		return m.extend(m.read(1), signExtended), true
	case x86.LEA:
		return m.address(m.before, in.Mem), true
	case x86.CMOVCC:
		return m.intern(node{kind: either, x: m.read(0), y: m.read(1), k: int64(m.id)}).value(), true
	case x86.ADD, x86.SUB, x86.INC, x86.DEC, x86.NEG:
		return m.addition(), true
	case x86.NOT:
		return m.minus(constant(-1), m.read(0)), true
	case x86.IMUL:
		if in.Args[2].Kind == x86.KindImm {
			return m.times(in.Imm, m.read(1)), true
		}
		return m.unknown(8 * int(in.Args[0].Size)), in.Args[1].Kind != x86.KindNone
	case x86.SHL, x86.SHR:
		return m.shift(), true
	case x86.AND, x86.OR, x86.XOR:
		return m.logic(), true
	case x86.SETCC, x86.SAR, x86.MOVSX, x86.BSWAP, x86.ROL, x86.ROR:
		return m.unknown(8 * int(in.Args[0].Size)), true
	}
	return v, false
}

func (m *machine) addition() (v value) {
	x, size := m.read(0), m.inst.Args[0].Size
	switch m.inst.Op {
	case x86.SUB:
		m.flags = comparison{x, m.read(1), size, true}
		return m.minus(x, m.flags.right)
	case x86.ADD:
		v = m.plus(x, 1, m.read(1))
	case x86.INC:
		v = x.shifted(1)
	case x86.DEC:
		v = x.shifted(-1)
	case x86.NEG:
		v = m.times(-1, x)
	}
	m.flags = comparison{v, constant(0), size, false}
	return v
}

func (m *machine) shift() value {
	in := m.inst
	size, fixed := in.Args[0].Size, in.Args[1].Kind == x86.KindImm
	count := in.Imm & int64(8*max(size, 4)-1)
	switch {
	case in.Op == x86.SHL && fixed:
		return m.times(1<<count, m.read(0))
	case in.Op == x86.SHL:
		return m.unknown(8 * int(size))
	case fixed:
		return m.intern(node{kind: divided, x: m.and(m.read(0), maskOf(size)), k: count}).value()
	}
	return m.unknown(min(m.widthOf(m.read(0)), 8*int(size)))
}

func (m *machine) logic() value {
	x, y, size := m.read(0), m.read(1), m.inst.Args[0].Size
	switch {
	case m.inst.Op != x86.AND:
		return m.unknown(min(max(m.widthOf(x), m.widthOf(y)), 8*int(size)))
	case y.isConstant():
		return m.and(x, uint64(y.offset)&maskOf(size))
	}
	return m.and(m.unknown(64), 1<<min(m.widthOf(x), m.widthOf(y), 8*int(size))-1)
}

func maskOf(size uint8) uint64 { return math.MaxUint64 >> (64 - 8*min(size, 8)) }

// read returns a value whose low bytes are those of an operand.
func (m *machine) read(arg int) value {
	switch op := m.inst.Args[arg]; {
	case op.Kind == x86.KindImm:
		return constant(m.inst.Imm)
	case op.Kind == x86.KindMem:
		return m.load(op.Size)
	case op.Reg.IsGPR() && !op.High:
		return m.before.reg(op.Reg)
	default:
		return m.unknown(8 * int(min(max(op.Size, 2), 8)))
	}
}

func (m *machine) load(size uint8) value {
	mem := m.inst.Mem
	addr := m.address(m.before, mem)
	if i, tracked := m.slotVariable(addr, size); tracked && mem.Seg == x86.NoSeg {
		return m.before[i]
	}
	if size == 8 && mem.Seg == x86.FS && addr == constant(0) {
		return term{kind: threadPointer}.value() // the thread's control block starts with its address
	}
	if m.inImage(addr) && size == 8 && mem.Seg == x86.NoSeg {
		if r := m.prog.Image.RelocAt(x86.Addr(addr.offset)); r != nil && (r.Type == elf.R_X86_64_GLOB_DAT || r.Type == elf.R_X86_64_JMP_SLOT) {
			return m.named(symbolAddress, 64)
		}
	}
	return m.unknown(8 * int(min(size, 8)))
}

// write puts the low bytes of v in an operand.
func (m *machine) write(arg int, v value) {
	op := m.inst.Args[arg]
	if m.isLong(v) || op.Size == 4 && m.isLong(m.low(v)) {
		v = m.unknown(64)
	}
	if op.Size == 4 {
		v = m.extend(v, zeroExtended)
	}
	switch {
	case op.Kind == x86.KindMem:
		m.store(op.Size, v)
	case op.Size >= 4:
		m.set(op.Reg, v)
	case op.Size == 2 || op.High:
		m.set(op.Reg, m.unknown(max(m.widthOf(m.before.reg(op.Reg)), 16)))
	default:
		m.set(op.Reg, m.unknown(max(m.widthOf(m.before.reg(op.Reg)), 8)))
	}
}

func (m *machine) store(size uint8, v value) {
	i, tracked := m.slotVariable(m.address(m.before, m.inst.Mem), size)
	if !tracked || m.inst.Mem.Seg != x86.NoSeg {
		return
	}
	if m.vars[i] = v; size < m.slots[i-numRegs].size {
		m.vars[i] = m.plus(v, 1<<32, m.unknown(32))
	}
}

func (m *machine) set(r x86.Reg, v value) {
	if r == x86.RSP {
		for atom, coef := range m.atoms(v) {
			if coef < 0 {
				m.sizes[atom] = true
			}
		}
	}
	m.vars[r.Num()] = v
}
