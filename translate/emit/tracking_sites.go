package emit

import (
	"math"
	"unsafe"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/propagation"
)

// The code of this file spells the sites of the tracking copy, and the thunk that they call.

// showStep calls the runtime with the current step. The labels may be 0.
func (e *Emitter) showStep(live x86.RegSet, resume, addr, target asm.Label) {
	t, step := &e.track, &e.track.step
	key, known := t.interned[Step(step.Bytes())]
	if !known {
		key = Step(step.Bytes())
		t.interned[key] = key
		t.steps = append(t.steps, key)
	}
	if step.Traits&abi.HasValues != 0 {
		e.storeValues(step)
		defer func() { e.lower(-e.shift) }()
		resume = 0
	}
	at := e.NewLabel()
	t.sites = append(t.sites, trackedSite{at, live, 0, math.MaxUint32, [4]asm.Label{e.Extern(key.symbol()), resume, addr, target}})
	switch a := t.access; {
	case a == nil:
		e.prepareThunk(func() {}, newThunk(trackThunk, t.variant, 0))
	case a.Read:
		e.callThunk(newThunk(trackThunk, t.variant, uint64(a.Size)), a.Mem)
	default:
		e.callThunk(newThunk(trackThunk, t.variant, uint64(a.Size)|storeOnly), a.Mem)
	}
	back := e.Here()
	e.Bytes(nopWithDisplacement)
	e.DataSigned32(at.Minus(back))
}

const storeOnly = 1 << 16

var nopWithDisplacement = []byte{0x0f, 0x1f, 0x80}

// track is the body of a trackThunk. Most instructions touch nothing that is undefined, and need only what the fast copy does.
func (c *code) track(t Thunk, done asm.Label) {
	rax, rcx, ecx := asm.R64(x86.RAX), asm.R64(x86.RCX), asm.R32(x86.RCX)
	saved, matters := x86.Regs(x86.RCX, x86.RDX), c.NewLabel()
	findSite := func() {
		c.Mov(asm.R64(x86.RCX), c.pushed(0))
		c.Movsxd(rcx, asm.Dword(asm.Base(x86.RCX, int64(len(nopWithDisplacement)))))
		c.Add(rcx, c.pushed(0))
	}
	c.pushAll(saved)
	shift := c.shift
	c.Mov(asm.R64(x86.RDX), rax)
	c.flagsToRAX(x86.StatusFlags)
	findSite()
	c.Mov(ecx, asm.Dword(asm.Base(x86.RCX, int64(unsafe.Offsetof(abi.Site{}.Watched)))))
	c.Test(asm.Dword(x86.Mem{Seg: x86.GS, Disp: abi.UndefinedRegisters}), ecx)
	c.Jcc(x86.CondNE, matters)
	pieces(int32(uint16(t)), 8, func(offset, size int32) {
		if shadow := asm.Ptr(x86.Mem{Seg: x86.GS, Base: x86.RDX, Disp: int64(offset)}).Sized(int(size)); t&storeOnly != 0 {
			c.Mov(shadow, asm.Imm(0))
		} else {
			c.Cmp(shadow, asm.Imm(0))
			c.Jcc(x86.CondNE, matters)
		}
	})
	c.flagsFromRAX(x86.StatusFlags)
	pushes := c.pushes
	c.popAll(saved)
	c.Jmp(done)

	c.pushes = pushes
	c.at(0, shift)
	c.Bind(matters)
	findSite()
	c.flagsFromRAX(x86.StatusFlags)
	c.Mov(rax, rcx)
	if c.popAll(saved); t.is(mayDescend) {
		c.callRuntime(abi.TrackDescending)
	} else {
		c.callRuntime(abi.Track)
	}
}

// storeValues builds an abi.Values.
func (e *Emitter) storeValues(step *propagation.Step) {
	e.lower(redZone + int32(unsafe.Sizeof(abi.Values{})))
	for i, o := range []abi.Operand{step.A, step.B, step.C, step.Mask} {
		to, r := asm.Ptr(asm.Base(x86.RSP, int64(i*abi.VectorSize))), x86.Reg(o.Slot)
		switch size := max(int(o.Size), xmmSize); {
		case r.IsMask():
			e.StoreMask(to, asm.Mask(r), e.usesWideMasks(step, o))
		case !r.IsVector():
		case size == abi.VectorSize || r >= x86.V16:
			e.Vmovdqu64(to, asm.Vector(r, size))
		default:
			e.moveVector(r, to, int32(size), false)
		}
	}
}

// usesWideMasks reports whether an instruction shows that mask registers have more than 16 bits, which not all AVX-512 has.
func (e *Emitter) usesWideMasks(step *propagation.Step, mask abi.Operand) bool {
	if mask == step.Mask {
		return step.MaskLane <= 2
	}
	return mask.Size > 2
}

func (e *Emitter) emitSites() {
	if len(e.track.sites) == 0 {
		return
	}
	e.Section(Tables)
	e.AlignData(4)
	for _, s := range e.track.sites {
		e.Bind(s.at)
		e.Data64(asm.Const(int64(s.live)))
		e.DataSigned32(asm.Const(int64(s.passed)))
		e.DataSigned32(asm.Const(int64(int32(s.watched))))
		used := len(s.fields)
		for used > 2 && s.fields[used-1] == 0 {
			used--
		}
		for i, field := range s.fields[:used] {
			if field == 0 {
				e.DataSigned32(asm.Const(0))
			} else {
				e.DataSigned32(field.Minus(s.at).Plus(-int64(16 + 4*i)))
			}
		}
	}
}
