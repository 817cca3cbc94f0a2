package request

import (
	"sync/atomic"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/check"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

// contents says what a request claims of the bytes that it makes accessible.
type contents bool

const undefined, defined contents = false, true

// Every request that changes what the program may do with some bytes ends in give or take.

// give makes n bytes accessible.
func (c *call) give(a sys.Addr, n uintptr, are contents) {
	if pool.Reveal(a, n); are == defined {
		shadow.Define(a, n)
	} else if shadow.Enabled {
		origin := shadow.ByRequest(stack.ID(c.event().Stack))
		if c.code != abi.MakeUndefined {
			origin = shadow.InBlock(origin.Stack(), n)
		}
		shadow.Undefine(a, n, origin)
	}
}

var warned atomic.Bool

// take makes n bytes inaccessible.
func (c *call) take(a sys.Addr, n uintptr) {
	pool.Hide(c.Frame(), a, n)
	shadow.Release(a, n) // an access is then an error of its own
	if pool.Hiding && stack.Modules()[0].Flags()&abi.Pools == 0 && !warned.Swap(true) {
		self.Notice(self.Process.Settings[launch.Program], "a library that it loaded late has pools, which are checked only in that library's own code; see --pools=yes")
	}
}

// stacks counts the stacks that have been registered.
var stacks atomic.Uintptr

// serveMemory answers the requests that are about a range of bytes.
//
//go:noinline
func (c *call) serveMemory() {
	const done = ^uintptr(0)
	a, n := c.address(0), c.args[1]
	switch c.code {
	case abi.MakeNoAccess:
		failure.Permit(a, n, false)
		c.take(a, n)
		c.DX = done
	case abi.MakeUndefined, abi.MakeDefined:
		if bad, found := heap.FirstBad(a, n); found {
			failure.Permit(bad, n-uintptr(bad-a), true)
		}
		c.give(a, n, c.code == abi.MakeDefined)
		c.DX = done
	case abi.MakeDefinedIfAddressable:
		shadow.Define(a, n)
		c.DX = done
	case abi.CheckAddressable, abi.CheckDefined:
		bad, found := c.firstBad(a, n)
		if c.DX = uintptr(bad); found {
			c.fail(report.FailedCheck, bad)
			n = uintptr(bad - a)
		}
		if first, found := shadow.FirstUndefined(a, n); found && c.code == abi.CheckDefined {
			failure.ReportUndefined(c.Frame(), report.AsChecked, failure.Access{}, first, shadow.OriginAt(first))
			c.DX = uintptr(first)
		}
	case abi.GetValidity, abi.SetValidity:
		c.DX = c.copyValidity(a, c.address(1), c.args[2])
	case abi.CreateBlock:
		if c.DX = done; a != 0 && n != 0 {
			c.DX = newHandle()
		}
	case abi.DiscardBlock:
		c.DX = discardHandle(n)
	case abi.RegisterStack:
		low, high := min(a, c.address(1)), max(a, c.address(1))
		pool.Reveal(low, uintptr(high-low))
		c.DX = stacks.Add(1)
	case abi.ChangeStack:
		c.DX = 0
	}
}

// firstBad returns the first of n bytes that is inaccessible or not mapped, or else 0.
func (c *call) firstBad(a sys.Addr, n uintptr) (bad sys.Addr, found bool) {
	if bad, found = check.FirstBad(c.Frame(), a, n); found {
		n = uintptr(bad - a)
	}
	for at := a; uintptr(at-a) < n && !heap.Holds(at); at = sys.PageAfter(at) {
		if !sys.IsMapped(at) {
			return at, true
		}
	}
	if !found {
		bad = 0
	}
	return bad, found
}

// copyValidity gets or sets the bits that say which bits of n bytes are undefined.
func (c *call) copyValidity(a, bits sys.Addr, n uintptr) (status uintptr) {
	const copied, notAddressable = 1, 3
	for _, start := range [...]sys.Addr{a, bits} {
		if _, found := c.firstBad(start, n); found {
			return notAddressable
		}
	}
	isTracked := shadow.Enabled && shadow.Covers(a, n)
	for i := range n {
		switch at, bit := a.Plus(i), sys.At[byte](bits.Plus(i)); {
		case c.code == abi.GetValidity && isTracked:
			*bit = byte(shadow.Word(at, 1))
		case c.code == abi.GetValidity:
			*bit = 0
		case isTracked:
			shadow.SetWord(at, 1, uint64(*bit))
		}
	}
	if c.code == abi.GetValidity {
		shadow.Define(bits, n)
	}
	return copied
}

// handles holds the numbers that CREATE_BLOCK has given out. The pools' lock guards it.
var handles struct {
	used   [1 << 16]bool
	lowest uintptr // none below it is free
}

// newHandle returns the lowest free number. All that do not fit the table share the one past it.
func newHandle() uintptr {
	pool.Lock().Lock()
	handle := handles.lowest
	for handle < uintptr(len(handles.used)) && handles.used[handle] {
		handle++
	}
	if handles.lowest = handle; handle < uintptr(len(handles.used)) {
		handles.used[handle] = true
	}
	pool.Lock().Unlock()
	return handle
}

func discardHandle(handle uintptr) (invalid uintptr) {
	pool.Lock().Lock()
	if handle < uintptr(len(handles.used)) && handles.used[handle] {
		handles.used[handle], handles.lowest = false, min(handles.lowest, handle)
	} else if handle != uintptr(len(handles.used)) {
		invalid = 1
	}
	pool.Lock().Unlock()
	return invalid
}
