package process

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/self"
)

// refusedLibrary is set while the loader loads a library that hoist has refused with a message.
// The loader may accept a damaged file that hoist does not, so it is allowed to try.
var refusedLibrary bool

// noteLoaderDone takes a system call from other code to mean that the library has been loaded.
func noteLoaderDone(r *self.Regs) {
	if refusedLibrary && !calledByLoader(r.PC) {
		refusedLibrary = false
	}
}

// exitIfLoaderFailed ends the process if a fatal fault is the loader's, on such a library.
func exitIfLoaderFailed(pc sys.Addr) {
	if refusedLibrary && calledByLoader(pc) {
		sys.Exit(abi.OwnFailure)
	}
}
