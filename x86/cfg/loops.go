package cfg

import (
	"math"
	"slices"
	"sort"
)

// LoopID indexes LoopForest.Loops.
type LoopID int32

// NoLoop is the loop of a block that is in none.
const NoLoop LoopID = -1

// Edge is an edge between two blocks.
type Edge struct{ From, To BlockID }

// Loop is a strongly connected set of blocks.
type Loop struct {
	Header BlockID
	Parent LoopID
	Depth  int32 // 1 for an outermost loop
	// Blocks includes those of inner loops. The header is first, then come the loop's own blocks
	// in reverse post-order, and then the blocks of each inner loop.
	Blocks  []BlockID
	Latches []BlockID // the blocks with an edge back to Header
	// Irreducible is set if the loop can be entered elsewhere than at its header, by an edge or
	// at an Entry. The header of any other loop dominates its blocks, but may be an Entry itself.
	Irreducible bool

	end LoopID // the loops inside this one have the ids after it, up to end
}

// LoopForest is the nesting of a function's loops.
type LoopForest struct {
	Loops []Loop   // each is followed directly by the loops inside it
	Of    []LoopID // the innermost loop of each block, or NoLoop

	f *Func
}

// Contains reports, in constant time, whether a loop or one inside it holds a block.
func (l *LoopForest) Contains(id LoopID, b BlockID) bool {
	return id <= l.Of[b] && l.Of[b] < l.Loops[id].end
}

// Innermost reports whether a loop has no other inside it.
func (l *LoopForest) Innermost(id LoopID) bool { return l.Loops[id].end == id+1 }

// Exits returns the edges that leave a loop. Control may also leave by a block's Exit or Pad.
func (l *LoopForest) Exits(id LoopID) []Edge {
	var exits []Edge
	for _, b := range l.Loops[id].Blocks {
		for _, succ := range l.f.Blocks[b].Succs {
			if !l.Contains(id, succ) {
				exits = append(exits, Edge{b, succ})
			}
		}
	}
	return exits
}

// Loops computes the loop forest.
func (d *DomTree) Loops() *LoopForest {
	if !d.hasCycle() {
		return &LoopForest{Of: slices.Repeat([]LoopID{NoLoop}, len(d.f.Blocks)), f: d.f}
	}
	finder := newLoopFinder(d)
	for v := int32(len(d.search.block) - 1); v > 0; v-- {
		finder.collapse(v)
	}
	return finder.forest()
}

func (d *DomTree) hasCycle() bool {
	for b := range d.f.Blocks {
		for _, succ := range d.f.Blocks[b].Succs {
			if d.rank[succ] <= d.rank[b] {
				return true
			}
		}
	}
	return false
}

// loopFinder is Havlak's algorithm on depth-first numbers. Loops are collapsed into their headers,
// innermost first. As Ramalingam proposed, an edge is held back until the search has returned to
// an ancestor of both its ends, so that it is followed only once.
type loopFinder struct {
	*DomTree
	merged  []int32 // union-find: the header into which a node has been collapsed, or itself
	header  []int32 // of the innermost loop that holds the node and that it does not head; or 0
	latches [][]BlockID
	edges   []heldEdge // starts with a dummy, so that 0 ends a list
	held    []int32    // by common ancestor: the first edge that waits for it
	inbound []int32    // by collapsed node: the first released edge into it
	work    []int32
}

type heldEdge struct{ from, to, next int32 }

