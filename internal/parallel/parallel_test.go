package parallel

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachNumberIsVisitedOnce(t *testing.T) {
	for _, n := range []int{0, 1, 7, 8, 9, 1000} {
		visits := make([]int, n)
		For(n, 8, func(int) func(int) { return func(i int) { visits[i]++ } })
		assert.Equal(t, slices.Repeat([]int{1}, n), visits)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	var caught error
	func() {
		defer Catch(func(p *Panic) { caught = p })
		tooFew := make([]int, 99)
		For(100, 1, func(int) func(int) { return func(i int) { tooFew[i]++ } })
	}()
	assert.Regexp(t, `^internal error in \S+TestPanicReachesTheCaller\S+ \(parallel_test.go:\d+\): .*index out of range`, caught)
}
