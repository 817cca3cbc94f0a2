// Shapes of code that rewriters get wrong.
#include "cases.h"
#include <immintrin.h>
#include <signal.h>
#include <sys/mman.h>

long table_sum(const long *cells, long i);
void bump(int *cell, int locked);
int tiny0(void), tiny1(const char *), tiny2(const char *), tiny3(const char *);
asm(".text\n"
    ".globl table_sum; .type table_sum, @function\n"
    "table_sum: .cfi_startproc\n"
    "	lea 1f(%rip), %rax; mov 8(%rax), %rax; add 1f(%rip), %rax; jmp 2f\n"
    "1:	.quad 0x050f9090c3e8e9ff, 0x0f0b48e9\n"
    "2:	add (%rdi,%rsi,8), %rax; ret\n"
    "	.cfi_endproc; .size table_sum, .-table_sum\n"
    ".globl bump; .type bump, @function\n"
    "bump: .cfi_startproc\n"
    "	test %esi, %esi; je 1f; lock\n"
    "1:	incl (%rdi); ret\n"
    "	.cfi_endproc; .size bump, .-bump\n"
    ".macro tiny name, code:vararg\n"
    ".globl \\name; .type \\name, @function\n"
    "\\name: .cfi_startproc; \\code; ret; .cfi_endproc; .size \\name, .-\\name\n"
    ".endm\n"
    "tiny tiny0, xor %eax, %eax\n"
    "tiny tiny1, mov (%rdi), %eax\n"
    "tiny tiny2, movzbl (%rdi), %eax\n"
    "tiny tiny3, movzbl 1(%rdi), %eax\n");

// A switch whose index the compiler has worked out.
long first_case(const long *cells, long i);
asm(".globl first_case; .type first_case, @function\n"
    "first_case: .cfi_startproc; jmp *2f(%rip)\n"
    "1:	xor %eax, %eax; add (%rdi,%rsi,8), %rax; ret\n"
    "	.cfi_endproc; .size first_case, .-first_case\n"
#ifdef __PIE__
    ".section .data.rel.ro\n"
#else
    ".section .rodata\n"
#endif
    ".balign 8; 2: .quad 1b; .text");

// A table of a form that no compiler writes, with the flags and every borrowed register in use.
long short_offsets(const long *cells, long i, long way);
asm(".globl short_offsets; .type short_offsets, @function\n"
    "short_offsets: .cfi_startproc; 0: lea 3f(%rip), %rax; movzwl (%rax,%rdx,2), %eax; lea 0b(%rip), %rcx; add %rcx, %rax\n"
    "	mov %rax, -8(%rsp); mov %rsi, %rcx; mov $5, %eax; cmp $2, %edx; jmp *-8(%rsp)\n"
    "1:	ret\n"
    "2:	adc (%rdi,%rcx,8), %rax; add %rdx, %rax; ret\n"
    "	.cfi_endproc; .size short_offsets, .-short_offsets\n"
    ".section .rodata; 3: .short 1b - 0b, 2b - 0b; .text");

static void unknown_table(void) { printf("%ld\n", short_offsets(calloc(3, 8), 0, 0) * short_offsets(calloc(3, 8), 2 + slip, 1)); }
// A loop that starts two bytes into its function, with no padding within a short jump's reach.
int early_loop(const char *bytes, long count);
asm(".globl early_loop; .type early_loop, @function; .fill 130, 1, 0x06\n"
    "early_loop: .cfi_startproc; xor %eax, %eax\n"
    "1:	add -1(%rdi,%rsi), %al; dec %rsi; jnz 1b; ret\n"
    "	.cfi_endproc; .size early_loop, .-early_loop; .fill 130, 1, 0x06");

static void cramped_entry(void) {
	int (*volatile sum)(const char *, long) = early_loop;
	printf("%d\n", sum(strdup("abc"), 4 + slip));
}

static void known_index(void) { printf("%ld\n", first_case(calloc(3, 8), 2 + slip)); }
// Compilers write such loads on paths that never run.
static void wide_address(void) {
	volatile char *block = malloc(5);
	if (getenv("NEVER")) asm volatile("movabs 0x7fffffff8, %%rax" ::: "rax");
	block[4 + slip] = 1;
}

