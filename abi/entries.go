package abi

// Entry is an entry point of the runtime: the name of a Go function, relative to package rt.
type Entry string

// Entries that follow the C calling convention, and so replace a C function.
const (
	Malloc        Entry = "alloc.Malloc"
	Calloc        Entry = "alloc.Calloc"
	Realloc       Entry = "alloc.Realloc"
	Free          Entry = "alloc.Free"
	Memalign      Entry = "alloc.Memalign"
	PosixMemalign Entry = "alloc.PosixMemalign"
	Valloc        Entry = "alloc.Valloc"
	Pvalloc       Entry = "alloc.Pvalloc"
	UsableSize    Entry = "alloc.UsableSize"

	ReallocToEmpty   Entry = "alloc.ReallocToEmpty"
	AlignedAlloc     Entry = "alloc.AlignedAlloc"
	MuslAlignedAlloc Entry = "alloc.MuslAlignedAlloc"
	FreeSized        Entry = "alloc.FreeSized"
	FreeAlignedSized Entry = "alloc.FreeAlignedSized"
	Probe            Entry = "alloc.Probe"
	Trim             Entry = "alloc.Trim"
	Info             Entry = "alloc.Info"
	WideInfo         Entry = "alloc.WideInfo"
)

// Entries that follow the C convention and also preserve their arguments, so that the function
// that they replace can still run if they return 0.
const (
	New             Entry = "alloc.New"
	NewArray        Entry = "alloc.NewArray"
	NewAligned      Entry = "alloc.NewAligned"
	NewArrayAligned Entry = "alloc.NewArrayAligned"
	Delete          Entry = "alloc.Delete"
	DeleteArray     Entry = "alloc.DeleteArray"
	OpenLibrary     Entry = "process.OpenLibrary"

	DeleteSized             Entry = "alloc.DeleteSized"
	DeleteAligned           Entry = "alloc.DeleteAligned"
	DeleteSizedAligned      Entry = "alloc.DeleteSizedAligned"
	DeleteArraySized        Entry = "alloc.DeleteArraySized"
	DeleteArrayAligned      Entry = "alloc.DeleteArrayAligned"
	DeleteArraySizedAligned Entry = "alloc.DeleteArraySizedAligned"
)

// Entries that preserve every register and flag, except as the Go function says.
const (
	Boot            Entry = "process.Boot"
	Syscall         Entry = "process.Syscall"
	StartThread     Entry = "signals.StartThread"
	MapAddress      Entry = "process.MapAddress"
	MapAddresses    Entry = "process.MapAddresses"
	Offer           Entry = "alloc.Offer"
	Tune            Entry = "alloc.Tune"
	CheckPlain      Entry = "check.Plain"
	CheckMasked     Entry = "check.Masked"
	CheckBroadcast  Entry = "check.Broadcast"
	CheckCompressed Entry = "check.Compressed"
	CheckGathered   Entry = "check.Gathered"
	CheckBitString  Entry = "check.BitString"
	CheckRepeated   Entry = "check.Repeated"
	CheckContract   Entry = "check.Call"
	Misaligned      Entry = "check.Misaligned"
	CheckVDSOCall   Entry = "check.VDSOCall"
	ClientRequest   Entry = "request.Serve"
	Fault           Entry = "process.Fault"

	Track           Entry = "track.Step"
	TrackDescending Entry = "track.StepDescending"
	MarkFrame       Entry = "track.MarkFrame"
	CopyShadow      Entry = "track.CopyShadow"
	AfterSyscall    Entry = "track.AfterSyscall"
	AfterHandler    Entry = "track.AfterHandler"
)

// Leaves are called with no thunk. Each takes two arguments in rax and rbx and returns a truth
// value in al. The caller saves what it needs of the Leaf's Clobbers.
const (
	Addressable Entry = "heap.Addressable"
	Accessible  Entry = "pool.Accessible"
	Terminated  Entry = "check.Terminated"
	CopyFits    Entry = "check.CopyFits"
)
