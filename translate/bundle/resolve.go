package bundle

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"hoist/translate/search"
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
func resolve(s *search.Rules, roots []library, loader *image.Image) ([]library, error) {
	found := slices.Clone(roots)
	for i := 0; i < len(found); i++ {
		user := found[i]
		rpath := s.Inherited(user.image, user.rpath)
		for _, needed := range user.image.Needed {
			name := filepath.Base(needed)
			known := func(l library) bool { return l.name == name }
			if slices.ContainsFunc(found, known) || loader != nil && search.IsLoader(loader, name) {
				continue
			}
			img, err := openFirst(s.Candidates(needed, roots[0].image, user.image, rpath))
			if err != nil {
				return nil, fmt.Errorf("%s needs %s: %w", user.image.Path, needed, err)
			}
			found = append(found, library{name, img, rpath})
		}
	}
	return found, nil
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
