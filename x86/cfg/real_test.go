package cfg_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

func program(t *testing.T, name string) *cfg.Program {
	t.Helper()
	path := "/usr/bin/" + name
	if strings.HasPrefix(name, "lib") {
		path = testprog.Library(t, name)
	}
	return recoverChecked(t, open(t, path))
}

func TestDebianFunctionsAreCovered(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, name := range []string{"libc.so.6", "libstdc++.so.6", "libcrypto.so.3", "perl", "sqlite3"} {
		t.Run(name, func(t *testing.T) {
			p := program(t, name)
			var unwound, skipped uint64
			for _, fde := range p.Image.Unwind.FDEs {
				unwound += uint64(fde.End - fde.Start)
			}
			for _, s := range p.Skipped {
				if p.Image.Unwind.Find(s.Start) != nil {
					skipped += s.Size()
				}
			}
			assert.Less(t, skipped, unwound/1000)
		})
	}
}

func TestInterpreterLoopsAreResolved(t *testing.T) {
	testprog.SkipIfShort(t)
	for name, opcodes := range map[string]int{"lua5.4": 83, "python3": 256} {
		t.Run(name, func(t *testing.T) {
			p := program(t, name)
			loop := p.Funcs[slices.IndexFunc(p.Funcs, func(f *cfg.Func) bool {
				isDispatch := func(table cfg.JumpTable) bool { return table.Kind == cfg.Absolute64 && len(table.Targets) == opcodes }
				return len(f.Tables) > 2 && slices.ContainsFunc(f.Tables, isDispatch) && len(f.Insts) > 3000
			})]
			assert.Len(t, loop.Entries, 1)
			assert.False(t, slices.ContainsFunc(loop.Blocks, func(b cfg.Block) bool { return b.Exit == cfg.IndirectLocal }))
		})
	}
}

// OpenSSL keeps its constants among its code. Nothing that it reads there may be patched.
func TestConstantsInTextAreData(t *testing.T) {
	p := program(t, "libcrypto.so.3")
	code := p.Image.Code()
	text := slices.MaxFunc(code, func(a, b cfg.Range) int { return int(a.Size()) - int(b.Size()) })
	for name, start := range map[string]string{"SHA-256": "\x98\x2f\x8a\x42\x91\x44\x37\x71", "AES": "\x63\x7c\x77\x7b\xf2\x6b\x6f\xc5", "ChaCha": "expand 32-byte k"} {
		i := strings.Index(string(p.Image.Bytes(text)), start)
		require.Positive(t, i, name)
		assert.NotNil(t, p.SkippedAt(text.Start+x86.Addr(i)), name)
		assert.Zero(t, p.PatchRoom(text.Start+x86.Addr(i)), name)
	}
}

func TestStubsMatchObjdump(t *testing.T) {
	for _, flags := range []string{"-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fcf-protection -Wl,-z,ibtplt", "-fno-pie -no-pie -Wl,-z,now"} {
		t.Run(flags, func(t *testing.T) {
			path := testprog.Build(t, "gcc", "testdata/flow.c", strings.Fields(flags)...)
			want := map[x86.Addr]string{}
			for _, m := range regexp.MustCompile(`(?m)^([0-9a-f]+) <(\w+)@plt>:`).FindAllStringSubmatch(testprog.Output(t, "objdump", "-d", path), -1) {
				addr, err := strconv.ParseUint(m[1], 16, 64)
				require.NoError(t, err)
				want[x86.Addr(addr)] = m[2]
			}
			require.NotEmpty(t, want)
			for _, img := range []*image.Image{open(t, path), withoutSections(t, open(t, path))} {
				got := map[x86.Addr]string{}
				for _, stub := range recoverChecked(t, img).Stubs {
					got[stub.Addr] = stub.Name
				}
				assert.Equal(t, want, got)
			}
		})
	}
}

func TestCallee(t *testing.T) {
	const source = `
		void imported(void), (*variable)(void) = imported;
		void exported(void) {}
		static void local(void) {}
		void caller(void) { local(); exported(); imported(); variable(); }`
	for _, flag := range []string{"-fplt", "-fno-plt"} {
		p := recoverChecked(t, open(t, testprog.BuildText(t, "gcc", "calls.c", source, "-shared", "-fPIC", flag)))
		caller, err := p.Find("caller")
		require.NoError(t, err)
		var got []string
		for i := range caller.Insts {
			if in := &caller.Insts[i]; in.Flow == x86.Call || in.Flow == x86.IndirectCall {
				c := p.Callee(in)
				got = append(got, fmt.Sprintf("%s here=%t slot=%t interposable=%t", c.Name, c.Func != nil, c.Slot != 0, c.Interposable))
			}
		}
		assert.Equal(t, []string{
			"local here=true slot=false interposable=false",
			"exported here=true slot=true interposable=true",
			"imported here=false slot=true interposable=false",
			" here=false slot=false interposable=false",
		}, got)
	}
}

