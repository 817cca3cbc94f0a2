/* Ways to make a process that the allocator's locks and caches must survive. */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char child_stack[1 << 16];
static volatile int forks;
static char *volatile block;

static void fork_in_handler(int number)
{
    pid_t child = _Fork();
    if (child == 0)
        _exit(0);
    forks += waitpid(child, 0, 0) == child;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, 0);
}

static void on_fault(int number) { _exit(0); }

static int use_freed(void *unused)
{
    signal(SIGSEGV, on_fault);
    free(block = malloc(1 << 20));
    return block[0];
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "handler") == 0) {
        signal(SIGALRM, fork_in_handler);
        raise(SIGALRM);
        while (forks < 300)
            free(block = malloc(100000));
        signal(SIGALRM, SIG_IGN);
    } else {
        waitpid(clone(use_freed, child_stack + sizeof child_stack, SIGCHLD, 0), 0, 0);
    }
    return 0;
}
