package emulate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/emulate"
	"hoist/x86/image"
)

// A form is an instruction on rax, rcx and rdx, on ymm0 to ymm2 or on the memory at rsi, and the flags that it defines.
type form struct {
	text  string
	flags int
}

func forms() (all []form) {
	const cf, zf, sf, every = 1, 0x40, 0x80, 0x8c5
	add := func(flags int, mnemonics string, operands ...string) {
		for mnemonic := range strings.FieldsSeq(mnemonics) {
			for _, o := range operands {
				all = append(all, form{mnemonic + " " + o, flags})
			}
		}
	}
	add(every, "add adc sub sbb cmp and or xor test mov", "rax, rcx", "eax, ecx", "ax, -3", "ah, cl", "[rsi], dl", "rax, -100")
	add(every, "xchg xadd cmpxchg", "rdx, rcx", "[rsi], ecx", "[rsi], eax")
	add(every, "inc dec neg not", "rax", "ecx", "dh")
	add(cf, "mul imul", "rcx", "ecx", "cl")
	add(cf, "imul", "rax, rcx", "eax, ecx, -7")
	all = append(all, form{"cdq; or cl, 2; idiv ecx", 0}, form{"xor edx, edx; or cl, 1; div rcx", 0})
	add(cf|zf|sf, "shl shr sar", "rax, cl", "eax, cl", "al, 3", "dx, 1")
	add(cf, "rol ror", "rax, cl", "eax, 5", "dx, 8")
	add(zf, "bsf bsr popcnt", "rax, rcx")
	add(cf|zf, "tzcnt lzcnt", "rax, rcx", "eax, ecx")
	add(cf, "bt bts btr btc", "rax, rcx", "eax, 9")
	add(cf|zf|sf, "blsr blsmsk", "eax, ecx", "rax, rcx")
	add(cf|zf|sf, "andn bzhi shlx shrx sarx", "eax, ecx, edx", "rax, rcx, rdx")
	add(every, "rorx", "eax, ecx, 7")
	add(every, "movzx movsx", "eax, cl", "rax, word ptr [rsi]")
	add(every, "movbe cmovl cmovbe cmovp cmovo", "eax, [rsi]")
	add(every, "bswap", "eax", "rax")
	add(every, "setg setns", "ah")
	add(every, "cdqe cwde cqo vzeroupper", "")
	for _, v := range []string{"", "v"} {
		pairs := []string{"xmm0, xmm1", "xmm0, [rsi]"}
		if v != "" {
			pairs = []string{"xmm0, xmm1, xmm2", "ymm0, ymm1, [rsi]"}
		}
		prefixed := func(list string) string { return v + strings.Join(strings.Fields(list), " "+v) }
		add(every, prefixed("pand pandn por pxor paddb paddq psubb pminub pmaxud pcmpeqb pcmpeqd pcmpgtb punpcklbw punpckhqdq pshufb"), pairs...)
		add(every, prefixed("palignr shufpd"), pairs[0]+", 5")
		add(every, prefixed("pshufd pshuflw pcmpistri"), "xmm0, xmm1, 0x1a", "xmm0, xmm1, 0x0c", "xmm0, xmm1, 0x72")
		add(every, prefixed("pcmpistrm"), "xmm1, xmm2, 0x02")
		add(every, prefixed("movdqu movq movd"), "xmm0, [rsi]", "[rsi], xmm1")
		add(every, prefixed("movq movddup ptest"), "xmm0, xmm1")
		add(every, prefixed("movhps movlpd"), "[rsi], xmm1")
		add(every, prefixed("pmovmskb"), "eax, xmm1")
		add(every, prefixed("pextrq"), "rax, xmm1, 1")
	}
	add(every, "pslldq psrldq", "xmm0, 3")
	add(every, "vpsrldq", "ymm0, ymm1, 3")
	add(every, "movhps", "xmm0, [rsi]")
	add(every, "movhlps movlhps", "xmm0, xmm1")
	add(every, "vpinsrq", "xmm0, xmm1, rcx, 1")
	add(every, "vinserti128", "ymm0, ymm1, xmm2, 1")
	add(every, "vpbroadcastb vpbroadcastq", "ymm0, xmm1")
	add(every, "vpmovmskb", "eax, ymm1")
	for _, repeated := range []string{"rep movsd", "rep stosb", "repe cmpsb", "repne scasb"} {
		all = append(all, form{"lea rdi, [rsi+32]; and ecx, 7; " + repeated, every})
	}
	return all
}

