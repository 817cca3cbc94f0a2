package kernel

import (
	"golang.org/x/sys/unix"
)

// A selector is an argument of a system call whose value says what the others mean.
type selector struct {
	number   uint16
	argument uint8
	mask     uint32 // the bits that are compared with an option's values, or anyFlag
	within   uint32 // unless 0, the value that the argument before must have
	options  []option
}

// An option is a pointer that a call takes if its selector has one of some values.
type option struct {
	values []uint32
	parameter
}

const (
	whole   = ^uint32(0)
	anyFlag = 0 // an option applies if the argument has the bit of one of its values
)

func (s *selector) selects(o *option, args *Args) bool {
	if s.within != 0 && uint32(args[s.argument-1]) != s.within {
		return false
	}
	given := uint32(args[s.argument])
	for _, value := range o.values {
		if s.mask == anyFlag && given&value != 0 || s.mask != anyFlag && given&s.mask == value {
			return true
		}
	}
	return false
}

func (visit Visitor) options(number uintptr, args *Args) {
	for i := range selectors {
		s := &selectors[i]
		if uintptr(s.number) != number {
			continue
		}
		for j := range s.options {
			if o := &s.options[j]; s.selects(o, args) {
				visit.parameter(o.parameter, args)
			}
		}
	}
}

// Values that package unix lacks.
const (
	futexWait, futexLockPI, futexUnlockPI, futexTrylockPI = 0, 6, 7, 8
	futexWaitBitset, futexWaitRequeuePI, futexLockPI2     = 9, 11, 13
	futexOperation                                        = 0x7f

	setOwnerEx, getOwnerEx, getWriteHint, setWriteHint = 15, 16, 1035, 1036

	ipcInfo                            = 3
	shmStat, shmInfo, shmStatAny       = 13, 14, 15
	msgStat, msgInfo, msgStatAny       = 11, 12, 13
	semStat, semInfo, semStatAny       = 18, 19, 20
	semGetAll, semSetAll               = 13, 17
	getFS, getGS                       = 0x1003, 0x1004
	getSupportedState, getAllowedState = 0x1021, 0x1022
	getGuestState, getShadowStack      = 0x1024, 0x5005
	getUntagMask, getTagBits           = 0x4001, 0x4003

	readLDT, writeOldLDT, writeLDT = 0, 1, 0x11
	indexOfFileSystem, nameOfIndex = 1, 2
	compareEpollTarget             = 7

	quotaCommand                             = 0xffffff00
	quotaOn, quotaFormat                     = 0x800002 << 8, 0x800004 << 8
	quotaGetInfo, quotaSetInfo               = 0x800005 << 8, 0x800006 << 8
	quotaGet, quotaSet, quotaGetNext         = 0x800007 << 8, 0x800008 << 8, 0x800009 << 8
	ringGetEvents, ringOperation             = 1, 1<<31 - 1
	ringBuffers, ringFiles, ringEventFD      = 0, 2, 4
	ringUpdateFiles, ringAsyncEventFD        = 6, 7
	ringProbe, ringFiles2, ringUpdateFiles2  = 8, 13, 14
	ringBuffers2, ringUpdateBuffers          = 15, 16
	ringMaxWorkers, ringFDs, ringForgetFDs   = 19, 20, 21
	ringBufferRing, ringForgetBufferRing     = 22, 23
	landlockPathBeneath, landlockNetworkPort = 1, 2
)

var quotaOptions = []option{
	{[]uint32{quotaFormat}, parameter{out, 3, one, intSize}},
	{[]uint32{quotaGetInfo}, parameter{out, 3, one, quotaInfoSize}},
	{[]uint32{quotaSetInfo}, parameter{in, 3, one, quotaInfoSize}},
	{[]uint32{quotaGet, quotaGetNext}, parameter{out, 3, one, quotaSize}},
	{[]uint32{quotaSet}, parameter{in, 3, one, quotaSize}},
}

