// Tests the propagation of undefined bits against the processor. Each form runs once with some bits of
// its inputs undefined, and then with those bits set in every way. An output bit that changes must have
// been marked. For an EXACT form, a bit of a register that is marked must also change.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <valgrind/memcheck.h>

// The forms use rax, rcx, rdx, the vectors 0 to 2, k1, the memory at (%rdi), and the carry.
struct state {
	uint8_t memory[64], vectors[3][64];
	uint64_t rax, rcx, rdx, k1;
	uint8_t conditions[8]; // on input, the first is the carry
} __attribute__((aligned(64)));

enum { O = 1, B = 2, E = 4, BE = 8, S = 16, P = 32, L = 64, LE = 128, ALL = 255, EXACT = 256, AVX512 = 512, SMALL = 1024, ODD = 2048, STORES = 4096 };
#define LANES(n) (n) << 16

struct form {
	const char *text;
	void (*run)(struct state *);
	long traits; // with the conditions that the instruction sets
};

#define VECTORS(move, r) move " 64(%%rdi), %%" r "0;" move " 128(%%rdi), %%" r "1;" move " 192(%%rdi), %%" r "2;"
#define BACK(move, r) move " %%" r "0, 64(%%rdi);" move " %%" r "1, 128(%%rdi);" move " %%" r "2, 192(%%rdi);"
#define RUN(before, text, after)                                                                                                   \
	__asm__ volatile(before "mov 256(%%rdi), %%rax; mov 264(%%rdi), %%rcx; mov 272(%%rdi), %%rdx; movzbl 288(%%rdi), %%esi; shr %%esi;" \
	                 text ";seto 288(%%rdi); setb 289(%%rdi); sete 290(%%rdi); setbe 291(%%rdi);"                                    \
	                 "sets 292(%%rdi); setp 293(%%rdi); setl 294(%%rdi); setle 295(%%rdi);"                                          \
	                 "mov %%rax, 256(%%rdi); mov %%rcx, 264(%%rdi); mov %%rdx, 272(%%rdi);" after "vzeroupper"                      \
	                 : : "D"(s) : "rax", "rcx", "rdx", "rsi", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "memory")
#define NAMED(n, traits, text, body)    \
	static void run##n(struct state *s) { body; } \
	__attribute__((used, section("forms"), aligned(8))) static const struct form form##n = {text, run##n, traits};
#define NUMBERED(n, traits, text, body) NAMED(n, traits, text, body)
#define F(traits, text) NUMBERED(__COUNTER__, traits, text, RUN(VECTORS("vmovdqu", "ymm"), text, BACK("vmovdqu", "ymm")))
#define Z(traits, text)                                \
	NUMBERED(__COUNTER__, traits | AVX512, text, \
	         RUN(VECTORS("vmovdqu64", "zmm") "kmovq 280(%%rdi), %%k1;", text, BACK("vmovdqu64", "zmm") "kmovq %%k1, 280(%%rdi);"))

#define SIZES(traits, op) \
	F(traits, op " %%cl, %%ah") F(traits, op " %%cx, %%ax") F(traits, op " (%%rdi), %%eax") F(traits, op " %%rcx, (%%rdi)") F(traits, op " $-100, %%rax") F(traits, op " %%eax, %%eax")
#define UNARY(traits, op) F(traits, op " %%al") F(traits, op " %%eax") F(traits, op "q (%%rdi)")
#define SHIFT(traits, op) F(traits | EXACT, op " $3, %%ax") F(traits | EXACT, op " $33, %%rax") F(traits | EXACT, op "l (%%rdi)") F(SMALL, op " %%cl, %%eax")
#define WIDE(traits, op) F(traits, op " %%ecx, %%eax") F(traits, op " (%%rdi), %%rax")
#define BMI(traits, op) F(traits, op " %%edx, %%ecx, %%eax") F(traits, op " %%rdx, %%rcx, %%rax")