static void data_in_text(void) { printf("%lx\n", table_sum(calloc(3, 8), 2 + slip)); }
static void with_lock(void) { int *p = calloc(3, 4); bump(p + 2 + slip, 1), printf("%d\n", p[2]); }
static void past_lock(void) { int *p = calloc(3, 4); bump(p + 2 + slip, 0), printf("%d\n", p[2]); }

static void tiny_functions(void) {
	int (*volatile zero)(void) = tiny0, (*volatile get[])(const char *) = {tiny1, tiny2, tiny3};
	char *s = strdup("tiny");
	printf("%d %d %d %d\n", zero(), get[0](s), get[1](s + 4 + slip), get[2](s));
}

static OPAQUE int interpret(const unsigned char *code, int *cells) {
	static const void *const labels[] = {&&add, &&next, &&stop};
	int sum = 0;
	goto *labels[*code++];
add:
	sum += ++*cells;
	goto *labels[*code++];
next:
	cells++;
	goto *labels[*code++];
stop:
	return sum;
}

static OPAQUE int interpret_relative(const unsigned char *code, int *cells) {
	static const int offsets[] = {0, &&next - &&add, &&stop - &&add};
	int sum = 0;
	goto *(&&add + offsets[*code++]);
add:
	sum += ++*cells;
	goto *(&&add + offsets[*code++]);
next:
	cells++;
	goto *(&&add + offsets[*code++]);
stop:
	return sum;
}

// Threaded code keeps the labels' addresses in the heap.
static OPAQUE int interpret_threaded(const unsigned char *code, int *cells) {
	void *labels[] = {&&add, &&next, &&stop}, **thread = malloc(6 * sizeof *thread);
	int sum = 0;
	for (int i = 0; i < 6; i++) thread[i] = labels[code[i]];
	goto **thread++;
add:
	sum += ++*cells;
	goto **thread++;
next:
	cells++;
	goto **thread++;
stop:
	return sum;
}

static void compute(int (*how)(const unsigned char *, int *)) {
	unsigned char code[] = {0, 0, 1, slip, 0, 2};
	printf("%d\n", how(code, calloc(2, sizeof(int))));
}
static void computed_goto(void) { compute(interpret); }
static void relative_goto(void) { compute(interpret_relative); }
static void threaded_goto(void) { compute(interpret_threaded); }

static int last(const char *s, int n) { return s[n - 1]; }
static void *choose(void) { return last; }
int chosen(const char *, int) __attribute__((ifunc("choose")));
static void ifunc(void) { printf("%d\n", chosen(strdup("four"), 5 + slip)); }

__attribute__((target("avx2"))) static void masked(void) {
	int *cells = calloc(5, sizeof *cells);
	__m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(5 + slip), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
	_mm256_maskstore_epi32(cells, mask, _mm256_add_epi32(_mm256_maskload_epi32(cells, mask), mask));
	printf("%d\n", cells[4]);
}

// Lanes that are left out may lie in a page that faults, even while no handler can run.
__attribute__((target("avx2"))) static void masked_at_edge(void) {
	int *page = mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *cells = calloc(8, sizeof *cells);
	sigset_t all;
	mprotect(page + 1024, 4096, PROT_NONE), sigfillset(&all), sigprocmask(SIG_BLOCK, &all, NULL);
	for (volatile int left = 8; left >= 0; left--) {
		__m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(left), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
		_mm256_maskstore_epi32(cells + slip, mask, _mm256_maskload_epi32(page + 1024 - left, mask));
	}
	printf("%d\n", cells[7]);
}

__attribute__((target("avx2"))) static void gathered(void) {
	int *cells = calloc(5, sizeof *cells);
	__m256i at = _mm256_setr_epi32(0, 4, 2, 4 + slip, 1, 5, 6, 7), mask = _mm256_setr_epi32(-1, -1, -1, -1, -1, 0, 0, 0);
	printf("%d\n", _mm256_extract_epi32(_mm256_mask_i32gather_epi32(at, cells, at, mask, 4), 6));
}

MAIN(CASE(data_in_text), CASE(known_index), CASE(unknown_table), CASE(cramped_entry), CASE(wide_address),
     CASE(with_lock), CASE(past_lock), CASE(tiny_functions), CASE(computed_goto),
     CASE(relative_goto), CASE(threaded_goto), CASE(ifunc), CASE(masked), CASE(masked_at_edge), CASE(gathered))
