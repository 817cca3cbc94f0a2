package memcheck

import (
	"fmt"
	"slices"

	"hoist/platform/hooks"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Pools says which images check their accesses against the bytes that client requests make inaccessible.
type Pools uint8

// The values of Pools.
const (
	PoolsIfFound Pools = iota // those that may make such requests
	PoolsAlways
	PoolsNever
)

// ParsePools reads "auto", "yes" or "no".
func ParsePools(name string) (Pools, error) {
	i := slices.Index([]string{"auto", "yes", "no"}, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown value %q: want auto, yes or no", name)
	}
	return Pools(i), nil
}

// AppliesTo reports whether a program is among them.
func (p Pools) AppliesTo(prog *cfg.Program) bool {
	return p == PoolsAlways || p == PoolsIfFound && hooks.HasPools(prog)
}

// checkForPools has every access that may meet a pool checked in place. What the other passes assume
// is not true of pools: a gap may be a single byte, at any alignment, in a global or a frame, and it
// holds no poison.
func checkForPools(dr *draft) {
	if !dr.plan.Pools {
		return
	}
	var buffer []x86.Access
	for i := range dr.plan.Accesses {
		access := &dr.plan.Accesses[i]
		in := &dr.fn.Insts[access.Inst]
		if buffer = in.Accesses(buffer[:0]); mayMeetPool(dr, in, &buffer[access.Index], access.Descriptor.Space) {
			dr.settle(int32(i), InPlace, NoReason, NoGuard)
		} else if access.Address.Fate != Discharged {
			dr.settle(int32(i), Discharged, ReasonSpace, NoGuard)
		}
	}
}

func mayMeetPool(dr *draft, in *x86.Inst, a *x86.Access, space regstate.Space) bool {
	switch {
	case a.Mem.Seg != x86.NoSeg || space == regstate.GOTEntry || space == regstate.JumpTable:
		return false
	case a.Implicit && a.Mem.Base == x86.RSP:
		return in.IsCall() // by which the runtime learns that an earlier frame in that place has ended
	case space == regstate.Stack || space == regstate.StackArg:
		return dr.state.FrameEscapes()
	}
	return true
}
