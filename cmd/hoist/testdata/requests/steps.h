// Each step prints whether it was an error, so the output can be compared with that under Valgrind.
#include <stdio.h>
#include <valgrind/memcheck.h>

#define NAMED(text, ...)                                                                  \
  do {                                                                                    \
    unsigned before = VALGRIND_COUNT_ERRORS;                                              \
    __VA_ARGS__;                                                                          \
    printf("%d %s: %s\n", __LINE__, text, VALGRIND_COUNT_ERRORS > before ? "error" : "ok"); \
  } while (0)
#define STEP(...) NAMED(#__VA_ARGS__, __VA_ARGS__)
#define SHOW(value) NAMED(#value, printf("%ld from ", (long)(value)))
#define TOUCH(type, p) (sink = *(volatile type *)(p))
#define NOINLINE __attribute__((noinline))

static volatile long sink;
