#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "cases.h"

CASE(write_past_end, OVERFLOW) { block(10)[10] = 1; KEEP(0); }
CASE(read_before_start, OVERFLOW) { KEEP(block(10)[-1] + 1); }
CASE(empty_block, OVERFLOW) { block(0)[0] = 1; KEEP(0); }
CASE(far_into_the_redzone, OVERFLOW) { block(100)[130] = 1; KEEP(0); }
CASE(far_past_the_newest_block, OVERFLOW) { block(4000)[4200] = 1; KEEP(0); }
CASE(far_before_the_first_block, OVERFLOW) { block(16)[-40] = 1; KEEP(0); }
CASE(large_block_end, OVERFLOW) { block(1 << 20)[1 << 20] = 1; KEEP(0); }
CASE(large_block_start, OVERFLOW) { KEEP(block(3 << 20)[-3] + 1); }
CASE(calloc_end, OVERFLOW) { HIDE((int *)calloc(5, 4))[5] = 1; KEEP(0); }
CASE(aligned_end, OVERFLOW) { HIDE((char *)aligned_alloc(256, 256))[256] = 1; KEEP(0); }
CASE(shrunk_by_realloc, OVERFLOW) { HIDE((char *)realloc(block(100), 10))[10] = 1; KEEP(0); }

CASE(loop_one_too_far, OVERFLOW)
{
    int n = HIDE(100), *a = (int *)block(4 * n);
    for (int i = 0; i <= n; i++)
        a[i] = i;
    KEEP(a);
}

CASE(loop_downwards, OVERFLOW)
{
    long n = HIDE(50), *a = (long *)block(8 * n), sum = 0;
    for (long i = n - 1; i >= -1; i--)
        sum += a[i];
    KEEP(sum);
}

struct node {
    struct node *next;
    long value;
    char tag;
};

CASE(struct_too_small, OVERFLOW)
{
    struct node *n = (struct node *)block(16);
    n->next = 0;
    n->value = 1;
    n->tag = 2;
    KEEP(n);
}

CASE(update_of_partial_word, OVERFLOW) { *(long *)block(4) += 1; KEEP(0); }
CASE(atomic_past_end, OVERFLOW) { __atomic_fetch_add((int *)block(8) + 2, 1, __ATOMIC_SEQ_CST); }
CASE(long_double, OVERFLOW) { *(long double *)block(9) = HIDE(3); KEEP(0); }

CASE(rep_stos, OVERFLOW)
{
    char *p = block(100);
    size_t n = 13;
    __asm__ volatile("rep stosq" : "+D"(p), "+c"(n) : "a"(0L) : "memory");
}

CASE(rep_movs_source, OVERFLOW)
{
    char *to = block(200), *from = block(100);
    size_t n = 101;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
}

CASE(read_after_free, USE_AFTER_FREE) { KEEP(freed(block(24))[8] + 1); }
CASE(write_after_free, USE_AFTER_FREE) { freed(block(5000))[4000] = 1; KEEP(0); }
CASE(large_after_free, USE_AFTER_FREE) { KEEP(freed(block(4 << 20))[2 << 20] + 1); }

CASE(stale_after_realloc, USE_AFTER_FREE)
{
    char *p = block(16);
    KEEP(realloc(HIDE(p), 17));
    KEEP(HIDE(p)[0] + 1);
}

CASE(long_after_free, USE_AFTER_FREE)
{
    char *p = freed(block(1000));
    for (int i = 0; i < 19000; i++)
        freed(HIDE((char *)malloc(1000)));
    KEEP(block(1000));
    KEEP(p[0] + 1);
}

CASE(list_freed_while_walked, USE_AFTER_FREE)
{
    struct node *head = 0;
    for (int i = 0; i < 3; i++) {
        struct node *n = (struct node *)block(sizeof *n);
        n->next = head;
        head = n;
    }
    for (struct node *n = head; n; n = n->next)
        free(HIDE(n));
}

static void *free_it(void *p) { return freed(p); }

CASE(freed_by_another_thread, USE_AFTER_FREE)
{
    pthread_t thread;
    char *p = block(32);
    KEEP(p[0] + 1);
    pthread_create(&thread, 0, free_it, p);
    pthread_join(thread, 0);
    KEEP(p[0] + 1);
}

