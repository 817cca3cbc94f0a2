/* `edges WIDTH load|store SIZE OFFSET` makes one access at an offset from a block. */
#include <stdlib.h>
#include <string.h>

#define ACCESS(load, store, reg)                               \
    if (is_store)                                              \
        __asm__ volatile(store " %%" reg ", (%0)" : : "D"(p) : "memory"); \
    else                                                       \
        __asm__ volatile(load " (%0), %%" reg : : "D"(p) : "rax", "xmm0"); \
    break

int main(int argc, char **argv)
{
    int is_store = strcmp(argv[2], "store") == 0;
    char *p = (char *)aligned_alloc(32, atoi(argv[3])) + atoi(argv[4]);
    switch (atoi(argv[1])) {
    case 1: ACCESS("mov", "mov", "al");
    case 2: ACCESS("mov", "mov", "ax");
    case 4: ACCESS("mov", "mov", "eax");
    case 8: ACCESS("mov", "mov", "rax");
    case 16: ACCESS("movups", "movups", "xmm0");
    case 32: ACCESS("vmovups", "vmovups", "ymm0");
    }
    return 0;
}
