package translate

import (
	"flag"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/memcheck/objects"
	"hoist/x86/image"
)

// BenchmarkBounds gives the CPU time of translations with and without the checks of variables, and of reading
// those alone. It takes the files after -args, or else the C library, whose debug file is installed.
func BenchmarkBounds(b *testing.B) {
	paths := flag.Args()
	if len(paths) == 0 {
		paths = []string{testprog.Library(b, "libc.so.6")}
	}
	cpuTime := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for _, path := range paths {
		img, err := image.Open(path)
		require.NoError(b, err)
		role := Program
		if strings.Contains(path, ".so") {
			role = Library
		}
		measure := func(name string, work func()) {
			b.Run(filepath.Base(path)+"/"+name, func(b *testing.B) {
				start := cpuTime()
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64((cpuTime()-start).Milliseconds())/float64(b.N), "cpu-ms/op")
			})
		}
		translate := func(options Options) {
			_, err := Image(img, role, options)
			require.NoError(b, err)
		}
		measure("no-bounds", func() { translate(Options{NoBounds: true}) })
		measure("reading", func() { objects.Read(img) })
		measure("bounds", func() { translate(Options{}) })
	}
}
