package afl

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"regexp"
	"slices"

	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A single byte is found soon enough by chance, and AFL++ keeps no longer token of its own.
const shortestToken, longestToken = 2, 32

// Tokens returns the numbers and strings that a function compares something with.
func Tokens(prog *cfg.Program, set *hooks.Set, fn *cfg.Func) []string {
	c := collector{prog: prog, fn: fn}
	for i := range fn.Insts {
		switch id, in := cfg.InstID(i), &fn.Insts[i]; {
		case in.Op == x86.CMP && c.testsEquality(id), in.Op == x86.XOR && c.feedsTest(id):
			c.addOperands(id)
		case in.Op == x86.CMPS && in.Is(x86.Rep):
			c.addStrings(id, x86.RCX)
		case in.IsCall() || in.Flow == x86.Jump && fn.Blocks[fn.BlockOf(id)].Exit == cfg.TailCall:
			callee := prog.Callee(in)
			if name := cmp.Or(set.Names[callee.Addr], callee.Name); comparesCounted.MatchString(name) {
				c.addStrings(id, x86.RDX)
			} else if compares.MatchString(name) || name == "" && callee.Slot != 0 { // a static program's IFUNCs have no names
				c.addStrings(id, x86.NoReg)
			}
		}
	}
	return c.tokens
}

// Libraries name their comparisons much as the C library does: xmlStrEqual, g_str_has_prefix, std::string::compare.
var (
	comparesCounted = regexp.MustCompile(`(?i)memcmp|bcmp|strn(case)?cmp`)
	compares        = regexp.MustCompile(`(?i)cmp|compare|equal|str(case)?str|memmem|prefix|suffix|^_ZSt(eq|ne)I`)
)

type collector struct {
	prog   *cfg.Program
	fn     *cfg.Func
	tokens []string
}

func (c *collector) add(token []byte) {
	if len(token) >= shortestToken {
		c.tokens = append(c.tokens, string(token[:min(len(token), longestToken)]))
	}
}

// testsEquality reports whether the first use of an instruction's flags is of ZF alone.
func (c *collector) testsEquality(id cfg.InstID) bool {
	for _, in := range c.fn.Insts[id+1 : c.fn.Blocks[c.fn.BlockOf(id)].End] {
		if in.FlagsRead != 0 || in.FlagsWritten != 0 {
			return in.FlagsRead == x86.ZF
		}
	}
	return false
}

// feedsTest recognises clang's inlined memcmp, which is a xor for each word, and then an or.
func (c *collector) feedsTest(id cfg.InstID) bool {
	for next := id + 1; next < c.fn.Blocks[c.fn.BlockOf(id)].End; next++ {
		if in := &c.fn.Insts[next]; in.FlagsWritten != 0 && in.Op != x86.XOR {
			return in.Op == x86.OR && (c.testsEquality(next) || c.feedsTest(next))
		}
	}
	return false
}

func (c *collector) addOperands(id cfg.InstID) {
	in := &c.fn.Insts[id]
	size, fromMemory := int(in.Args[0].Size), in.MemArg() >= 0 && in.Mem.Base != x86.RSP && in.Mem.Base != x86.RBP
	for _, operand := range in.Args[:2] {
		if operand.Kind == x86.KindImm {
			c.addNumber(in.Imm, size, fromMemory)
		} else if operand.Kind == x86.KindReg {
			if value, known := constantIn(c.prog, c.fn, id, operand.Reg); known && !c.prog.Image.Mapped(x86.Addr(value)) {
				c.addNumber(value, size, fromMemory)
			}
		}
	}
}

// addNumber passes over what the fuzzer tries anyway: small numbers and powers of two. A variable
// may have been read in either byte order, and from fewer bytes than it has.
func (c *collector) addNumber(value int64, size int, fromMemory bool) {
	unused := 64 - 8*size
	unsigned := uint64(value) << unused >> unused
	if signed := value << unused >> unused; -256 < signed && signed < 256 || bits.OnesCount64(unsigned) == 1 || bits.OnesCount64(unsigned+1) <= 1 {
		return
	}
	token := binary.LittleEndian.AppendUint64(nil, unsigned)[:size]
	if fromMemory {
		c.add(token)
		return
	}
	token = bytes.TrimRight(token, "\x00")
	c.add(token)
	slices.Reverse(token)
	c.add(token)
}

// addStrings adds the first two arguments, if they are constant. count holds their length, or is NoReg.
func (c *collector) addStrings(id cfg.InstID, count x86.Reg) {
	for _, reg := range []x86.Reg{x86.RDI, x86.RSI} {
		addr, known := constantIn(c.prog, c.fn, id, reg)
		if !known || !c.prog.Image.ReadOnly(x86.Addr(addr)) || addr < minDataAddress {
			continue
		}
		data := c.prog.Image.At(x86.Addr(addr))
		if count != x86.NoReg {
			if n, known := constantIn(c.prog, c.fn, id, count); known && uint64(n) <= uint64(len(data)) {
				c.add(data[:n])
				continue
			}
		}
		text, _, _ := bytes.Cut(data, []byte{0})
		c.add(text)
	}
}

// minDataAddress tells a small number from an address in an image that is linked at 0.
const minDataAddress = 512

// Dictionary encodes tokens as the fork server sends them: each once, after its length.
func Dictionary(tokens []string) (encoded []byte) {
	const maxSize = 1<<24 - 1
	for _, token := range slices.Compact(slices.Sorted(slices.Values(tokens))) {
		if len(encoded)+1+len(token) <= maxSize {
			encoded = append(append(encoded, byte(len(token))), token...)
		}
	}
	return encoded
}
