package asm_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/asm"
)

// An operand is the same operand for us and for GNU as.
type operand struct {
	asm.Operand
	text string
}

// A line is the same instruction for us and for GNU as.
type line struct {
	text string
	emit func(*asm.Assembler)
}

func gprName(r x86.Reg, size int) string {
	name := r.String()
	if r >= x86.R8 {
		return name + map[int]string{1: "b", 2: "w", 4: "d"}[size]
	}
	stem := name[1:]
	return map[int]string{1: strings.TrimSuffix(stem, "x") + "l", 2: stem, 4: "e" + stem, 8: name}[size]
}

func registers(regs ...x86.Reg) (list []operand) {
	for _, r := range regs {
		for _, size := range []int{1, 2, 4, 8} {
			list = append(list, operand{asm.Reg(r, size), gprName(r, size)})
		}
	}
	return list
}

func vectors(numbers ...int) (list []operand) {
	for _, n := range numbers {
		r, suffix := x86.Vector(n), strconv.Itoa(n)
		list = append(list, operand{asm.XMM(r), "xmm" + suffix}, operand{asm.YMM(r), "ymm" + suffix},
			operand{asm.ZMM(r), "zmm" + suffix})
	}
	return list
}

func immediates(values ...int64) (list []operand) {
	for _, v := range values {
		list = append(list, operand{asm.Imm(v), strconv.FormatInt(v, 10)})
	}
	return list
}

func memory(m x86.Mem, size int) operand {
	width := 8
	if m.Addr32 {
		width = 4
	}
	address := strconv.FormatInt(m.Disp, 10)
	if m.Index != x86.NoReg {
		address = fmt.Sprintf("%s*%d+%s", gprName(m.Index, width), m.Scale, address)
	}
	if m.Base != x86.NoReg {
		address = gprName(m.Base, width) + "+" + address
	}
	ptr := map[int]string{1: "byte", 2: "word", 4: "dword", 8: "qword", 16: "xmmword", 32: "ymmword", 64: "zmmword"}[size]
	if ptr != "" {
		ptr += " ptr "
	}
	segment := map[x86.Segment]string{x86.FS: "fs:", x86.GS: "gs:"}[m.Seg]
	return operand{asm.Ptr(m).Sized(size), ptr + segment + "[" + address + "]"}
}

func memories(sizes ...int) (list []operand) {
	for _, size := range sizes {
		list = append(list, memory(asm.Base(x86.RDI, 64), size),
			memory(x86.Mem{Base: x86.R12, Index: x86.R9, Scale: 4, Disp: -300, Seg: x86.FS, Addr32: true}, size))
	}
	return list
}

func integerOperands() []operand {
	return slices.Concat(
		registers(x86.RAX, x86.RCX, x86.RSP, x86.R8, x86.R13), memories(0, 1, 2, 4, 8),
		[]operand{{asm.High(x86.RAX), "ah"}, {asm.High(x86.RBX), "bh"}, {asm.XMM(x86.V1), "xmm1"}},
		immediates(0, 1, -1, 127, 128, -128, -129, 255, 256, 0x7fff, 0xff80, 0xffff, 0x10000,
			1<<31-1, 1<<31, -1<<31, 1<<32-1, 1<<32, -1<<63))
}

func vectorOperands() []operand {
	return slices.Concat(vectors(0, 7, 8, 15, 16, 27), registers(x86.RAX, x86.R9), memories(0, 8, 16, 32, 64),
		[]operand{{asm.Mask(x86.K0), "k0"}, {asm.Mask(x86.K7), "k7"}}, immediates(1))
}

type (
	oneOperand  = func(*asm.Assembler, asm.Operand)
	twoOperands = func(*asm.Assembler, asm.Operand, asm.Operand)
	// A is short for the methods in tables.
	A = *asm.Assembler
)

func pairs(methods map[string]twoOperands, first, second []operand) (lines []line) {
	for name, method := range methods {
		for _, x := range first {
			for _, y := range second {
				lines = append(lines, line{name + " " + x.text + ", " + y.text, func(a A) { method(a, x.Operand, y.Operand) }})
			}
		}
	}
	return lines
}