SIZES(EXACT, "mov") SIZES(EXACT | ALL, "and") SIZES(EXACT | ALL, "or") SIZES(EXACT | ALL, "xor") SIZES(EXACT | ALL, "test")
SIZES(ALL, "add") SIZES(ALL, "sub") SIZES(ALL, "adc") SIZES(ALL, "sbb") SIZES(EXACT | ALL, "cmp")
UNARY(ALL, "inc") UNARY(ALL, "dec") UNARY(ALL, "neg") UNARY(EXACT, "not") UNARY(O | B, "mul") UNARY(O | B, "imul")
SHIFT(B | E | S, "shl") SHIFT(B | E | S, "shr") SHIFT(B | E | S, "sar") SHIFT(B, "rol") SHIFT(B, "ror") F(B, "rcl %%eax") F(B, "rcr %%rax")
WIDE(O | B, "imul") WIDE(E, "popcnt") WIDE(B, "tzcnt") WIDE(B, "lzcnt") WIDE(E | ODD, "bsr") WIDE(E | B, "blsr") WIDE(B, "blsi") WIDE(B, "blsmsk")
WIDE(0, "cmovb") WIDE(0, "cmovae") WIDE(0, "crc32") WIDE(B, "adcx") WIDE(O, "adox") F(B | EXACT, "clc; adox %%rcx, %%rdx; mov $0, %%edx; adcx %%rdx, %%rdx") WIDE(EXACT, "xchg")
BMI(EXACT | E | S, "andn") BMI(SMALL, "shlx") BMI(SMALL, "shrx") BMI(SMALL, "sarx") BMI(SMALL | E, "bzhi") BMI(0, "pext") BMI(0, "pdep") BMI(0, "mulx") BMI(SMALL, "bextr")
F(EXACT, "movzbl %%ch, %%eax") F(EXACT, "movzwq (%%rdi), %%rax") F(EXACT, "movsbw %%cl, %%ax") F(EXACT, "movslq (%%rdi), %%rax") F(EXACT, "movbe (%%rdi), %%eax")
F(EXACT, "cbtw") F(EXACT, "cwtl") F(EXACT, "cltq") F(EXACT, "cwtd") F(EXACT, "cltd") F(EXACT, "cqto") F(EXACT, "bswap %%eax") F(EXACT, "bswap %%rax")
F(0, "lea 77(%%rcx,%%rdx,4), %%rax") F(EXACT, "lea (%%rcx,%%rcx), %%eax") F(0, "imul $40, %%ecx, %%eax") F(EXACT, "rorx $9, %%ecx, %%eax") F(ALL, "xadd %%eax, (%%rdi)")
F(EXACT | B, "shld $5, %%ecx, %%eax") F(EXACT | B, "shrd $40, %%rcx, %%rax") F(B, "bt %%ecx, %%eax") F(B | EXACT, "bts $9, %%eax") F(B | EXACT, "btrl $9, (%%rdi)") F(B | EXACT, "btc $35, %%rax")
F(0, "xor %%edx, %%edx; or $1, %%ecx; div %%ecx") F(0, "movzbl %%al, %%eax; or $1, %%cl; div %%cl") F(EXACT, "setb %%al") F(E | ODD, "bsf %%ecx, %%eax")
F(EXACT, "sub $128, %%rsp; pushq (%%rdi); push %%rcx; pop %%rax; popq 8(%%rdi); add $128, %%rsp")
F(EXACT, "push %%rdi; lea 8(%%rdi), %%rsi; mov $5, %%ecx; rep movsb; pop %%rdi") F(EXACT, "push %%rdi; mov $3, %%ecx; rep stosl; pop %%rdi") F(EXACT, "mov %%rdi, %%rsi; lodsw")

