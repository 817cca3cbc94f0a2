// Correct code that looks as if it left its variables.
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline))

static volatile long unknown;
static unsigned long sum;
static KEEP long hidden(long n) { unknown = n; return unknown; }
static KEEP void fill(void *p, size_t n) { memset(p, 1, hidden(n)); }
static KEEP void walk(const void *p, size_t n) { for (const unsigned char *c = p; n--;) sum += *c++; }

// Constants that are folded into an index lead to the start of a neighbour, or to a scalar.
int first[20], second[20], between, third[26];
static KEEP void folded(long i, int letter) {
	int a[20], b[20], counts[26];
	long word = hidden(7);
	fill(a, sizeof a), fill(b, sizeof b), fill(counts, sizeof counts), fill(&word, sizeof word);
	sum += a[i - 20] + b[i - 20] + first[i - 20] + second[i - 20] + counts[letter - 'a'] + third[letter - 'a'] + between;
	sum += a[-i + 39] + b[20 - i + 19] + *(a + 20 - (i - 19)) + *(second + 20 - (i - 19)) + *(first + 20 - (i - 19));
	long negative = hidden(19 - i);
	sum += a[negative + 20] + b[negative + 20] + first[negative + 20] + second[negative + 20];
	switch (b[i - 20] + a[i - 20]) { case 1: sum++; break; case 5: sum--; break; }
	sum += ((unsigned char *)&word)[hidden(i % 8 + 1) - 1];
	for (long j = 0; j < i - 19; j++) if (j > 0) sum += a[j - 1] + b[j - 1];
}

// A pointer to the end of one array may be the start of the next.
static KEEP void backwards(int *end, long n) { for (long i = 1; i <= n; i++) sum += end[-i]; while (n--) sum += *--end; }
static KEEP long last(const int *end, long i) { return end[i]; }
static KEEP void either(int which, long n) {
	int a[8], b[16], one = 1;
	fill(a, sizeof a), fill(b, sizeof b);
	backwards(a + 8, 8), backwards(b + 16, 16), backwards(&one + 1, 1), backwards(first + 20, 20);
	sum += last(a + 8, hidden(-1)) + last(b + 16, hidden(-16)) + last(&one + 1, hidden(-1));
	int *p = which == 0 ? a : which == 1 ? b : &one;
	for (long i = 0; i < n; i++) sum += p[i];
	for (int *q = a, round = 0; round < 2; round++, q = b) for (int i = 0; i < 8 + 8 * round; i++) sum += *q++;
}

// Variables and temporaries of different lifetimes share a slot.
struct result { char bytes[44]; };
static KEEP struct result make(void) { struct result r; fill(&r, sizeof r); return r; }
static KEEP void take(struct result r, long i) { sum += r.bytes[i - 100]; walk(&r, sizeof r); }
static KEEP void shared(long n) {
	char late[36];
	sum += make().bytes[n];
	take(make(), 143);
	{ char small[40]; fill(small, sizeof small); walk(small, sizeof small); }
	{ char large[200]; fill(large, sizeof large); sum += large[n + 150]; }
	{ walk((int[100]){1, 2}, 400); }
	fill(late, sizeof late);
}

static KEEP void dynamic(long n) {
	char fixed[24];
	char *a = alloca(n), *b = alloca(10), *rounded = alloca((n + 15) & -16);
	fill(fixed, sizeof fixed), fill(a, n), fill(b, 10), fill(rounded, (n + 15) & -16);
	for (long size = n; size > 0; size /= 2) {
		long double wide[size];
		char narrow[size];
		fill(wide, sizeof wide), fill(narrow, sizeof narrow), fill(narrow + size / 2, size - size / 2);
		sum += narrow[size - 1] + a[n - 1] + snprintf(narrow, size, "%ld%ld%ld%ld%ld%ld", n, n, n, n, n, n);
	}
}

// The arguments of a call take the place of a block that has ended.
static KEEP void pushed(long n) {
	struct result r = make();
	{ char block[n]; fill(block, n); }
	take(r, 143);
}

// An array that is indexed from 1, as in code translated from Fortran, seems to start in the variable before.
static KEEP void vector(double *x, long n) { --x; for (long i = 1; i <= n; i++) x[i] = i; }
static KEEP void matrix(double *x, long n) { x -= 1 + n; for (long j = 1; j <= n; j++) for (long i = 1; i <= n; i++) x[i + j * n] = i; }
static KEEP void element(double *x, long i) { x[i] = 1; }
static KEEP void fromOne(void) {
	double s, a[4], t, m[9], b[4], u;
	vector(&s, hidden(1)), vector(&t, hidden(1)), vector(&u, hidden(1)), vector(a, hidden(4)), vector(b, hidden(4)), matrix(m, hidden(3));
	element(a - 1, hidden(1)), element(b - 1, hidden(1)), element(m - 1, hidden(9)), element(&s - 1, hidden(1)), element(&t - 1, hidden(1));
}

