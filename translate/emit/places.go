package emit

import (
	"hoist/abi"
	"hoist/x86"
)

// A Place is a part of a fragment that stands for one original instruction. A call is a place of its own.
type Place struct {
	Start, End uint32
	Origin     x86.Addr
	Kind       abi.RowKind
	IsHead     bool // every path to the instruction in this copy comes here first
}

// atHead is at for the place where an instruction's code begins.
func (c *code) atHead(origin x86.Addr) {
	c.at(origin, 0)
	c.marks[len(c.marks)-1].isHead = true
}

// places turns a fragment's marks into places.
func (c *code) places(fragment *Fragment, marks []mark) (places []Place) {
	for _, m := range marks {
		start := c.Offset(m.at) - fragment.Offset
		if n := len(places); n > 0 {
			last := &places[n-1]
			if !m.isHead && m.origin == last.Origin && m.kind != abi.Call && last.Kind != abi.Call {
				continue
			}
			last.End = start
		}
		places = append(places, Place{start, fragment.Size, m.origin, m.kind, m.isHead})
	}
	return places
}