#define TWO(traits, op) F(traits, op " %%xmm1, %%xmm0") F(traits, op " (%%rdi), %%xmm0") F(traits, "v" op " %%ymm2, %%ymm1, %%ymm0") F(traits, "v" op " (%%rdi), %%xmm1, %%xmm0")
#define TWO_I(traits, op, i) TWO(traits, op " $" #i ",")
#define ONE(traits, op) F(traits, op " %%xmm1, %%xmm0") F(traits, "v" op " (%%rdi), %%ymm0")
#define SCALAR(traits, op) F(traits, op " %%xmm1, %%xmm0") F(traits, op " (%%rdi), %%xmm0") F(traits, "v" op " %%xmm2, %%xmm1, %%xmm0")
#define WIDEN(traits, op) ONE(traits, op) F(traits, "v" op " %%xmm1, %%ymm0")
#define BY_COUNT(op) F(EXACT, op " $5, %%xmm0") F(EXACT, "v" op " $11, %%ymm1, %%ymm0")
#define BYTES_WORDS(traits, op) TWO(traits, op "b") TWO(traits, op "w")

ONE(EXACT, "movdqu") ONE(EXACT, "movaps") ONE(EXACT, "movddup") ONE(EXACT, "movshdup") ONE(EXACT, "movsldup") SCALAR(EXACT, "movss") SCALAR(EXACT, "movsd")
F(EXACT, "movups %%xmm1, 3(%%rdi)") F(EXACT, "vmovdqu %%ymm1, (%%rdi)") F(EXACT, "movss %%xmm1, (%%rdi)") F(EXACT, "vmovsd (%%rdi), %%xmm0") F(EXACT, "movq %%xmm1, %%xmm0")
F(EXACT, "movd %%ecx, %%xmm0") F(EXACT, "vmovq %%rcx, %%xmm0") F(EXACT, "movd %%xmm1, %%eax") F(EXACT, "movq %%xmm1, %%rax") F(EXACT, "movq (%%rdi), %%xmm0")
F(EXACT, "movhps (%%rdi), %%xmm0") F(EXACT, "movlpd (%%rdi), %%xmm0") F(EXACT, "movhpd %%xmm1, (%%rdi)") F(EXACT, "movlps %%xmm1, (%%rdi)") F(EXACT, "vmovhps (%%rdi), %%xmm1, %%xmm0")
F(EXACT, "movhlps %%xmm1, %%xmm0") F(EXACT, "vmovlhps %%xmm2, %%xmm1, %%xmm0")
F(EXACT, "vpbroadcastb %%xmm1, %%ymm0") F(EXACT, "vpbroadcastd (%%rdi), %%xmm0") F(EXACT, "vbroadcastsd (%%rdi), %%ymm0") F(EXACT, "vbroadcasti128 (%%rdi), %%ymm0")
WIDEN(EXACT, "pmovzxbw") WIDEN(EXACT, "pmovzxbq") WIDEN(EXACT, "pmovzxdq") WIDEN(0, "pmovsxbd") WIDEN(0, "pmovsxwq") TWO(0, "packuswb") TWO(0, "packssdw")
F(EXACT, "pextrb $9, %%xmm1, %%eax") F(EXACT, "pextrw $5, %%xmm1, %%eax") F(EXACT, "pextrq $1, %%xmm1, (%%rdi)") F(EXACT, "extractps $2, %%xmm1, %%eax") F(EXACT, "vextracti128 $1, %%ymm1, %%xmm0")
F(EXACT, "pinsrb $9, %%ecx, %%xmm0") F(EXACT, "pinsrw $5, (%%rdi), %%xmm0") F(EXACT, "vpinsrq $1, %%rcx, %%xmm1, %%xmm0") F(EXACT, "vinsertf128 $1, (%%rdi), %%ymm1, %%ymm0")
F(EXACT, "insertps $0x98, %%xmm1, %%xmm0") F(EXACT, "insertps $0x70, (%%rdi), %%xmm0")
TWO(EXACT, "punpcklbw") TWO(EXACT, "punpckhwd") TWO(EXACT, "punpckldq") TWO(EXACT, "punpckhqdq") TWO(EXACT, "unpcklps") TWO(EXACT, "unpckhpd")
TWO_I(EXACT, "shufps", 0x9c) TWO_I(EXACT, "shufpd", 6) ONE(EXACT, "pshufd $0x9c,") ONE(EXACT, "pshuflw $0x1e,") ONE(EXACT, "pshufhw $0xb4,")
F(EXACT, "vpermq $0x72, %%ymm1, %%ymm0") F(EXACT, "vpermilps $0x72, %%ymm1, %%ymm0") F(EXACT, "vpermilpd $6, %%ymm1, %%ymm0") F(EXACT, "vperm2i128 $0x83, %%ymm2, %%ymm1, %%ymm0") F(EXACT, "vperm2f128 $0x21, %%ymm2, %%ymm1, %%ymm0")
TWO_I(EXACT, "palignr", 5) TWO_I(EXACT, "palignr", 20) BY_COUNT("pslldq") BY_COUNT("psrldq") TWO_I(EXACT, "blendps", 0x65) TWO_I(EXACT, "pblendw", 0x65) F(EXACT, "vpblendd $0x65, %%ymm2, %%ymm1, %%ymm0")
F(0, "pblendvb %%xmm0, %%xmm2, %%xmm1") F(0, "vblendvpd %%ymm0, (%%rdi), %%ymm1, %%ymm2") TWO(0, "pshufb") F(0, "vpermd %%ymm2, %%ymm1, %%ymm0") F(0, "vpermps (%%rdi), %%ymm1, %%ymm0") F(0, "vpermilpd %%ymm2, %%ymm1, %%ymm0")
TWO(EXACT, "pand") TWO(EXACT, "andnps") TWO(EXACT, "por") TWO(EXACT, "xorpd") F(EXACT, "pxor %%xmm1, %%xmm1") F(EXACT, "pcmpeqd %%xmm1, %%xmm1") F(EXACT | E | B, "vptest %%ymm1, %%ymm0")
BYTES_WORDS(EXACT, "pcmpeq") BYTES_WORDS(0, "pminu") BYTES_WORDS(0, "padd") BYTES_WORDS(0, "psubus") BYTES_WORDS(0, "pavg") BYTES_WORDS(EXACT, "pcmpgt") BYTES_WORDS(0, "psign")
TWO(0, "paddq") TWO(0, "psubd") TWO(0, "pmaxsd") TWO(0, "pmullw") TWO(0, "pmulhuw") TWO(0, "pmulhrsw") TWO(0, "pmulld") TWO(0, "pmuludq") TWO(0, "pmaddwd") TWO(0, "pmaddubsw") TWO(0, "psadbw") ONE(0, "pabsd")
TWO(0, "phaddw") TWO(0, "phsubd") TWO(0, "haddps") TWO(0, "haddpd") F(0, "aesenc %%xmm1, %%xmm0") F(0, "pclmulqdq $0x10, (%%rdi), %%xmm0") F(0, "vpsllvd %%ymm2, %%ymm1, %%ymm0")
BY_COUNT("psllw") BY_COUNT("psrld") BY_COUNT("psllq") BY_COUNT("psraw") F(SMALL, "movd %%ecx, %%xmm1; psrad %%xmm1, %%xmm0")
F(EXACT, "pmovmskb %%xmm1, %%eax") F(EXACT, "vpmovmskb %%ymm1, %%eax") F(EXACT, "movmskps %%xmm1, %%eax") F(EXACT, "vmovmskpd %%ymm1, %%eax")
F(0, "vpmaskmovd (%%rdi), %%ymm1, %%ymm0") F(0, "vpcmpgtd %%ymm3, %%ymm3, %%ymm1; vpcmpeqd %%xmm1, %%xmm1, %%xmm1; vmaskmovps %%ymm0, %%ymm1, (%%rdi)")
TWO(0, "addps") TWO(0, "mulpd") TWO(0, "divps") TWO(0, "maxpd") TWO(0, "addsubps") TWO_I(0, "cmpps", 1) ONE(0, "sqrtpd") ONE(0, "roundps $1,")
SCALAR(0, "addsd") SCALAR(0, "mulss") SCALAR(0, "minsd") SCALAR(0, "sqrtsd") SCALAR(0, "cmpsd $2,") SCALAR(0, "roundsd $1,") SCALAR(0, "cvtss2sd") SCALAR(0, "cvtsd2ss")
F(0, "vfmadd213sd %%xmm2, %%xmm1, %%xmm0") F(0, "vfnmsub231ps (%%rdi), %%ymm1, %%ymm0") F(B | E | P, "ucomisd %%xmm1, %%xmm0") F(B | E | P, "vcomiss (%%rdi), %%xmm0")
F(0, "cvtsi2sd %%ecx, %%xmm0") F(0, "vcvtsi2ssq (%%rdi), %%xmm1, %%xmm0") F(0, "cvttsd2si %%xmm1, %%eax") F(0, "cvtss2si (%%rdi), %%rax")
ONE(0, "cvtdq2ps") ONE(0, "cvttps2dq") WIDEN(0, "cvtps2pd") WIDEN(0, "cvtdq2pd") F(0, "cvtpd2ps %%xmm1, %%xmm0") F(0, "vcvttpd2dq %%ymm1, %%xmm0") F(0, "vcvtph2ps %%xmm1, %%ymm0")

