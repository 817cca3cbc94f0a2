package pool

import (
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/mem"
)

// A node is a block or a pool, in a tree. Blocks may nest, so theirs is an interval tree: a treap in
// order of address, in which each node knows how far those below it reach.
type node struct {
	start   sys.Addr // of a pool, the address by which the program names it
	size    uintptr
	redzone uintptr

	left, right id
	reach       sys.Addr

	// A pool and its live blocks form a ring. A block of MALLOCLIKE has no pool.
	pool, previous, next id

	state            state
	zeroes, autoFree bool // of a pool
	allocation, free heap.Event
}

type state uint8

const (
	unused state = iota
	live
	freed
	isPool
)

// An id numbers the nodes from 1.
type id uint32

var nodes struct {
	area  mem.Area
	count id
	spare id // a list through next
}

func (i id) node() *node { return sys.At[node](mem.PoolBase.Plus(uintptr(i) * unsafe.Sizeof(node{}))) }

// newNode returns 0 when memory has run out.
func newNode(n node) id {
	i := nodes.spare
	if i != 0 {
		nodes.spare = i.node().next
	} else if nodes.area.Grow(mem.PoolBase, uintptr(nodes.count+2)*unsafe.Sizeof(n)) {
		nodes.count++
		i = nodes.count
	} else {
		return 0
	}
	*i.node() = n
	i.node().previous, i.node().next = i, i
	return i
}

func (i id) discard() { i.node().state, i.node().next, nodes.spare = unused, nodes.spare, i }

// end gives an empty block one byte, so that searches find it.
func (n *node) end() sys.Addr { return n.start.Plus(max(n.size, 1)) }

func (i id) precedes(j id) bool {
	return i.node().start < j.node().start || i.node().start == j.node().start && i < j
}

func (i id) priority() uint64 {
	hash := uint64(i) * 0x9e3779b97f4a7c15
	return (hash ^ hash>>32) * 0x6a09e667f3bcc909
}

// updated recomputes the reach of a node whose children have changed. That of node 0 stays 0.
func (i id) updated() id {
	n := i.node()
	n.reach = max(n.end(), n.left.node().reach, n.right.node().reach)
	return i
}

// with returns the tree with a node added.
func (tree id) with(i id) id {
	if tree == 0 || i.priority() > tree.priority() {
		i.node().left, i.node().right = tree.split(i)
		return i.updated()
	}
	side := tree.sideOf(i)
	*side = side.with(i)
	return tree.updated()
}

// without returns the tree with one of its nodes removed.
func (tree id) without(i id) id {
	if tree == i {
		return join(i.node().left, i.node().right)
	}
	side := tree.sideOf(i)
	*side = side.without(i)
	return tree.updated()
}

func (tree id) sideOf(i id) *id {
	if i.precedes(tree) {
		return &tree.node().left
	}
	return &tree.node().right
}

func (tree id) split(at id) (before, after id) {
	switch {
	case tree == 0:
		return 0, 0
	case at.precedes(tree):
		before, tree.node().left = tree.node().left.split(at)
		return before, tree.updated()
	}
	tree.node().right, after = tree.node().right.split(at)
	return tree.updated(), after
}

func join(before, after id) id {
	switch {
	case before == 0 || after == 0:
		return before | after
	case before.priority() > after.priority():
		before.node().right = join(before.node().right, after)
		return before.updated()
	}
	after.node().left = join(before, after.node().left)
	return after.updated()
}

// find returns the first node that overlaps the addresses from start to end and that accept takes, or 0.
func (tree id) find(start, end sys.Addr, accept func(id) bool) id {
	for ; tree != 0 && tree.node().reach > start; tree = tree.node().right {
		n := tree.node()
		if found := n.left.find(start, end, accept); found != 0 || n.start >= end {
			return found
		}
		if n.end() > start && accept(tree) {
			return tree
		}
	}
	return 0
}
