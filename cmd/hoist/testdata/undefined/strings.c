/* Puts an undefined byte, or the end of a block, at each place near where a string function stops, and prints
 * a digit for each call: whether it was reported. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <valgrind/valgrind.h>

static volatile long sink;

/* Each function reads p up to and including p[stop], which it sets. q equals p before that. */
static void measure(char *p, char *q, size_t stop) { sink = strlen(p); }
static void measure_some(char *p, char *q, size_t stop) { sink = strnlen(p, stop + 1); }
static void find_char(char *p, char *q, size_t stop) { sink = !strchr(p, 0xe9); }
static void find_byte(char *p, char *q, size_t stop) { sink = !memchr(p, 0x1e9, 5000); }
static void find_some(char *p, char *q, size_t stop) { sink = !memchr(p, 'z', stop + 1); }
static void compare(char *p, char *q, size_t stop) { sink = !strcmp(p, q); }
static void compare_swapped(char *p, char *q, size_t stop) { sink = !strcmp(q, p); }
static void compare_some(char *p, char *q, size_t stop) { sink = !strncmp(q, p, stop + 1); }
static void compare_bytes(char *p, char *q, size_t stop) { sink = !memcmp(p, q, stop + 1); }
static void compare_folded(char *p, char *q, size_t stop) { sink = !strcasecmp(p, q); }
static void span(char *p, char *q, size_t stop) { sink = strspn(p, "a"); }
static void copy(char *p, char *q, size_t stop) { strcpy(q, p); }

static const struct { void (*call)(char *, char *, size_t); char last; } functions[] = {
    {measure, 0}, {measure_some, 'a'}, {find_char, 0xe9}, {find_char, 0}, {find_byte, 0xe9}, {find_some, 'a'}, {compare, 'b'},
    {compare_swapped, 0}, {compare_some, 'a'}, {compare_bytes, 'a'}, {compare_folded, 'b'}, {span, 'b'}, {copy, 0},
};

int main(void)
{
    static const size_t stops[] = {1, 15, 16, 31, 32, 33, 63, 64, 100, 255, 256, 300, 4200};
    volatile char *unset = malloc(1);
    for (int f = 0; f < sizeof functions / sizeof *functions; f++, puts(""))
        for (int s = 0; s < sizeof stops / sizeof *stops; s++, putchar(' '))
            for (int flaw = 0; flaw < 6; flaw++) {
                size_t stop = stops[s], size = (size_t[]){stop + 40, stop + 40, stop + 40, stop + 40, stop + 1, stop}[flaw];
                char *p = memset(malloc(size), 'a', size), *q = memset(calloc(stop + 41, 1), 'a', stop + 40);
                if (stop < size)
                    p[stop] = functions[f].last;
                if (flaw < 4)
                    p[(size_t[]){0, stop / 2, stop, stop + 1}[flaw]] ^= *unset ^ *unset;
                unsigned before = VALGRIND_COUNT_ERRORS;
                functions[f].call(p, q, stop);
                putchar('0' + (VALGRIND_COUNT_ERRORS != before));
                free(p), free(q);
            }
}