var selectors = [...]selector{
	// An operation that wakes may come after its word has been freed, and is no error.
	{number: unix.SYS_FUTEX, argument: 1, mask: futexOperation, options: []option{
		{[]uint32{futexWait, futexWaitBitset, futexWaitRequeuePI, futexLockPI, futexLockPI2, futexTrylockPI, futexUnlockPI}, parameter{in, 0, one, intSize}},
		{[]uint32{futexWait, futexWaitBitset, futexWaitRequeuePI, futexLockPI, futexLockPI2}, parameter{in, 3, one, timeSize}},
	}},
	{number: unix.SYS_FCNTL, argument: 1, mask: whole, options: []option{
		{[]uint32{unix.F_GETLK, unix.F_OFD_GETLK}, parameter{out, 2, one, lockSize}},
		{[]uint32{unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_SETLK, unix.F_OFD_SETLKW}, parameter{in, 2, one, lockSize}},
		{[]uint32{getOwnerEx, getWriteHint}, parameter{out, 2, one, longSize}},
		{[]uint32{setOwnerEx, setWriteHint}, parameter{in, 2, one, longSize}},
	}},
	{number: unix.SYS_EPOLL_CTL, argument: 1, mask: whole, options: []option{
		{[]uint32{unix.EPOLL_CTL_ADD, unix.EPOLL_CTL_MOD}, parameter{in, 3, one, eventSize}},
	}},
	{number: unix.SYS_CLONE, argument: 0, mask: anyFlag, options: []option{
		{[]uint32{unix.CLONE_PARENT_SETTID, unix.CLONE_PIDFD}, parameter{out, 2, one, intSize}},
		{[]uint32{unix.CLONE_CHILD_SETTID}, parameter{out, 3, one, intSize}},
	}},
	{number: unix.SYS_SHMCTL, argument: 1, mask: whole, options: []option{
		{[]uint32{unix.IPC_STAT, shmStat, shmStatAny}, parameter{out, 2, one, segmentSize}},
		{[]uint32{unix.IPC_SET}, parameter{in, 2, one, segmentSize}},
		{[]uint32{ipcInfo}, parameter{out, 2, one, segmentLimitsSize}},
		{[]uint32{shmInfo}, parameter{out, 2, one, segmentUsageSize}},
	}},
	{number: unix.SYS_MSGCTL, argument: 1, mask: whole, options: []option{
		{[]uint32{unix.IPC_STAT, msgStat, msgStatAny}, parameter{out, 2, one, queueSize}},
		{[]uint32{unix.IPC_SET}, parameter{in, 2, one, queueSize}},
		{[]uint32{ipcInfo, msgInfo}, parameter{out, 2, one, queueLimitsSize}},
	}},
	{number: unix.SYS_SEMCTL, argument: 2, mask: whole, options: []option{
		{[]uint32{unix.IPC_STAT, semStat, semStatAny}, parameter{out, 3, one, semaphoreSetSize}},
		{[]uint32{unix.IPC_SET}, parameter{in, 3, one, semaphoreSetSize}},
		{[]uint32{ipcInfo, semInfo}, parameter{out, 3, one, semaphoreLimitsSize}},
		{[]uint32{semGetAll}, parameter{use: outSemaphores, pointer: 3}},
		{[]uint32{semSetAll}, parameter{use: inSemaphores, pointer: 3}},
	}},
	{number: unix.SYS_PRCTL, argument: 0, mask: whole, options: []option{
		{[]uint32{unix.PR_GET_PDEATHSIG, unix.PR_GET_TSC, unix.PR_GET_CHILD_SUBREAPER}, parameter{out, 1, one, intSize}},
		{[]uint32{unix.PR_GET_TID_ADDRESS}, parameter{out, 1, one, longSize}},
		{[]uint32{unix.PR_SET_NAME}, parameter{text, 1, one, taskNameSize - 1}},
		{[]uint32{unix.PR_GET_NAME}, parameter{out, 1, one, taskNameSize}},
		{[]uint32{unix.PR_GET_AUXV}, parameter{out, 1, long2, 1}},
		{[]uint32{unix.PR_SET_VMA}, parameter{use: text, pointer: 4}},
	}},
	{number: unix.SYS_PRCTL, argument: 1, mask: whole, within: unix.PR_SET_SECCOMP, options: []option{
		{[]uint32{unix.SECCOMP_MODE_FILTER}, parameter{use: filter, pointer: 2}},
	}},
	{number: unix.SYS_PRCTL, argument: 1, mask: whole, within: unix.PR_SET_MM, options: []option{
		{[]uint32{unix.PR_SET_MM_AUXV, unix.PR_SET_MM_MAP}, parameter{in, 2, long3, 1}},
		{[]uint32{unix.PR_SET_MM_MAP_SIZE}, parameter{out, 2, one, intSize}},
	}},
	{number: unix.SYS_PRCTL, argument: 1, mask: whole, within: unix.PR_SCHED_CORE, options: []option{
		{[]uint32{unix.PR_SCHED_CORE_GET}, parameter{out, 4, one, longSize}},
	}},
	{number: unix.SYS_ARCH_PRCTL, argument: 0, mask: whole, options: []option{
		{[]uint32{getFS, getGS, getSupportedState, getAllowedState, getGuestState, getShadowStack, getUntagMask, getTagBits}, parameter{out, 1, one, longSize}},
	}},
	{number: unix.SYS_SECCOMP, argument: 0, mask: whole, options: []option{
		{[]uint32{unix.SECCOMP_SET_MODE_FILTER}, parameter{use: filter, pointer: 2}},
		{[]uint32{unix.SECCOMP_GET_ACTION_AVAIL}, parameter{in, 2, one, intSize}},
		{[]uint32{unix.SECCOMP_GET_NOTIF_SIZES}, parameter{out, 2, one, notificationSizesSize}},
	}},
	{number: unix.SYS_PTRACE, argument: 0, mask: whole, options: []option{
		{[]uint32{unix.PTRACE_PEEKTEXT, unix.PTRACE_PEEKDATA, unix.PTRACE_PEEKUSR, unix.PTRACE_GETEVENTMSG, unix.PTRACE_GETSIGMASK}, parameter{out, 3, one, longSize}},
		{[]uint32{unix.PTRACE_SETSIGMASK}, parameter{in, 3, one, longSize}},
		{[]uint32{unix.PTRACE_GETREGS}, parameter{out, 3, one, registersSize}},
		{[]uint32{unix.PTRACE_SETREGS}, parameter{in, 3, one, registersSize}},
		{[]uint32{unix.PTRACE_GETFPREGS}, parameter{out, 3, one, floatRegistersSize}},
		{[]uint32{unix.PTRACE_SETFPREGS}, parameter{in, 3, one, floatRegistersSize}},
		{[]uint32{unix.PTRACE_GETSIGINFO}, parameter{out, 3, one, signalInfoSize}},
		{[]uint32{unix.PTRACE_SETSIGINFO}, parameter{in, 3, one, signalInfoSize}},
		{[]uint32{unix.PTRACE_PEEKSIGINFO}, parameter{in, 2, one, 2 * longSize}},
		{[]uint32{unix.PTRACE_GETREGSET, unix.PTRACE_SETREGSET}, parameter{out, 3, one, vectorSize}}, // the kernel shortens it to fit
		{[]uint32{unix.PTRACE_GET_SYSCALL_INFO}, parameter{out, 3, long2, 1}},
	}},
	{number: unix.SYS_SYSLOG, argument: 0, mask: whole, options: []option{
		{[]uint32{unix.SYSLOG_ACTION_READ, unix.SYSLOG_ACTION_READ_ALL, unix.SYSLOG_ACTION_READ_CLEAR}, parameter{out, 1, int2, 1}},
	}},
	{number: unix.SYS_SYSFS, argument: 0, mask: whole, options: []option{
		{[]uint32{indexOfFileSystem}, parameter{use: text, pointer: 1}},
		{[]uint32{nameOfIndex}, parameter{out, 2, one, 1}},
	}},
	{number: unix.SYS_MODIFY_LDT, argument: 0, mask: whole, options: []option{
		{[]uint32{readLDT}, parameter{out, 1, long2, 1}},
		{[]uint32{writeOldLDT, writeLDT}, parameter{in, 1, long2, 1}},
	}},
	{number: unix.SYS_REBOOT, argument: 2, mask: whole, options: []option{
		{[]uint32{unix.LINUX_REBOOT_CMD_RESTART2}, parameter{text, 3, one, 255}},
	}},
	{number: unix.SYS_KCMP, argument: 2, mask: whole, options: []option{
		{[]uint32{compareEpollTarget}, parameter{in, 4, one, 3 * intSize}},
	}},
	{number: unix.SYS_KEYCTL, argument: 0, mask: whole, options: []option{
		{[]uint32{unix.KEYCTL_JOIN_SESSION_KEYRING}, parameter{use: text, pointer: 1}},
		{[]uint32{unix.KEYCTL_SEARCH, unix.KEYCTL_RESTRICT_KEYRING}, parameter{use: text, pointer: 2}},
		{[]uint32{unix.KEYCTL_SEARCH, unix.KEYCTL_RESTRICT_KEYRING}, parameter{use: text, pointer: 3}},
		{[]uint32{unix.KEYCTL_UPDATE, unix.KEYCTL_INSTANTIATE}, parameter{in, 2, long3, 1}},
		{[]uint32{unix.KEYCTL_INSTANTIATE_IOV}, parameter{inVectors, 2, int3, 1}},
		{[]uint32{unix.KEYCTL_DESCRIBE, unix.KEYCTL_READ, unix.KEYCTL_GET_SECURITY, unix.KEYCTL_DH_COMPUTE}, parameter{out, 2, long3, 1}},
		{[]uint32{unix.KEYCTL_DH_COMPUTE}, parameter{in, 1, one, 3 * intSize}},
		{[]uint32{unix.KEYCTL_CAPABILITIES}, parameter{out, 1, long2, 1}},
	}},
	{number: unix.SYS_QUOTACTL, argument: 0, mask: quotaCommand, options: []option{
		{[]uint32{quotaOn}, parameter{use: text, pointer: 3}},
	}},
	{number: unix.SYS_FSCONFIG, argument: 1, mask: whole, options: []option{
		{[]uint32{unix.FSCONFIG_SET_STRING, unix.FSCONFIG_SET_PATH, unix.FSCONFIG_SET_PATH_EMPTY}, parameter{use: text, pointer: 3}},
		{[]uint32{unix.FSCONFIG_SET_BINARY}, parameter{in, 3, int4, 1}},
	}},
	{number: unix.SYS_LANDLOCK_ADD_RULE, argument: 1, mask: whole, options: []option{
		{[]uint32{landlockPathBeneath}, parameter{in, 2, one, longSize + intSize}},
		{[]uint32{landlockNetworkPort}, parameter{in, 2, one, 2 * longSize}},
	}},
	{number: unix.SYS_IO_URING_ENTER, argument: 3, mask: anyFlag, options: []option{
		{[]uint32{ringGetEvents}, parameter{in, 4, long5, 1}},
	}},
	{number: unix.SYS_IO_URING_REGISTER, argument: 1, mask: ringOperation, options: []option{
		{[]uint32{ringBuffers}, parameter{outVectors, 2, int3, 1}},
		{[]uint32{ringFiles}, parameter{in, 2, int3, intSize}},
		{[]uint32{ringEventFD, ringAsyncEventFD}, parameter{in, 2, one, intSize}},
		{[]uint32{ringUpdateFiles}, parameter{in, 2, one, ringUpdateSize}},
		{[]uint32{ringProbe}, parameter{out, 2, one, ringProbeSize}},
		{[]uint32{ringFiles2, ringUpdateFiles2, ringBuffers2, ringUpdateBuffers}, parameter{in, 2, int3, 1}},
		{[]uint32{ringMaxWorkers}, parameter{out, 2, one, 2 * intSize}},
		{[]uint32{ringFDs}, parameter{out, 2, int3, ringUpdateSize}},
		{[]uint32{ringForgetFDs}, parameter{in, 2, int3, ringUpdateSize}},
		{[]uint32{ringBufferRing, ringForgetBufferRing}, parameter{in, 2, one, bufferRingSize}},
	}},
	{number: unix.SYS_QUOTACTL, argument: 0, mask: quotaCommand, options: quotaOptions},
	{number: unix.SYS_QUOTACTL_FD, argument: 1, mask: quotaCommand, options: quotaOptions},
}
