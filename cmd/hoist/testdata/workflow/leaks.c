/* Each case leaves the heap in a state of its own at exit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct node { struct node *next, *other; char pad[24]; };
static void *volatile global;
static __thread void *volatile local;
static pthread_barrier_t ready;

__attribute__((noinline)) static struct node *chain(int n)
{
    struct node *head = calloc(1, sizeof *head);
    if (n > 1)
        head->next = chain(n - 1);
    return head;
}

static void drop(void *p) { global = p; global = NULL; }

static void plain(void) { drop(malloc(10)); drop(malloc(0)); drop(strdup("seven..")); }
static void list(void) { drop(chain(5)); global = chain(3); }
static void cycle(void) { struct node *n = chain(3); n->next->next->next = n; drop(n); }
static void interior(void) { global = (char *)chain(2) + 20; }
static void large(void) { void **p = calloc(1, 1 << 20); p[100000] = malloc(33); drop(p); }
static void tls(void) { local = malloc(11); drop(malloc(12)); }

static void freed_holder(void)
{
    struct node *volatile n = chain(2);
    global = n;
    free(n);
}

static void headers(void)
{
    static void (*const table[])(void) = {plain, list, cycle};
    static void *volatile kept[2];
    size_t *counted = calloc(4, sizeof *counted);
    const void **derived = calloc(5, sizeof *derived);
    counted[0] = 3;
    derived[0] = derived[2] = table;
    kept[0] = counted + 1;
    kept[1] = derived + 2;
}

static void mapped(void)
{
    void **area = mmap(NULL, 1 << 26, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    area[1 << 22] = malloc(13);
    void *volatile *gone = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *gone = malloc(14);
    munmap((void *)gone, 4096);
}

static void exits(void)
{
    void *volatile held = malloc(15);
    drop(malloc(16));
    exit(held == NULL);
}

static void *ends(void *argument)
{
    void *volatile on_stack = malloc(17);
    local = malloc(18);
    return on_stack == argument ? argument : NULL;
}

static void joined(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, ends, malloc(19));
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static void *stays(void *spins)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    drop(malloc(20));
    local = malloc(21);
    register void *held __asm__("r13") = malloc(22);
    __asm__ volatile("" : "+r"(held));
    pthread_barrier_wait(&ready);
    for (;;) {
        if (!spins)
            pause();
        __asm__ volatile("pause" : "+r"(held));
    }
}

static void running(void)
{
    pthread_t thread;
    pthread_barrier_init(&ready, NULL, 3);
    pthread_create(&thread, NULL, stays, NULL);
    pthread_create(&thread, NULL, stays, &ready);
    pthread_barrier_wait(&ready);
}

static void library(void)
{
    time_t now = 0;
    setlocale(LC_ALL, "C.UTF-8");
    printf("%s", ctime(&now));
    getpwuid(0);
    fopen("/dev/null", "r");
    dlclose(dlopen("libm.so.6", RTLD_NOW));
    dlopen("no such library", RTLD_NOW);
    setenv("NAME", "one", 1);
    setenv("NAME", "two", 1);
}

static void closes_stderr(void) { drop(malloc(23)); fclose(stderr); }

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
    static const struct { const char *name; void (*run)(void); } cases[] = {
        CASE(plain), CASE(list), CASE(cycle), CASE(interior), CASE(large), CASE(tls), CASE(freed_holder),
        CASE(headers), CASE(mapped), CASE(exits), CASE(joined), CASE(running), CASE(library), CASE(closes_stderr),
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (argc == 1)
            puts(cases[i].name);
        else if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    return 0;
}