F(0, "fldl (%%rdi); fstpt 16(%%rdi)") F(0, "fildl (%%rdi); fld1; fxch; fstps 8(%%rdi); fstpl 16(%%rdi)") F(0, "fldl (%%rdi); fld1; fadd %%st(1), %%st; fstp %%st(1); fistpll 16(%%rdi)")
F(0, "fld1; flds (%%rdi); fmulp; fsqrt; fstpl 8(%%rdi)") F(0, "fld1; fldl (%%rdi); fadd %%st, %%st(1); fstp %%st(0); fsubs 8(%%rdi); fstpl 16(%%rdi)")
F(B | E | P, "fldl (%%rdi); fld1; fucomip %%st(1), %%st; fstp %%st(0)") F(0, "fldl (%%rdi); fld %%st(0); fld1; fpatan; fstpl 8(%%rdi); fstpl 16(%%rdi)") F(0, "fldz; fld1; fcmovb %%st(1), %%st; fstpl (%%rdi); ffreep %%st(0)")

// A form with a mask is exact only while the bits of its lanes are defined.
#define K "%{%%k1%}"
#define MASKED(traits, n, text) Z(traits, text) Z(traits | LANES(n), text K) Z(traits | LANES(n), text K "%{z%}")
#define STORE(traits, n, text) Z(traits | LANES(n) | STORES, text K)
#define COMPARE(traits, n, text) Z(traits, text ", %%k1") Z(traits | LANES(n), text ", %%k1" K)
MASKED(EXACT, 64, "vmovdqu8 (%%rdi), %%zmm0") MASKED(EXACT, 8, "vmovdqa64 %%zmm1, %%zmm0") MASKED(EXACT, 1, "vmovss (%%rdi), %%xmm0") MASKED(0, 1, "vaddsd %%xmm2, %%xmm1, %%xmm0")
MASKED(0, 16, "vpaddd (%%rdi)%{1to16%}, %%zmm1, %%zmm0") MASKED(EXACT, 8, "vpandq %%zmm2, %%zmm1, %%zmm0") MASKED(EXACT, 16, "vpandd (%%rdi)%{1to16%}, %%zmm1, %%zmm0")
MASKED(EXACT, 16, "valignd $3, %%zmm2, %%zmm1, %%zmm0") MASKED(EXACT, 16, "vshufi32x4 $0x9c, %%zmm2, %%zmm1, %%zmm0") MASKED(0, 16, "vpermt2d %%zmm2, %%zmm1, %%zmm0")
MASKED(EXACT, 16, "vpmovdb %%zmm1, %%xmm0") MASKED(EXACT, 2, "vpmovqb %%xmm1, %%xmm0") MASKED(EXACT, 8, "vinserti64x4 $1, %%ymm2, %%zmm1, %%zmm0") MASKED(EXACT, 32, "vpbroadcastw %%ecx, %%zmm0")
MASKED(EXACT, 16, "vpternlogd $0xca, %%zmm2, %%zmm1, %%zmm0") MASKED(EXACT, 4, "vpternlogq $0xe8, (%%rdi), %%ymm1, %%ymm0") MASKED(0, 16, "vfmadd231ps %%zmm2, %%zmm1, %%zmm0")
MASKED(EXACT, 16, "vpcompressd %%zmm1, %%zmm0") MASKED(EXACT, 8, "vexpandpd (%%rdi), %%zmm0") MASKED(0, 16, "vpsrad (%%rdi), %%zmm1, %%zmm0") Z(EXACT | LANES(16), "vpblendmd %%zmm2, %%zmm1, %%zmm0" K)
STORE(EXACT, 64, "vmovdqu8 %%zmm0, (%%rdi)") STORE(EXACT, 4, "vpmovqw %%ymm0, (%%rdi)") STORE(EXACT, 8, "vpcompressq %%zmm0, (%%rdi)")
COMPARE(EXACT, 64, "vpcmpeqb %%zmm2, %%zmm1") COMPARE(EXACT, 16, "vpcmpud $1, (%%rdi), %%zmm1") MASKED(0, 2, "vcvtpd2ps (%%rdi)%{1to2%}, %%xmm0") COMPARE(EXACT, 8, "vpcmpw $5, %%xmm2, %%xmm1") COMPARE(EXACT, 32, "vptestnmb %%ymm1, %%ymm1")
COMPARE(EXACT, 2, "vptestmq %%xmm2, %%xmm1") COMPARE(0, 4, "vcmppd $1, %%ymm2, %%ymm1") Z(EXACT, "vxorps %%xmm3, %%xmm3, %%xmm3; vmovss %%xmm3, %%xmm1, %%xmm1; vcmpss $0, %%xmm3, %%xmm1, %%k1")
Z(EXACT, "kmovd %%k1, %%eax") Z(EXACT, "kmovw %%ecx, %%k2; kunpckwd %%k1, %%k2, %%k1") Z(EXACT, "kmovw %%ecx, %%k1") Z(EXACT, "kshiftlq $7, %%k1, %%k1") Z(E | B, "kortestw %%k1, %%k1") Z(EXACT, "vpmovb2m %%zmm1, %%k1") Z(EXACT, "vpmovm2w %%k1, %%zmm0")

