// Built without unwind tables. With an argument it uses a freed block, below frames of many shapes.
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <execinfo.h>
#endif

#define OPAQUE __attribute__((noinline))
static volatile int slip, size = 100;

OPAQUE int large(void) {
	volatile char frame[100000];
	volatile char *text = strdup("text");
	frame[size] = *text;
	free((void *)text);
#ifdef __GLIBC__
	void *frames[16];
	printf("the program's own unwinder finds %d frames\n", backtrace(frames, 16));
#endif
	return slip ? *text : frame[size];
}

OPAQUE int variable(void) {
	volatile char *area = alloca(size);
	return *area = large();
}

// It saves rbp by a move, and then uses it for a number.
int by_hand(void);
__asm__(".text; .type by_hand, @function; by_hand: lea -40(%rsp), %rsp; mov %rbp, 16(%rsp); mov $1, %ebp\n"
        "call variable; mov 16(%rsp), %rbp; add $40, %rsp; ret; .size by_hand, .-by_hand");

OPAQUE __attribute__((cold)) void note(void) { size++; }

// The compiler moves the call into a cold part.
OPAQUE int rarely(void) {
	volatile char *area = alloca(size);
	if (size == 100) note(), *area = by_hand();
	return *area;
}

// Its return shows a large frame, but it calls from the very top of another stack.
void on_stack(void (*function)(void), char *top);
__asm__(".text; .type on_stack, @function; on_stack: push %rbx; mov %rsp, %rbx; xchg %rsi, %rsp; call *%rdi\n"
        "test %rbx, %rbx; jnz 1f; add $4096, %rsp; ret\n"
        "1: mov %rbx, %rsp; pop %rbx; ret; .size on_stack, .-on_stack");

static void allocate(void) { free(malloc(1)); }

int main(int argc, char **argv) {
	enum { stack_size = 1 << 16 };
	char *stack = mmap(NULL, 2 * stack_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(stack, stack_size, PROT_READ | PROT_WRITE);
	on_stack(allocate, stack + stack_size);
	slip = argc > 1;
	return rarely() != 't';
}