// gnuRejects returns the indexes of the lines that GNU as complains of.
func gnuRejects(t *testing.T, lines []line) map[int]bool {
	var source strings.Builder
	for _, l := range lines {
		source.WriteString(l.text + "\n")
	}
	cmd := exec.Command("as", "-o", filepath.Join(t.TempDir(), "out"))
	cmd.Stdin = strings.NewReader(intelSyntax + source.String())
	messages, err := cmd.CombinedOutput()
	require.NotErrorIs(t, err, exec.ErrNotFound)
	rejected := map[int]bool{}
	for message := range strings.Lines(string(messages)) {
		if strings.Contains(message, "segment override on `lea' is ineffectual") {
			continue
		}
		if fields := strings.SplitN(message, ":", 3); len(fields) == 3 {
			if n, err := strconv.Atoi(fields[1]); err == nil {
				rejected[n-2] = true // lines count from 1, and the first selects the syntax
			}
		}
	}
	return rejected
}

// compareWithGNU checks that we encode the lines that GNU as does, the same way, and no others.
// We may also refuse those that match unsupported.
func compareWithGNU(t *testing.T, lines []line, unsupported string) {
	slices.SortFunc(lines, func(a, b line) int { return strings.Compare(a.text, b.text) })
	rejected, optional := gnuRejects(t, lines), regexp.MustCompile(unsupported)
	var source strings.Builder
	var accepted []line
	var problems []string
	a := new(asm.Assembler)
	for i, l := range lines {
		a.Reset(asm.Named("line"), ".text")
		l.emit(a)
		switch _, err := a.Finish(); {
		case err == nil && rejected[i]:
			problems = append(problems, "accepted "+l.text)
		case err == nil:
			accepted = append(accepted, l)
			fmt.Fprintf(&source, "%s\n.balign 16, 0\n", l.text)
		case !rejected[i] && !optional.MatchString(l.text):
			problems = append(problems, "refused "+l.text)
		}
	}
	a.Reset(asm.Named("lines"), ".text")
	for _, l := range accepted {
		l.emit(a)
		a.AlignData(16)
	}
	a.Int3()
	got, want := linkText(t, 0, finish(t, a)), gnuText(t, source.String()+"int3\n")
	require.Equal(t, len(want), len(got))
	for i, l := range accepted {
		if g, w := got[16*i:][:16], want[16*i:][:16]; !bytes.Equal(g, w) {
			problems = append(problems, fmt.Sprintf("%s: % x, want % x", l.text, g, w))
		}
	}
	assert.NotEmpty(t, accepted)
	assert.Zero(t, len(problems), strings.Join(problems[:min(len(problems), 40)], "\n"))
	t.Logf("%d lines, %d encoded", len(lines), len(accepted))
}

// What GNU as lets pass and we refuse.
const (
	nothing   = `^$`
	truncated = `, (-129|65408|65535|4294967295)$` // an immediate that is too wide for its field
	notWider  = `^mov[sz]x (..|r\d+w), (..$|r\d+w|word)|^movsxd (..|e..|r\d+[wd]),|^movsx .*, (e..$|r\d+d$|dword)`
	wideCount = `^(sh[lr]|sar|ro[lr]) .*, [er]cx$`
)

func TestBinaryIntegerInstructions(t *testing.T) {
	testprog.SkipIfShort(t)
	operands := integerOperands()
	for name, method := range map[string]twoOperands{
		"mov": A.Mov, "movzx": A.Movzx, "movsx": A.Movsx, "movsxd": A.Movsxd, "lea": A.Lea, "xchg": A.Xchg,
		"add": A.Add, "or": A.Or, "adc": A.Adc, "sbb": A.Sbb, "and": A.And, "sub": A.Sub, "xor": A.Xor,
		"cmp": A.Cmp, "test": A.Test, "shl": A.Shl, "shr": A.Shr, "sar": A.Sar, "rol": A.Rol, "ror": A.Ror,
		"imul": A.Imul, "bt": A.Bt, "bsf": A.Bsf, "tzcnt": A.Tzcnt, "bsr": A.Bsr,
		"cmovg": func(a A, x, y asm.Operand) { a.Cmovcc(x86.CondG, x, y) },
	} {
		t.Run(name, func(t *testing.T) {
			compareWithGNU(t, pairs(map[string]twoOperands{name: method}, operands, operands), truncated+"|"+notWider+"|"+wideCount)
		})
	}
}

