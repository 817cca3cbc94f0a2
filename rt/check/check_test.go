package check

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/rttest"
	"hoist/rt/self"
)

var cache heap.Cache

// block returns one that holds just the given bytes.
func block(text string) uintptr {
	at := cache.Allocate(uintptr(len(text)), 0, heap.PaintFor(true), report.Malloc, heap.Event{})
	copy(sys.Slice[byte](at, uintptr(len(text))), text)
	return uintptr(at)
}

func TestFirstBadByte(t *testing.T) {
	reports := rttest.Start(t, "")
	ten, word := block("0123456789"), uintptr(abi.NewUse(4, 0, 0))
	lanes := uintptr(abi.NewUse(4, 4, 0))
	for name, c := range map[string]struct {
		check func(*self.Regs)
		regs  self.Regs
		bad   uintptr // 0 for no error
	}{
		"inside":                  {Plain, self.Regs{AX: ten + 6, CX: word}, 0},
		"straddling":              {Plain, self.Regs{AX: ten + 7, CX: word}, ten + 10},
		"aligned partial load":    {Plain, self.Regs{AX: ten + 8, CX: word}, 0},
		"before":                  {Plain, self.Regs{AX: ten - 4, CX: word}, ten - 4},
		"inactive lanes":          {Masked, self.Regs{AX: ten, CX: lanes, DX: 0b0011}, 0},
		"active lane":             {Masked, self.Regs{AX: ten, CX: lanes, DX: 0b1001}, ten + 12},
		"compressed":              {Compressed, self.Regs{AX: ten, CX: lanes, DX: 0b1100}, 0},
		"last bit":                {BitString, self.Regs{AX: ten, CX: word, DX: 79}, 0},
		"bit after":               {BitString, self.Regs{AX: ten, CX: word, DX: 80}, ten + 10},
		"scan that stops":         {Repeated, self.Regs{AX: '9', DI: ten, BX: 99, CX: 1, DX: uintptr(abi.Scans)}, 0},
		"scan that runs on":       {Repeated, self.Regs{AX: 'x', DI: ten, BX: 99, CX: 1, DX: uintptr(abi.Scans)}, ten + 10},
		"strlen":                  {Call, self.Regs{AX: uintptr(abi.Measure), DI: ten}, ten + 10},
		"strnlen":                 {Call, self.Regs{AX: uintptr(abi.Measure | abi.Bounded), DI: ten, SI: 10}, 0},
		"strcmp that differs":     {Call, self.Regs{AX: uintptr(abi.Compare), DI: ten, SI: block("012x")}, 0},
		"strstr that matches":     {Call, self.Regs{AX: uintptr(abi.Search), DI: ten, SI: block("89\x00")}, 0},
		"strstr that runs on":     {Call, self.Regs{AX: uintptr(abi.Search), DI: ten, SI: block("9a\x00")}, ten + 10},
		"memcpy onto itself":      {Call, self.Regs{AX: uintptr(abi.CopyApartOrSame | abi.Bounded), DI: ten, SI: ten, DX: 5}, 0},
		"memcpy that overlaps":    {Call, self.Regs{AX: uintptr(abi.CopyApartOrSame | abi.Bounded), DI: ten, SI: ten + 4, DX: 5}, ten + 4},
		"buffer of a system call": {func(r *self.Regs) { Buffers(r) }, self.Regs{AX: syscall.SYS_WRITE, SI: ten, DX: 11}, ten + 10},
	} {
		c.check(rttest.Regs(c.regs))
		if got := reports(); c.bad == 0 {
			assert.Empty(t, got, name)
		} else {
			require.Len(t, got, 1, name)
			assert.EqualValues(t, c.bad, got[0].Address, name)
		}
	}
}

func TestQuickAnswersAreNeverWronglyYes(t *testing.T) {
	ended, open := sys.Addr(block("abc\x00")), sys.Addr(block("abcd"))
	assert.True(t, Terminated(ended, unlimited))
	assert.True(t, Terminated(open, 4))
	assert.False(t, Terminated(open, 5))
	assert.True(t, CopyFits(open, ended))
	assert.False(t, CopyFits(open+1, ended))
	assert.False(t, CopyFits(ended+1, ended))
}