func newLoopFinder(d *DomTree) *loopFinder {
	n := len(d.search.block)
	space := make([]int32, 4*n)
	l := &loopFinder{
		DomTree: d, merged: space[:n], header: space[n : 2*n], held: space[2*n : 3*n], inbound: space[3*n:],
		latches: make([][]BlockID, n), edges: make([]heldEdge, 1, 2*n),
	}
	s := &d.search
	var path []int32 // the ancestors of v, itself included
	for v := int32(1); v < int32(n); v++ {
		l.merged[v] = v
		for len(path) > 0 && s.last[path[len(path)-1]] < v {
			pop(&path)
		}
		path = append(path, v)
		for _, pred := range d.f.Blocks[s.block[v]].Preds {
			u := s.number[pred]
			if v <= u && u <= s.last[v] {
				l.latches[v] = append(l.latches[v], pred)
				continue
			}
			if i := sort.Search(len(path), func(i int) bool { return u < path[i] || u > s.last[path[i]] }); i > 0 {
				l.edges = append(l.edges, heldEdge{u, v, l.held[path[i-1]]})
				l.held[path[i-1]] = int32(len(l.edges) - 1)
			}
		}
	}
	return l
}

func (l *loopFinder) find(v int32) int32 {
	for l.merged[v] != v {
		l.merged[v] = l.merged[l.merged[v]]
		v = l.merged[v]
	}
	return v
}

// collapse merges into head the descendants that reach one of its latches.
func (l *loopFinder) collapse(head int32) {
	for i := l.held[head]; i != 0; {
		edge := &l.edges[i]
		into := &l.inbound[l.find(edge.to)]
		i, edge.next, *into = edge.next, *into, i
	}
	for _, latch := range l.latches[head] {
		l.work = append(l.work, l.search.number[latch])
	}
	for len(l.work) > 0 {
		v := l.find(pop(&l.work))
		if v == head {
			continue
		}
		l.merged[v], l.header[v] = head, head
		for i := l.inbound[v]; i != 0; i = l.edges[i].next {
			l.work = append(l.work, l.edges[i].from)
		}
	}
}

// forest numbers the loops in pre-order and fills them in.
func (l *loopFinder) forest() *LoopForest {
	n := int32(len(l.header))
	size, next, ids := make([]LoopID, n), make([]LoopID, n), make([]LoopID, n)
	for v := n - 1; v > 0; v-- {
		if l.latches[v] != nil {
			size[v]++
			size[l.header[v]] += size[v]
		}
	}
	forest := &LoopForest{Loops: make([]Loop, size[0]), Of: make([]LoopID, len(l.Idom)), f: l.f}
	for b := range forest.Of {
		forest.Of[b] = NoLoop
	}
	ids[0] = NoLoop
	for v := int32(1); v < n; v++ {
		b, outer := l.search.block[v], l.header[v]
		ids[v] = ids[outer]
		if l.latches[v] != nil {
			id := next[outer]
			next[outer], next[v], ids[v] = id+size[v], id+1, id
			forest.Loops[id] = Loop{Header: b, Parent: ids[outer], Depth: 1, Latches: l.latches[v], end: id + size[v]}
			if outer != 0 {
				forest.Loops[id].Depth += forest.Loops[ids[outer]].Depth
			}
		}
		forest.Of[b] = ids[v]
	}
	forest.listBlocks(l.DomTree)
	return forest
}

// listBlocks gives each loop its blocks, and marks those that their headers do not dominate.
func (l *LoopForest) listBlocks(d *DomTree) {
	if len(l.Loops) == 0 {
		return
	}
	groups := groupBlocks(len(l.Loops)+1, d.Order, func(b BlockID) int { return int(l.Of[b] + 1) })
	// A header dominates its loop if the extremes of the tree numbers lie in its subtree.
	low, high := slices.Repeat([]int32{math.MaxInt32}, len(l.Loops)), make([]int32, len(l.Loops))
	for id := len(l.Loops) - 1; id >= 0; id-- {
		loop := &l.Loops[id]
		loop.Blocks = slices.Clip(groups.items[groups.start[id+1]:groups.start[loop.end+1]])
		for _, b := range groups.of(id + 1) {
			low[id], high[id] = min(low[id], d.enter[b]), max(high[id], d.enter[b])
		}
		loop.Irreducible = low[id] < d.enter[loop.Header] || high[id] >= d.leave[loop.Header]
		if p := loop.Parent; p != NoLoop {
			low[p], high[p] = min(low[p], low[id]), max(high[p], high[id])
		}
	}
}