CASE(printf_of_freed, USE_AFTER_FREE) { printf("[%s]\n", freed(text(10))); }
CASE(strlen_of_large_freed, USE_AFTER_FREE) { KEEP(strlen(freed(text(1 << 20)))); }
CASE(closed_file, USE_AFTER_FREE) { FILE *f = fopen("/dev/null", "r"); fclose((FILE *)HIDE((char *)f)); KEEP(ferror(f)); }
CASE(sprintf_too_long, OVERFLOW) { KEEP(sprintf(block(4), "%d", HIDE(1234))); }
CASE(memcpy_short, OVERFLOW) { KEEP(memcpy(block(7), text(20), HIDE(8))); }
CASE(memcpy_long_source, OVERFLOW) { KEEP(memcpy(block(900), block(800), HIDE(801))); }
CASE(memmove_before_start, OVERFLOW) { char *p = block(64); KEEP(memmove(p - 1, p, HIDE(10))); }
CASE(memset_past_end, OVERFLOW) { KEEP(memset(block(300), 0, HIDE(301))); }
CASE(memcmp_past_end, OVERFLOW) { KEEP(memcmp(block(8), block(9), HIDE(9))); }
CASE(memchr_past_end, OVERFLOW) { KEEP(memchr(block(40), 'z', HIDE(41))); }
CASE(strlen_unterminated, OVERFLOW) { KEEP(strlen(block(37))); }
CASE(strchr_unterminated, OVERFLOW) { KEEP(strchr(block(5), HIDE('z'))); }
CASE(strcmp_unterminated, OVERFLOW) { KEEP(strcmp(block(6), text(10))); }
CASE(strcasecmp_unterminated, OVERFLOW) { KEEP(strcasecmp(block(3), HIDE("AAAAA"))); }
CASE(strcpy_too_long, OVERFLOW) { KEEP(strcpy(block(10), text(10))); }
CASE(strncpy_pads_too_far, OVERFLOW) { KEEP(strncpy(block(10), text(2), HIDE(11))); }
CASE(strcat_too_long, OVERFLOW) { KEEP(strcat(text(5), text(1))); }
CASE(strspn_unterminated, OVERFLOW) { KEEP(strspn(block(20), HIDE("ab"))); }
CASE(strstr_unterminated, OVERFLOW) { KEEP(strstr(block(20), HIDE("ab"))); }
CASE(strcasestr_unterminated, OVERFLOW) { KEEP(strcasestr(block(20), HIDE("AB"))); }
CASE(strcasestr_matches_early, OK) { KEEP(strcasestr(block(32), HIDE("AAA"))); }
CASE(strstr_matches_early, OK) { KEEP(strstr(block(32), HIDE("aaa"))); }
CASE(long_needle_matches_early, OK) { KEEP(strcasestr(block(400), text(300))); KEEP(strstr(block(400), text(300))); }
CASE(wcslen_unterminated, OVERFLOW) { KEEP(wcslen((wchar_t *)block(12))); }
CASE(read_into_short_buffer, OVERFLOW) { KEEP(read(open("/dev/zero", O_RDONLY), block(10), HIDE(11))); }
CASE(read_of_a_wrapped_count, OVERFLOW) { KEEP(read(open("/dev/null", O_RDONLY), block(10), HIDE(0u) - 1)); }

CASE(message_with_freed_vector, USE_AFTER_FREE)
{
    struct msghdr message = {.msg_iov = (struct iovec *)freed(calloc(1, sizeof(struct iovec))), .msg_iovlen = 1};
    KEEP(sendmsg(socket(AF_UNIX, SOCK_DGRAM, 0), &message, 0));
}

CASE(write_of_freed, USE_AFTER_FREE) { KEEP(write(open("/dev/null", O_WRONLY), freed(block(10)), 10)); }

CASE(free_twice, DOUBLE_FREE) { freed(freed(block(10))); }
CASE(free_large_twice, DOUBLE_FREE) { freed(freed(block(1 << 20))); }
CASE(realloc_of_freed, DOUBLE_FREE) { KEEP(realloc(freed(block(10)), 20)); }
CASE(free_inside, BAD_FREE) { freed(block(64) + 16); }
CASE(free_of_stack, BAD_FREE) { char local[32]; freed(local); }
CASE(free_of_global, BAD_FREE) { static char global[32]; freed(global); }

CASE(aligned_load_partly_inside, OK) { KEEP(*(volatile long *)(block(12) + 8)); }

CASE(data_that_equals_the_poison, OK)
{
    for (int value = 0; value < 256; value++) {
        size_t n = HIDE(100);
        unsigned char *p = memset(block(n), value, n), *q = memcpy(block(n), p, n);
        long sum = 0;
        for (size_t i = 0; i + 8 <= n; i += 3)
            sum += *(volatile long *)(q + i) + p[i]++;
        KEEP(sum);
    }
}

CASE(strings_that_end_with_their_block, OK)
{
    for (size_t n = 0; n < 140; n++) {
        char *s = text(n), *t = strcpy(block(n + 1), s), *raw = block(n);
        KEEP(strlen(s) + strcmp(s, t) + strcasecmp(s, t) + strspn(s, "a") + strcspn(s, "xyz"));
        KEEP(strchr(s, 'z') || strrchr(s, 'z') || strstr(s, "zz") || strpbrk(s, "xy"));
        KEEP(strnlen(raw, n) + strncmp(raw, s, n) + memcmp(raw, s, n) + !memchr(raw, 'z', n) + !memrchr(raw, 'z', n));
        KEEP(strncpy(t, raw, n));
        t[0] = 0;
        KEEP(strncat(t, raw, n));
    }
}

CASE(searches_that_stop_in_time, OK)
{
    KEEP(memchr(block(4), 'a', HIDE(100)));
    KEEP(strchr(block(4), HIDE('a')));
    KEEP(strncmp(block(4), HIDE("ab"), HIDE(100)));
    KEEP(memcpy(freed(block(4)), text(1), HIDE(0)));
}

CASE(the_malloc_family, OK)
{
    void *p;
    if (posix_memalign(&p, 1 << 16, 10) || (uintptr_t)p % (1 << 16) || (uintptr_t)HIDE(valloc(1)) % 4096)
        abort();
    memset(p, 1, malloc_usable_size(p));
    free(p);
    free(HIDE((void *)0));
    if (HIDE(malloc(HIDE((size_t)1 << 62))))
        abort();
#ifdef __GLIBC__
    if (realloc(block(1), 0))
        abort();
#endif
    char *grown = 0;
    for (size_t size = 1; size < 8 << 20; size *= 3) {
        grown = realloc(grown, size);
        if (size > 1 && grown[size / 3 - 1] != 7)
            abort();
        memset(grown, 7, size);
        char *zeroed = HIDE((char *)calloc(size, 1));
        if (zeroed[0] || zeroed[size - 1])
            abort();
        freed(memset(zeroed, 1, size));
    }
}
