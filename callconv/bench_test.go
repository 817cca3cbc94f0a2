package callconv_test

import (
	"strings"
	"testing"

	"hoist/callconv"
	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/x86/cfg"
)

// benchmarkOnCompiler runs work on cc1plus and reports its cost for each instruction.
func benchmarkOnCompiler(b *testing.B, work func(*cfg.Program)) {
	prog := fixture.Load(b, strings.TrimSpace(testprog.Output(b, "g++", "-print-prog-name=cc1plus")))
	insts := 0
	for _, f := range prog.Funcs {
		insts += len(f.Insts)
	}
	for b.Loop() {
		work(prog)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*insts), "ns/inst")
}

func BenchmarkSummarize(b *testing.B) {
	benchmarkOnCompiler(b, func(prog *cfg.Program) { callconv.Summarize(prog) })
}

func BenchmarkRecover(b *testing.B) {
	benchmarkOnCompiler(b, func(prog *cfg.Program) { callconv.Recover(callconv.Summarize(prog)) })
}
