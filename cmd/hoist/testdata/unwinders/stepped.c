// Runs some work one instruction at a time and unwinds from each, with whichever unwinder is linked
// in. It prints how many of those walks fail to reach the caller with its registers intact.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

// Calls work under the trap flag, with its own DWARF number in each register that a callee preserves.
void step_through(void (*work)(void));
__asm__("step_through: .cfi_startproc\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15, rax; push %\\r; .cfi_adjust_cfa_offset 8; .cfi_rel_offset \\r, 0; .endr\n"
        "mov $3, %ebx; mov $6, %ebp; mov $12, %r12d; mov $13, %r13d; mov $14, %r14d; mov $15, %r15d\n"
        "pushf; .cfi_adjust_cfa_offset 8; orl $0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8\n"
        "call *%rdi\n"
        "pushf; .cfi_adjust_cfa_offset 8; andl $~0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8\n"
        ".irp r, rax, r15, r14, r13, r12, rbp, rbx; pop %\\r; .cfi_adjust_cfa_offset -8; .endr\n"
        "ret; .cfi_endproc");

// As OpenSSL's code does, these find their frames through a register other than rsp and rbp.
#define FRAME_IN(reg)                                                                              \
	long frame_in_##reg(const char *);                                                             \
	__asm__("frame_in_" #reg ": .cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbx, 0\n" \
	        "mov %rsp, %" #reg "; .cfi_def_cfa_register " #reg "; and $-64, %rsp\n"               \
	        "cmp %rdi, %rdi; movzbl (%rdi), %esi; adc 8(%rdi), %esi; mov $3, %esi; bt %esi, (%rdi)\n"        \
	        "mov %" #reg ", %rsp; .cfi_def_cfa_register rsp\n"                                     \
	        "pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx; ret; .cfi_endproc");
FRAME_IN(rbx) FRAME_IN(rcx) FRAME_IN(rdx) FRAME_IN(r11) FRAME_IN(rax)

// These have room only for short jumps, whose long halves lie in the padding between functions.
int first_byte(const char *), second_byte(const char *);
__asm__(".p2align 5; first_byte: .cfi_startproc; mov (%rdi), %al; ret; .cfi_endproc\n"
        "second_byte: .cfi_startproc; mov 1(%rdi), %al; ret; .cfi_endproc\n"
        "unused: .cfi_startproc; ret; .cfi_endproc; .p2align 5");

static volatile long steps, failures, sum;
static void *volatile caller;

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *intact) {
	static const int preserved[] = {3, 6, 12, 13, 14, 15};
	if ((void *)_Unwind_GetIP(frame) != caller) return _URC_NO_REASON;
	for (int i = 0; i < 6; i++) *(int *)intact += _Unwind_GetGR(frame, preserved[i]) == preserved[i];
	return _URC_END_OF_STACK;
}

static void on_trap(int signal, siginfo_t *info, void *context) {
	greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	int intact = 0;
	if (!caller) return;
	// LLVM's unwinder takes even an interrupted address for a return address, and looks one byte before it.
	*pc += LOOKS_BEFORE;
	_Unwind_Backtrace(visit, &intact);
	*pc -= LOOKS_BEFORE;
	steps++;
	if (intact != 6 && failures++ < 20) fprintf(stderr, "%d registers at %llx\n", intact, *pc);
}

static size_t (*volatile measure)(const char *) = strlen;
static int (*volatile cramped[])(const char *) = {first_byte, second_byte};

static void work(void) {
	caller = __builtin_return_address(0);
	// Bytes that look like poison make every check take its slow path.
	char *volatile text = memset(calloc(41, 1), 0xf5, 40);
	for (int i = 0; i < 3; i++) sum += text[i];
	sum += measure(text) + cramped[0](text) + cramped[1](text) + write(-1, text, 40);
	frame_in_rbx(text), frame_in_rcx(text), frame_in_rdx(text), frame_in_r11(text);
#if !LOOKS_BEFORE // nor can it find a frame through register 0
	frame_in_rax(text);
#endif
	void *to = text;
	size_t count = 2;
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(1) : "memory");
	free(realloc(text, 100));
	caller = NULL;
}

int main(void) {
	struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
	int intact;
	sigaction(SIGTRAP, &action, NULL);
	_Unwind_Backtrace(visit, &intact), work(); // so that nothing is left to initialise
	step_through(work);
	printf("%ld failures\n", failures);
	return steps < 100;
}
