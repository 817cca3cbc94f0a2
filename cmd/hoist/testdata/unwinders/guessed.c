// In code without unwind tables libunwind takes rbp for a frame pointer, and reads where it points.
#include "../programs/cases.h"
#include <unwind.h>

void call_with_rbp(void (*function)(void), void *rbp);
__asm__("call_with_rbp: push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret");

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) { return _URC_NO_REASON; }
static void unwind(void) { _Unwind_Backtrace(visit, NULL); }

static void rbp_in_a_freed_block(void) {
	volatile long *block = memset(aligned_alloc(4096, 4096), 0, 4096);
	free((void *)block);
	call_with_rbp(unwind, (void *)(block + 8));
	if (slip) printf("%ld\n", block[8]); // the page is excused for libunwind alone
}

MAIN(CASE(rbp_in_a_freed_block))
