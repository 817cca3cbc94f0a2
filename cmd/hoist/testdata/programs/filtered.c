// A seccomp filter outlives exec. It must still stop the program's calls, and none of the runtime's.
#include "cases.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WHEN(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_##action)

static void report(void) { printf("%d %d\n", syscall(SYS_gettid) < 0, touch()); }

static void after_exec(void) {
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), WHEN(gettid, ERRNO | EPERM), WHEN(getpid, KILL),
		WHEN(sched_getaffinity, KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof code / sizeof *code, code})) abort();
	execl("/proc/self/exe", "filtered", "report", slip ? "slip" : NULL, NULL);
}

MAIN(CASE(report), CASE(after_exec))
