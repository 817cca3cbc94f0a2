package process

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
)

// ownFile describes the executable of a standalone program.
var ownFile struct {
	dev, ino   uint64
	hasStage   bool // some of its folder's files may not be in their places yet
	hasPayload bool
}

// startStandalone finds the program's folder, and returns the path by which reports name the program.
//
//go:noinline
func startStandalone(header *abi.Header) (source string) {
	var path, target [sys.MaxPath]byte
	self.Process.Settings[launch.Program] = mem.Keep(sys.ReadLink(selfExe, path[:]))
	var stat syscall.Stat_t
	sys.Call(syscall.SYS_STAT, sys.Path(selfExe), sys.Ptr(&stat))
	ownFile.dev, ownFile.ino, ownFile.hasPayload = stat.Dev, stat.Ino, header.Flags&abi.Payload != 0
	ownFile.hasStage = !sys.Call(syscall.SYS_ACCESS, sys.Path(bundledPath("", true, path[:]))).Failed()

	for _, staged := range bundlePlaces() {
		if link := sys.ReadLink(bundledPath(launch.BundledSource, staged, path[:]), target[:]); link != "" {
			return mem.Keep(link)
		}
	}
	return self.Process.Settings[launch.Program]
}

func bundledPath(name string, staged bool, buf []byte) string {
	path := sys.NewText(buf)
	path.Add(self.Process.Settings[launch.Program], launch.BundleSuffix, "/")
	if staged {
		launch.AppendStageName(&path, ownFile.ino)
		path.Byte('/')
	}
	path.Add(name)
	return path.String()
}

var stagedOrNot = [...]bool{true, false}

// bundlePlaces lists where to look for a bundled file: in the staging folder, if there is one, and
// then in its final place.
func bundlePlaces() (staged []bool) {
	if ownFile.hasStage {
		return stagedOrNot[:]
	}
	return stagedOrNot[1:]
}

// openBundled opens a translation in the folder. It leaves the path in buf.
func openBundled(name string, buf []byte) (file sys.FD) {
	for _, staged := range bundlePlaces() {
		if file = launch.OpenEntry(bundledPath(name, staged, buf)); file >= 0 {
			break
		}
	}
	return file
}

// onPayload makes a call on the copy of the original, if its path leads to the program's own file.
//
//go:noinline
func onPayload(r *self.Regs, pathArgument uint8) (result sys.Result, made bool) {
	folder := uintptr(atWorkingFolder)
	if pathArgument > 0 {
		folder = r.DI
	}
	var stat syscall.Stat_t
	sys.Call(syscall.SYS_NEWFSTATAT, folder, *r.Argument(pathArgument), sys.Ptr(&stat))
	if stat.Dev != ownFile.dev || stat.Ino != ownFile.ino {
		return 0, false
	}
	return onCopy(r, pathArgument)
}

// onCopy is a separate function so that calls on other files do not pay for its large frame.
//
//go:noinline
func onCopy(r *self.Regs, pathArgument uint8) (result sys.Result, made bool) {
	var buf [sys.MaxPath]byte
	for _, staged := range bundlePlaces() {
		if result = r.SyscallOn(pathArgument, bundledPath(launch.BundledContents, staged, buf[:])); !result.Failed() {
			return result, true
		}
	}
	return 0, false
}
