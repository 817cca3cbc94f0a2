/* Reads out of bounds and from freed blocks, of every tier and however they were made, and prints how many
 * bad accesses that was. Each value is used, so that only the test of its shadow stands before the load. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static long made;
static volatile int seen;

__attribute__((noipa)) static void use(const char *p) { if (*p == 42) seen++; }
__attribute__((noipa)) static void use_word(const int *p) { if (*p == 42) seen++; }
__attribute__((noipa)) static void write_and_use(char *p) { *p = 1; __asm__("" : : : "memory"); if (*p == 42) seen++; }
__attribute__((noipa)) static void copy_word(long *to, const long *from) { *to = *from; __asm__ volatile("xor %%eax, %%eax" : : : "eax"); }

static char *around(char *p, size_t size)
{
    memset(p, 1, size);
    use(p), use(p + size - 1);
    use(p - 1), use(p + size), use(p + size + 14), use_word((int *)(p + size + 1));
    write_and_use(p + size), use(p + size);
    long copy;
    copy_word(&copy, (long *)(p + size + 3)), use((char *)&copy);
    made += 8;
    return p;
}

static void stale(char *p, size_t size)
{
    use(p), use(p + size / 2), use(p + size - 1);
    seen += !memchr(p + size / 2, 0, 1);
    made += 4;
}

int main(void)
{
    static const size_t sizes[] = {1, 16, 40, 1000, 2000, 5000, 20000, 131000, 134000, 200000, 3000000};
    for (int round = 0; round < 2; round++) /* the second takes the quick paths */
        for (int i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            size_t size = sizes[i];
            char *p = around(malloc(size), size), *q = around(calloc(size, 1), size);
            free(p), stale(p, size);
            p = realloc(q, size + 20), stale(q, size), use(p + size - 1), around(p, size + 20);
            for (int n = 0; n < 10; n++) p = realloc(p, size + 30 + n), use(p + size);
            free(around(realloc(around(p, size + 39), size + 3), size + 3));
            p = around(valloc(size), size);
            madvise(p, size & -4096, MADV_DONTFORK);
            q = realloc(p, size + 1), stale(p, size), use(q + size / 2), free(q);
        }
    printf("%ld\n", made);
}
