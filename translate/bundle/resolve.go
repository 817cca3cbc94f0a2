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

	"hoist/platform"
	"hoist/x86/image"
)

// A library is a file that the bundle must hold, under the name by which the loader will ask for it.
type library struct {
	name  string
	image *image.Image
	rpath []string // inherited from the files that led to it
}

// resolve finds every library that roots need, directly or not, in the places where the loader
// would look. It cannot ask the loader, because translating never executes its input.
func (s *search) resolve(roots []library, loader *image.Image) ([]library, error) {
	found := slices.Clone(roots)
	for i := 0; i < len(found); i++ {
		user := found[i]
		rpath := s.inherited(user.image, user.rpath)
		for _, needed := range user.image.Needed {
			name := filepath.Base(needed)
			known := func(l library) bool { return l.name == name }
			if slices.ContainsFunc(found, known) || loader != nil && answersTo(loader, name) {
				continue
			}
			img, err := openFirst(s.candidates(needed, roots[0].image, user.image, rpath))
			if err != nil {
				return nil, fmt.Errorf("%s needs %s: %w", user.image.Path, needed, err)
			}
			found = append(found, library{name, img, rpath})
		}
	}
	return found, nil
}

// answersTo reports whether the loader itself is the library of a name, as musl's is its libc.
func answersTo(loader *image.Image, name string) bool {
	return name == loader.Soname || platform.IsMusl(loader) && strings.HasPrefix(name, "libc.")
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
