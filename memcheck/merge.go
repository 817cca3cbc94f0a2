package memcheck

import "hoist/internal/reuse"

// Merging lets one guard serve an access and the neighbours that are certain to follow it.
//
//	mov eax, [rdi]       ; probe bytes 0 and 11
//	mov ecx, [rdi+8]     ; no check
//	mov edx, [rdi+4]     ; no check

// linkNeighbours chains the open sites that share a root, within each run of a block that has
// no stop. It also notes the last point at which each root is needed.
func (w *Worker) linkNeighbours() {
	w.lastUse = reuse.Zeroed(w.lastUse, w.state.NumValues())
	w.following = reuse.Zeroed(w.following, w.state.NumValues())
	for b := len(w.fn.Blocks) - 1; b >= 0; b-- {
		block := &w.fn.Blocks[b]
		runEnd, last := w.insts[block.End].firstSite, true
		for id := block.Last(); id >= block.First; id-- {
			end := w.insts[id+1].firstSite
			if w.insts[id].stops {
				runEnd, last = end, false
			}
			for i := end - 1; i >= w.insts[id].firstSite; i-- {
				if s := &w.sites[i]; s.open {
					if s.last = last; w.following[s.root] < runEnd {
						s.next = w.following[s.root]
					}
					w.following[s.root] = i
					w.lastUse[s.root] = max(w.lastUse[s.root], w.position[id])
				}
			}
		}
	}
}

// cluster returns the bytes around site i that are certain to be accessed next, with no room
// for a redzone between them.
func (w *Worker) cluster(i int32) extent {
	const maxLookAhead, maxClaim = 48, 1 << 12
	s := &w.sites[i]
	if !w.on.Has(ReasonMerge) {
		return s.extent
	}
	wanted := append(w.scratch[:0], fact{s.extent, unguarded})
	for n, j := 0, s.next; j != 0 && n < maxLookAhead; n, j = n+1, w.sites[j].next {
		wanted = wanted.add(fact{w.sites[j].extent, unguarded})
	}
	if s.last && w.on.Has(ReasonAnticipate) {
		for _, f := range w.anticipatedOut[s.block] {
			if f.root == s.root {
				wanted = wanted.add(f)
			}
		}
	}
	w.scratch = wanted
	if f := wanted.covering(s.extent); f != nil && f.size() <= maxClaim {
		return f.extent
	}
	return s.extent
}
