package process

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/kernel"
	"hoist/internal/sys"
	"hoist/rt/pool"
	"hoist/rt/shadow"
)

// The shadow counts against the limits on address space and data. So the kernel's limits are the
// program's plus the shadow's share.

var shadowedLimits = [...]uintptr{syscall.RLIMIT_AS, syscall.RLIMIT_DATA}

const unlimited = ^uint64(0)

// shadowShare returns how much of a resource the shadow takes, with the map of pools.
func shadowShare(resource uintptr) uint64 {
	switch {
	case resource != syscall.RLIMIT_AS && resource != syscall.RLIMIT_DATA:
	case shadow.Enabled && resource == syscall.RLIMIT_AS:
		return abi.ReservedSize
	case shadow.Enabled:
		return uint64(shadow.WritableSize())
	case pool.IsMapped():
		return uint64(abi.HiddenMapEnd - abi.HiddenMap)
	}
	return 0
}

func withoutShare(limit, share uint64) uint64 {
	if limit >= share && limit != unlimited {
		return limit - share
	}
	return limit
}

// raiseLimits makes room for the shadow, as far as the hard limits and the process's privileges allow.
func raiseLimits() {
	for _, resource := range &shadowedLimits {
		limit := sys.LimitOf(resource)
		if raised := abi.WithShare(limit, shadowShare(resource)); raised != limit {
			sys.Call(syscall.SYS_SETRLIMIT, resource, sys.Ptr(&raised))
		}
	}
}

// callExec makes a call that executes an unchecked program, which gets the soft limits that this one
// has set. The hard ones stay, since they could not be raised again.
func callExec(number uintptr, args kernel.Args) sys.Result {
	hasShare := shadowShare(syscall.RLIMIT_AS) != 0
	for i := 0; hasShare && i < len(shadowedLimits); i++ {
		resource := shadowedLimits[i]
		if limit := sys.LimitOf(resource); limit.Cur != unlimited {
			limit.Cur = withoutShare(limit.Cur, shadowShare(resource))
			sys.Call(syscall.SYS_SETRLIMIT, resource, sys.Ptr(&limit))
		}
	}
	result := sys.Call(number, args[0], args[1], args[2], args[3], args[4])
	if hasShare {
		raiseLimits()
	}
	return result
}

// changeLimit makes a call that gets or sets one of the process's own limits. Either address may be 0.
func changeLimit(resource uintptr, newAt, oldAt sys.Addr) (result sys.Result, made bool) {
	share := shadowShare(resource)
	if share == 0 || newAt != 0 && !sys.ReadableAs[syscall.Rlimit](newAt) {
		return 0, false
	}
	var raised syscall.Rlimit
	if newAt != 0 {
		raised = abi.WithShare(*sys.At[syscall.Rlimit](newAt), share)
		newAt = sys.AddrOf(&raised)
	}
	if result = sys.Call(syscall.SYS_PRLIMIT64, 0, resource, uintptr(newAt), uintptr(oldAt)); oldAt != 0 && !result.Failed() {
		old := sys.At[syscall.Rlimit](oldAt)
		old.Cur, old.Max = withoutShare(old.Cur, share), withoutShare(old.Max, share)
	}
	return result, true
}
