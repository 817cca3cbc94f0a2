// Children, and what a process knows about itself.
#include "cases.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

// Old systems have no names for these.
#ifndef SYS_execveat
#define SYS_execveat 322
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SECCOMP_RET_KILL_PROCESS
#define SECCOMP_RET_KILL_PROCESS 0x80000000
#endif
#if !__GLIBC_PREREQ(2, 34)
#define MFD_CLOEXEC 1
#define memfd_create(...) syscall(SYS_memfd_create, __VA_ARGS__)
#define execveat(...) syscall(SYS_execveat, __VA_ARGS__)
#define close_range(...) syscall(SYS_close_range, __VA_ARGS__)
#endif

static void child(void) { printf("child %s: %d\n", program_invocation_short_name, touch()); }

#define SELF ((char *)getauxval(AT_EXECFN))
#define CHILD ((char *[]){"renamed", "child", slip ? "slip" : NULL, NULL})

// The parents ignore how their children ended, and the run must fail all the same.
static void by_fork(void) { fork() ? wait(NULL) : execv(SELF, CHILD); }
static void by_vfork(void) { vfork() ? wait(NULL) : execve(SELF, CHILD, NULL); }
static void by_proc(void) { execv("/proc/self/exe", CHILD); }
static void by_descriptor(void) { fexecve(open(SELF, O_RDONLY | O_CLOEXEC), CHILD, environ); }
static void by_folder(void) { execveat(open("/", O_PATH), SELF + 1, CHILD, environ, 0); }

static void by_loader(void) {
	Dl_info loader;
	dladdr((void *)getauxval(AT_BASE), &loader);
	execl(loader.dli_fname, "ld.so", SELF, "child", CHILD[2], NULL);
}

static void by_spawn(void) {
	pid_t pid;
	printf("%d %d\n", posix_spawn(&pid, "/missing", NULL, NULL, CHILD, environ), posix_spawn(&pid, "/etc", NULL, NULL, CHILD, environ));
	posix_spawn(&pid, SELF, NULL, NULL, CHILD, environ), waitpid(pid, NULL, 0);
}

static void by_shell(void) {
	setenv("SELF", SELF, 1);
	printf("%d\n", system(slip ? "$SELF child slip | cat" : "$SELF child | cat"));
}

static void from_memory(void) {
	int copy = memfd_create("copy", MFD_CLOEXEC), self = open("/proc/self/exe", O_RDONLY);
	while (sendfile(copy, self, NULL, 1 << 20) > 0) {}
	fexecve(copy, CHILD, environ);
}

static void then_replaced(void) { fork() ? wait(NULL), execlp("true", "true", NULL) : execv(SELF, CHILD); }

static void closes_everything(void) {
	int copy = dup2(1, 100);
	close(0), close(1), close_range(3, 99, 0);
	if (!fork()) dup2(copy, 1), execv(SELF, CHILD);
	wait(NULL);
}

static void own_path(void) {
	char path[4096] = "";
	struct stat byLink, byPath;
	printf("%zd %s\n", readlink("/proc/self/exe", path, sizeof path), SELF);
	printf("%s %s\n", path, realpath("/proc/self/exe", NULL));
	stat("/proc/self/exe", &byLink), stat(path, &byPath);
	printf("%d %d\n", byLink.st_ino == byPath.st_ino, open("/dev/null", O_RDONLY));
	printf("%d %d %d\n", open(NULL + slip, O_RDONLY), wait(NULL), touch());
}

static void address_limit(void) {
	setrlimit(RLIMIT_AS, &(struct rlimit){150 << 20, 150 << 20});
	void *volatile huge = malloc(200 << 20), *volatile large = malloc(50 << 20);
	printf("%d %d %d\n", !huge, errno, !large);
	execv(SELF, CHILD);
}

static void few_descriptors(void) {
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){6, 64});
	execlp("env", "env", SELF, "child", CHILD[2], NULL);
}

#define WHEN(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_##action)

static void sandboxed(void) {
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), WHEN(write, ALLOW), WHEN(brk, ALLOW), WHEN(getrandom, ALLOW), WHEN(exit_group, ALLOW),
		WHEN(open, ERRNO | EACCES), WHEN(openat, ERRNO | EACCES),
		WHEN(clone, ERRNO | EAGAIN), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof code / sizeof *code, code})) abort();
	printf("%d %d %d\n", open("/", O_RDONLY), (int)syscall(SYS_clone, SIGCHLD, 0), touch());
}

// The hint is where hoist has its heap.
static void hinted_mapping(void) {
	char *memory = mmap((void *)0x404000100000, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	printf("%zu %d\n", strlen(memset(memory, 'x', 999)), touch());
}

static int zero(void) { return open("/dev/zero", O_RDWR); }
static void reads(void) { printf("%zd\n", read(zero(), malloc(10), 10 + slip)); }
static void writes(void) { printf("%zd\n", write(zero(), calloc(10, 1), 10 + slip)); }
static void vectors(void) { printf("%zd\n", readv(zero(), (struct iovec[]){{malloc(3), 3}, {malloc(10), 10 + slip}}, 2)); }
static void stats(void) { printf("%d\n", stat("/", malloc(sizeof(struct stat) - slip))); }
static void paths(void) { printf("%d\n", access(memcpy(malloc(5 - slip), "/etc", 5 - slip), R_OK)); }

static void messages(void) {
	int ends[2];
	socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
	printf("%zd\n", sendmsg(ends[0], &(struct msghdr){.msg_iov = &(struct iovec){calloc(9, 1), 9 + slip}, .msg_iovlen = 1}, 0));
}

MAIN(CASE(child), CASE(by_fork), CASE(by_vfork), CASE(by_proc), CASE(by_descriptor), CASE(by_folder), CASE(by_loader),
     CASE(by_spawn), CASE(by_shell), CASE(from_memory), CASE(then_replaced), CASE(closes_everything), CASE(own_path),
     CASE(address_limit), CASE(few_descriptors), CASE(sandboxed), CASE(hinted_mapping),
     CASE(reads), CASE(writes), CASE(vectors), CASE(stats), CASE(paths), CASE(messages))
