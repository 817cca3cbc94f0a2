package kernel

// A parameter is a pointer that a system call takes: to count things of unit bytes each.
type parameter struct {
	use     use
	pointer uint8 // which argument it is
	count   count
	unit    uint16
}

// A use says what the kernel does with a pointer.
type use uint8

const (
	none            use = iota
	in                  // reads the bytes
	out                 // may write them
	text                // reads a string, of at most unit bytes if that is not 0
	texts               // reads strings, through an array that ends in NULL
	inVectors           // reads through an array of iovec
	outVectors          // may write through one
	inMessages          // reads through an array of msghdr
	outMessages         // may write through one
	inQueued            // reads a message's type, and then the bytes
	outQueued           // may write those
	address             // reads a socket address
	outSized            // may write as many bytes as the next argument points to
	outAddress          // the same, for a socket address
	descriptorSet       // may write a bit for each descriptor
	pageVector          // may write a byte for each page of a length
	inNodes             // reads the words of a mask that has count-1 bits
	outNodes            // may write them
	inCapabilities      // reads the sets that the argument before describes
	outCapabilities     // may write them
	inSemaphores        // reads a value for each semaphore of the first argument
	outSemaphores       // may write them
	inHandle            // reads a file_handle
	outHandle           // may write one
	inAttribute         // reads through an xattr_args
	outAttribute        // may write through one
	extensible          // reads a structure whose size is in its field at the offset unit
	filter              // reads through a sock_fprog
	waiters             // reads through an array of futex_waitv
	requests            // follows an array of pointers to iocb
	cloneArguments
	ioctlArgument
	byOption // stands for the pointers that the call's selectors give
)

// A count names an argument and its C type. The upper half of an int's register is undefined.
type count uint8

const (
	one count = iota
	int0
	int1
	int2
	int3
	int4
	int5
	long0
	long1
	long2
	long3
	long4
	long5
)

func (c count) in(args *Args) uintptr {
	switch {
	case c == one:
		return 1
	case c >= long0:
		return args[c-long0]
	}
	return uintptr(max(int32(args[c-int0]), 0))
}

// The sizes of the kernel's types.
const (
	intSize, longSize, timeSize               = 4, 8, 16
	vectorSize, messageSize                   = 16, 56
	pollSize, eventSize, semaphoreOpSize      = 8, 12, 6
	statSize, statxSize, statfsSize           = 144, 256, 120
	usageSize, signalInfoSize                 = 144, 128
	utsnameSize, sysinfoSize                  = 390, 112
	longestAddress                            = 128
	actionSize, signalEventSize               = 32, 64
	shortSize                                 = 2
	lockSize, taskNameSize                    = 32, 16
	timexSize, ustatSize, queueAttributesSize = 208, 32, 64
	segmentSize, queueSize, semaphoreSetSize  = 112, 120, 104
	segmentLimitsSize, segmentUsageSize       = 72, 48
	queueLimitsSize, semaphoreLimitsSize      = 32, 40
	registersSize, floatRegistersSize         = 216, 512
	quotaSize, quotaInfoSize                  = 72, 24
	requestSize, completionSize               = 64, 32
	ringParametersSize, ringUpdateSize        = 120, 16
	ringProbeSize, bufferRingSize             = 16, 40
	waiterSize, kexecSegmentSize              = 24, 32
	notificationSizesSize                     = 6
)
