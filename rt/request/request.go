// Package request answers Valgrind's client requests, with the results that its memcheck gives.
package request

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/failure"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// A call is one request.
type call struct {
	*self.Regs
	code abi.Request
	args [5]uintptr
}

func (c *call) address(argument int) sys.Addr { return sys.Addr(c.args[argument]) }

// thread returns the caller's state, or nil if memory has run out.
func (c *call) thread() *threads.Thread { return threads.Of(sys.Addr(c.CX)) }

// fail reports an error of the request itself.
func (c *call) fail(kind report.Kind, a sys.Addr) {
	failure.Report(&failure.Error{Kind: kind, Access: failure.Access{Addr: a}, Bad: a, Frame: c.Frame()}, false)
}

// Serve answers the request at AX in DX, which keeps its default for one that is not known.
// CX is the thread pointer, and an abi.RequestSite is on top of the stack.
func Serve(r *self.Regs) {
	words := sys.At[[6]uintptr](sys.Addr(r.AX))
	if words[0]>>32 != 0 || failure.Releasing {
		return
	}
	c := call{r, abi.Request(words[0]), [5]uintptr(words[1:])}
	switch c.code {
	case abi.RunningOnValgrind:
		if r.DX = 0; self.Process.Options.RunningOnValgrind {
			r.DX = 1
		}
	case abi.MallocLike, abi.FreeLike, abi.ResizeInPlace:
		c.serveBlock()
	case abi.CreatePool, abi.DestroyPool, abi.PoolAllocate, abi.PoolFree, abi.PoolTrim, abi.MovePool, abi.PoolChange, abi.PoolExists:
		c.servePool()
	default:
		c.serveMemory()
		c.serveTool()
	}
}

// serveTool answers the requests that are about the checker and its reports.
//
//go:noinline
func (c *call) serveTool() {
	switch c.code {
	case abi.CountErrors:
		c.DX = failure.ErrorCount()
	case abi.ChangeMuting:
		if t := c.thread(); t != nil {
			failure.Mute(t, int(c.args[0]))
		}
	case abi.MuteRange, abi.UnmuteRange:
		failure.MuteRange(c.address(0), c.args[1], c.code == abi.MuteRange)
		c.DX = 1
	case abi.CheckLeaks:
		c.checkLeaks()
	case abi.CountLeaks, abi.CountLeakBlocks:
		c.countLeaks()
	case abi.Printf, abi.PrintfBacktrace:
		c.print()
	case abi.Call0, abi.Call1, abi.Call2, abi.Call3:
		c.DX = sys.CallC(c.address(0), uintptr(threads.OwnID())+1, c.args[1], c.args[2], c.args[3])
	case abi.DiscardTranslations, abi.DeregisterStack:
		c.DX = 0 // page protection finds code that changes, and a stack needs no record
	case abi.MapToSource:
		c.DX, *sys.At[byte](c.address(1)) = 0, 0 // "not known"
	case abi.MonitorCommand:
		c.DX = 1 // "not recognised"
	case abi.ChangeOption:
		self.Notice(sys.CString(c.address(0)), "ignored: options cannot be changed while the program runs")
	}
}

// checkLeaks takes for roots only the registers and the part of the stack that the program still uses.
func (c *call) checkLeaks() {
	const rcx, rsp, redZone = 1, 4, 128
	from := c.Frame()
	site := sys.At[abi.RequestSite](from.SP)
	registers := *sys.At[[16]uintptr](sys.AddrOf(c.Regs))
	registers[rcx] = site.CX
	for i := range registers {
		registers[i] *= site.Live >> i & 1
	}
	inUse := sys.AddrOf(&site.CX) + 8
	if site.Live>>rsp&1 == 0 {
		inUse += redZone
	}
	failure.CheckLeaksNow(stack.Frame{SP: inUse}, registers[:], c.args[0] == 0, failure.LeakChange(c.args[1]))
	c.DX = 0
}

func (c *call) countLeaks() {
	totals := failure.LatestLeaks()
	totals[report.Definite].Add(totals[report.Indirect])
	for i, kind := range [...]report.LeakKind{report.Definite, report.Possible, report.Reachable, report.Suppressed} {
		count := totals[kind].Bytes
		if c.code == abi.CountLeakBlocks {
			count = totals[kind].Blocks
		}
		*sys.At[uintptr](c.address(i)) = count
	}
	c.DX = 0
}