__attribute__((used)) static const int32_t order[16] = {5, 0, -1, 3, 1, 6, 2, 4, -7, -2, 7, -8, -4, -6, -3, -5};
#define ORDER "vmovdqu order(%%rip), %%ymm3;"
#define WHOLE_ORDER "vmovdqu64 order(%%rip), %%zmm3;"
F(EXACT, "vpcmpeqd %%ymm4, %%ymm4, %%ymm4;" ORDER "vpgatherdd %%ymm4, 32(%%rdi,%%ymm3,4), %%ymm0") F(0, ORDER "vgatherdpd %%ymm1, 8(%%rdi,%%xmm3,8), %%ymm0")
F(EXACT, "vpcmpeqd %%ymm4, %%ymm4, %%ymm4; vpmovsxdq order(%%rip), %%xmm3; vgatherqps %%xmm4, (%%rdi,%%xmm3,8), %%xmm0")
Z(EXACT | LANES(16), WHOLE_ORDER "vpgatherdd 32(%%rdi,%%zmm3,4), %%zmm0" K) STORE(EXACT, 16, WHOLE_ORDER "vpscatterdd %%zmm0, 32(%%rdi,%%zmm3,4)") STORE(EXACT, 4, ORDER "vscatterdpd %%ymm1, 8(%%rdi,%%xmm3,8)")

