package alloc

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/rttest"
	"hoist/rt/self"
)

var from = rttest.Caller

func malloc(size uintptr) sys.Addr {
	p, _ := Malloc(from(), size)
	return p
}

func TestReleases(t *testing.T) {
	reports := rttest.Start(t, "")
	for i, c := range []struct {
		run  func()
		want []report.Kind
	}{
		{func() { Free(from(), malloc(1)); Free(from(), 0); DeleteSized(from(), New(from(), 5), 5) }, nil},
		{func() { p := malloc(1); Free(from(), p); Realloc(from(), p, 2) }, []report.Kind{report.DoubleFree}},
		{func() { Free(from(), malloc(2)+1) }, []report.Kind{report.BadFree}},
		{func() { Delete(from(), NewArray(from(), 1)); Delete(from(), malloc(1)) }, []report.Kind{report.Mismatch, report.Mismatch}},
		{func() { Delete(from(), NewAligned(from(), 1, 32)) }, []report.Kind{report.TypeMismatch}},
		{func() { FreeSized(from(), malloc(3), 4) }, []report.Kind{report.TypeMismatch}},
		{func() { malloc(1 << 63); malloc(1<<63 - 1) }, []report.Kind{report.NegativeSize}},
	} {
		var got []report.Kind
		c.run()
		for _, r := range reports() {
			got = append(got, r.Kind)
		}
		assert.Equal(t, c.want, got, i)
	}
}

func TestArgumentsThatAreRefused(t *testing.T) {
	errno := func(_ sys.Addr, err syscall.Errno) syscall.Errno { return err }
	assert.Equal(t, syscall.ENOMEM, errno(Calloc(from(), 1<<32, 1<<32)))
	assert.Equal(t, syscall.EINVAL, errno(AlignedAlloc(from(), 24, 1)))
	rounded, _ := Memalign(from(), 24, 1)
	assert.Zero(t, rounded%32)
}

func TestOffersLeaveOtherBlocksToTheirAllocator(t *testing.T) {
	resize := abi.Zeroes.With(abi.BlockRole, 0).With(abi.SizeRole, 1)
	foreign := rttest.Regs(self.Regs{AX: uintptr(resize), DI: 0x1000, SI: 8, R11: 1})
	Offer(foreign)
	assert.NotZero(t, foreign.R11)

	p := malloc(2)
	copy(sys.Slice[byte](p, 2), "ab")
	ours := rttest.Regs(self.Regs{AX: uintptr(resize), DI: uintptr(p), SI: 4, R11: 1})
	Offer(ours)
	assert.Zero(t, ours.R11)
	assert.Equal(t, "ab\x00\x00", sys.String(sys.Addr(ours.AX), 4))
}
