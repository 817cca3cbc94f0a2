/* Makes the errors that its arguments name, in order, and then prints "end". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE __attribute__((noinline)) static void
static char *volatile block;
static volatile size_t past = 10;
static volatile char sink;

CASE reads(void) { sink = block[past]; }
CASE writes(void) { block[past] = 1; }
CASE repeats(void) { for (int i = 0; i < 100; i++) block[past] = 2; }
CASE floods(void) { for (int i = 0; i < 3000000; i++) sink = block[past]; }
CASE copies(void) { memset(block, 'x', past + 4); }
CASE calls(void) { sink = write(-1, block, past + 1); }
CASE wild(void) { sink = *(char *)past; }
CASE forks(void) { if (fork() == 0) { reads(); _exit(0); } wait(NULL); }

CASE frees(void)
{
    char *volatile p = malloc(1);
    free(p);
    free(p);
}

CASE large(void)
{
    volatile char *volatile p = malloc(1 << 20);
    free((void *)p);
    p[5000] = 1;
    sink = p[5000];
    for (int i = 0; i < 600; i++) {
        if ((p = malloc(1 << 20)) == NULL)
            abort();
        p[5000] = 1;
        free((void *)p);
    }
}

static pthread_barrier_t together;

static void *racer(void *write)
{
    pthread_barrier_wait(&together);
    write ? frees() : reads();
    return NULL;
}

CASE threads(void)
{
    pthread_t thread[2];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 16 << 10);
    pthread_barrier_init(&together, NULL, 2);
    pthread_create(&thread[0], &small, racer, NULL);
    pthread_create(&thread[1], &small, racer, &small);
    pthread_join(thread[0], NULL);
    pthread_join(thread[1], NULL);
}

__attribute__((noinline)) static void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        block = malloc(10);
    sink = 0;
}

CASE deep(void) { descend(15); }

CASE far(void)
{
    block = malloc(10);
    for (int i = 0; i < 20; i++)
        *(volatile char *)malloc(10) = 0;
    sink = block[past + 23];
}

CASE stale(void)
{
    volatile char *volatile old = malloc(100);
    free((void *)old);
    for (int i = 0; i < 100000; i++) {
        char *volatile p = malloc(100);
        if (p == old)
            break;
        free(p);
    }
    sink = *old;
}

int main(int argc, char **argv)
{
#define NAMED(name) {#name, name}
    static const struct { const char *name; void (*run)(void); } cases[] = {
        NAMED(reads), NAMED(writes), NAMED(repeats), NAMED(floods), NAMED(copies), NAMED(calls), NAMED(wild),
        NAMED(forks), NAMED(frees), NAMED(large), NAMED(threads), NAMED(deep), NAMED(far), NAMED(stale),
    };
    block = malloc(10);
    while (*++argv)
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
            if (strcmp(*argv, cases[i].name) == 0)
                cases[i].run();
    puts("end");
    return 0;
}
