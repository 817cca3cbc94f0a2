#include "../programs/cases.h"

// Each case checks a block in a function that also holds a rare instruction, which need not run.
static volatile int never;
#define BESIDE(name, instruction)                                \
	static void name(void) {                                     \
		volatile char *block = calloc(8, 1);                     \
		if (never) __asm__ volatile(instruction : : : "memory"); \
		block[7 + slip] = 1;                                     \
	}
BESIDE(elision, "xacquire lock btcq $1, (%%rdi); xrelease lock xaddl %%eax, (%%rdi); xrelease movb $0, (%%rdi)")
BESIDE(short_environment, "fnstenvs (%%rdi); fldenvs (%%rdi); fnsaves (%%rdi); frstors (%%rdi)")
BESIDE(ignored_bits, ".byte 0xc4, 0xe1, 0xf9, 0xef, 0xc0, 0xc5, 0xfe, 0x58, 0xc0")
BESIDE(second_encodings, ".byte 0xf6, 0xc8, 1, 0xd1, 0xf0, 0x0f, 0xae, 0xf1, 0xdc, 0xd1")
BESIDE(extensions, "pfadd (%%rdi), %%mm0; femms; xstore; clzero; tilerelease; vmcall")

// A bit instruction needs only the byte that holds its bit.
#define BIT(name, instruction, offset, constraint, last)                                          \
	static void name(void) {                                                                      \
		char *map = calloc(13, 1);                                                                \
		if (slip) __asm__ volatile(instruction : : "r"(map + offset), constraint(last + 1L) : "memory", "cc"); \
		__asm__ volatile(instruction : : "r"(map + offset), constraint(last + 0L) : "memory", "cc");           \
		printf("%d\n", map[12]);                                                                  \
	}
BIT(set_by_register, "btsq %1, (%0)", 0, "r", 103)
BIT(test_by_register, "btq %1, (%0)", 0, "r", 103)
BIT(clear_backwards, "btrl %k1, (%0)", 20, "r", -57)
BIT(flip_by_word, "btcw %w1, (%0)", 0, "r", 103)
BIT(set_by_immediate, "lock btsq %1, (%0)", 8, "i", 39)
BIT(test_by_immediate, "btq %1, (%0)", 8, "i", 39)
BIT(flip_by_wrapped_immediate, "btcl %1, (%0)", 12, "i", 64 + 7)

MAIN(CASE(elision), CASE(short_environment), CASE(ignored_bits), CASE(second_encodings), CASE(extensions),
     CASE(set_by_register), CASE(test_by_register), CASE(clear_backwards), CASE(flip_by_word),
     CASE(set_by_immediate), CASE(test_by_immediate), CASE(flip_by_wrapped_immediate))