// The driver runs each form on states with many equal, zero and extreme bytes, and prints a hash of each result.
const driver = `#include <stdio.h>
#include <string.h>
typedef unsigned long word;
extern void (*const forms[])(word *), (*const formsEnd[])(word *);
word trial(int form, word seed) {
  word state[16], hash = 0;
  for (int i = 0; i < 128; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    ((char *)state)[i] = seed >> 59 == 0 ? 0 : "\x01\x7f\x80\xff\xff\x02\x20\xff"[seed >> 40 & 7];
  }
  if (seed >> 62 == 0) state[1] = state[0], state[4] = state[0];
  forms[form](state);
  for (int i = 0; i < 16; i++) hash = (hash ^ state[i] ^ state[i] >> 32) * 1099511628211;
  return hash;
}
int main(void) {
  for (int form = 0; forms + form != formsEnd; form++)
    for (word seed = 0; seed < 40; seed++) printf("%lu\n", trial(form, seed));
}`

func TestInstructionsActAsOnTheProcessor(t *testing.T) {
	all := forms()
	var code, table strings.Builder
	for i, f := range all {
		fmt.Fprintf(&table, ".quad form%d\n", i)
		fmt.Fprintf(&code, `form%d: mov r8, rdi; mov rax, [r8]; mov rcx, [r8+8]; mov rdx, [r8+16]; lea rsi, [r8+32]
			vmovdqu ymm0, [r8+64]; vmovdqu ymm1, [r8+96]; vmovdqu ymm2, [r8+88]; cmp al, dl
			%s
			mov [r8], rax; mov [r8+8], rcx; mov [r8+16], rdx; vmovdqu [r8+96], ymm0
			setc al; setz ah; sets cl; seto ch; setp dl; mov [r8+24], ax; mov [r8+26], cx; mov [r8+28], dl
			mov rax, %d; and [r8+24], rax; ret
			`, i, f.text, f.flags&1|f.flags>>6&1<<8|f.flags>>7&1<<16|f.flags>>11&1<<24|f.flags>>2&1<<32)
	}
	assembly := ".intel_syntax noprefix\n" + code.String() + ".data\n.globl forms, formsEnd\nforms:\n" + table.String() + "formsEnd:\n"
	object := testprog.BuildText(t, "gcc", "forms.s", assembly, "-c", "-Wa,--noexecstack")
	path := testprog.BuildText(t, "gcc", "driver.c", driver, "-O1", "-no-pie", "-fno-pie", object)
	native := strings.Fields(testprog.Output(t, path))
	require.Len(t, native, 40*len(all))

	img, err := image.Open(path)
	require.NoError(t, err)
	m := emulate.New(img)
	for i, f := range all {
		for seed := range 40 {
			*m.Reg(x86.RSP) = emulate.RAMEnd
			got, err := m.Call(img.Lookup("trial").Addr, 10_000, uint64(i), uint64(seed))
			if !assert.NoError(t, err, f.text) || !assert.Equal(t, native[40*i+seed], fmt.Sprint(got), f.text) {
				break
			}
		}
	}

	_, err = m.Call(img.Lookup("trial").Addr, 10, 0, 0)
	assert.ErrorIs(t, err, emulate.ErrTooLong)
	_, err = m.Call(img.Lookup("form0").Addr, 100, 0)
	assert.ErrorIs(t, err, emulate.ErrFault)
}
