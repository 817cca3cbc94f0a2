/* Ways to die of a fault, and to survive one. A case's verdict is its report, and each must end as it does natively. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../heap/cases.h"

static void say(const char *text) { write(1, text, strlen(text)); }
static void *store_to_null(void *unused) { *HIDE((int *)0) = 1; return unused; }
static void *divide_by_zero(void *unused) { KEEP(HIDE(7) / HIDE(0)); return unused; }

static void *recurse(void *unused)
{
    char frame[200];
    KEEP(frame);
    KEEP(HIDE(recurse)(unused));
    return unused;
}

static void *recurse_through_malloc(void *unused)
{
    KEEP(malloc(8));
    KEEP(HIDE(recurse_through_malloc)(unused));
    return unused;
}

static void in_thread(void *(*run)(void *))
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    pthread_create(&thread, &small, run, 0);
    pthread_join(thread, 0);
}

static void block_all(int how)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(how, &all, 0);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, 0);
}

static void leave(int signal, siginfo_t *info, void *context) { say("handled\n"); _exit(0); }

CASE(null_pointer, "SEGV") { store_to_null(0); }
CASE(division, "FPE") { divide_by_zero(0); }
CASE(undefined_instruction, "ILL") { __builtin_trap(); }
CASE(past_end_of_file, "BUS") { KEEP(*(volatile char *)mmap(0, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0)); }
CASE(recursion, "stack-overflow") { recurse(0); }
CASE(recursion_in_thread, "stack-overflow") { in_thread(recurse); }
CASE(recursion_in_allocator, "stack-overflow") { in_thread(recurse_through_malloc); }
CASE(huge_frame, "stack-overflow") { *HIDE((volatile char *)__builtin_alloca(HIDE(64 << 20)) + 100) = 1; }
CASE(blocked_fault, "SEGV") { handle(SIGSEGV, leave, 0); block_all(SIG_BLOCK); store_to_null(0); }
CASE(blocked_division_in_thread, "FPE") { handle(SIGFPE, leave, 0); block_all(SIG_BLOCK); in_thread(divide_by_zero); }
CASE(ignored_division, "FPE") { signal(SIGFPE, SIG_IGN); divide_by_zero(0); }
CASE(no_stack_for_handler, "stack-overflow") { handle(SIGSEGV, leave, 0); recurse(0); }
CASE(no_signal_stack_for_handler, "stack-overflow") { handle(SIGSEGV, leave, SA_ONSTACK); in_thread(recurse); }
CASE(sent_signal, OK) { raise(SIGFPE); }
CASE(handled_division, OK) { handle(SIGFPE, leave, 0); divide_by_zero(0); }

static char own_stack[1 << 16];

static void show_signal_stack(void)
{
    stack_t old;
    sigaltstack(0, &old);
    dprintf(1, "%d %d %zu\n", old.ss_sp == own_stack, old.ss_flags, old.ss_size);
}

CASE(own_signal_stack, OK)
{
    show_signal_stack();
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, 0);
    show_signal_stack();
    handle(SIGSEGV, leave, SA_ONSTACK);
    recurse(0);
}

CASE(signal_stack_given_up, "stack-overflow")
{
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, 0);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, 0);
    show_signal_stack();
    recurse(0);
}

static char *page;

static void use_much_stack(int signal, siginfo_t *info, void *context)
{
    char frame[1 << 20];
    sigset_t mask;
    KEEP(memset(frame, signal, sizeof frame));
    sigprocmask(SIG_BLOCK, 0, &mask);
    dprintf(1, "%d %d %d %d\n", info->si_signo, info->si_addr == page, sigismember(&mask, signal), sigismember(&mask, SIGUSR2));
    show_signal_stack();
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

CASE(handlers_run_on_the_threads_stack, OK)
{
    page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, use_much_stack, 0);
    handle(SIGUSR1, use_much_stack, SA_ONSTACK | SA_NODEFER | SA_RESETHAND);
    double kept = HIDE(3) * 0.5;
    __asm__ volatile("movb $1, (%1)" : "+x"(kept) : "r"(page) : "memory");
    dprintf(1, "%f\n", kept);
    raise(SIGUSR1);
    raise(SIGUSR1);
}

CASE(sent_while_blocked, OK)
{
    sigset_t pending;
    handle(SIGSEGV, leave, 0);
    block_all(SIG_BLOCK);
    raise(SIGSEGV);
    sigpending(&pending);
    dprintf(1, "%d\n", sigismember(&pending, SIGSEGV));
    block_all(SIG_UNBLOCK);
}

CASE(ignored_across_exec, OK)
{
    signal(SIGFPE, SIG_IGN);
    execl("/bin/sh", "sh", "-c", "kill -FPE $$; echo alive", NULL);
}

CASE(death_test, "SEGV")
{
    int status;
    if (fork() == 0)
        store_to_null(0);
    wait(&status);
    dprintf(1, "%d\n", WTERMSIG(status));
}
