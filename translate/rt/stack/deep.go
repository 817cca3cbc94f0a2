package stack

// depth is how many frames of each stack are kept, if that is more than Depth.
var depth int

// KeepFrames has stacks saved with n frames from now on. Above Depth, that takes a walk each time.
func KeepFrames(n int) {
	if n > Depth {
		depth = n
	}
}

// saveDeep saves the outermost frames first, Depth to an entry. Such entries are never compared
// with a live stack, so their first offset is free to name the entry that continues them.
//
//go:noinline
func saveDeep(f Frame, frames int) ID {
	var s saved
	var hash uint64
	for i := 0; i < min(frames, Depth) && f.PC != 0; i++ {
		s.returns[i] = f.PC
		s.length++
		hash = (hash ^ uint64(f.PC)) * goldenMix
		f = f.caller(ruleAfterCall(f.PC))
	}
	if frames > Depth && f.PC != 0 {
		s.offsets[0] = int32(saveDeep(f, frames-Depth))
	}
	bucket := &depot.buckets[(hash^uint64(s.offsets[0]))*goldenMix>>(64-bucketBits)]
	for id := *bucket; id != 0; id = id.saved().next {
		if id.saved().sameReturns(&s) && id.saved().offsets[0] == s.offsets[0] {
			return id
		}
	}
	return insert(bucket, &s)
}

// Whole fills buf with as much of a saved stack as was kept and fits.
func (id ID) Whole(buf Trace) Trace {
	n := 0
	for ; id != 0 && n+Depth <= len(buf); id = ID(id.saved().offsets[0]) {
		if n += len(id.Trace(buf[n:])); depth == 0 {
			break
		}
	}
	return buf[:n]
}
