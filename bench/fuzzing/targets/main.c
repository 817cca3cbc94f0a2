// Passes the file that it is given to the target. Built by afl-clang-fast, it starts the fork server
// here, as hoist does, and with PERSISTENT it takes inputs from shared memory instead.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size);

static void run(const unsigned char *data, size_t size)
{
    unsigned char *exact = malloc(size);
    memcpy(exact, data, size);
    LLVMFuzzerTestOneInput(exact, size);
    free(exact);
}

#ifdef PERSISTENT
__AFL_FUZZ_INIT();
#endif

int main(int argc, char **argv)
{
#ifdef __AFL_HAVE_MANUAL_CONTROL
    __AFL_INIT();
#endif
#ifdef PERSISTENT
    while (__AFL_LOOP(100000))
        run(__AFL_FUZZ_TESTCASE_BUF, __AFL_FUZZ_TESTCASE_LEN);
#else
    static unsigned char contents[1 << 20];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    run(contents, fread(contents, 1, sizeof contents, file));
    fclose(file);
#endif
    return 0;
}
