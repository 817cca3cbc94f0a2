/* System calls, each with one buffer on the heap. `prog 0` gives each buffer the size that it needs,
 * and `prog 1` one byte less. Each call's name goes to standard error before it is made. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/input.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int missing;

static void *copy(const void *from, size_t size) { return memcpy(malloc(size - missing), from, size - missing); }

#define ROOM(type) calloc(1, sizeof(type) - missing)
#define TEXT(literal) copy(literal, sizeof(literal))
#define LENGTH(n) (&(socklen_t){n})
#define VECTOR (&(struct iovec){ROOM(char[9]), 9})
#define SHOW(call) (fputs("call " #call "\n", stderr), call)
#define CALL(name, ...) (fputs("call " #name "(" #__VA_ARGS__ ")\n", stderr), syscall(SYS_##name, __VA_ARGS__, 0L, 0L, 0L, 0L, 0L))

int main(int argc, char **argv)
{
    const long bad = -1, null = open("/dev/null", O_RDWR);
    missing = atoi(argv[1]);
    CALL(read, null, ROOM(char[9]), 9L);
    CALL(preadv2, null, VECTOR, 1L);
    CALL(pwritev2, null, VECTOR, 1L);
    CALL(sendfile, bad, bad, ROOM(off_t));
    CALL(ioctl, bad, TIOCGWINSZ, ROOM(struct winsize));
    CALL(ioctl, bad, FIONREAD, ROOM(int));
    CALL(ioctl, bad, FIONBIO, ROOM(int));
    CALL(ioctl, bad, BLKGETSIZE64, ROOM(long));
    CALL(ioctl, bad, _IOR(0xee, 1, char[21]), ROOM(char[21]));
    CALL(ioctl, bad, _IOW(0xee, 2, char[21]), ROOM(char[21]));
    CALL(sendmsg, bad, &(struct msghdr){.msg_iov = VECTOR, .msg_iovlen = 1});
    CALL(recvmsg, bad, &(struct msghdr){.msg_name = ROOM(char[9]), .msg_namelen = 9});
    CALL(recvmsg, bad, &(struct msghdr){.msg_control = ROOM(char[24]), .msg_controllen = 24});
    CALL(recvmmsg, bad, (struct mmsghdr[2]){[1].msg_hdr = {.msg_iov = VECTOR, .msg_iovlen = 1}}, 2L);
    CALL(bind, bad, copy(&(struct sockaddr_in6){AF_INET6}, sizeof(struct sockaddr_in6)), sizeof(struct sockaddr_storage));
    CALL(bind, bad, copy(&(struct sockaddr_un){AF_UNIX, "abc"}, 6), sizeof(struct sockaddr_un));
    CALL(accept4, bad, ROOM(struct sockaddr), LENGTH(sizeof(struct sockaddr)));
    CALL(getsockname, bad, ROOM(struct sockaddr), LENGTH(sizeof(struct sockaddr)));
    CALL(getsockopt, bad, SOL_SOCKET, SO_TYPE, ROOM(int), LENGTH(sizeof(int)));
    CALL(poll, ROOM(struct pollfd[3]), 3L);
    CALL(select, 64L, ROOM(long), 0L, 0L, &(struct timeval){0});
    CALL(select, 1L << 20, ROOM(fd_set), 0L, 0L, &(struct timeval){0});
    CALL(epoll_ctl, bad, EPOLL_CTL_ADD, bad, missing ? ROOM(int) : ROOM(struct epoll_event));
    CALL(epoll_pwait, bad, ROOM(struct epoll_event[2]), 2L);
    CALL(fchmodat, bad, TEXT("absent"));
    CALL(linkat, bad, "absent", bad, TEXT("absent"));
    CALL(fstat, bad, ROOM(struct stat));
    CALL(statx, bad, "absent", 0L, 0L, ROOM(struct statx));
    CALL(fstatfs, bad, ROOM(struct statfs));
    CALL(fgetxattr, bad, "user.a", ROOM(char[9]), 9L);
    CALL(execve, "", (char *[]){TEXT("word"), NULL}, (char *[]){NULL});
    CALL(wait4, bad, 0L, 0L, ROOM(struct rusage));
    CALL(waitid, P_ALL, 0L, ROOM(siginfo_t), WEXITED);
    CALL(getrusage, RUSAGE_SELF, ROOM(struct rusage));
    CALL(times, ROOM(struct tms));
    CALL(uname, ROOM(struct utsname));
    CALL(sysinfo, ROOM(struct sysinfo));
    CALL(prlimit64, 0L, RLIMIT_CORE, 0L, ROOM(struct rlimit));
    CALL(getgroups, 70L, ROOM(gid_t[70]));
    CALL(sched_getaffinity, 0L, 128L, ROOM(char[128]));
    CALL(rt_sigpending, ROOM(long), 8L);
    CALL(clock_gettime, CLOCK_PROCESS_CPUTIME_ID, ROOM(struct timespec));
    CALL(clock_nanosleep, CLOCK_MONOTONIC, 0L, ROOM(struct timespec));
    CALL(getitimer, 0L, ROOM(struct timeval[2]));
    CALL(msgrcv, bad, ROOM(char[8 + 9]), 9L);
    CALL(mincore, (long)&missing & -4096, 4097L, ROOM(char[2]));
    CALL(shmctl, bad, IPC_STAT, ROOM(struct shmid_ds));
    CALL(prctl, PR_GET_NAME, ROOM(char[16]));
    CALL(capget, (int[]){0x19980330, 0}, ROOM(int[3]));
    CALL(futex, &(int){0}, 0L, 1L, ROOM(struct timespec));
    SHOW(time(ROOM(time_t)));
    SHOW(gettimeofday(ROOM(struct timeval), NULL));
    SHOW(clock_gettime(CLOCK_MONOTONIC, ROOM(struct timespec)));
    if (!missing) {
        SHOW(time(NULL));
        CALL(ioctl, bad, FS_IOC_GETFLAGS, ROOM(int)); /* its number says long */
        CALL(epoll_ctl, bad, EPOLL_CTL_DEL, bad, ROOM(char));
        CALL(prctl, PR_SET_NAME, copy("fifteen letters", 15));
        CALL(futex, ({ void *word = ROOM(int); free(word); word; }), 1L, 1L); /* a wake may come late */
        char *sealed = strcpy(valloc(4096), "absent");
        mprotect(sealed, 4096, PROT_NONE);
        CALL(access, sealed);
        /* The kernel caps these lengths. */
        CALL(accept4, bad, ROOM(struct sockaddr_storage), LENGTH(4096));
        CALL(recvmsg, bad, &(struct msghdr){.msg_name = ROOM(struct sockaddr_storage), .msg_namelen = 4096});
        CALL(ioctl, bad, EVIOCGBIT(EV_KEY, KEY_MAX), ROOM(char[KEY_CNT / 8]));
        CALL(ioctl, bad, EVIOCGBIT(EV_REL, KEY_MAX), ROOM(long));
    }
    if (argc > 2) /* Valgrind passes this */
        CALL(select, 5L, ROOM(char), 0L, 0L, &(struct timeval){0});
    return 0;
}
