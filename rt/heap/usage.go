package heap

import (
	"hoist/report"
)

// Allocated returns the total of every block that the cache has handed out. So that the quick path
// need not count them, small blocks count as their lane is filled, less those that are still in it.
func (c *Cache) Allocated() report.Total {
	total := c.taken
	for i := range c.lanes {
		total.Blocks -= c.lanes[i].ready()
	}
	return total
}

// InUse returns the bytes that the cache has allocated, less those that it has freed.
func (c *Cache) InUse() int { return int(c.taken.Bytes - c.released) }

func (l *lane) ready() uintptr { return uintptr(l.take.end-l.take.at) / 4 }
