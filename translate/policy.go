package translate

import (
	"slices"
	"strings"

	"hoist/memcheck"
)

// runtimeLibraries holds the names, up to ".so", of the other parts of glibc and of the compilers'
// own libraries.
var runtimeLibraries = strings.Fields(`libm libmvec libpthread libdl librt libutil libanl libnsl libresolv
	libnss_files libnss_dns libnss_compat libnss_hesiod libBrokenLocale libthread_db libc_malloc_debug
	libgcc_s libstdc++ libc++ libc++abi`)

// isLanguageRuntime reports whether the image is built for this processor alone and is not the
// user's to change, so that its misaligned accesses are no finding.
func (j *job) isLanguageRuntime() bool {
	name, _, _ := strings.Cut(j.img.Soname, ".so")
	convertsCharacters := j.role == Library && j.defines("gconv") && j.defines("gconv_init")
	return j.isLoader() || j.isCLibrary() || convertsCharacters || slices.Contains(runtimeLibraries, name)
}

// choosePolicy confines strict alignment to the program and its own libraries.
func (j *job) choosePolicy() error {
	switch checks := &j.options.Checks; {
	case checks.Policy != memcheck.Strict:
	case j.role == Program && j.img.Interp == "" && !j.isLoader():
		return Refusal("statically linked, so --align=strict cannot tell its own code from the C library's; link it dynamically")
	case j.isLanguageRuntime():
		checks.Policy = memcheck.Lenient
	}
	return nil
}
