package cfg_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// trace runs a program to its first breakpoint, and returns the link-time address of every
// instruction that the processor executes from there on.
func trace(t *testing.T, img *image.Image) (addrs []x86.Addr) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, err := syscall.ForkExec(img.Path, []string{img.Path}, &syscall.ProcAttr{Env: []string{"LD_BIND_NOW=1"}, Sys: &syscall.SysProcAttr{Ptrace: true}})
	require.NoError(t, err)
	var status syscall.WaitStatus
	trapped := func() bool {
		_, err := syscall.Wait4(pid, &status, 0, nil)
		require.NoError(t, err)
		return status.Stopped() && status.StopSignal() == syscall.SIGTRAP
	}
	require.True(t, trapped())
	bias := entryOf(t, pid) - img.Entry
	require.NoError(t, syscall.PtraceCont(pid, 0))
	for trapped() {
		var regs syscall.PtraceRegs
		require.NoError(t, syscall.PtraceGetRegs(pid, &regs))
		addrs = append(addrs, x86.Addr(regs.Rip)-bias)
		require.NoError(t, syscall.PtraceSingleStep(pid))
	}
	require.Zero(t, status)
	return addrs
}

func entryOf(t *testing.T, pid int) x86.Addr {
	const atEntry = 9
	auxv, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	require.NoError(t, err)
	for binary.LittleEndian.Uint64(auxv) != atEntry {
		auxv = auxv[16:]
	}
	return x86.Addr(binary.LittleEndian.Uint64(auxv[8:]))
}

// checkStep verifies that the program foresees control passing from one address to another.
func checkStep(p *cfg.Program, from, to x86.Addr) error {
	f := p.FuncAt(to)
	if f == nil || f.InstAt(to) == cfg.NoInst {
		if s := p.SkippedAt(to); s != nil || p.PatchRoom(to) > 0 {
			return fmt.Errorf("%v runs but is in no function", to)
		}
		return nil
	}
	id := f.InstAt(to)
	b := f.BlockOf(id)
	last, _ := x86.Decode(p.Image.At(from), from)
	returns := !p.Image.Mapped(from) || last.Flow == x86.Return || last.Flow == x86.IndirectJump
	leadsHere := func(id cfg.InstID) bool {
		in := &f.Insts[id]
		return in.Addr == from || returns && in.End() == to && (in.Flow == x86.Call || in.Flow == x86.IndirectCall)
	}
	switch {
	case from == to && last.Is(x86.Rep|x86.RepNE):
	case id != f.Blocks[b].First && leadsHere(id-1):
	case id == f.Blocks[b].First && f.EntryAt(b) != nil:
	case id == f.Blocks[b].First && slices.ContainsFunc(f.Blocks[b].Preds, func(pred cfg.BlockID) bool { return leadsHere(f.Blocks[pred].Last()) }):
	default:
		return fmt.Errorf("no edge or entry explains the step from %v to %v in %v", from, to, f)
	}
	return nil
}

// withoutSections returns the image of a file whose header has lost its section table.
func withoutSections(t *testing.T, img *image.Image) *image.Image {
	const shoff, shnum = 0x28, 0x3c
	raw := slices.Clone(img.Raw)
	clear(raw[shoff : shoff+8])
	clear(raw[shnum : shnum+4])
	bare, err := image.Parse(raw)
	require.NoError(t, err)
	return bare
}

// TestAgainstProcessor single-steps compiled programs. The code recovered from the stripped file
// must explain every step, and agree with the symbols of the unstripped one.
func TestAgainstProcessor(t *testing.T) {
	testprog.SkipIfShort(t)
	const noUnwind = "-fno-asynchronous-unwind-tables"
	builds := []string{
		"gcc flow.c -O2 -fcf-protection -Wl,-z,ibtplt", "gcc flow.c -O2 -fno-plt -Wl,-z,pack-relative-relocs",
		"gcc flow.c -O2 -static", "gcc flow.c -O2 -static-pie", "gcc flow.c -O2 -fuse-ld=gold", "clang flow.c -O2 -fuse-ld=lld",
		"gcc flow.c -O2 " + noUnwind, "gcc flow.c -Os -fno-pie -no-pie " + noUnwind, "gcc flow.c -O0 -fno-pie -no-pie " + noUnwind,
		"clang flow.c -O2 -fuse-ld=lld " + noUnwind, "clang flow.c -O1 -fno-pie -no-pie " + noUnwind,
		"musl-gcc flow.c -O2 -static", "musl-gcc flow.c -O2",
		"g++ exceptions.cc -O2", "clang++ exceptions.cc -O2",
	}
	for _, compiler := range []string{"gcc", "clang"} {
		for _, level := range []string{"-O0", "-O1", "-O2", "-O3", "-Os"} {
			builds = append(builds, compiler+" flow.c "+level, compiler+" flow.c "+level+" -fno-pie -no-pie")
		}
	}
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build)
			path := testprog.Build(t, words[0], "testdata/"+words[1], words[2:]...)
			symbols, img := open(t, path), open(t, stripped(t, path))
			steps := trace(t, img)
			require.Greater(t, len(steps), 500)
			for _, img := range []*image.Image{img, withoutSections(t, img)} {
				p := recoverChecked(t, img)
				for i := range steps[1:] {
					require.NoError(t, checkStep(p, steps[i], steps[i+1]), "with %d sections", len(img.Sections))
				}
				checkAgainstSymbols(t, p, symbols, build)
			}
		})
	}
}

func checkAgainstSymbols(t *testing.T, p *cfg.Program, symbols *image.Image, build string) {
	unwound := !strings.Contains(build, "unwind-tables")
	for _, f := range p.Funcs {
		if name := symbols.NameAt(f.Entry); unwound && !strings.Contains(build, "static") {
			assert.NotEmpty(t, name, "%v is no function", f)
			assert.NotContains(t, name, ".cold")
		}
	}
	tables := map[string]int{"main": 1}
	if strings.Contains(build, "flow.c") {
		tables = map[string]int{"dense": 1, "looped": 2, "unguarded": 1, "threaded": 0, "ascending": 0, "doubled": 0, "squared": 0, "main": 0}
		if unwound && !strings.Contains(build, "-O0") {
			tables["interpret"] = 1
		}
	}
	for name, want := range tables {
		addr := symbols.Lookup(name).Addr
		f := p.FuncAt(addr)
		require.NotNil(t, f, name)
		assert.Equal(t, addr, f.Entry, name)
		found := map[x86.Addr]bool{}
		for _, table := range f.Tables {
			found[table.Addr] = true
		}
		// gcc prefers comparisons when it optimises for size.
		if !strings.HasPrefix(build, "gcc flow.c -Os") || name == "dense" {
			assert.Len(t, found, want, "tables of %s", name)
		}
	}
}
