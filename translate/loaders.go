package translate

import (
	"regexp"
	"slices"
	"strings"

	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// isLoader also recognises a dynamic loader that is run as a command, or that a static program opens.
func (j *job) isLoader() bool {
	return j.role == Loader || j.img.IsLoader()
}

// hooksOnly reports whether the image is a loader and nothing more, as glibc's is. Such a loader has
// private, nameless copies of the string functions that read ahead, so its accesses cannot be
// checked. Only its system calls are translated.
func (j *job) hooksOnly() bool { return j.isLoader() && !j.isCLibrary() }

// IsMusl reports whether a loader is also the C library, as musl's is.
func IsMusl(loader *image.Image) bool {
	return loader.IsLoader() && loader.Lookup("__libc_start_main") != nil
}

// SystemFolders returns the folders that are built into a loader, or into a static program's copy
// of one, in the order in which it tries them for a library that is nowhere else. glibc has them
// as consecutive strings that end in a slash.
func SystemFolders(loader *image.Image) (folders []string) {
	if IsMusl(loader) {
		return []string{"/lib", "/usr/local/lib", "/usr/lib"}
	}
	list := regexp.MustCompile(`(?:/[\w./+-]*lib[\w./+-]*/\x00)+`)
	for _, span := range loader.Data() {
		for _, found := range list.FindAll(loader.Bytes(span), -1) {
			if run := strings.Split(string(found), "/\x00"); len(run)-1 > len(folders) {
				folders = run[:len(run)-1]
			}
		}
	}
	if folders == nil {
		return []string{"/lib64", "/usr/lib64", "/lib", "/usr/lib"}
	}
	return folders
}

// lastSystemFolder is where the loader's search for a library ends.
func (j *job) lastSystemFolder() string {
	folders := SystemFolders(j.img)
	return folders[len(folders)-1]
}

// libraryOpener returns the function with which glibc's dlopen, in a static program, opens a file and
// examines its header, or nil. It may have no symbol, so one of its messages gives it away.
func (j *job) libraryOpener() *cfg.Func {
	if j.role != Program || j.img.Interp != "" || j.isLoader() {
		return nil
	}
	message := j.img.FindText("ELF file ABI version invalid\x00")
	namesMessage := func(in x86.Inst) bool { return x86.Addr(in.Mem.Disp) == message || x86.Addr(in.Imm) == message }
	for _, fn := range j.Program.Funcs {
		if message != 0 && slices.ContainsFunc(fn.Insts, namesMessage) {
			return fn
		}
	}
	return nil
}
