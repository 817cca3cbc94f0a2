package failure

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/rttest"
)

func TestAnErrorIsShownOnceAndCountedEachTime(t *testing.T) {
	reports := rttest.Start(t, "")
	ResetAfterFork()
	here, there := rttest.Caller().Frame(), rttest.Caller().Frame()
	for range 3 {
		Report(&Error{Kind: report.BadFree, Bad: 8, Frame: here}, false)
		Report(&Error{Kind: report.BadFree, Bad: 8, Frame: there}, false)
		Report(&Error{Kind: report.NegativeSize, Given: report.Form{Size: 1 << 63}, Frame: here}, false)
	}
	assert.Len(t, reports(), 3)
	assert.EqualValues(t, 6, tally.errors.Load())
	assert.EqualValues(t, 2, tally.contexts)
}

func TestASuppressionHidesOnlyItsClass(t *testing.T) {
	file := filepath.Join(t.TempDir(), "known")
	require.NoError(t, os.WriteFile(file, []byte("{\nname\nMemcheck:Free\n...\n}\n"), 0o644))
	reports := rttest.Start(t, "suppressions="+file)
	LoadSuppressions()
	t.Cleanup(func() { suppressions.count = 0 })
	Report(&Error{Kind: report.DoubleFree, Frame: rttest.Caller().Frame()}, false)
	Report(&Error{Kind: report.Overlap, Frame: rttest.Caller().Frame()}, false)
	got := reports()
	require.Len(t, got, 1)
	assert.Equal(t, report.Overlap, got[0].Kind)
}

func TestAChildsRecordFailsTheRun(t *testing.T) {
	reports := rttest.Start(t, "exitcode=9")
	ShareFailures()
	t.Cleanup(func() { family.shared, family.creator = nil, 0 })
	assert.Zero(t, finalStatus(0))
	record := "7\x00/bin/child\x00elsewhere\x00report\x00"
	family.shared.add([]string{record}, uintptr(len(record)))
	assert.EqualValues(t, 9, finalStatus(0))
	assert.EqualValues(t, 3, finalStatus(3), "the program's own failure stands")
	assert.Empty(t, reports(), "a log has the child's report already")
}

func TestExhaustedStacks(t *testing.T) {
	const unmapped sys.Addr = 1 << 32
	var word uintptr
	for address, want := range map[sys.Addr]bool{unmapped - 8: true, unmapped + 1<<20: true, 0: false} {
		assert.Equal(t, want, isExhausted(address, &sys.Context{SP: unmapped, Trap: sys.PageFault}), address)
	}
	assert.False(t, isExhausted(sys.AddrOf(&word)+1<<20, &sys.Context{SP: sys.AddrOf(&word), Trap: sys.PageFault}))
}
