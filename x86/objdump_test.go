package x86

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// agreeWithObjdump checks the length and the formatted operands of instructions that we decode.
func agreeWithObjdump(t *testing.T, codes [][]byte) {
	codes = slices.DeleteFunc(slices.Clone(codes), func(code []byte) bool { return splitByObjdump(code) || isUnusual(code) })
	listing := disassemble(t, slices.Concat(codes...))
	wrong := disagreements{}
	addr := Addr(0)
	for _, code := range codes {
		in, err := Decode(code, addr)
		require.NoError(t, err)
		theirs := listing[addr]
		_, nextStarts := listing[in.End()]
		require.True(t, nextStarts, "%x is longer to objdump: %s", code, theirs)
		for inside := addr + 1; inside < in.End(); inside++ {
			require.Empty(t, listing[inside], "%x is shorter to objdump: %s", code, theirs)
		}
		if !sameOperands(&in, Format(code, addr), theirs) {
			wrong.add("operands "+in.Op.String(), code, "objdump has "+theirs)
		}
		addr = in.End()
	}
	wrong.report(t)
}

// splitByObjdump picks out what objdump does not list as one line: it joins fwait to the
// instruction that follows, and gives a line of its own to a REX prefix that has no effect.
func splitByObjdump(code []byte) bool {
	var e encoding
	if e.scan(code) != nil || e.opMap == mapOneByte && e.opcode == 0x9B {
		return true
	}
	isREX := func(b byte) bool { return b&0xF0 == 0x40 }
	return slices.ContainsFunc(code[:max(e.bodyOff-1, 0)], isREX)
}

// isUnusual picks out the encodings that no assembler writes, which objdump often refuses, and
// those whose operands we do not model.
func isUnusual(code []byte) bool {
	var e encoding
	e.scan(code)
	in, _, exact := e.exactTemplate()
	isAlias := e.opMap == mapOneByte && e.opcode&^7 == 0xD8 && tables().formFor(&e) != nil
	// The processor ignores the bit that would extend a mask register in ModRM.rm.
	extendsMask := e.mod() == 3 && e.rex&rexB != 0 && slices.ContainsFunc(in.Args[:], func(arg Operand) bool { return arg.Reg.IsMask() })
	return !exact || extendsMask || in.IsOpaque() || isAlias || in.Is(Fence) && e.mod() == 3 && e.layoutIndex() == 0x1AE && e.rm() != 0 || e.layoutIndex() == 0x10D && !e.hasMem()
}

// disassemble returns objdump's text for each instruction of code, and for its end.
func disassemble(t *testing.T, code []byte) map[Addr]string {
	path := filepath.Join(t.TempDir(), "code")
	require.NoError(t, os.WriteFile(path, code, 0o644))
	text := testprog.Output(t, "objdump", "-Dz", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", "--no-show-raw-insn", path)
	listing := map[Addr]string{Addr(len(code)): "(end)"}
	for line := range strings.Lines(text) {
		offset, inst, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		if addr, err := strconv.ParseUint(offset, 16, 64); err == nil {
			listing[Addr(addr)] = strings.ToLower(inst)
		}
	}
	return listing
}

var (
	prefixWords = regexp.MustCompile(`^((lock|rep\w*|notrack|bnd|data16|addr32|[c-gs]s|rex\S*|xacquire|xrelease|\{e?vex\}) +)*`)
	ripRelative = regexp.MustCompile(`\[[re]ip\+\w+\](.*?) +# (\w+)`)
	bareAddress = regexp.MustCompile(`([c-gs]s):(0x\w+)`)
	decoration  = regexp.MustCompile(`\+?[re]iz\*\d|\{1to\d+\}|\b[cdes]s:|\(0\)`)
	respell     = strings.NewReplacer(", ", ",", "bcst", "ptr", "oword", "xmmword", "+0x0]", "]", "[+", "[")
)

// operandsOf brings the operands in either side's text to one spelling.
func operandsOf(text string) []string {
	_, text, _ = strings.Cut(prefixWords.ReplaceAllString(text, ""), " ")
	if strings.Contains(text, "#") {
		text = ripRelative.ReplaceAllString(text, "[rel $2]$1")
	}
	if strings.ContainsAny(text, ":z{(") {
		text = decoration.ReplaceAllString(bareAddress.ReplaceAllString(text, "$1:[$2]"), "")
	}
	return strings.FieldsFunc(respell.Replace(strings.TrimSpace(text)), func(r rune) bool { return r == ',' })
}

// widthIsMoot lists operations where objdump lets a spare REX.W rename a register.
var widthIsMoot = []string{"lar", "lsl", "movmskps", "movmskpd", "pmovmskb", "tpause", "umwait"}

// widen gives 32-bit registers their 64-bit names.
func widen(operands []string) []string {
	for i, operand := range operands {
		if operand[0] == 'e' {
			operands[i] = "r" + operand[1:]
		} else {
			operands[i] = strings.TrimSuffix(operand, "d")
		}
	}
	return operands
}

func sameOperands(in *Inst, ourText, theirText string) bool {
	ours, theirs := operandsOf(ourText), operandsOf(theirText)
	name := in.Op.String()
	switch {
	case in.Op == NOP: // objdump may name it for MPX
		return true
	case strings.Contains(theirText, "(bad)"):
		return false
	case strings.HasSuffix(theirText, "-bad}"): // a rounding mode that the processor ignores
		return true
	case len(ours) == 0, name == "xlatb": // objdump spells out what is implicit
		return true
	case slices.Contains(widthIsMoot, name):
		ours, theirs = widen(ours), widen(theirs)
	case len(ours) == len(theirs)+1 && in.Args[len(theirs)].Kind == KindImm:
		ours = ours[:len(theirs)] // it folds a predicate into the mnemonic
	case in.Op == XCHG && len(ours) == 2 && ours[0] == theirs[1]:
		slices.Reverse(ours)
	case name[0] == 'f': // st(0) may go without saying
		isTop := func(operand string) bool { return operand == "st" }
		ours, theirs = slices.DeleteFunc(ours, isTop), slices.DeleteFunc(theirs, isTop)
	}
	return slices.EqualFunc(ours, theirs, sameOperand)
}

func sameOperand(ours, theirs string) bool {
	if ours == theirs {
		return true
	}
	// One side may leave out a size that the other gives. The Zydis tests check every size.
	if _, address, sized := strings.Cut(theirs, "ptr "); sized && !strings.Contains(ours, "ptr ") {
		return sameOperand(ours, address)
	}
	if _, address, sized := strings.Cut(ours, "ptr "); sized && !strings.Contains(theirs, "ptr ") {
		return sameOperand(address, theirs)
	}
	a, okA := number(ours)
	b, okB := number(theirs)
	return okA && okB && (a == b || a&0xFF == b || a&0xFFFF == b || a&0xFFFFFFFF == b)
}

// number parses an immediate or an absolute address, which objdump cuts to the operand's width.
func number(text string) (uint64, bool) {
	_, address, isAddress := strings.Cut(text, "[")
	if isAddress {
		text, _, _ = strings.Cut(address, "]")
	}
	magnitude, negative := strings.CutPrefix(text, "-")
	n, err := strconv.ParseUint(magnitude, 0, 64)
	if negative {
		n = -n
	}
	return n, err == nil
}