func TestThreeOperandMultiply(t *testing.T) {
	var lines []line
	for _, factor := range append(immediates(3, -128, 128, 0xffff, 1<<31-1), registers(x86.RDX)...) {
		imul := func(a A, x, y asm.Operand) { a.Imul3(x, y, factor.Operand) }
		for _, l := range pairs(map[string]twoOperands{"imul": imul}, registers(x86.RAX, x86.R9), integerOperands()) {
			lines = append(lines, line{l.text + ", " + factor.text, l.emit})
		}
	}
	compareWithGNU(t, lines, nothing)
}

func TestUnaryInstructions(t *testing.T) {
	var lines []line
	for name, method := range map[string]oneOperand{
		"inc": A.Inc, "dec": A.Dec, "neg": A.Neg, "not": A.Not, "mul": A.Mul, "div": A.Div,
		"push": A.Push, "pop": A.Pop, "prefetcht0": A.Prefetcht0, "prefetchw": A.Prefetchw,
		"jmp": A.JmpIndirect, "call": A.CallIndirect,
		"setbe": func(a A, o asm.Operand) { a.Setcc(x86.CondBE, o) },
	} {
		for _, o := range integerOperands() {
			lines = append(lines, line{name + " " + o.text, func(a A) { method(a, o.Operand) }})
		}
	}
	// Direct, far and 16-bit branches.
	compareWithGNU(t, lines, `^(jmp|call) (-?\d|d?word|(..|r\d+w)$)`)
}

func TestOtherInstructions(t *testing.T) {
	word := asm.Ptr(asm.Base(x86.RAX, 0))
	lines := []line{
		{"pushfq", A.Pushf}, {"popfq", A.Popf}, {"lahf", A.Lahf}, {"sahf", A.Sahf}, {"cld", A.Cld},
		{"ret", A.Ret}, {"syscall", A.Syscall}, {"ud2", A.Ud2}, {"int3", A.Int3}, {"nop", A.Nop},
		{"endbr64", A.Endbr64}, {"rep movsb", A.RepMovsb}, {"rep stosb", A.RepStosb},
		{"movd xmm9, [rax]", func(a A) { a.Movd(asm.XMM(x86.Vector(9)), word) }},
		{"movd [rax], xmm9", func(a A) { a.Movd(word, asm.XMM(x86.Vector(9))) }},
		{"vmovd xmm9, [rax]", func(a A) { a.Vmovd(asm.XMM(x86.Vector(9)), word) }},
		{"vmovd [rax], xmm9", func(a A) { a.Vmovd(word, asm.XMM(x86.Vector(9))) }},
		{"vmovq xmm9, [rax]", func(a A) { a.Vmovq(asm.XMM(x86.Vector(9)), word) }},
		{"vmovq [rax], xmm9", func(a A) { a.Vmovq(word, asm.XMM(x86.Vector(9))) }},
		{"vpor ymm9, ymm9, [rax]", func(a A) { a.Vpor(asm.Vector(x86.Vector(9), 32), asm.Ptr(asm.Base(x86.RAX, 0))) }},
		{"vptest ymm9, ymm9", func(a A) { a.Vptest(asm.Vector(x86.Vector(9), 32), asm.Vector(x86.Vector(9), 32)) }},
		{"kmovw [rax], k3", func(a A) { a.StoreMask(word, asm.Mask(x86.K0+3), false) }},
		{"kmovq [rax], k3", func(a A) { a.StoreMask(word, asm.Mask(x86.K0+3), true) }},
		{"bts r10d, eax", func(a A) { a.Bts(asm.R32(x86.R10), asm.R32(x86.RAX)) }},
		{"ret 0xff80", func(a A) { a.RetPop(0xff80) }},
		{"1: xbegin 1b", func(a A) { a.Xbegin(a.Here()) }},
		{"1: call 1b", func(a A) { a.Call(a.Here()) }},
		{"1: {disp32} jmp 1b", func(a A) { a.JmpLong(a.Here()) }},
		{"1: jrcxz 1b", func(a A) { a.Jrcxz(a.Here()) }},
		{"1: jecxz 1b", func(a A) { a.Jecxz(a.Here()) }},
		{"1: loop 1b", func(a A) { a.Loop(a.Here()) }},
		{"1: loope 1b", func(a A) { a.Loope(a.Here()) }},
		{"1: loopne 1b", func(a A) { a.Loopne(a.Here()) }},
	}
	for c := x86.CondO; c <= x86.CondG; c++ {
		lines = append(lines,
			line{fmt.Sprintf("1: j%v 1b", c), func(a A) { a.Jcc(c, a.Here()) }},
			line{fmt.Sprintf("1: {disp32} j%v 1b", c), func(a A) { a.JccLong(c, a.Here()) }},
			line{fmt.Sprintf("set%v al", c), func(a A) { a.Setcc(c, asm.R8(x86.RAX)) }},
			line{fmt.Sprintf("cmov%v ax, bx", c), func(a A) { a.Cmovcc(c, asm.R16(x86.RAX), asm.R16(x86.RBX)) }})
	}
	wide := append(registers(x86.RAX, x86.R10), memory(x86.Mem{Disp: 1 << 40, Seg: x86.GS}, 0), memory(asm.Base(x86.RAX, 0), 0))
	lines = append(lines, pairs(map[string]twoOperands{"movabs": A.Movabs}, wide, append(immediates(1, -1<<63), wide...))...)
	compareWithGNU(t, lines, nothing)
}

