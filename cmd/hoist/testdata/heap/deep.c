/* Allocates, frees and then misuses a block, each at the bottom of ten frames. */
#include <stdlib.h>

char *volatile block;
volatile int depth;

#define CHAIN(name, work)                                                    \
    __attribute__((noipa)) void name##0(void) { work; depth++; }             \
    LINK(name, 1, 0) LINK(name, 2, 1) LINK(name, 3, 2) LINK(name, 4, 3) LINK(name, 5, 4) \
    LINK(name, 6, 5) LINK(name, 7, 6) LINK(name, 8, 7) LINK(name, 9, 8)
#define LINK(name, n, below) \
    __attribute__((noipa)) void name##n(void) { volatile char pad[n % 3 == 0 ? depth + 8 : 24]; pad[0] = 0; name##below(); depth++; }

CHAIN(allocate, block = malloc(40))
CHAIN(release, free(block))
CHAIN(misuse, *(int *)(block + 12) = 1)

int main(void)
{
    allocate9();
    release9();
    misuse9();
    return 0;
}
