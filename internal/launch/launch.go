// Package launch is the protocol between the hoist command and the runtime: how settings reach a
// translated program, and where each finds the other's files.
package launch

import (
	"debug/elf"
	"syscall"
	"unsafe"

	"hoist/internal/sys"
)

// A Setting is one thing that `hoist run` tells the runtime. Settings are the last entries of the
// environment, in order, each after Prefix. The runtime removes them before the program starts.
// A program that starts without them is a standalone one.
type Setting int

const (
	Tool       Setting = iota // the hoist executable, which translates on demand
	Profile                   // the translation options, as Tool takes them back
	Cache                     // the folder of translations for this Tool and Profile
	Options                   // run-time options
	FailureLog                // a file that any process of the run creates when it reports
	Root                      // the process id whose exit status is the run's
	Program                   // the real path of the original program
	Invoked                   // the path by which it was executed
	Limited                   // not empty once the program has lowered a hard limit or added a seccomp filter
	Restarted                 // the program's role, if the process has begun again in another
	Count
)

// Prefix starts each setting in the environment.
const Prefix = "hoist:="

// FillCommand is the hidden command by which the runtime has a file translated:
//
//	Tool FillCommand Profile ROLE PATH DESTINATION
//
// with the file itself as standard input. If it cannot translate the file, it says why.
const FillCommand = "fill-cache\x00"

// ServeCommand is the hidden command that runs the others, for as long as a process lives:
//
//	Tool ServeCommand PID
//
// Its standard input is a listening socket. Each request is the arguments, each ended by NUL, with the
// standard streams attached, and the answer is one byte, the exit status.
const ServeCommand = "serve\x00"

// The roles in which a file can be translated.
const (
	AsProgram = "program\x00"
	AsLibrary = "library\x00"
	AsLoader  = "loader\x00"

	// In a process that has pools.
	AsPooledProgram = "pooled-program\x00"
	AsPooledLibrary = "pooled-library\x00"

	// In a process that has code among its variables.
	AsWatchingProgram = "watching-program\x00"
	AsWatchingLibrary = "watching-library\x00"
)

// BundleSuffix, after a standalone program's path, names the folder of its libraries.
const BundleSuffix = ".hoist"

// Names in that folder.
const (
	BundledLoader = "ld.so"
	// BundledSource is a link to the original, by which reports lead to its DWARF.
	BundledSource = "source"
	// BundledContents is a copy of the original, if that has data for the program to read.
	BundledContents = "contents"
	// StagePrefix starts the name of a folder of files that have not been moved to their places yet.
	StagePrefix = ".for-"
)

// AppendStageName appends the name of that folder for the executable with an inode number.
func AppendStageName(t *sys.Text, inode uint64) {
	t.Add(StagePrefix)
	t.Decimal(uintptr(inode))
}

// AppendPluginName appends the name in that folder of a library that the program opens itself.
// Unlike the libraries that it is linked with, several of those may have one name, so the size is added.
func AppendPluginName(t *sys.Text, name string, size int64) {
	t.Add(name, "@")
	t.Decimal(uintptr(size))
}

// AppendEntry appends the path of a file's translation in the cache. The name is the file's
// identity, with the change time that no program can set, so a warm start reads no contents.
func AppendEntry(t *sys.Text, cache, role string, file *syscall.Stat_t) {
	t.Add(cache, "/", role[:len(role)-1])
	for _, n := range [...]int64{
		int64(file.Dev), int64(file.Ino), file.Size, file.Mtim.Sec, file.Mtim.Nsec, file.Ctim.Sec, file.Ctim.Nsec,
	} {
		t.Byte('-')
		t.Number(uintptr(n), 16, 1)
	}
}

// OpenEntry opens a translation, unless it has been cut short or its debug files have changed. Its section headers come last.
func OpenEntry(path string) sys.FD {
	file := sys.Open(path, syscall.O_RDONLY)
	if file < 0 {
		return file
	}
	var stat syscall.Stat_t
	file.Stat(&stat)
	header := ReadHeader(file)
	if header.Shnum == 0 || header.Shoff+uint64(header.Shnum)*uint64(header.Shentsize) != uint64(stat.Size) || !hasSameDebugFiles(path) {
		file.Close()
		return sys.FD(sys.Failure(syscall.ENOEXEC))
	}
	return file
}

// IsLoadable reports whether a file is an x86-64 executable or shared library.
func IsLoadable(file sys.FD) bool {
	h := ReadHeader(file)
	return h.Ident[elf.EI_CLASS] == byte(elf.ELFCLASS64) && h.Machine == uint16(elf.EM_X86_64) &&
		(h.Type == uint16(elf.ET_DYN) || h.Type == uint16(elf.ET_EXEC))
}

// ReadHeader returns the header of an ELF file, or the zero value for any other file.
func ReadHeader(file sys.FD) (header elf.Header64) {
	file.ReadAt(sys.Slice[byte](sys.AddrOf(&header), unsafe.Sizeof(header)), 0)
	if [4]byte(header.Ident[:]) != [4]byte{0x7f, 'E', 'L', 'F'} {
		return elf.Header64{}
	}
	return header
}

// MuslPathFile lists the folders in which musl's loader looks last. It lies in etc, beside the loader's own folder.
const MuslPathFile = "ld-musl-x86_64.path"
