package translate

import (
	"bytes"

	"hoist/abi"
	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// HasPools reports whether an image may make bytes inaccessible. Every other image of its process should
// then be translated with memcheck.PoolsAlways.
func HasPools(img *image.Image) bool {
	if !bytes.Contains(img.Raw, []byte(x86.RequestCode)) {
		return false
	}
	prog, err := cfg.Recover(img)
	return err == nil && hooks.HasPools(prog)
}

// findPools has the emitter and the runtime agree with the planner.
func (j *job) findPools() error {
	j.ServesRequests = !j.options.NoChecks
	if j.Pools = j.ServesRequests && j.options.Checks.Pools.AppliesTo(j.Program); j.Pools {
		j.flags |= abi.Pools
	}
	return nil
}
