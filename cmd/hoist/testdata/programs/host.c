// Links with liblinked.so and opens libopened.so, both in the folder lib beside it.
#include "cases.h"
#include <dlfcn.h>
#include <pthread.h>

int use(int slip);
static __thread int own __attribute__((tls_model("local-exec"))) = 3;

static void *call(void *function) { return printf("%d %d\n", ((int (*)(int))function)(slip), own++), NULL; }

static void on_two_threads(void *function) {
	pthread_t id;
	pthread_create(&id, NULL, call, function), pthread_join(id, NULL);
	call(function);
}

static void linked(void) { on_two_threads(use); }

static void open_by(const char *name) {
	for (int i = 0; i < 2; i++) {
		Dl_info info;
		void *library = dlopen(name, RTLD_LAZY);
		dladdr(dlsym(library, "use"), &info);
		printf("%s %d\n", info.dli_fname, dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) == library);
		on_two_threads(dlsym(library, "use"));
		dlclose(library), dlclose(library);
	}
	if (!dlopen("libmissing.so", RTLD_LAZY)) puts(dlerror());
}

static void by_runpath(void) { open_by("libopened.so"); }

#ifdef __GLIBC__
static void by_origin(void) { open_by("$ORIGIN/lib/libopened.so"); }
static void own_namespace(void) { call(dlsym(dlmopen(LM_ID_NEWLM, "libopened.so", RTLD_NOW), "use")); }
MAIN(CASE(linked), CASE(by_runpath), CASE(by_origin), CASE(own_namespace))
#else
MAIN(CASE(linked), CASE(by_runpath))
#endif
