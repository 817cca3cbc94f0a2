package signature_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/callconv"
	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/x86/cfg"
)

// checkFixture compiles a file and compares what is recovered with its comments.
func checkFixture(t *testing.T, compiler, source string, flags ...string) {
	prog := fixture.Load(t, testprog.Build(t, compiler, source, flags...))
	functions := callconv.Recover(callconv.Summarize(prog))
	for name, want := range fixture.Expectations(t, source, `(?m)^// (\w+): (\(.*)$`) {
		assert.Equal(t, want, functions[fixture.Find(t, prog, name).ID].Signature.String(), name)
	}
	for name, want := range fixture.Expectations(t, source, `(?m)^// (\w+) calls (.*)$`) {
		var calls []string
		for _, call := range functions[fixture.Find(t, prog, name).ID].Calls {
			calls = append(calls, call.Name()+call.String())
		}
		assert.Contains(t, calls, want, name)
	}
}

func TestSignaturesOfC(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang"} {
		for _, flags := range [][]string{{"-O0"}, {"-O1", "-no-pie"}, {"-O2"}, {"-Os"}, {"-O3", "-fno-plt", "-fstack-protector-all", "-mavx2"}} {
			t.Run(filepath.Join(compiler, flags[0]), func(t *testing.T) {
				if flags[0] != "-O2" {
					testprog.SkipIfShort(t)
				}
				checkFixture(t, compiler, "testdata/signatures.c", append(flags, "-lm")...)
			})
		}
	}
}

func TestScrubbedRegistersAreNotResults(t *testing.T) {
	checkFixture(t, "gcc", "testdata/signatures.c", "-O2", "-fzero-call-used-regs=used-gpr", "-lm")
}

func TestSignaturesOfCXX(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++"} {
		t.Run(compiler, func(t *testing.T) {
			checkFixture(t, compiler, "testdata/virtual.cc", "-O2", "-shared", "-fPIC", "-s")
		})
	}
}

func TestSomeFunctionsGetTheSameAnswerAsAll(t *testing.T) {
	testprog.SkipIfShort(t)
	prog := fixture.Load(t, testprog.Library(t, "libc.so.6"))
	summaries := callconv.Summarize(prog)
	all := callconv.Recover(summaries)
	some := []*cfg.Func{fixture.Find(t, prog, "perror"), fixture.Find(t, prog, "getaddrinfo"), fixture.Find(t, prog, "printf")}
	for i, function := range callconv.RecoverFuncs(summaries, some) {
		assert.Equal(t, all[some[i].ID], function)
	}
}
