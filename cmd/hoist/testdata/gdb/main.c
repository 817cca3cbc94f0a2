// Overflows a block in a library, below an inlined call. With an argument it crashes there instead.
#include <stdlib.h>
#include "store.h"

static inline __attribute__((always_inline)) void put(int *cells, int slot)
{
    struct point where = {slot, 7};
    store(cells, slot, 2.5, &where);
}

__attribute__((noinline)) int fill(int *cells, int count, const char *label)
{
    int total = 0;
    for (int i = 0; i <= count; i++) {
        put(cells, i);
        total += cells[i];
    }
    return total + *label;
}

int main(int argc, char **argv)
{
    int count = argc + 3;
    int *cells = argv[1] ? 0 : malloc(count * sizeof *cells);
    int sum = fill(cells, count, "grid");
    free(cells);
    return sum + count;
}
