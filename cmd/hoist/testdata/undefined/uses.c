// Uses of uninitialised values, and correct code that handles some.
#define _GNU_SOURCE
#include "../heap/cases.h"
#include <alloca.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#define UNDEFINED "use-of-uninitialized-value"
#define OPAQUE __attribute__((noinline)) static

static volatile int sink;
OPAQUE void note(void) { sink++; }
#define DECIDE(condition) ({ if (condition) note(); KEEP(0); })
#define FRESH(type, count) ((type *)HIDE(malloc(HIDE((count) * sizeof(type)))))
OPAQUE void escape(void *p) { KEEP(p); }
static int null(void) { return open("/dev/null", O_WRONLY); }

CASE(heap_branch, UNDEFINED) { DECIDE(FRESH(int, 4)[2] == 7); }
CASE(heap_written, OK) { int *p = FRESH(int, 4); p[2] = 1, KEEP(p); DECIDE(p[2] == 7); }
CASE(heap_neighbour, UNDEFINED) { char *p = FRESH(char, 9); p[7] = 1, KEEP(p); DECIDE(p[8] == 7); }
CASE(heap_zeroed, OK) { free(FRESH(int, 4)); DECIDE(((int *)HIDE(calloc(4, 4)))[2]); }
CASE(heap_medium, UNDEFINED) { DECIDE(FRESH(char, 50000)[49999]); }
CASE(heap_huge, UNDEFINED) { DECIDE(FRESH(char, 300 << 20)[200 << 20]); }
CASE(heap_huge_zeroed, OK) { free(FRESH(char, 9 << 20)); DECIDE(((char *)HIDE(calloc(9 << 20, 1)))[5 << 20]); }
CASE(heap_aligned, UNDEFINED) { char *p; if (!posix_memalign((void **)&p, 256, 30)) DECIDE(HIDE(p)[3]); }
CASE(realloc_tail, UNDEFINED) { DECIDE(((char *)HIDE(realloc(block(10), 20)))[10]); }
CASE(realloc_head, OK) { DECIDE(((char *)HIDE(realloc(block(10), 20)))[9]); }
CASE(realloc_keeps, UNDEFINED) { DECIDE(((char *)HIDE(realloc(FRESH(char, 10), 2000)))[9]); }
CASE(realloc_large, OK) { char *p = block(1 << 20); for (int i = 2; i < 12; i++) p = realloc(p, i << 20); DECIDE(HIDE(p)[12345]); }

CASE(stack_scalar, UNDEFINED) { int x, y, z; escape(&x), escape(&y), escape(&z); DECIDE(y); }
CASE(stack_array, UNDEFINED) { int a[100]; a[3] = 1, escape(a); DECIDE(a[HIDE(70)]); }
CASE(stack_large, UNDEFINED) { char a[100000]; escape(a); DECIDE(a[HIDE(7000)]); }
CASE(stack_aligned, UNDEFINED) { _Alignas(64) int a[20]; escape(a); DECIDE(a[19]); }
OPAQUE int leaf(int i) { volatile int a[8]; a[1] = 1; return a[i]; }
CASE(stack_leaf, UNDEFINED) { DECIDE(leaf(HIDE(2))); }
CASE(stack_leaf_written, OK) { DECIDE(leaf(HIDE(1))); }
OPAQUE void frame(int sets) { int x[6]; if (sets) x[1] = 1; escape(x); DECIDE(x[1]); }
CASE(stack_reused, UNDEFINED) { frame(HIDE(1)), frame(HIDE(0)); KEEP(0); }
CASE(stack_alloca, UNDEFINED) { char *p = alloca(HIDE(100)); DECIDE(HIDE(p)[50]); }
CASE(stack_vla, UNDEFINED) { for (int n = HIDE(100), round = 0; round < 2; round++, note()) { int a[n]; if (!round) a[4] = 1; escape(a); DECIDE(a[4]); } }

