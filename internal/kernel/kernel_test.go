package kernel

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hoist/internal/sys"
	"hoist/internal/testprog"
)

// The system calls that read and write none of the caller's memory, by their names in package unix.
var withoutMemory = strings.Fields(strings.Join([]string{
	// These take no pointer.
	`CLOSE LSEEK SCHED_YIELD SHMGET DUP DUP2 DUP3 PAUSE ALARM GETPID SOCKET SHUTDOWN LISTEN FORK VFORK EXIT KILL SEMGET MSGGET
	FLOCK FSYNC FDATASYNC FTRUNCATE FCHDIR FCHMOD FCHOWN UMASK GETUID GETGID SETUID SETGID GETEUID GETEGID SETPGID GETPPID
	GETPGRP SETSID SETREUID SETREGID SETRESUID SETRESGID GETPGID SETFSUID SETFSGID GETSID PERSONALITY GETPRIORITY SETPRIORITY
	SCHED_GETSCHEDULER SCHED_GET_PRIORITY_MAX SCHED_GET_PRIORITY_MIN MLOCKALL MUNLOCKALL VHANGUP SYNC IOPL IOPERM GETTID
	READAHEAD TKILL IO_DESTROY EPOLL_CREATE RESTART_SYSCALL FADVISE64 TIMER_GETOVERRUN TIMER_DELETE EXIT_GROUP TGKILL
	IOPRIO_SET IOPRIO_GET INOTIFY_INIT INOTIFY_INIT1 INOTIFY_RM_WATCH UNSHARE TEE SYNC_FILE_RANGE TIMERFD_CREATE EVENTFD
	EVENTFD2 FALLOCATE EPOLL_CREATE1 FANOTIFY_INIT SYNCFS SETNS USERFAULTFD MEMBARRIER PKEY_ALLOC PKEY_FREE URETPROBE UPROBE
	FSMOUNT PIDFD_OPEN PIDFD_GETFD CLOSE_RANGE LANDLOCK_RESTRICT_SELF MEMFD_SECRET PROCESS_MRELEASE RSEQ_SLICE_YIELD RT_SIGRETURN`,
	// These take an address, and leave its contents alone.
	`MMAP MPROTECT MUNMAP BRK MREMAP MSYNC MADVISE SHMAT SHMDT MLOCK MLOCK2 MUNLOCK REMAP_FILE_PAGES PKEY_MPROTECT MSEAL
	MAP_SHADOW_STACK SET_MEMPOLICY_HOME_NODE SET_TID_ADDRESS SET_ROBUST_LIST FUTEX_WAKE`,
	// The kernel has only the numbers of these.
	`_SYSCTL CREATE_MODULE GET_KERNEL_SYMS QUERY_MODULE NFSSERVCTL GETPMSG PUTPMSG AFS_SYSCALL TUXCALL SECURITY VSERVER
	SET_THREAD_AREA GET_THREAD_AREA LOOKUP_DCOOKIE EPOLL_CTL_OLD EPOLL_WAIT_OLD`,
}, " "))

func TestEverySystemCallIsAccountedFor(t *testing.T) {
	dir := strings.TrimSpace(testprog.Output(t, "go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix"))
	source, err := os.ReadFile(filepath.Join(dir, "zsysnum_linux_amd64.go"))
	require.NoError(t, err)
	calls := regexp.MustCompile(`SYS_(\w+) += (\d+)`).FindAllStringSubmatch(string(source), -1)
	require.Greater(t, len(calls), 370)
	for _, call := range calls {
		number, _ := strconv.Atoi(call[2])
		assert.NotEqual(t, slices.Contains(withoutMemory, call[1]), usesMemory(uintptr(number)), call[1])
		selected := slices.ContainsFunc(selectors[:], func(s selector) bool { return int(s.number) == number })
		assert.Equal(t, selected, number < len(parameters) && slices.Contains(parameters[number][:], parameter{use: byOption}), call[1])
	}
}

