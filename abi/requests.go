package abi

import "hoist/internal/sys"

// A Request is the code of a client request.
type Request uint32

// The requests of valgrind.h that the runtime answers.
const (
	RunningOnValgrind   Request = 0x1001
	DiscardTranslations Request = 0x1002
	Call0               Request = 0x1101
	Call1               Request = 0x1102
	Call2               Request = 0x1103
	Call3               Request = 0x1104
	CountErrors         Request = 0x1201
	MonitorCommand      Request = 0x1202
	ChangeOption        Request = 0x1203
	MallocLike          Request = 0x1301
	FreeLike            Request = 0x1302
	CreatePool          Request = 0x1303
	DestroyPool         Request = 0x1304
	PoolAllocate        Request = 0x1305
	PoolFree            Request = 0x1306
	PoolTrim            Request = 0x1307
	MovePool            Request = 0x1308
	PoolChange          Request = 0x1309
	PoolExists          Request = 0x130a
	ResizeInPlace       Request = 0x130b
	Printf              Request = 0x1403
	PrintfBacktrace     Request = 0x1404
	RegisterStack       Request = 0x1501
	DeregisterStack     Request = 0x1502
	ChangeStack         Request = 0x1503
	MapToSource         Request = 0x1701
	ChangeMuting        Request = 0x1801
)

// The requests of memcheck.h.
const (
	MakeNoAccess Request = 'M'<<24 | 'C'<<16 + iota
	MakeUndefined
	MakeDefined
	DiscardBlock
	CheckAddressable
	CheckDefined
	CheckLeaks
	CountLeaks
	GetValidity
	SetValidity
	CreateBlock
	MakeDefinedIfAddressable
	CountLeakBlocks
	UnmuteRange
	MuteRange
)

// MayHide reports whether a request can make bytes inaccessible.
func (r Request) MayHide() bool {
	switch r {
	case MakeNoAccess, MallocLike, FreeLike, ResizeInPlace, DestroyPool, PoolAllocate, PoolFree, PoolTrim:
		return true
	}
	return false
}

// HiddenMap has a bit for each address, which is set while a request keeps that byte inaccessible.
// It exists once a module with the flag Pools is loaded.
const HiddenMap, HiddenMapEnd sys.Addr = 0x3000_0000_0000, HiddenMap + 1<<47/8

// A RequestSite is what translated code leaves on top of the stack for the entry ClientRequest. The
// program's red zone follows it.
type RequestSite struct {
	// Live has a bit, by hardware number, for each register that the program may yet read. That of
	// rsp says that the function may keep variables in the red zone.
	Live uintptr
	CX   uintptr // the program's; the entry gets the thread pointer there
}
