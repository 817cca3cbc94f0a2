/* A table of named cases. `prog` lists them, `prog NAME` runs one, and `prog each` runs each in a fork.
 * A case's name ends in the verdict that it must get: the kind of error, or "ok". */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name, verdict)                                                              \
    static void name(void);                                                              \
    __attribute__((used, section("cases"), aligned(16))) static const struct test_case   \
        name##_case = {#name ":" verdict, name};                                         \
    __attribute__((noinline)) static void name(void)

#define OK "ok"
#define OVERFLOW "heap-buffer-overflow"
#define USE_AFTER_FREE "heap-use-after-free"
#define DOUBLE_FREE "double-free"
#define BAD_FREE "bad-free"
#define MISMATCH "alloc-dealloc-mismatch"

/* These keep the compiler from seeing through an error, and from deleting it. */
#define HIDE(x) ({ __typeof__((x) + 0) hidden = (x); __asm__ volatile("" : "+r"(hidden) : : "memory"); hidden; })
#define KEEP(x) ({ __asm__ volatile("" : : "g"(x) : "memory"); })

static inline char *block(size_t size) { return (char *)memset(HIDE((char *)malloc(HIDE(size))), 'a', size); }

static inline char *text(size_t length)
{
    char *s = block(length + 1);
    s[length] = 0;
    return HIDE(s);
}

static inline char *freed(char *p)
{
    free(HIDE(p));
    return HIDE(p);
}

extern const struct test_case __start_cases[], __stop_cases[];

static void run_in_fork(const struct test_case *c)
{
    fprintf(stderr, "case %s\n", c->name);
    if (fork() == 0) {
        c->run();
        _exit(0);
    }
    int status;
    if (wait(&status) < 0 || !WIFEXITED(status))
        fputs("died\n", stderr);
}

int main(int argc, char **argv)
{
    for (const struct test_case *c = __start_cases; c < __stop_cases; c++) {
        if (argc == 1)
            puts(c->name);
        else if (strcmp(argv[1], c->name) == 0)
            c->run();
        else if (strcmp(argv[1], "each") == 0)
            run_in_fork(c);
    }
    return 0;
}
