// What C libraries do in ways of their own: string functions in assembly, and calls of the vDSO.
#include "cases.h"
#include <locale.h>
#include <sched.h>
#include <strings.h>
#include <sys/time.h>
#include <time.h>
#include <wchar.h>

static volatile long sink;
static size_t n; // characters in each operand, with the terminator

// A block that is one character short when the program slips.
static void *shortened(const void *from, size_t width) { return memcpy(malloc((n - slip) * width), from, (n - slip) * width); }

static char text[600], room[600];
static wchar_t wide[600], wide_room[600];
static locale_t plain;
#define S ((char *)shortened(text, 1))
#define W ((wchar_t *)shortened(wide, sizeof(wchar_t)))
#define EMPTY(block) ({ __auto_type p = block; *p = 0; p; })

// A correct call is tried at every length. Poison follows each operand, so one that reads ahead shows.
#define STRING(name, call)                                                        \
	static void name##_(void) {                                                   \
		plain = newlocale(LC_ALL_MASK, "C", 0);                                   \
		for (n = slip ? 45 : 2; n < (slip ? 46 : 300); n++) {                     \
			for (size_t i = 0; i < n; i++) wide[i] = text[i] = i + 1 < n ? 'a' : 0; \
			room[0] = wide_room[0] = 0;                                           \
			sink = (long)(call);                                                  \
		}                                                                         \
	}

#define COMMON(X)                                                                                                  \
	X(bcmp, bcmp(S, text, n)) X(bcopy, (bcopy(S, room, n), 0)) X(bzero, (bzero(S, n), 0))                          \
	X(index, index(S, 'z')) X(rindex, rindex(S, 'z')) X(memccpy, memccpy(room, S, 0, 600))                         \
	X(memchr, memchr(S, 'z', n)) X(memcmp, memcmp(text, S, n)) X(memcpy, memcpy(S, text, n))                       \
	X(memmem, memmem(S, n, "a", 2)) X(memmove, memmove(room, S, n)) X(mempcpy, mempcpy(S, text, n))                \
	X(memrchr, memrchr(S, 'z', n)) X(memset, memset(S, 1, n)) X(stpcpy, stpcpy(S, text))                           \
	X(stpncpy, stpncpy(S, "", n)) X(strcasecmp, strcasecmp(S, text)) X(strcasecmp_l, strcasecmp_l(S, text, plain)) \
	X(strcasestr, strcasestr(S + 1, "zz")) X(strcat, strcat(EMPTY(S), text)) X(strchr, strchr(S, 'z'))             \
	X(strchrnul, strchrnul(S, 'z')) X(strcmp, strcmp(text, S)) X(strcoll, strcoll(S, text))                        \
	X(strcpy, strcpy(room, S)) X(strcspn, strcspn(S, "xyz")) X(strdup, strdup(S)) X(strlen, strlen(S + 1))         \
	X(strncasecmp, strncasecmp(S, text, 600)) X(strncasecmp_l, strncasecmp_l(S, text, 600, plain))                 \
	X(strncat, strncat(room, S, 599)) X(strncmp, strncmp(S, text, 600)) X(strncpy, strncpy(S, "", n))              \
	X(strndup, strndup(S, 600)) X(strnlen, strnlen(S, n)) X(strpbrk, strpbrk(S, "xyz"))                            \
	X(strrchr, strrchr(S, 'z')) X(strsep, strsep(&(char *){S}, "xy")) X(strspn, strspn(S, "abc"))                  \
	X(strstr, strstr(S + 1, "zz")) X(strtok, strtok(S, "xy")) X(strtok_r, strtok_r(S, "xy", &(char *){0}))         \
	X(strverscmp, strverscmp(S, text)) X(strxfrm, strxfrm(room, S, 600))                                           \
	X(wcpcpy, wcpcpy(W, wide)) X(wcpncpy, wcpncpy(W, L"", n)) X(wcscasecmp, wcscasecmp(W, wide))                   \
	X(wcscat, wcscat(EMPTY(W), wide)) X(wcschr, wcschr(W, 'z')) X(wcscmp, wcscmp(W, wide))                         \
	X(wcscpy, wcscpy(wide_room, W)) X(wcscspn, wcscspn(W, L"xy")) X(wcsdup, wcsdup(W)) X(wcslen, wcslen(W))        \
	X(wcsncat, wcsncat(wide_room, W, 599)) X(wcsncmp, wcsncmp(W, wide, 600)) X(wcsncpy, wcsncpy(W, L"", n))        \
	X(wcsnlen, wcsnlen(W, n)) X(wcspbrk, wcspbrk(W, L"xy")) X(wcsrchr, wcsrchr(W, 'z')) X(wcsspn, wcsspn(W, L"ab")) \
	X(wcsstr, wcsstr(W, L"zz")) X(wmemchr, wmemchr(W, 'z', n)) X(wmemcmp, wmemcmp(W, wide, n))                     \
	X(wmemcpy, wmemcpy(W, wide, n)) X(wmemmove, wmemmove(wide_room, W, n)) X(wmemset, wmemset(W, 1, n))            \
	X(wcstombs, wcstombs(room, W, 600)) X(mbstowcs, mbstowcs(wide_room, S, 600)) X(sscanf, sscanf(S, "%s", room))

