package bundle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hoist/x86/image"
)

// A library is a file that the bundle must hold, under the name by which the loader will ask for it.
type library struct {
	name  string
	image *image.Image
	rpath []string // inherited from the files that led to it
}

var systemFolders = []string{"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"}

// resolve finds every library that roots need, directly or not, in the places where the loader
// would look. It cannot ask the loader, because translating never executes its input.
func resolve(roots []library, loader *image.Image) ([]library, error) {
	cached := readLoaderCache("/etc/ld.so.cache")
	found := slices.Clone(roots)
	for i := 0; i < len(found); i++ {
		user := found[i]
		rpath := inheritedPath(user.image, user.rpath)
		folders := slices.Concat(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), searchPath(user.image, user.image.Runpath))
		if user.image.Runpath == "" {
			folders = slices.Concat(rpath, folders)
		}
		for _, needed := range user.image.Needed {
			name := filepath.Base(needed)
			known := func(l library) bool { return l.name == name }
			if slices.ContainsFunc(found, known) || loader != nil && answersTo(loader, name) {
				continue
			}
			img, err := openFirst(candidates(needed, user.image, folders, cached))
			if err != nil {
				return nil, fmt.Errorf("%s needs %s: %w", user.image.Path, needed, err)
			}
			found = append(found, library{name, img, rpath})
		}
	}
	return found, nil
}

// inheritedPath returns the RPATH folders that an image passes on to what it loads.
func inheritedPath(img *image.Image, received []string) []string {
	if img.Runpath != "" {
		return received
	}
	return append(searchPath(img, img.Rpath), received...)
}

// answersTo reports whether the loader itself is the library of a name, as musl's is its libc.
func answersTo(loader *image.Image, name string) bool {
	return name == loader.Soname || loader.Lookup("malloc") != nil && strings.HasPrefix(name, "libc.")
}

func candidates(needed string, user *image.Image, folders []string, cached map[string]string) (paths []string) {
	if strings.Contains(needed, "/") {
		return searchPath(user, needed)
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, needed))
	}
	if path, ok := cached[needed]; ok {
		paths = append(paths, path)
	}
	for _, folder := range systemFolders {
		paths = append(paths, filepath.Join(folder, needed))
	}
	return paths
}

// openFirst passes over files for other processors, as the loader does.
func openFirst(paths []string) (*image.Image, error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		img, err := image.Open(path)
		if !errors.Is(err, image.Err32Bit) && !errors.Is(err, image.ErrForeign) {
			return img, err
		}
	}
	return nil, errors.New("library not found")
}

func searchPath(img *image.Image, list string) []string {
	path := img.Path
	if real, err := filepath.EvalSymlinks(path); err == nil && !img.IsLibrary() {
		path = real
	}
	origin := filepath.Dir(path)
	return filepath.SplitList(strings.NewReplacer(
		"$ORIGIN", origin, "${ORIGIN}", origin, "$LIB", "lib/x86_64-linux-gnu", "${LIB}", "lib/x86_64-linux-gnu",
		"$PLATFORM", "x86_64", "${PLATFORM}", "x86_64",
	).Replace(list))
}

// readLoaderCache returns the x86-64 libraries that ldconfig has listed, by name.
func readLoaderCache(path string) map[string]string {
	const (
		magic      = "glibc-ld.so.cache1.1"
		headerSize = 48
		x8664Libc6 = 0x303
	)
	raw, _ := os.ReadFile(path)
	start := bytes.Index(raw, []byte(magic))
	if start < 0 || len(raw) < start+headerSize {
		return nil
	}
	raw = raw[start:]
	text := func(offset uint32) string {
		s, _, _ := bytes.Cut(raw[min(int(offset), len(raw)):], []byte{0})
		return string(s)
	}
	paths := map[string]string{}
	entries := bytes.NewReader(raw[headerSize:])
	for range binary.LittleEndian.Uint32(raw[len(magic):]) {
		var entry struct {
			Flags, Name, Path, _ uint32
			Capabilities         uint64
		}
		if binary.Read(entries, binary.LittleEndian, &entry) != nil {
			break
		}
		if name := text(entry.Name); entry.Flags == x8664Libc6 && entry.Capabilities == 0 && paths[name] == "" {
			paths[name] = text(entry.Path)
		}
	}
	return paths
}
