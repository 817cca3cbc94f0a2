package kernel

import (
	"golang.org/x/sys/unix"
)

// Requests that package unix lacks.
const (
	fionbio  = 0x5421
	fioasync = 0x5452
)

// ioctlBuffer returns the size of the memory that a request's argument points to, or 0.
func ioctlBuffer(request uint32) (size uintptr, write bool) {
	const termiosSize, windowSize, interfaceSize, interfaceListSize = 36, 8, 40, 16
	// The requests of terminals and sockets are older than the encoding.
	switch request {
	case unix.TCGETS, unix.TCSETS, unix.TCSETSW, unix.TCSETSF:
		return termiosSize, request == unix.TCGETS
	case unix.TIOCGWINSZ, unix.TIOCSWINSZ:
		return windowSize, request == unix.TIOCGWINSZ
	case unix.TIOCINQ, unix.TIOCOUTQ, unix.TIOCGPGRP, unix.TIOCGSID, unix.TIOCMGET, unix.TIOCGETD, unix.SIOCATMARK:
		return intSize, true
	case fionbio, fioasync, unix.TIOCSPGRP, unix.TIOCMSET, unix.TIOCMBIS, unix.TIOCMBIC, unix.TIOCSETD, unix.TIOCPKT:
		return intSize, false
	case unix.SIOCGIFCONF:
		return interfaceListSize, true
	case unix.SIOCGIFNAME, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFDSTADDR, unix.SIOCGIFBRDADDR,
		unix.SIOCGIFNETMASK, unix.SIOCGIFMTU, unix.SIOCGIFHWADDR, unix.SIOCGIFINDEX:
		return interfaceSize, true
	case unix.BLKGETSIZE64:
		return longSize, true
	}
	const sizeShift, sizeMask, reads, writes = 16, 1<<14 - 1, 1 << 30, 1 << 31
	if request&(reads|writes) == 0 {
		return 0, false
	}
	size = uintptr(request >> sizeShift & sizeMask)
	// Programs give EVIOCGBIT a length in bits, and the kernel stops at the end of its bitmap.
	const bitmapRequest, eventTypes, keyEvents, keyBitmapSize = writes | 'E'<<8 | 0x20, 0x1f, 1, 96
	if kind := request &^ (sizeMask << sizeShift); kind == bitmapRequest|keyEvents {
		return min(size, keyBitmapSize), true
	} else if kind&^eventTypes == bitmapRequest {
		return min(size, longSize), true
	}
	// Many requests say long or size_t where the driver takes an int, as FS_IOC_GETFLAGS does.
	if size == longSize {
		size = intSize
	}
	return size, request&writes != 0
}
