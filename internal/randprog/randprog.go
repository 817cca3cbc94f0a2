// Package randprog writes random C programs whose heap errors are known in advance.
//
// It takes a seed. It gives a Program of many kernels (functions full of loops, calls, waits and frees),
// and cases that each run one kernel on one input. A build with -DTRACE tells which bytes a case
// uses. From that, it gets blocks that fit exactly, or one error that is certain to
// be executed and to touch only a redzone or a freed block. An overflow may turn out to be an
// aligned load that is partly inside its block, which checkers allow.
package randprog

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
)

//go:embed driver.h
var driver string

// Program is one C file and how to compile it.
type Program struct {
	Source   string
	Compiler string
	Flags    []string

	dice
	loose []bool // by kernel: its accesses need no alignment
}

// New writes a program with the given number of kernels. If avx2 is set, the flags may ask for it.
func New(seed uint64, kernels int, avx2 bool) *Program {
	p := &Program{dice: dice{rand.New(rand.NewPCG(seed, 0))}}
	p.chooseCompiler(seed, avx2)
	var source, table strings.Builder
	source.WriteString(driver)
	for i := range kernels {
		k := kernel{dice: p.dice, out: &source, loose: p.chance(35)}
		k.write(i)
		p.loose = append(p.loose, k.loose)
		fmt.Fprintf(&table, "\tkernel%d,\n", i)
	}
	p.Source = fmt.Sprintf("%s\nkernel *kernels[] = {\n%s};\n", &source, &table)
	return p
}

// chooseCompiler takes the main choices in turn, so that a few consecutive seeds cover them.
func (p *Program) chooseCompiler(seed uint64, avx2 bool) {
	levels := []string{"-O2", "-O3", "-O1", "-Os", "-O3", "-O2", "-O0"}
	p.Compiler = []string{"gcc", "clang"}[seed%2]
	p.Flags = []string{levels[seed/2%uint64(len(levels))], "-w", "-fno-strict-aliasing", "-fno-builtin-malloc", "-fno-builtin-free"}
	if avx2 && seed%3 == 0 {
		p.Flags = append(p.Flags, "-mavx2")
	}
	for _, flags := range []string{"-fno-pie -no-pie", "-funroll-loops", "-fno-omit-frame-pointer", "-fwrapv"} {
		if p.chance(20) {
			p.Flags = append(p.Flags, strings.Fields(flags)...)
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
