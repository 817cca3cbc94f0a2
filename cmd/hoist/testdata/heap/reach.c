/* What the allocator's layout decides: how far an overflow is seen, and what a block holds and keeps. */
#define _GNU_SOURCE
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define FAR(distance) CASE(far_##distance, OVERFLOW) { *(volatile char *)(block(20) + distance) = 1; }
FAR(9000) FAR(40000) FAR(250000) FAR(30000000)

CASE(far_before, OVERFLOW) { *(volatile char *)(block(20) - 60000) = 1; }

/* The last field of one element too many, among live neighbours. */
#define ELEMENT(size, count) CASE(element_##size##_##count, OVERFLOW) {          \
    char *arrays[8];                                                             \
    for (int i = 0; i < 8; i++) arrays[i] = block(size * count);                 \
    KEEP(*(volatile long *)(arrays[3] + size * count + size - 8)); }
ELEMENT(24, 1) ELEMENT(48, 1) ELEMENT(48, 7) ELEMENT(64, 1) ELEMENT(64, 16) ELEMENT(64, 256) ELEMENT(64, 4096)

#define STALE(size) CASE(stale_##size, USE_AFTER_FREE) {                         \
    char *p = freed(block(size));                                                \
    for (int i = 0; i < 4; i++) free(block(size));                               \
    KEEP(*(volatile char *)(p + size / 2)); }
STALE(20000) STALE(200000) STALE(3000000)

static char *grown(size_t size, int times)
{
    char *p = block(size);
    while (times--) p = realloc(p, size += 8);
    return HIDE(p);
}

CASE(early_realloc_moves, USE_AFTER_FREE) { char *p = grown(5000, 3); KEEP(realloc(HIDE(p), 5032)); KEEP(*(volatile char *)p); }
CASE(small_realloc_moves, USE_AFTER_FREE) { char *p = grown(100, 50); KEEP(realloc(HIDE(p), 501)); KEEP(*(volatile char *)p); }
CASE(past_a_grown_block, OVERFLOW) { KEEP(*(volatile char *)(grown(5000, 40000) + 325000)); }
CASE(past_a_shrunk_block, OVERFLOW) { KEEP(((volatile char *)realloc(grown(5000, 100), 5700))[5700]); }

static int all(const char *p, size_t n, int value)
{
    for (p = HIDE(p); n > 0 && p[n - 1] == (char)value;) n--;
    return n == 0;
}

CASE(filled, OK)
{
    int fill = atoi(getenv("FILL") ?: "190");
    for (size_t size = 1; size < 1 << 22; size = 3 * size + 1) {
        assert(all(malloc(size), size < 4096 ? size : 4096, fill) && all(calloc(size, 1), size, 0));
        assert(all((char *)realloc(block(size), size + 100) + size, 100, fill));
    }
}

CASE(perturbed, OK) { assert(mallopt(M_PERTURB, 0x0f) && all(malloc(300000), 300000, 0xf0) && all(calloc(9, 1), 9, 0)); }

/* What was said of a block's pages must not pass to later blocks. */
CASE(advice_ends, OK)
{
    for (size_t size = 4096; size <= 1 << 22; size *= 4) {
        char *p = memset(HIDE(valloc(size)), 1, size);
        assert(madvise(p, size, MADV_DONTFORK) == 0 && mprotect(p, size, PROT_READ) == 0);
        free(p);
        int status, ends[2];
        assert(pipe(ends) == 0);
        for (size_t total = 0; total < 48 << 20; total += size) {
            char *q = memset(HIDE(valloc(size)), 2, size);
            if (q == HIDE(p) || total == 0) {
                if (fork() == 0) _exit(!all(q, size, 2));
                assert(wait(&status) > 0 && status == 0);
            }
            free(q);
        }
    }
}

static void **volatile table;

static void *resize_for_ever(void *unused)
{
    enum { size = 4 << 20 };
    void **first = calloc(size, 1);
    for (int i = 1; i < 50; i++) first[size / 8 - i] = block(9);
    table = first;
    for (int i = 0;; i++) table = realloc(table, size + i % 2 * 8 * size);
}

/* Nothing is lost, though a leak search most likely stops the other thread inside realloc. */
CASE(exit_during_realloc, OK)
{
    pthread_t thread;
    assert(pthread_create(&thread, 0, resize_for_ever, 0) == 0);
    while (!table) usleep(1000);
    usleep(10000);
}

static long resident_pages(void)
{
    long pages;
    assert(fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) == 1);
    return pages;
}

CASE(counted_and_trimmed, OK)
{
    enum { count = 100000, size = 1000 };
    static char *blocks[count];
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < count; i++) blocks[i] = block(size);
    assert(mallinfo2().uordblks == before + count * size && mallinfo().uordblks == before + count * size);
    long full = resident_pages();
    for (int i = 0; i < count; i++) free(blocks[i]);
    assert(mallinfo2().uordblks < before + 10000);
    malloc_trim(0);
    assert(resident_pages() < full / 3);
}

/* There are more of these than a process may have mappings. */
CASE(past_the_last_of_many, OVERFLOW)
{
    char *p;
    for (int i = 0; i < 70000; i++) assert(p = HIDE(malloc(140000)));
    p[139999] = 1;
    KEEP(*(volatile char *)(p + 150000));
}