#ifdef __GLIBC__
// The fortified forms are called by name, since the compiler would prove their limit.
#define FORTIFIED(name, ...) ({ extern void *name##_chk() __asm__("__" #name "_chk"); name##_chk(__VA_ARGS__, 600L); })
void __bzero(void *, size_t);
#define OWN(X)                                                                                                      \
	X(__bzero, (__bzero(S, n), 0)) X(rawmemchr, rawmemchr(S, 0)) X(wcschrnul, wcschrnul(W, 'z'))                    \
	X(wmempcpy, wmempcpy(W, wide, n)) X(memcpy_chk, FORTIFIED(memcpy, S, text, n))                                  \
	X(memmove_chk, FORTIFIED(memmove, S, text, n)) X(mempcpy_chk, FORTIFIED(mempcpy, S, text, n))                   \
	X(memset_chk, FORTIFIED(memset, S, 1, n)) X(stpcpy_chk, FORTIFIED(stpcpy, room, S))                             \
	X(strcpy_chk, FORTIFIED(strcpy, room, S)) X(strcat_chk, FORTIFIED(strcat, room, S))                             \
	X(strncpy_chk, FORTIFIED(strncpy, S, "", n)) X(wmemset_chk, FORTIFIED(wmemset, W, 1, n))
#else
#define OWN(X) X(strlcpy, strlcpy(room, S, 600)) X(strlcat, strlcat(room, S, 600))
#endif

#if !defined __GLIBC__ || __GLIBC_MINOR__ >= 25
#define GLIBC_2_25(X) X(explicit_bzero, (explicit_bzero(S, n), 0))
#else
#define GLIBC_2_25(X)
#endif

#define STRINGS(X) COMMON(X) OWN(X) GLIBC_2_25(X)
STRINGS(STRING)

#define ROOM(type) malloc(sizeof(type) - slip)
#define WRITES(name, call) static void name##_(void) { printf("%d\n", (call) < 0); }

#if __has_include(<sys/random.h>)
#include <sys/random.h>
#define RANDOM(X) X(getrandom, getrandom(ROOM(char[24]), 24, 0)) X(getentropy, getentropy(ROOM(char[24]), 24))
#else
#define RANDOM(X)
#endif

#if __GLIBC_MINOR__ >= 36
#define GLIBC_2_36(X) X(arc4random_buf, (arc4random_buf(ROOM(char[24]), 24), 0)) X(getcpu, getcpu(ROOM(int), NULL))
#else
#define GLIBC_2_36(X)
#endif

static int (*volatile by_pointer)(struct timeval *, void *) = (void *)gettimeofday;

#define VDSO(X)                                                                                   \
	X(time, time(ROOM(time_t))) X(gettimeofday, gettimeofday(ROOM(struct timeval), NULL))         \
	X(by_pointer, by_pointer(ROOM(struct timeval), NULL))                                         \
	X(clock_gettime, clock_gettime(CLOCK_MONOTONIC, ROOM(struct timespec)))                       \
	X(clock_getres, clock_getres(CLOCK_MONOTONIC, ROOM(struct timespec)))                         \
	X(timespec_get, timespec_get(ROOM(struct timespec), TIME_UTC)) RANDOM(X) GLIBC_2_36(X)
VDSO(WRITES)

#define NAMED(name, call) {#name, name##_},
MAIN(STRINGS(NAMED) VDSO(NAMED))
