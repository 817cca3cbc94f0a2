/* `prog 0` copies between ranges that just touch, and `prog 1` between ones that share a byte.
 * `prog 2` does that with memcpy, which Valgrind cannot tell from memmove.
 * Each call goes to standard error before it is made. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

void *old_memcpy(void *, const void *, size_t);
__asm__(".symver old_memcpy, memcpy@GLIBC_2.2.5");

void *__memcpy_chk(void *, const void *, size_t, size_t);
static void *(*volatile through_pointer)(void *, const void *, size_t) = memcpy;

static char *s;
static wchar_t w[64];

static void reset(const char *call)
{
    fputs(call, stderr);
    memset(s, 0, 256);
    memset(s, 'a', 7);
    memset(s + 16, 'b', 7);
    wcscpy(w, L"abcdefg");
}

#define CALL(call) (reset("call " #call "\n"), call)

static void copies(int shared)
{
    CALL(memcpy(s + 8 - shared, s, 8));
    CALL(memcpy(s, s + 100 - shared, 100));
    CALL(through_pointer(s + 40 - shared, s, 40));
    CALL(__memcpy_chk(s + 8 - shared, s, 8, 100));
    CALL(wmemcpy(w, w + 4 - shared, 4));
}

int main(int argc, char **argv)
{
    char stack[256];
    int shared = atoi(argv[1]);
    s = argc > 2 ? stack : malloc(256);
    if (shared != 1)
        copies(shared / 2);
    if (shared == 2)
        return 0;
    CALL(mempcpy(s + 8 - shared, s, 8));
    CALL(mempcpy(s, s + 100 - shared, 100));
    CALL(strcpy(s + 8 + shared, s + 16));
    CALL(stpcpy(s + 8 + shared, s + 16));
    CALL(strncpy(s + 4 - shared, s, 4));
    CALL(strncpy(s + 8, s + 20, 12 + shared));
    CALL(strcat(s + 10 + shared, s + 17));
    CALL(wcscpy(w, w + 4 - shared));
    CALL(strncat(s, s + 16 - 9 * shared, 3));
    CALL(strncat(s, s + 16 - 14 * shared, 2)); /* within the destination, but not the part that is written */
    if (!shared) {
        CALL(wmemmove(w + 1, w, 8));
        CALL(memmove(s + 1, s, 100));
        CALL(old_memcpy(s + 1, s, 100));
        CALL(memcpy(s, s, 100)); /* as compilers do for the assignment of a structure to itself */
        CALL(mempcpy(s + 1, s, 0));
        CALL(strncpy(s + 8, s, 100));
        CALL(strncat(s, s + 16, 100));
    }
    return 0;
}