// An interpreter addresses all memory from one base.
static KEEP void fromBase(char *memory) {
	int own[10];
	fill(own, sizeof own);
	for (long i = 0; i < 3; i++) sum += memory[hidden((uintptr_t)(i == 0 ? own : i == 1 ? first : second))];
}

// An unwinder stores the address of a handler over a return address, its own included.
static KEEP void redirect(long offset) {
	void **slot = (void **)((char *)__builtin_frame_address(0) + offset) + 1;
	char own[20];
	fill(own, sizeof own);
	*slot = (void *)hidden((long)*slot);
}

static KEEP void aligned(long n) {
	_Alignas(64) char a[100];
	char b[30];
	fill(a, sizeof a), fill(b, sizeof b);
	sum += a[n + 70] + b[n];
}

static KEEP long variadic(int n, ...) {
	va_list list;
	long total = 0;
	va_start(list, n);
	while (n--) total += va_arg(list, long);
	va_end(list);
	return total;
}

// A linker set, a flexible array with an initialiser, and strings that share their tails.
__attribute__((section("trap_set"), used)) static const int member1 = 1, member2 = 2, member3 = 3;
extern const int __start_trap_set[], __stop_trap_set[];
struct flexible { int n; int items[]; } flexible = {3, {1, 2, 3}};
extern char __data_start[], _end[];
static KEEP void linked(void) {
	for (const int *p = __start_trap_set; p < __stop_trap_set; p++) sum += *p;
	walk(__start_trap_set, 12);
	for (long i = 0; i < hidden(3); i++) sum += flexible.items[i];
	sum += strlen("the whole string" + hidden(0)) + strlen("string" + hidden(0));
	free(memcpy(malloc(_end - __data_start), __data_start, hidden(_end - __data_start)));
}

// A conservative collector scans the stack, and a continuation copies it.
static char *base;
static KEEP void scan(void **from, void **to) {
	for (void **p = from; p < to; p++) unknown += *p != 0;
	for (long i = 0; i < to - from; i++) unknown += from[i] != 0;
}
static KEEP void collect(void) {
	jmp_buf registers;
	void *marker = 0;
	setjmp(registers);
	scan((void **)registers, (void **)base), scan(&marker, (void **)base);
	for (void **p = &marker; p < (void **)base; p++) unknown += *p != 0;
	size_t size = base - (char *)&marker;
	static char *copy;
	copy = memcpy(malloc(size), &marker, hidden(size));
	memcpy(&marker, copy, hidden(size));
	free(copy);
}

// A coroutine and a signal's handler run on stacks that are variables, and use the frames below.
static ucontext_t home, fiber;
static char *lent;
static void borrow(void) { char own[50]; fill(own, sizeof own), fill(lent, 64), walk(lent, 64); }
static void handle(int signal) { borrow(); }
static KEEP void lend(void) { char mine[64]; lent = mine; swapcontext(&home, &fiber); raise(SIGUSR1); }
static void *work(void *theirs) { char own[30]; fill(own, sizeof own), fill(theirs, 40); return 0; }
static KEEP void stacks(void) {
	char stack[32768], alternate[32768], forThread[40];
	pthread_t thread;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}, fiber.uc_link = &home;
	makecontext(&fiber, borrow, 0);
	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, 0);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
	lend();
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, 0);
	pthread_create(&thread, 0, work, forThread), pthread_join(thread, 0);
}

#ifndef __clang__
static KEEP void nested(long n) {
	int a[4], b[12];
	KEEP void inner(long i) { a[i % 4] = b[i] = 1; }
	for (long i = 0; i < n; i++) inner(i);
	walk(a, sizeof a), walk(b, sizeof b);
}
#else
static void nested(long n) {}
#endif

int main(void) {
	void *marker;
	base = (char *)&marker;
	for (long i = 20; i < 40; i++) folded(hidden(i), 'a' + hidden(i - 14));
	either(hidden(0), hidden(8)), either(hidden(1), hidden(16)), either(hidden(2), hidden(1));
	shared(hidden(43)), aligned(hidden(29)), linked(), collect(), stacks(), nested(hidden(12));
	for (long n = 70; n > 0; n -= 3) dynamic(hidden(n)), pushed(hidden(n));
	fromOne(), fromBase((char *)hidden(0)), redirect(hidden(0));
	printf("%lu %ld\n", sum, variadic(9, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L));
}
