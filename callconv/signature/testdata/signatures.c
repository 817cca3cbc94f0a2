// A comment "name: signature" says what must be recovered for a function, and "name calls text"
// what must be recovered for one of its calls, from both compilers at every level.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak))
#else
#define OPAQUE __attribute__((noipa))
#endif

volatile long sink;
volatile double fsink;
struct pair { long a, b; };
struct point { double x, y; };
struct big { long words[5]; };

// nothing: ()
OPAQUE void nothing(void) { sink = 1; }

// mixed: (rdi, rsi, xmm0, xmm1) -> xmm0
OPAQUE double mixed(int a, double x, char b, float y) { return a * x + b * y; }

// skips_two: (rdi, rsi, rdx) -> rax
OPAQUE long skips_two(long a, long b, long c) { return c + 1; }

// ignores_last: (rdi, rsi)
OPAQUE void ignores_last(long a, long b) { sink = a; }

// eight: (rdi, rsi, rdx, rcx, r8, r9, stack+0, stack+8) -> rax
OPAQUE long eight(long a, long b, long c, long d, long e, long f, long g, long h) { return a + h; }

// forwards: (rdi, rsi, rdx, rcx, r8, r9, stack+0, stack+8) -> rax
OPAQUE long forwards(long a, long b, long c, long d, long e, long f, long g, long h) { return eight(a, b, c, d, e, f, g, h); }

// through_the_plt: (rdi, rsi) -> rax
OPAQUE int through_the_plt(const char *a, const char *b) { return strcmp(a, b); }

// sine: (xmm0) -> xmm0
OPAQUE double sine(double x) { return sin(x); }

// make_pair: (rdi) -> rax, rdx
OPAQUE struct pair make_pair(long a) { return (struct pair){a, a * 3}; }

// make_point: (xmm0) -> xmm0, xmm1
OPAQUE struct point make_point(double x) { return (struct point){x + 1, x * 3}; }

// make_big: (rdi, rsi) -> rax
OPAQUE struct big make_big(long a) { return (struct big){{a, 1, 2, 3, 4}}; }

// takes_big: (stack+0, stack+8, stack+16, stack+24, stack+32) -> rax
OPAQUE long takes_big(struct big b) { return b.words[4] + 1; }

// extended: (stack+0, stack+8) -> st0
OPAQUE long double extended(long double x) { return x * x; }

// sum: (rdi, rsi, ...) -> rax
OPAQUE long sum(long first, int n, ...) {
  va_list list;
  va_start(list, n);
  while (n--) first += va_arg(list, long);
  va_end(list);
  return first;
}

// logs: (rdi, xmm0, ...)
OPAQUE void logs(const char *format, double level, ...) {
  va_list list;
  va_start(list, level);
  fsink = level;
  vprintf(format, list);
  va_end(list);
  sink = 0;
}

// odd: (rdi, rsi) -> rax
// even: (rdi, rsi) -> rax
long odd(long n, long result);
OPAQUE long even(long n, long result) { return n ? odd(n - 1, result) : result; }
OPAQUE long odd(long n, long result) { return even(n - 1, result); }

// read_when_cold: (rdi, rsi)
OPAQUE __attribute__((cold, noreturn)) void fail(long code) { exit(code); }
OPAQUE void read_when_cold(long a, long code) { if (a) fail(code); sink = 0; }

// allocates calls malloc(rdi=24) -> rax
OPAQUE void *allocates(void) { return malloc(24); }

// prints calls fprintf(rdi, rsi, rdx=7, xmm0, ...) -> rax
OPAQUE void prints(FILE *file, const char *format) { fprintf(file, format, 7, 2.5); }

// joins calls *(rdi, rsi=5, xmm0) -> rax
OPAQUE void joins(long (*f)(long, long, double), int c) {
  long a;
  if (c) a = sink; else a = sink * sink;
  sink = f(a, 5, fsink);
}

// main calls sum(rdi=1, rsi=6, rdx=2, rcx=3, r8=4, r9=5, stack+0, stack+8, ...) -> rax
int main(void) {
  ignores_last(sink, 2);
  sink = forwards(1, 2, 3, 4, 5, 6, 7, 8);
  sink = sum(1, 6, 2L, 3L, 4L, 5L, 6L, 7L);
  logs("", 1.0);
  sink = even(sink, 3);
  sink = make_pair(sink).b;
  fsink = make_point(fsink).y;
  return 0;
}
