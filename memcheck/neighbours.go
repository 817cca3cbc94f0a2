package memcheck

import "hoist/internal/reuse"

// Merging lets one guard serve an access and the neighbours that are certain to follow it.
//
//	mov eax, [rdi]       ; probe bytes 0 and 11
//	mov ecx, [rdi+8]     ; no check
//	mov edx, [rdi+4]     ; no check

// neighbours chains the open sites that share a root, within each run of a block that has no barrier.
type neighbours struct {
	links     []int32 // by site: the next such site, or 0
	following []int32 // scratch, by root
}

func (n *neighbours) run(an *analysis) {
	n.links, n.following = reuse.Zeroed(n.links, len(an.sites)), reuse.Zeroed(n.following, an.state.NumValues())
	for b := len(an.fn.Blocks) - 1; b >= 0; b-- {
		block := &an.fn.Blocks[b]
		runEnd := an.insts[block.End].firstSite
		for id := block.Last(); id >= block.First; id-- {
			end := an.insts[id+1].firstSite
			if an.insts[id].barrier {
				runEnd = end
			}
			for i := end - 1; i >= an.insts[id].firstSite; i-- {
				if s := &an.sites[i]; s.open {
					if n.following[s.root] < runEnd {
						n.links[i] = n.following[s.root]
					}
					n.following[s.root] = i
				}
			}
		}
	}
}