func TestConstantsMatchTheHeaders(t *testing.T) {
	check := func(headers string, values map[string]uint) {
		var source strings.Builder
		for header := range strings.FieldsSeq(headers) {
			fmt.Fprintf(&source, "#include <%s.h>\n", header)
		}
		for expression, value := range values {
			if strings.HasPrefix(expression, "struct ") {
				expression = "sizeof(" + expression + ")"
			}
			fmt.Fprintf(&source, "_Static_assert((%s) == %du, %[1]q);\n", expression, value)
		}
		testprog.BuildText(t, "gcc", "constants.c", source.String(), "-c")
	}
	check(`stddef asm/prctl asm/signal asm/siginfo linux/aio_abi linux/fcntl linux/futex linux/io_uring linux/kcmp linux/kexec
		linux/landlock linux/mqueue linux/msg linux/quota linux/seccomp linux/sem linux/shm linux/timex`, map[string]uint{
		"struct sigaction": actionSize, "struct sigevent": signalEventSize, "sizeof(siginfo_t)": signalInfoSize,
		"struct flock": lockSize, "struct __kernel_timex": timexSize, "struct mq_attr": queueAttributesSize,
		"struct shmid64_ds": segmentSize, "struct msqid64_ds": queueSize, "struct semid64_ds": semaphoreSetSize,
		"struct shminfo64": segmentLimitsSize, "struct shm_info": segmentUsageSize, "struct msginfo": queueLimitsSize,
		"struct seminfo": semaphoreLimitsSize, "struct if_dqblk": quotaSize, "struct if_nextdqblk": quotaSize,
		"struct if_dqinfo": quotaInfoSize, "struct iocb": requestSize, "struct io_event": completionSize,
		"struct io_uring_params": ringParametersSize, "struct io_uring_rsrc_update": ringUpdateSize,
		"struct io_uring_probe": ringProbeSize, "struct io_uring_buf_reg": bufferRingSize, "struct futex_waitv": waiterSize,
		"struct kexec_segment": kexecSegmentSize, "struct seccomp_notif_sizes": notificationSizesSize,
		"struct landlock_path_beneath_attr": longSize + intSize, "struct kcmp_epoll_slot": 3 * intSize,

		"FUTEX_WAIT": futexWait, "FUTEX_LOCK_PI": futexLockPI, "FUTEX_UNLOCK_PI": futexUnlockPI, "FUTEX_TRYLOCK_PI": futexTrylockPI,
		"FUTEX_WAIT_BITSET": futexWaitBitset, "FUTEX_WAIT_REQUEUE_PI": futexWaitRequeuePI, "FUTEX_LOCK_PI2": futexLockPI2,
		"F_SETOWN_EX": setOwnerEx, "F_GETOWN_EX": getOwnerEx, "F_GET_RW_HINT": getWriteHint, "F_SET_RW_HINT": setWriteHint,
		"SHM_STAT": shmStat, "SHM_STAT_ANY": shmStatAny, "MSG_STAT": msgStat, "MSG_STAT_ANY": msgStatAny,
		"SEM_STAT": semStat, "SEM_STAT_ANY": semStatAny, "KCMP_EPOLL_TFD": compareEpollTarget,
		"ARCH_GET_GS": getGS, "ARCH_GET_XCOMP_SUPP": getSupportedState, "ARCH_GET_XCOMP_PERM": getAllowedState,
		"ARCH_GET_XCOMP_GUEST_PERM": getGuestState, "LANDLOCK_RULE_PATH_BENEATH": landlockPathBeneath,
		"Q_QUOTAON": quotaOn >> 8, "Q_GETFMT": quotaFormat >> 8, "Q_GETINFO": quotaGetInfo >> 8, "Q_SETINFO": quotaSetInfo >> 8,
		"Q_GETQUOTA": quotaGet >> 8, "Q_SETQUOTA": quotaSet >> 8, "Q_GETNEXTQUOTA": quotaGetNext >> 8,
		"IORING_ENTER_GETEVENTS": ringGetEvents, "IORING_REGISTER_BUFFERS": ringBuffers, "IORING_REGISTER_FILES": ringFiles,
		"IORING_REGISTER_EVENTFD": ringEventFD, "IORING_REGISTER_FILES_UPDATE": ringUpdateFiles,
		"IORING_REGISTER_EVENTFD_ASYNC": ringAsyncEventFD, "IORING_REGISTER_PROBE": ringProbe, "IORING_REGISTER_FILES2": ringFiles2,
		"IORING_REGISTER_FILES_UPDATE2": ringUpdateFiles2, "IORING_REGISTER_BUFFERS2": ringBuffers2,
		"IORING_REGISTER_BUFFERS_UPDATE": ringUpdateBuffers, "IORING_REGISTER_IOWQ_MAX_WORKERS": ringMaxWorkers,
		"IORING_REGISTER_RING_FDS": ringFDs, "IORING_UNREGISTER_RING_FDS": ringForgetFDs,
		"IORING_REGISTER_PBUF_RING": ringBufferRing, "IORING_UNREGISTER_PBUF_RING": ringForgetBufferRing,
	})
	check("sys/user", map[string]uint{"struct user_regs_struct": registersSize, "struct user_fpregs_struct": floatRegistersSize})
}