func TestVectorInstructions(t *testing.T) {
	lines := pairs(map[string]twoOperands{
		"movups": A.Movups, "movdqu": A.Movdqu, "xorps": A.Xorps, "pxor": A.Pxor, "por": A.Por, "pcmpeqb": A.Pcmpeqb,
		"pminub": A.Pminub, "punpcklqdq": A.Punpcklqdq, "pmovmskb": A.Pmovmskb, "movq": A.Movq, "vmovdqu": A.Vmovdqu,
		"vmovdqu64": A.Vmovdqu64, "vmovmskps": A.Vmovmskps, "vmovmskpd": A.Vmovmskpd,
		"vpmovmskb": A.Vpmovmskb, "kmovw": A.Kmovw, "kmovq": A.Kmovq,
	}, vectorOperands(), vectorOperands())
	// Moves of masks to anything but a general register, and movq as another name for mov.
	compareWithGNU(t, lines, `^kmov. (k|.*\[)|^movq [^x]*(rax|r9|\]), (rax|r9|1|[^x]*\[.*)$`)
}

func TestAddresses(t *testing.T) {
	regs := []x86.Reg{x86.NoReg}
	for n := range 16 {
		regs = append(regs, x86.GPR(n))
	}
	disps := []int64{0, 1, 127, 128, -128, -129, 64 * 127, 64 * 128, -64 * 128, 1<<31 - 1, -1 << 31}
	var operands []operand
	for _, base := range regs {
		for _, index := range regs {
			for _, disp := range disps {
				n := len(operands)
				m := x86.Mem{Base: base, Index: index, Scale: 1 << (n % 4), Disp: disp, Seg: x86.Segment(n % 3)}
				m.Addr32 = n%5 == 0 && base|index != x86.NoReg
				operands = append(operands, memory(m, 0))
			}
		}
	}
	operands = append(operands,
		memory(asm.Base(x86.RAX, 1<<31), 0), memory(x86.Mem{Index: x86.RAX, Scale: 3}, 0),
		memory(x86.Mem{Base: x86.RAX, Disp: 1<<32 - 1, Addr32: true}, 0))
	lines := slices.Concat(
		pairs(map[string]twoOperands{"mov": A.Mov}, operands, []operand{{asm.R16(x86.RCX), "cx"}}),
		pairs(map[string]twoOperands{"vmovdqu": A.Vmovdqu, "vmovdqu64": A.Vmovdqu64}, operands, vectors(9)))
	compareWithGNU(t, lines, nothing)
}