extern const struct form __start_forms[], __stop_forms[];

static uint64_t seed = 1;
static uint64_t draw(uint64_t n) { return ((seed = seed * 6364136223846793005 + 1442695040888963407) >> 33) % n; }

// fill favours the values at which comparisons and carries turn.
static void fill(struct state *s, long traits) {
	uint8_t *bytes = (uint8_t *)s, common = (uint8_t[]){0, 0xff, 0x7f, 0x80}[draw(4)];
	for (size_t i = 0, odds = 1 + 7 * draw(3); i < sizeof *s; i++) bytes[i] = draw(odds) ? common : draw(256);
	if (traits & SMALL) s->rcx &= 31, s->rdx &= 0x1f1f;
}

static int try(const struct form *form) {
	enum { most = 3, size = offsetof(struct state, conditions) + 8 };
	// The first bytes of each input, which most forms use.
	static const int starts[] = {0, 64, 128, 192, 256, 264, 272, 280};
	struct state in, out, first;
	uint8_t undefined[size] = {0}, marked[size], changed[size] = {0};
	int places[most], count = 1 + draw(most), start = 0;
	fill(&in, form->traits);
	for (int i = 0; i < count; i++) {
		start = i && draw(2) ? start : starts[draw(form->traits & AVX512 ? 8 : 7)];
		places[i] = draw(12) ? 8 * start + draw(start >= 256 ? 8 << draw(4) : 32 << draw(form->traits & AVX512 ? 5 : 4)) : 8 * 288;
		undefined[places[i] / 8] |= 1 << places[i] % 8;
	}
	if (form->traits & ODD) in.rcx |= 1 << 30, in.memory[3] |= 64, undefined[267] &= ~64, undefined[3] &= ~64;
	long lanes = form->traits >> 16;
	uint64_t *mask = (uint64_t *)&undefined[offsetof(struct state, k1)], used = lanes ? -1UL >> (64 - lanes) : 0;
	if (form->traits & STORES) *mask &= ~used; // or else there is a report
	out = in;
	(void)VALGRIND_SET_VBITS(&out, undefined, size);
	form->run(&out);
	if (VALGRIND_GET_VBITS(&out, marked, size) != 1) return puts("definedness is not tracked");
	for (int choice = 0; choice < 1 << count; choice++) {
		out = in;
		for (int i = 0; i < count; i++) ((uint8_t *)&out)[places[i] / 8] ^= (choice >> i & 1) << places[i] % 8 & undefined[places[i] / 8];
		form->run(&out);
		if (choice == 0) first = out;
		for (int i = 0; i < size; i++) changed[i] |= ((uint8_t *)&out)[i] ^ ((uint8_t *)&first)[i];
	}
	for (int i = 0; i < size; i++) {
		int condition = i < 288 ? 0 : 1 << (i - 288);
		if (condition && !(form->traits & condition)) continue;
		// No compiler relies on the upper half that an SSE instruction keeps. The shadow cannot hold the pattern 0xdf.
		if (i >= 64 && i < 256 && i % 64 >= 16 && form->text[0] != 'v') continue;
		if (marked[i] == 0x9f) marked[i] |= changed[i] & 0x40;
		int isExact = form->traits & EXACT && !(*mask & used) && (!condition || condition & (B | E | L | LE | BE) && !strncmp(form->text, "cmp", 3));
		if (changed[i] & ~marked[i] || isExact && marked[i] & ~changed[i])
			return printf("%s: byte %d changes in %#x and is marked %#x, with bit %d of %d undefined\n", form->text, i, changed[i], marked[i], places[0], count);
	}
	return 0;
}

int main(void) {
	int tested = 0;
	for (const struct form *form = __start_forms; form < __stop_forms; form++) {
		if (form->traits & AVX512 && !(__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))) continue;
		for (int trial = 0; trial < 150 && !try(form); trial++) {}
		tested++;
	}
	printf("%s\n", tested > 500 ? "done" : "too few forms");
}
