/* What a program asks about itself, and pointers that the kernel refuses. Each case must print what it does natively. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../heap/cases.h"

static void compare_vector(int fd)
{
    for (unsigned long entry[2]; read(fd, entry, sizeof entry) == sizeof entry && entry[0] != AT_NULL;)
        printf("%lu:%d ", entry[0], entry[1] == getauxval(entry[0]));
}

CASE(auxiliary_vector, OK)
{
    char path[64];
    sprintf(path, "/proc/%d/task/%d/auxv", getpid(), getpid());
    compare_vector(open("/proc/self/auxv", O_RDONLY));
    compare_vector(open(path, O_RDONLY | O_CLOEXEC));
    compare_vector(openat(open("/proc/self", O_RDONLY), "auxv", O_RDONLY));
}

__attribute__((noinline)) void named_leaf(void)
{
    void *frames[2];
    Dl_info info;
    char **names = backtrace_symbols(frames, backtrace(frames, 2));
    printf("%s\n", strtok(names[0], "["));
    dladdr(frames[0], &info);
    printf("%s %d\n", info.dli_sname, info.dli_saddr == named_leaf);
    free(names);
}

CASE(names_of_return_addresses, OK) { named_leaf(); }

#define TRY(...) (errno = 0, syscall(__VA_ARGS__), printf("%s: %d\n", #__VA_ARGS__, errno))

/* Returns a copy of text, without its terminator, that ends where memory does. */
static char *at_edge(char *pages, const char *text)
{
    mprotect(pages + 4096, 4096, PROT_NONE);
    return memcpy(pages + 4096 - strlen(text), text, strlen(text));
}

static void refused(char *pages)
{
    char *wild = (char *)16, *cut = at_edge(pages, "/proc/self/exe"), *good[] = {"true", 0};
    char *wild_entry[] = {"A=1", wild, 0}, *cut_entry[] = {cut, 0};
    struct stat status;
    TRY(SYS_execve, wild, good, good);
    TRY(SYS_execve, cut, good, good);
    TRY(SYS_execve, "/bin/true", wild, good);
    TRY(SYS_execve, "/bin/true", good, wild_entry);
    TRY(SYS_execve, "/bin/true", cut_entry, good);
    TRY(SYS_execve, "/bin/true", pages + 4092, good);
    TRY(SYS_open, cut, O_RDONLY);
    TRY(SYS_stat, cut, &status);
    TRY(SYS_readlink, cut, pages, 100);
    TRY(SYS_readlink, "/proc/self/exe", wild, 100);
    TRY(SYS_readlink, "/proc/self/exe", pages + 4094, 100);
    TRY(SYS_rt_sigaction, SIGSEGV, pages + 4080, 0, 8);
    TRY(SYS_rt_sigaction, SIGSEGV, 0, pages + 4080, 8);
    TRY(SYS_rt_sigprocmask, SIG_BLOCK, pages + 4092, 0, 8);
    TRY(SYS_sigaltstack, pages + 4088, 0);
    TRY(SYS_sigaltstack, 0, pages + 4088);
    TRY(SYS_prlimit64, 0, RLIMIT_AS, pages + 4088, 0);
    TRY(SYS_clone3, pages + 4088, 88);
}

CASE(bad_pointers, OK) { refused(mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }
CASE(bad_pointers_into_a_block, OK) { refused(valloc(8192)); }
