// Usage: cases CASE SPACE OFFSET. It makes one sort of access at an offset from an aligned place.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE(name) __attribute__((noipa)) long name(char *p)
#define SCALAR(name, type) \
    CASE(load_##name) { return *(volatile type *)p; } \
    CASE(store_##name) { *(volatile type *)p = 1; return 0; }

SCALAR(u16, uint16_t)
SCALAR(u32, uint32_t)
SCALAR(u64, uint64_t)
SCALAR(float, float)
SCALAR(double, double)
SCALAR(extended, long double)

static char global[256] __attribute__((aligned(64)));
static __thread char local[256] __attribute__((aligned(64)));
static volatile int count = 8;

CASE(locked) { return __atomic_fetch_add((uint32_t *)(p + 60), 1, __ATOMIC_SEQ_CST); }

CASE(loop) {
    long sum = 0;
    for (int i = 0, n = count; i < n; i++) sum += ((volatile uint32_t *)p)[i];
    return sum;
}

// Only a late iteration is wrong, if the offset is.
CASE(drift) {
    long sum = 0, skew = (uintptr_t)p % 4;
    for (int i = 0, n = count; i < n; i++) sum += *(volatile uint32_t *)(p - skew + 4 * i + (i == 5) * skew);
    return sum;
}

CASE(flags_live) {
    long less, value;
    __asm__ volatile("cmp $9, %3; mov (%2), %1; mov (%2), %2; setl %b0; movzbl %b0, %k0"
                     : "=&q"(less), "=&r"(value), "+r"(p) : "r"(count) : "cc", "memory");
    return less;
}

CASE(repeated) {
    long n = count;
    __asm__ volatile("rep stosl" : "+D"(p), "+c"(n) : "a"(0) : "memory");
    return 0;
}

CASE(through_fs) {
    long value;
    __asm__ volatile("sub %%fs:0, %1; mov %%fs:(%1), %0" : "=r"(value), "+r"(p) : : "cc", "memory");
    return value;
}

CASE(fixed) {
    long value = 0;
    if ((uintptr_t)p % 8) __asm__ volatile("mov %1, %0" : "=r"(value) : "m"(global[2]));
    return value;
}

CASE(legal) {
    char *to = p;
    long none = 0;
    __asm__ volatile("movups (%0), %%xmm0; movdqu %%xmm0, 16(%0); movq (%0), %%xmm0; rep stosq"
                     : "+D"(to), "+c"(none) : : "xmm0", "memory");
    memcpy(p, p + 32, count);
    return snprintf(p, 64, "%d %f", count, count / 3.0) + strtol(p, 0, 10);
}

#define ENTRY(name) {#name, name}
#define BOTH(name) ENTRY(load_##name), ENTRY(store_##name)

static const struct { const char *name; long (*run)(char *); } cases[] = {
    BOTH(u16), BOTH(u32), BOTH(u64), BOTH(float), BOTH(double), BOTH(extended), ENTRY(locked), ENTRY(loop),
    ENTRY(drift), ENTRY(flags_live), ENTRY(repeated), ENTRY(through_fs), ENTRY(fixed), ENTRY(legal),
};

int main(int argc, char **argv) {
    char stack[256] __attribute__((aligned(64))) = {0};
    char *heap = memset(aligned_alloc(64, 256), 0, 256);
    char *base = !strcmp(argv[2], "stack") ? stack : !strcmp(argv[2], "global") ? global : !strcmp(argv[2], "thread") ? local : heap;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name) || !strcmp(argv[1], "all"))
            printf("%d\n", cases[i].run(memset(base, 0, 256) + atoi(argv[3])) == 1);
    free(heap);
}