CASE(as_index, UNDEFINED) { static char table[256]; sink = HIDE(&table[0])[*FRESH(unsigned char, 1)]; }
OPAQUE void twin(void) { sink--; }
CASE(as_target, UNDEFINED) { void (*f)(void) = twin; (void)VALGRIND_MAKE_MEM_UNDEFINED(&f, sizeof f); f(); KEEP(0); }
CASE(as_size, UNDEFINED) { KEEP(malloc(*FRESH(unsigned char, 1))); }
CASE(as_argument, UNDEFINED) { lseek(null(), *FRESH(int, 1), SEEK_SET); }
CASE(as_status, UNDEFINED) { _exit(*FRESH(int, 1) & 1); }
CASE(as_buffer, UNDEFINED) { char *p = FRESH(char, 9); memset(p, 1, 8); write(null(), p, 9); }
CASE(as_vector, UNDEFINED) { writev(null(), (struct iovec[]){{"a", 1}, {FRESH(char, 3), 3}}, 2); }
CASE(as_field, UNDEFINED) { struct pollfd *p = FRESH(struct pollfd, 2); p[0].fd = p[0].events = p[1].events = 0; poll(p, 2, 0); }
CASE(as_fields_set, OK) { struct pollfd *p = FRESH(struct pollfd, 1); p->fd = p->events = 0; poll(p, 1, 0); DECIDE(p->revents); }
CASE(as_path, UNDEFINED) { char *p = FRESH(char, 3); p[0] = 'a', p[2] = 0; access(p, 0); }
CASE(as_printed, UNDEFINED) { fprintf(fopen("/dev/null", "w"), "%d", *FRESH(int, 1)); }
CASE(as_printed_real, UNDEFINED) { fprintf(fopen("/dev/null", "w"), "%f", *FRESH(double, 1)); }

CASE(only_computed, OK) { int *p = FRESH(int, 3); p[0] = p[1] * 3 + p[2], KEEP(p); }
CASE(computed, UNDEFINED) { int *p = FRESH(int, 2); p[0] = p[1] * 3 + 1, KEEP(p); DECIDE(p[0] > 5); }
CASE(masked_out, OK) { int *p = FRESH(int, 1); *p = *p << 4 | 3, KEEP(p); DECIDE((*p & 15) == 3); }
struct bits { unsigned a : 3, b : 2, c : 1; };
CASE(field_set, OK) { struct bits *p = FRESH(struct bits, 1); p->a = HIDE(2), KEEP(p); DECIDE(p->a == 2); }
CASE(field_unset, UNDEFINED) { struct bits *p = FRESH(struct bits, 1); p->a = 2, p->b = 1, KEEP(p); DECIDE(p->c); }
CASE(one_bit_unset, UNDEFINED) { struct bits *p = FRESH(struct bits, 1); DECIDE(p->c); }
CASE(real, UNDEFINED) { DECIDE(*FRESH(double, 1) * 2 > 1); }
CASE(converted, UNDEFINED) { DECIDE((int)(*FRESH(float, 1) + 1) == 9); }
CASE(extended, UNDEFINED) { DECIDE(*FRESH(long double, 1) * 2 > 1); }
CASE(summed, UNDEFINED) { int *p = FRESH(int, 64), sum = 0; memset(p, 1, 63 * 4), KEEP(p); for (int i = 0; i < 64; i++) sum += p[i]; DECIDE(sum == 3); }

