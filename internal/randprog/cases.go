package randprog

import (
	"fmt"
	"strings"
)

// The kinds of error that are planted, as reports name them.
const (
	Overflow     = "heap-buffer-overflow"
	UseAfterFree = "heap-use-after-free"
)

// These mirror driver.h.
const (
	numBuffers = 3
	numFills   = 4
	never      = 0 // the tick of a buffer that is never freed
)

// A slip is an error in a block that a kernel allocates itself, which it makes only on request.
type slip int

const (
	noSlip slip = iota
	slipPastEnd
	slipAfterFree
)

// Case is one run of one kernel.
type Case struct {
	Kernel int
	Error  string // the kind of the planted error; empty if there is none

	n, m, key, fill, seed int
	slip                  slip
	buffers               [numBuffers]buffer
}

// A buffer has the bytes from lo up to hi, counted from where the kernel's pointer leads.
type buffer struct{ lo, hi, freedAt int }

// A use is what a traced case did with a buffer.
type use struct {
	lo, hi             int // the bytes that it accessed
	objectLo, objectHi int // the bytes that the compiler may assume to exist
	lastTick           int // when it last did; zero if never
}

// Arg is the argument that makes the program run the case.
func (c *Case) Arg() string {
	arg := fmt.Sprint(c.Kernel, c.n, c.m, c.key, c.fill, c.seed, c.slip)
	for _, b := range c.buffers {
		arg += " " + fmt.Sprint(b.lo, b.hi, b.freedAt)
	}
	return arg
}

// newCase chooses an input for a kernel. Only the tracing build can run it before it is planted.
func (p *Program) newCase(kernel int) *Case {
	return &Case{
		Kernel: kernel, n: pick(p.dice, p.IntN(4), p.IntN(20), p.IntN(70), 16<<p.IntN(3)), m: 1 + p.IntN(6),
		key: pick(p.dice, 0, 1, 0x80, 0xf5, p.IntN(256)), fill: p.IntN(numFills), seed: p.IntN(1 << 16),
	}
}

// plant sizes a case's buffers from the output of its traced run, and may plant an error.
func (p *Program) plant(c *Case, trace string) error {
	var uses [numBuffers]use
	var slips int
	var fields []any
	for i := range uses {
		u := &uses[i]
		fields = append(fields, &u.lo, &u.hi, &u.objectLo, &u.objectHi, &u.lastTick)
	}
	if _, err := fmt.Fscan(strings.NewReader(trace), append(fields, &slips)...); err != nil {
		return fmt.Errorf("trace of case %q is %q: %w", c.Arg(), trace, err)
	}
	unit := 8 // the pointer's alignment is that of lo
	if p.loose[c.Kernel] {
		unit = 1
	}
	for i, u := range uses {
		c.buffers[i] = p.fit(u, unit)
	}
	if victim := p.IntN(numBuffers); p.chance(60) {
		p.plantError(c, &c.buffers[victim], uses[victim], unit, slips)
	}
	return nil
}

// fit makes a buffer that is enough for a use, and most often no more.
func (p *Program) fit(u use, unit int) buffer {
	b := buffer{u.objectLo, u.objectHi, never}
	if p.chance(25) {
		b.lo, b.hi = b.lo-p.IntN(40), b.hi+p.IntN(40)
	}
	if b.lo &= -unit; p.chance(30) {
		b.freedAt = u.lastTick + 1
	}
	return b
}

// plantError cuts no more than 16 bytes from a buffer, so that the error cannot skip the redzone.
func (p *Program) plantError(c *Case, b *buffer, u use, unit, slips int) {
	cut := pick(p.dice, 1, 1+p.IntN(8), 4, 8)
	lo, hi := (u.lo+cut+unit-1)&-unit, u.hi-cut
	switch slip, way := pick(p.dice, slipPastEnd, slipAfterFree), p.IntN(3); {
	case slips>>slip&1 != 0 && p.chance(50):
		c.slip, c.Error = slip, [...]string{slipPastEnd: Overflow, slipAfterFree: UseAfterFree}[slip]
	case u.lastTick == 0:
	case way == 0 && lo < b.hi:
		b.lo, b.freedAt, c.Error = lo, never, Overflow
	case way == 1 && hi > b.lo:
		b.hi, b.freedAt, c.Error = hi, never, Overflow
	default:
		b.freedAt, c.Error = pick(p.dice, u.lastTick, 1+p.IntN(u.lastTick)), UseAfterFree
	}
}
