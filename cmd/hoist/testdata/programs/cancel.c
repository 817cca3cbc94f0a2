// Cancellation. The handlers of musl, and of glibc from 2.41, compare the program counter with a range.
#include "cases.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static int ends[2], cleanups;
static volatile int started;
static void count(int *unused) { cleanups++; }
static void count_pushed(void *unused) { cleanups++; }

static void *blocks(void *unused) {
	char byte;
	pthread_cleanup_push(count_pushed, NULL);
	started = 1;
	if (read(ends[0], &byte, 1)) abort();
	pthread_cleanup_pop(0);
	return NULL;
}

// A cancellation finds this thread at any instruction of a system call's path.
static void *writes(void *unused) {
	int guard __attribute__((cleanup(count))) = 0, null = open("/dev/null", O_WRONLY);
	char *text = strdup("text");
	started = 1;
	while (write(null, text, 4) == 4) {}
	return NULL;
}

static OPAQUE void spin(volatile char *text) {
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (started = 1;;) text[0] += strlen((char *)text + 1);
}

static void *spins(void *unused) {
	int guard __attribute__((cleanup(count))) = 0;
	void (*volatile opaque)(volatile char *) = spin;
	opaque(strdup("some text"));
	return NULL;
}

static void cancel(void *(*body)(void *)) {
	enum { rounds = 60 };
	int cancelled = 0;
	if (pipe(ends)) abort();
	for (int i = 0; i < rounds; i++) {
		pthread_t id;
		void *result;
		started = 0;
		pthread_create(&id, NULL, body, NULL);
		while (!started) usleep(50);
		pthread_cancel(id), pthread_join(id, &result);
		cancelled += result == PTHREAD_CANCELED;
	}
	printf("%d %d %d\n", cancelled, cleanups, touch());
}
static void cancel_blocked(void) { cancel(blocks); }
static void cancel_in_calls(void) { cancel(writes); }
static void cancel_anywhere(void) { cancel(spins); }

// The same test of the program counter, for machines with an older glibc. It ends a read of an empty pipe.
long ranged_read(int fd, char *byte, long size, long number);
extern char ranged_end[];
asm(".text; .p2align 4; .globl ranged_read, ranged_end; .type ranged_read, @function\n"
    "ranged_read: .cfi_startproc; mov %rcx, %rax; mov %rdi, %r11; syscall\n"
    "ranged_end: ret; .cfi_endproc; .size ranged_read, .-ranged_read; .p2align 4");

static void on_cancel(int signal, siginfo_t *info, void *context) {
	char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	if (pc >= (char *)ranged_read && pc < ranged_end && write(ends[1], "y", 1)) started = 0;
}

static void *reads(void *byte) { return started = syscall(SYS_gettid), (void *)ranged_read(ends[0], byte, 1, SYS_read); }

static void cancel_by_range(void) {
	enum { cancel_signal = 32 };
	long action[4];
	char byte;
	pthread_t id;
	if (pipe(ends) || pthread_create(&id, NULL, reads, &byte)) abort();
	sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_cancel, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
	syscall(SYS_rt_sigaction, SIGUSR1, NULL, action, 8), syscall(SYS_rt_sigaction, cancel_signal, action, NULL, 8);
	while (!started) usleep(50);
	for (int tries = 0, thread; (thread = started) && tries < 5000; tries++) syscall(SYS_tgkill, getpid(), thread, cancel_signal), usleep(1000);
	if (write(ends[1], "n", 1)) pthread_join(id, NULL);
	printf("%c %d\n", byte, touch());
}

MAIN(CASE(cancel_by_range), CASE(cancel_blocked), CASE(cancel_in_calls), CASE(cancel_anywhere))
