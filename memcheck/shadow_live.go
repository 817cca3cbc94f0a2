package memcheck

import (
	"hoist/callconv/summary"
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// The registers in which the ABI passes arguments and results.
const (
	argumentRegs x86.RegSet = 1<<x86.RDI | 1<<x86.RSI | 1<<x86.RDX | 1<<x86.RCX | 1<<x86.R8 | 1<<x86.R9 | 0xff<<x86.V0
	resultRegs   x86.RegSet = 1<<x86.RAX | 1<<x86.RDX | 1<<x86.V0 | 1<<x86.V1 | 1<<x86.X87
)

// A demand holds the registers that may be read. Those in surely are read by the function itself.
type demand struct{ perhaps, surely x86.RegSet }

func (d demand) union(e demand) demand { return demand{d.perhaps | e.perhaps, d.surely | e.surely} }

// demands finds whose definedness matters. Unlike liveness it trusts the ABI, since a mistake only hides an undefined value.
type demands struct {
	*draft
	summaries     *summary.Table
	before, after []demand // results: by instruction
	out           []demand
	solver        regstate.Solver[demand]
}

func (d *demands) run(dr *draft, summaries *summary.Table) {
	d.draft, d.summaries = dr, summaries
	fn := d.fn
	d.before, d.after, d.out = reuse.Resized(d.before, len(fn.Insts)), reuse.Resized(d.after, len(fn.Insts)), reuse.Zeroed(d.out, len(fn.Blocks))
	for b := range fn.Blocks {
		switch fn.Blocks[b].Exit {
		case cfg.Return:
			d.out[b].perhaps = resultRegs
		case cfg.TailCall, cfg.IndirectTail:
			d.out[b].perhaps = argumentRegs
		case cfg.IndirectLocal:
			d.out[b].perhaps = x86.AllRegs
		}
	}
	shadow := d.plan.Shadow
	shadow.Kept = map[cfg.InstID]x86.RegSet{}
	d.solver.Solve(fn, regstate.Problem[demand]{Direction: regstate.Backward, Transfer: d.through, Meet: demand.union}, d.out)
	shadow.Live, shadow.Passed = make([]x86.RegSet, len(fn.Insts)), make([]x86.RegSet, len(fn.Insts))
	for id, before := range d.before {
		shadow.Live[id], shadow.Passed[id] = before.perhaps, before.perhaps&^before.surely&(argumentRegs|resultRegs)
	}
}

func (d *demands) through(b cfg.BlockID, live demand) demand {
	block := &d.fn.Blocks[b]
	for id := block.Last(); id >= block.First; id-- {
		in := &d.fn.Insts[id]
		d.after[id] = live
		reads, killed := propagation.Reads(in), propagation.Writes(in)
		if in.IsCall() {
			killed = ^(x86.GPRs&^d.summaries.At(d.fn, id).Clobbers | regstate.CalleeSaved)
			d.plan.Shadow.Kept[id] = live.perhaps &^ killed
		} else if in.Op == x86.VZEROUPPER {
			reads, killed = 0, 0
		}
		if live = (demand{live.perhaps&^killed | reads, live.surely&^killed | reads}); in.IsCall() {
			live.perhaps |= argumentRegs
		}
		d.before[id] = live
	}
	return live
}

// usedBits returns which bits of the register that an instruction has loaded can matter.
func (d *demands) usedBits(load cfg.InstID, end cfg.InstID) (used uint64) {
	const everything = ^uint64(0)
	reg, shift := d.fn.Insts[load].Args[0].Reg, 0
	for id := load + 1; id < end && d.before[id].perhaps.Has(reg); id++ {
		in := &d.fn.Insts[id]
		if in.IsCall() {
			return everything
		}
		if !in.Reads.Has(reg) {
			continue
		}
		first, second := in.Args[0], in.Args[1]
		if first.Reg != reg || first.Kind != x86.KindReg || in.MemArg() >= 0 {
			return everything
		}
		bits := everything >> (64 - 8*first.Size)
		if second.Kind == x86.KindImm && in.Op != x86.CMP {
			bits &= uint64(in.Imm)
		}
		if first.High {
			bits <<= 8
		}
		switch {
		case in.Op == x86.TEST || in.Op == x86.CMP && second.Reg != reg:
			used |= bits << shift
		case second.Kind != x86.KindImm:
			return everything
		case in.Op == x86.AND && (first.Size >= 4 || d.fn.Insts[load].Args[1].Size <= first.Size && !first.High):
			return used | bits<<shift
		case in.Op == x86.SHR && !first.High && d.after[id].perhaps&propagation.Flags == 0 && first.Size >= d.fn.Insts[load].Args[1].Size:
			shift += int(in.Imm) & int(max(8*first.Size, 32)-1)
		default:
			return everything
		}
		if !d.after[id].perhaps.Has(reg) {
			return used
		}
	}
	for id := load + 1; id < end; id++ {
		if !d.before[id].perhaps.Has(reg) {
			return used
		}
	}
	if d.after[end-1].perhaps.Has(reg) {
		return everything
	}
	return used
}