// fenced returns pages of which every other one, from the second, cannot be touched.
func fenced(t *testing.T, pages int) []byte {
	memory, err := unix.Mmap(-1, 0, pages*sys.PageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	require.NoError(t, err)
	t.Cleanup(func() { unix.Munmap(memory) })
	for page := 1; page < pages; page += 2 {
		require.NoError(t, unix.Mprotect(memory[page*sys.PageSize:][:sys.PageSize], unix.PROT_NONE))
	}
	return memory
}

func call(number uintptr, a Args) (uintptr, unix.Errno) {
	result, _, errno := unix.Syscall6(number, a[0], a[1], a[2], a[3], a[4], a[5])
	return result, errno
}

// The kernel must accept a buffer of the described size at the end of a mapping, and refuse one
// that starts a byte later.
func TestSizesMatchTheKernel(t *testing.T) {
	runtime.LockOSThread() // for good, since the calls change the thread
	memory := fenced(t, 4)
	fence, spare := sys.Ptr(&memory[0])+sys.PageSize, memory[2*sys.PageSize:]
	keep := func(values ...uint64) uintptr {
		at := sys.Ptr(&spare[0])
		n, _ := binary.Encode(spare, binary.LittleEndian, values)
		spare = spare[n:]
		return at
	}
	made := func(number uintptr, a ...uintptr) uintptr {
		id, errno := call(number, Args(append(a, 0, 0, 0, 0, 0, 0)[:6]))
		require.Zero(t, errno, "system call %d", number)
		return id
	}
	segment, queue, set := made(unix.SYS_SHMGET, 0, 1, 0o600), made(unix.SYS_MSGGET, 0, 0o600), made(unix.SYS_SEMGET, 0, 7, 0o600)
	defer made(unix.SYS_SHMCTL, segment)
	defer made(unix.SYS_MSGCTL, queue)
	defer made(unix.SYS_SEMCTL, set)
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	require.NoError(t, err)
	defer file.Close()

	const it = 0xb0ffe4 // stands for the buffer
	fd, now, name := file.Fd(), keep(0, 0), keep('/')
	compared := 0
	cases := []struct {
		number uintptr
		args   Args
		start  uint64 // the buffer's first bytes
	}{
		{unix.SYS_MINCORE, Args{sys.Ptr(&memory[0]), 2*sys.PageSize + 1, it}, 0},
		{unix.SYS_SHMCTL, Args{segment, unix.IPC_STAT, it}, 0},
		{unix.SYS_SHMCTL, Args{1 << 30, unix.IPC_SET, it}, 0},
		{unix.SYS_SHMCTL, Args{0, ipcInfo, it}, 0},
		{unix.SYS_SHMCTL, Args{0, shmInfo, it}, 0},
		{unix.SYS_MSGCTL, Args{queue, unix.IPC_STAT, it}, 0},
		{unix.SYS_MSGCTL, Args{0, msgInfo, it}, 0},
		{unix.SYS_SEMCTL, Args{set, 0, unix.IPC_STAT, it}, 0},
		{unix.SYS_SEMCTL, Args{0, 0, semInfo, it}, 0},
		{unix.SYS_SEMCTL, Args{set, 0, semGetAll, it}, 0},
		{unix.SYS_SEMCTL, Args{set, 0, semSetAll, it}, 0},
		{unix.SYS_CAPGET, Args{keep(unix.LINUX_CAPABILITY_VERSION_1), it}, 0},
		{unix.SYS_CAPGET, Args{keep(unix.LINUX_CAPABILITY_VERSION_3), it}, 0},
		{unix.SYS_CAPGET, Args{it, keep(0, 0, 0)}, unix.LINUX_CAPABILITY_VERSION_3},
		{unix.SYS_PRCTL, Args{unix.PR_GET_NAME, it}, 0},
		{unix.SYS_PRCTL, Args{unix.PR_GET_PDEATHSIG, it}, 0},
		{unix.SYS_PRCTL, Args{unix.PR_GET_CHILD_SUBREAPER, it}, 0},
		{unix.SYS_PRCTL, Args{unix.PR_GET_TSC, it}, 0},
		{unix.SYS_ARCH_PRCTL, Args{getFS, it}, 0},
		{unix.SYS_SECCOMP, Args{unix.SECCOMP_GET_NOTIF_SIZES, 0, it}, 0},
		{unix.SYS_FCNTL, Args{fd, unix.F_GETLK, it}, 0},
		{unix.SYS_FCNTL, Args{fd, getOwnerEx, it}, 0},
		{unix.SYS_FUTEX, Args{it, futexWait, 1, now}, 0},
		{unix.SYS_FUTEX, Args{keep(0), futexWaitBitset, 1, it, 0, 1}, 0},
		{unix.SYS_FUTEX_WAITV, Args{it, 1}, 0},
		{unix.SYS_GET_ROBUST_LIST, Args{0, it, keep(0)}, 0},
		{unix.SYS_RT_SIGACTION, Args{uintptr(unix.SIGHUP), 0, it, longSize}, 0},
		{unix.SYS_PSELECT6, Args{0, 0, 0, 0, now, it}, 0},
		{unix.SYS_TIMER_CREATE, Args{1 << 20, it, keep(0)}, 0},
		{unix.SYS_ADJTIMEX, Args{it}, 0},
		{unix.SYS_GETCPU, Args{0, it}, 0},
		{unix.SYS_SCHED_RR_GET_INTERVAL, Args{0, it}, 0},
		{unix.SYS_SCHED_GETATTR, Args{0, it, 48}, 0},
		{unix.SYS_SCHED_SETATTR, Args{1 << 30, it}, 56},
		{unix.SYS_FUTIMESAT, Args{fd, 0, it}, 0},
		{unix.SYS_CACHESTAT, Args{fd, keep(0, 0), it}, 0},
		{unix.SYS_OPENAT2, Args{fd, keep('x'), it, 24}, 0},
		{unix.SYS_STATX, Args{0, name, 0, 0, it}, 0},
		{unix.SYS_MQ_GETSETATTR, Args{fd, it}, 0},
		{unix.SYS_SET_MEMPOLICY, Args{0, it, 65}, 0},
		{unix.SYS_SET_MEMPOLICY, Args{0, it, 66}, 0},
		{unix.SYS_GET_MEMPOLICY, Args{0, it, 1025}, 0},
		{unix.SYS_IO_SETUP, Args{0, it}, 0},
		{unix.SYS_IO_URING_SETUP, Args{0, it}, 0},
	}
	for _, c := range cases {
		place := func(at uintptr) Args {
			clear(memory[:sys.PageSize])
			copy(memory[sys.PageSize-(fence-at):sys.PageSize], binary.LittleEndian.AppendUint64(nil, c.start))
			args := c.args
			args[slices.Index(args[:], it)] = at
			return args
		}
		var size uintptr
		args := place(fence - sys.PageSize)
		Visitor(func(b Buffer) bool {
			if uintptr(b.Addr) == fence-sys.PageSize {
				size = max(size, b.Size)
			}
			return true
		}).Visit(c.number, &args)
		require.NotZero(t, size, "%x", c)

		_, whole := call(c.number, place(fence-size))
		if whole == unix.ENOSYS || whole == unix.EPERM {
			continue // this kernel lacks the call, or a container forbids it
		}
		compared++
		assert.NotEqual(t, unix.EFAULT, whole, "%v needs more than %d bytes", c, size)
		shift := uintptr(1)
		if c.number == unix.SYS_FUTEX && c.args[0] == it {
			shift = intSize // the word must be aligned
		}
		_, short := call(c.number, place(fence-size+shift))
		assert.Equal(t, unix.EFAULT, short, "%v needs less than %d bytes", c, size)
	}
	assert.Greater(t, compared, len(cases)*3/4)
}

// Arguments, and the structures that they lead to, are full of pointers to the edges of mappings.
func TestVisitingNeverFaults(t *testing.T) {
	testprog.SkipIfShort(t)
	const pages = 6
	memory, random := fenced(t, pages), rand.New(rand.NewPCG(1, 2))
	value := func() uintptr {
		switch random.IntN(4) {
		case 0:
			return uintptr(random.IntN(24))
		case 1:
			return []uintptr{64, 88, 128, 600, 1024, 1 << 47, ^uintptr(0), ^uintptr(7), unix.LINUX_CAPABILITY_VERSION_3}[random.IntN(9)]
		}
		return sys.Ptr(&memory[0]) + uintptr(1+random.IntN(pages-1))*sys.PageSize - uintptr(random.IntN(20)<<random.IntN(4))
	}
	for page := 0; page < pages; page += 2 {
		for offset := 0; offset < sys.PageSize; offset += longSize {
			binary.LittleEndian.PutUint64(memory[page*sys.PageSize+offset:], uint64(value()))
		}
	}
	seen := 0
	visit := Visitor(func(Buffer) bool { seen++; return true })
	for number := range uintptr(len(parameters) + 1) {
		for range 1000 {
			visit.Visit(number, &Args{value(), value(), value(), value(), value(), value()})
		}
	}
	assert.Greater(t, seen, 100_000)
}