struct padded { char tag; long value; int more; };
OPAQUE struct padded *copied(void) { struct padded a, *b = FRESH(struct padded, 1); a.tag = 1, a.value = 2, escape(&a); *b = a; return b; }
CASE(copy_padding, OK) { struct padded *p = copied(); DECIDE(p->tag + p->value == 3); }
CASE(copy_unset, UNDEFINED) { DECIDE(copied()->more); }
struct pair { int set, unset; };
OPAQUE struct pair half(void) { struct pair *p = FRESH(struct pair, 1); p->set = 1; return *HIDE(p); }
OPAQUE int pick(struct pair p, int second) { return second ? p.unset : p.set; }
CASE(by_value_set, OK) { DECIDE(pick(half(), HIDE(0))); }
CASE(by_value_unset, UNDEFINED) { DECIDE(pick(half(), HIDE(1))); }
OPAQUE void seventh(int a, int b, int c, int d, int e, int f, int g) { DECIDE(a + b + c + d + e + f), DECIDE(g); }
CASE(across_calls, UNDEFINED) { int x = *FRESH(int, 1); note(), getpid(), note(); DECIDE(x); }
CASE(through_pointer, UNDEFINED) { int (*f)(struct pair, int) = HIDE(&pick); DECIDE(f(half(), 1)); }
CASE(through_library, UNDEFINED) { double (*f)(double) = HIDE(&floor); DECIDE(f(*FRESH(double, 1)) > 1); }
static __thread int local;
CASE(through_tls, UNDEFINED) { local = *FRESH(int, 1), KEEP(&local); DECIDE(local); }
CASE(tls_overwritten, OK) { local = *FRESH(int, 1), KEEP(0); local = 1; DECIDE(*HIDE(&local)); }
CASE(memcpy_moves, UNDEFINED) { char *p = block(300); memcpy(p + 1, FRESH(char, 299), HIDE(299)); DECIDE(HIDE(p)[299]); }
CASE(memcpy_defines, OK) { char *p = FRESH(char, 300); memcpy(p, block(300), HIDE(300)); DECIDE(HIDE(p)[299]); }
CASE(memmove_overlaps, UNDEFINED) { char *p = FRESH(char, 64); memset(p + 1, 0, 63), memmove(p + 5, p, HIDE(40)); DECIDE(HIDE(p)[5]); }
CASE(memset_defines, OK) { char *p = FRESH(char, 9000); memset(p, 1, HIDE(9000)); DECIDE(HIDE(p)[8999]); }
static char *short_text(void) { return strcpy(FRESH(char, 100), HIDE("text")); }
CASE(string_tail, OK) { char *p = short_text(); DECIDE(strlen(p) + strcmp(p, short_text()) + !strchr(p, 'z') + !strstr(p, HIDE("zz")) + strncmp(p, HIDE("text"), 50)); }
CASE(string_unended, UNDEFINED) { char *p = FRESH(char, 10); p[0] = 'a', p[9] = 0; sink = strlen(HIDE(p)); }
CASE(string_long, UNDEFINED) { char *p = FRESH(char, 200); memset(p, 'a', 150), p[199] = 0; sink = strlen(HIDE(p)); }
CASE(memcmp_unset, UNDEFINED) { char *p = FRESH(char, 10); memset(p, 'a', 9); DECIDE(memcmp(p, block(10), HIDE(10))); }
CASE(memcmp_settled, OK) { char *p = FRESH(char, 10); p[0] = 'b'; DECIDE(memcmp(HIDE(p), block(10), HIDE(10))); }

static char *piped(void) { int ends[2]; char *p = FRESH(char, 10); pipe(ends), write(ends[1], "\xbe\xdf\xbe", 3), read(ends[0], p, 10); return p; }
CASE(read_defines, OK) { char *p = piped(); DECIDE(p[0] + p[1] + p[2]); }
CASE(read_is_short, UNDEFINED) { DECIDE(piped()[3]); }
CASE(stat_defines, OK) { struct stat s; struct timespec t; stat("/", &s), clock_gettime(CLOCK_MONOTONIC, &t); DECIDE(s.st_size + t.tv_nsec); }
CASE(stat_fails, UNDEFINED) { struct stat s; stat("/nonexistent", &s); DECIDE(s.st_size); }
CASE(any_call_defines, OK) { char *p = FRESH(char, 4000); syscall(SYS_getrandom, p, 4000, 0); for (int i = 0; i < 4000; i++) DECIDE(p[i] == 1); }
CASE(mapped_anew, OK) { int *p = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); *p = *FRESH(int, 1) + 1, KEEP(p); mmap(p, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); DECIDE(*p); }