func TestFind(t *testing.T) {
	p := program(t, "libc.so.6")
	f, err := p.Find("qsort")
	require.NoError(t, err)
	unnamed := p.Funcs[slices.IndexFunc(p.Funcs, func(f *cfg.Func) bool { return f.Name == "" })]
	for text, want := range map[string]*cfg.Func{(f.Entry + 1).String(): f, unnamed.String(): unnamed} {
		got, err := p.Find(text)
		require.NoError(t, err)
		assert.Same(t, want, got)
	}
	trampoline := p.Skipped[slices.IndexFunc(p.Skipped, func(s cfg.Skipped) bool { return s.Reason == cfg.SignalFrame })]
	for text, want := range map[string]string{"no_such": "no function is named", "stdout": "not in a function", trampoline.Start.String(): "was skipped"} {
		_, err := p.Find(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestGoTextIsSkippedButNotItsC(t *testing.T) {
	testprog.SkipIfShort(t)
	const source = "package main\n// int triple(int n) { return 3 * n; }\nimport \"C\"\nfunc main() { println(C.triple(2)) }\n"
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/main.go", []byte(source), 0o644))
	t.Setenv("CGO_ENABLED", "1")
	testprog.Output(t, "go", "build", "-o", dir+"/main", dir+"/main.go")
	symbols := open(t, dir+"/main")
	p := recoverChecked(t, open(t, stripped(t, dir+"/main")))
	assert.NotNil(t, p.FuncAt(symbols.Lookup("triple").Addr))
	assert.Equal(t, cfg.GoCode, p.SkippedAt(symbols.Lookup("main.main").Addr).Reason)
}

func TestRecoveryIsDeterministic(t *testing.T) {
	first := program(t, "lua5.4")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	second := recoverChecked(t, first.Image)
	assert.True(t, reflect.DeepEqual(first, second))
}

// A function of 100,000 blocks, each with a jump through one table, must not cost its size squared.
func TestHugeFunction(t *testing.T) {
	testprog.SkipIfShort(t)
	const source = `
		.globl huge; .type huge, @function
		huge: .cfi_startproc; lea table(%rip), %rbx
		.section .data.rel.ro, "aw"; table:
		.rept 100000
		.text; 1: jmp *(%rbx,%rdi,8)
		.section .data.rel.ro; .quad 1b
		.endr
		.text; .cfi_endproc
		.section .note.GNU-stack, "", @progbits
		`
	p := recoverChecked(t, open(t, testprog.BuildText(t, "gcc", "huge.s", source, "-shared", "-nostdlib")))
	blocks, edges := p.Funcs[0].Blocks, 0
	for _, b := range blocks {
		edges += len(b.Succs)
	}
	assert.GreaterOrEqual(t, len(blocks), 100_000)
	assert.Less(t, edges, 100*len(blocks))
}

func FuzzRecover(f *testing.F) {
	for _, source := range []string{"tables.s", "entries.s", "skipped.s"} {
		for _, flags := range [][]string{{"-Wl,--eh-frame-hdr"}, {"-Wl,--no-eh-frame-hdr", "-s"}} {
			flags = append(flags, "-shared", "-nostartfiles", "-Wl,-z,notext,-z,noseparate-code,-z,max-page-size=64,-z,common-page-size=64")
			f.Add(open(f, testprog.Build(f, "gcc", "testdata/"+source, flags...)).Raw)
		}
	}
	f.Add(open(f, testprog.Build(f, "gcc", "testdata/flow.c", "-O2", "-s", "-fno-pie", "-no-pie", "-fno-asynchronous-unwind-tables")).Raw)
	f.Fuzz(func(t *testing.T, raw []byte) {
		if img, err := image.Parse(raw); err == nil {
			if p, err := cfg.Recover(img); err == nil {
				require.NoError(t, checkProgram(p))
			}
		}
	})
}
