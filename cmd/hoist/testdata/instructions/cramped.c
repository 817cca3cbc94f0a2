// Functions that are called through pointers, and whose entries have no room for a long jump.
#include "../programs/cases.h"
#include <signal.h>

#define FUNCTION(name) ".globl " #name "; .type " #name ", @function; " #name ": "
// Functions of three bytes, and then some nops. With none they leave no room for an island. With
// four, the bytes behind each one's long jump have room for just a short one.
#define CROWD(count, nops) \
	".rept " #count "; 1: mov (%rdi), %al; .fill " #nops ", 1, 0x90; ret; .pushsection .data; .quad 1b; .popsection; .endr\n"

typedef char reader(const char *);
reader near_padding, far_from_padding, in_a_crowd, one_byte, falls_through, jumps_on;
__asm__(".text; .p2align 6\n"
        FUNCTION(near_padding) "mov (%rdi), %al; ret\n" CROWD(3, 0) ".p2align 6\n"
        CROWD(50, 4) FUNCTION(far_from_padding) "mov (%rdi), %al; ret\n" CROWD(50, 4) ".fill 16, 1, 0x90; .p2align 6\n"
        CROWD(50, 4)
        CROWD(150, 0) FUNCTION(in_a_crowd) "mov (%rdi), %al; ret\n"
        FUNCTION(one_byte) "scasb\n" FUNCTION(only_returns) "ret\n"
        FUNCTION(jumps_on) "jmp in_a_crowd\n"
        FUNCTION(falls_through) "cld\n" FUNCTION(fallen_into) "mov (%rdi), %al; ret\n" CROWD(150, 0));

#define READ_BY(function)                                \
	static void by_##function(void) {                    \
		reader *volatile read = function;                \
		char *block = calloc(5, 1);                      \
		for (int i = 0; i < 5 + slip; i++) read(block + i); \
	}
READ_BY(near_padding) READ_BY(far_from_padding) READ_BY(in_a_crowd) READ_BY(one_byte) READ_BY(falls_through) READ_BY(jumps_on)

static void with_signals_blocked(void) {
	sigset_t all;
	sigfillset(&all), sigprocmask(SIG_BLOCK, &all, NULL);
	by_in_a_crowd();
}

// Only a trap needs the signal.
static void with_faults_blocked(void) {
	sigset_t faults;
	sigemptyset(&faults), sigaddset(&faults, SIGSEGV), sigprocmask(SIG_BLOCK, &faults, NULL);
	by_near_padding(), by_far_from_padding();
}

MAIN(CASE(by_near_padding), CASE(by_far_from_padding), CASE(by_in_a_crowd), CASE(by_one_byte), CASE(by_falls_through),
     CASE(by_jumps_on), CASE(with_signals_blocked), CASE(with_faults_blocked))
