package translate

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/x86/image"
)

func BenchmarkImage(b *testing.B) {
	compiler := strings.TrimSpace(testprog.Output(b, "g++", "-print-prog-name=cc1plus"))
	for name, path := range map[string]string{"python3": "/usr/bin/python3", "cc1plus": compiler} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				img, err := image.Open(path)
				require.NoError(b, err)
				result, err := Image(img, Program, Options{Checks: memcheck.Options{Level: memcheck.Full}})
				require.NoError(b, err)
				size, err := result.WriteTo(io.Discard)
				require.NoError(b, err)
				b.ReportMetric(float64(size)/float64(len(img.Raw)), "growth")
			}
		})
	}
}