static void *decides(void *p) { DECIDE(*(int *)p); return 0; }
static void *sets(void *p) { return *(int *)p = 1, p; }
static void in_thread(void *(*f)(void *), void *p) { pthread_t id; pthread_create(&id, 0, f, p), pthread_join(id, 0); }
CASE(other_thread, UNDEFINED) { int x; in_thread(decides, &x); }
CASE(other_thread_sets, OK) { int x; in_thread(sets, &x); DECIDE(x); }
OPAQUE void litter(void) { int a[2000], x = *FRESH(int, 1); for (int i = 0; i < 2000; i++) a[i] = x + i; escape(a); }
static void inspects(int signal, siginfo_t *info, void *context) { DECIDE(signal + info->si_pid + ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]); }
static void handle(void) { sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = inspects, .sa_flags = SA_SIGINFO}, 0); }
CASE(signal_frame, OK) { handle(), litter(), raise(SIGUSR1); }
CASE(across_signal, UNDEFINED) {
	long call = SYS_kill, pid = (handle(), getpid()), x = *FRESH(long, 1);
	__asm__ volatile("syscall" : "+a"(call), "+b"(x) : "D"(pid), "S"(SIGUSR1) : "rcx", "r11", "memory");
	DECIDE(x);
}
static jmp_buf back;
OPAQUE void jumps(void) { litter(), longjmp(back, 1); }
CASE(after_longjmp, OK) { if (!setjmp(back)) jumps(); seventh(1, 2, 3, 4, 5, 6, HIDE(7)); fprintf(fopen("/dev/null", "w"), "%d %f", 1, 2.); }
CASE(generated_code, OK) {
	int *p = FRESH(int, 2);
	void (*store)(int *) = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "\xc7\x07\xbe\x00\xdf\x00\xc3", 7);
	p[1] = p[0] + 1, store(p), store(p + 1);
	DECIDE(p[0] + p[1]);
}
CASE(generated_code_writes_fill, OK) {
	char *p = FRESH(char, 9000) + 8000;
	void (*store)(char *, long) = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "\x48\x89\x37\xc3", 4);
	store(p, 0xbebebebebebebebe);
	DECIDE(*p);
}
CASE(request_defines, OK) { int *p = FRESH(int, 1); (void)VALGRIND_MAKE_MEM_DEFINED(p, 4); DECIDE(*p); }
CASE(request_checks, UNDEFINED) { (void)VALGRIND_CHECK_MEM_IS_DEFINED(FRESH(int, 1), 4); }
CASE(request_allocates, UNDEFINED) { static char pool[64]; VALGRIND_MALLOCLIKE_BLOCK(pool, 8, 0, 0); DECIDE(HIDE(&pool[0])[1]); }
CASE(limits_are_the_programs, OK) {
	for (int i = 0; i < 2; i++) {
		struct rlimit set = {1 << 30, 1L << 31}, got;
		if (setrlimit(i ? RLIMIT_AS : RLIMIT_DATA, &set) || getrlimit(i ? RLIMIT_AS : RLIMIT_DATA, &got) || memcmp(&set, &got, sizeof got)) abort();
	}
	KEEP(block(20 << 20));
}
CASE(gathered_value, UNDEFINED) {
	int got;
	__asm__ volatile("vpxor %%xmm1, %%xmm1, %%xmm1; vpcmpeqd %%xmm2, %%xmm2, %%xmm2; vpgatherdd %%xmm2, (%1,%%xmm1,4), %%xmm0; vmovd %%xmm0, %0" : "=r"(got) : "r"(FRESH(int, 4)) : "xmm0", "xmm1", "xmm2", "memory");
	DECIDE(got);
}
CASE(mask_of_store, UNDEFINED) { __asm__ volatile("vmovdqu (%0), %%xmm0; vpmaskmovd %%xmm0, %%xmm0, (%0)" : : "r"(FRESH(int, 4)) : "xmm0", "memory"); }
CASE(other_checks_stay, OVERFLOW) { int *p = FRESH(int, 2); p[HIDE(2)] = p[0] + 1, KEEP(p); }

// Valgrind reports these two, which optimisers make of correct code.
CASE(settled_order, "ok, unlike Valgrind") {
	char *p = FRESH(char, 2);
	p[1] = 0;
	__asm__ volatile("movzwl (%0), %%eax; cmp $0x100, %%ax; jb 1f; nop; 1:" : : "r"(p) : "rax", "memory");
}
__asm__(".text; .p2align 4; .type is_five, @function; is_five: .cfi_startproc\n"
        "cmpl $5, (%rdi); jne 1f; cmpb $0, 4(%rdi); je 1f; mov $1, %eax; ret; 1: xor %eax, %eax; ret; .cfi_endproc; .size is_five, .-is_five");
int is_five(char *optional);
CASE(swapped_tests, "ok, unlike Valgrind") { char *p = FRESH(char, 8); p[4] = 0; DECIDE(is_five(p)); }
CASE(swapped_tests_matter, UNDEFINED) { char *p = FRESH(char, 8); p[4] = 1; DECIDE(is_five(p)); }
