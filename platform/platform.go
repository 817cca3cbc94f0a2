// Package platform recognises what programs are built on: C libraries, loaders, sanitizers and the
// runtimes of languages. It goes by an image alone. Its package hooks adds the allocators and string
// functions, and decides from the code where the runtime takes over.
package platform

import (
	"slices"
	"strings"

	"hoist/x86/image"
)

// Defines reports whether an image has a function of a name.
func Defines(img *image.Image, name string) bool {
	s := img.Lookup(name)
	return s != nil && s.Kind == image.Func
}

// IsCLibrary also holds for a static program, which has only the parts of the library that it uses.
func IsCLibrary(img *image.Image) bool {
	return Defines(img, "__libc_start_main") && (Defines(img, "malloc") || Defines(img, "__init_libc"))
}

// IsMusl reports whether an image is musl, which is its own loader, or a static program that holds it.
func IsMusl(img *image.Image) bool {
	return IsCLibrary(img) && (img.IsLoader() || Defines(img, "__init_libc"))
}

// IsStatic reports whether an image is a whole program.
func IsStatic(img *image.Image) bool { return img.Interp == "" && !img.IsLibrary() && !img.IsLoader() }

// IsCxxLibrary reports whether an image is one of the standard C++ libraries.
func IsCxxLibrary(img *image.Image) bool {
	return strings.HasPrefix(img.Soname, "libstdc++") || strings.HasPrefix(img.Soname, "libc++")
}

// runtimeLibraries holds the names, up to ".so", of the other parts of glibc and of the compilers'
// own libraries.
var runtimeLibraries = strings.Fields(`libm libmvec libpthread libdl librt libutil libanl libnsl libresolv
	libnss_files libnss_dns libnss_compat libnss_hesiod libBrokenLocale libthread_db libc_malloc_debug
	libgcc_s libstdc++ libc++ libc++abi`)

// IsSystemLibrary reports whether an image is built for this processor alone and is not the
// user's to change, so that its misaligned accesses are no finding.
func IsSystemLibrary(img *image.Image) bool {
	name, _, _ := strings.Cut(img.Soname, ".so")
	convertsCharacters := img.IsLibrary() && Defines(img, "gconv") && Defines(img, "gconv_init")
	return img.IsLoader() || IsCLibrary(img) || convertsCharacters || slices.Contains(runtimeLibraries, name)
}

// UsesSanitizer reports whether an image was built with a sanitizer that has its own allocator.
func UsesSanitizer(img *image.Image) bool {
	return slices.ContainsFunc(img.Symbols, func(s image.Symbol) bool {
		switch s.Name {
		case "__asan_init", "__tsan_init", "__msan_init", "__lsan_init":
			return !s.Weak
		case "__sanitizer_symbolize_code": // what shows of GCC's runtime once it is linked in and stripped
			return !s.Defined && img.Lookup("malloc") != nil
		}
		return false
	})
}
