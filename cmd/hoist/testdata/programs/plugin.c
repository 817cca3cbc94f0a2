// A library with a variable in each model of thread-local storage that a library may use.
#include <stdlib.h>

#define MODEL(name) __thread char *__attribute__((tls_model(name)))
MODEL("global-dynamic") global;
static MODEL("local-dynamic") local;
#ifdef __GLIBC__
static MODEL("initial-exec") initial;
#else
static __thread char *initial; // musl cannot dlopen a library with that model
#endif

static __attribute__((noinline)) void prepare(void) { global = calloc(5, 1), local = calloc(6, 1), initial = calloc(7, 1); }

int use(int slip) {
	prepare();
	return ++global[4] + ++local[5] + ++initial[6 + slip];
}
