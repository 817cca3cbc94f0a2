/* Runs out of memory, or out of stack, or scribbles over the heap from code that hoist cannot see. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void memory(size_t size)
{
    setrlimit(RLIMIT_AS, &(struct rlimit){300 << 20, RLIM_INFINITY});
    void **newest = 0;
    long count = 0;
    errno = 0;
    for (void **block; (block = malloc(size)); newest = block, count++)
        *block = newest;
    int error = errno;
    while (newest) {
        void **next = *newest;
        free(newest);
        newest = next;
    }
    void *volatile again = malloc(size);
    printf("%d %d %d\n", count * size > 100 << 20, error == ENOMEM, again != 0);
}

/* Overflows a block with only 3 KB of stack left. */
static void stack(void)
{
    enum { guard = 4096, left = 3072 };
    char *area = mmap(0, 2 * guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *block = malloc(8);
    mprotect(area, guard, PROT_NONE);
    __asm__ volatile("xchg %0, %%rsp; movb $1, 8(%1); xchg %0, %%rsp" : : "r"(area + guard + left), "r"(block) : "memory");
}

static void scribble(void)
{
    /* mov %rsi, %rcx; mov $0x41, %al; rep stosb; ret */
    void (*fill)(void *, size_t) = memcpy(mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                                          "\x48\x89\xf1\xb0\x41\xf3\xaa\xc3", 8);
    char *volatile blocks[1000];
    for (int i = 0; i < 1000; i++)
        blocks[i] = malloc(24);
    for (int i = 0; i < 1000; i += 2)
        free(blocks[i]);
    fill(blocks[101] - 1000, 20000);
    for (int i = 1; i < 1000; i += 2)
        free(blocks[i]);
    for (int i = 0; i < 1000000; i++)
        free(blocks[0] = malloc(24));
    puts("survived");
    fflush(stdout);
    free(blocks[0]);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "memory") == 0)
        memory(atol(argv[2]));
    if (strcmp(argv[1], "stack") == 0)
        stack();
    if (strcmp(argv[1], "scribble") == 0)
        scribble();
    return 0;
}
