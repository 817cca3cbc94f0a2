// Package search says where a dynamic loader would look for a library, without running the loader.
package search

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hoist/internal/launch"
	"hoist/platform"
	"hoist/x86/image"
)

// PathVariable is the environment variable with the folders that the user has chosen.
const PathVariable = "LD_LIBRARY_PATH"

// Rules are those by which one loader looks for libraries on this machine.
type Rules struct {
	isMusl bool
	chosen string            // the value of PathVariable
	system []string          // the folders that come last
	cached map[string]string // the paths in ld.so.cache, by name
	tokens []string          // the names other than ORIGIN that a path may have after a $, each before its value
}

// For takes the program's loader, or a static program, which may have a part of one; and the value of PathVariable.
func For(loader *image.Image, chosen string) *Rules {
	s := &Rules{chosen: chosen, isMusl: platform.IsMusl(loader), system: platform.SystemFolders(loader)}
	if s.isMusl {
		prefix := filepath.Dir(filepath.Dir(loader.Path))
		if list, err := os.ReadFile(filepath.Join(prefix, "etc", launch.MuslPathFile)); err == nil {
			s.system = strings.FieldsFunc(string(list), func(c rune) bool { return c == ':' || c == '\n' })
		}
		return s
	}
	s.cached = readLoaderCache("/etc/ld.so.cache")
	s.tokens = []string{"LIB", libToken(s.system[0]), "PLATFORM", platformToken(loader)}
	return s
}

// libToken returns the name of the loader's first folder, which under multiarch has two parts.
func libToken(folder string) string {
	parent, name := filepath.Split(folder)
	if strings.Contains(name, "-linux-") {
		return filepath.Join(filepath.Base(parent), name)
	}
	return name
}

// platformToken returns the kernel's name for the processor, unless the loader has one of its own,
// as glibc has from 2.26 for Intel's.
func platformToken(loader *image.Image) string {
	description, _ := os.ReadFile("/proc/cpuinfo")
	words := strings.Fields(string(description))
	lacks := func(word string) bool { return !slices.Contains(words, word) }
	if loader.FindText("haswell\x00") == 0 || slices.ContainsFunc(strings.Fields("GenuineIntel avx2 fma bmi1 bmi2 abm movbe popcnt"), lacks) {
		return "x86_64"
	}
	return "haswell"
}

// Inherited returns the folders that an image passes on to what it loads.
func (s *Rules) Inherited(img *image.Image, received []string) []string {
	switch {
	case img.Runpath == "":
		return append(s.expand(img, img.Rpath), received...)
	case s.isMusl:
		return append(s.expand(img, img.Runpath), received...)
	}
	return received
}

// Candidates lists the paths that the loader tries for a library that user needs.
func (s *Rules) Candidates(needed string, program, user *image.Image, inherited []string) (paths []string) {
	if strings.Contains(needed, "/") {
		return s.expand(user, needed)
	}
	var folders []string
	switch {
	case s.isMusl:
		folders = slices.Concat(filepath.SplitList(s.chosen), inherited)
	case user.Runpath == "":
		folders = slices.Concat(inherited, s.expand(program, s.chosen))
	default:
		folders = slices.Concat(s.expand(program, s.chosen), s.expand(user, user.Runpath))
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, needed))
	}
	if path, ok := s.cached[needed]; ok {
		paths = append(paths, path)
	}
	for _, folder := range s.system {
		paths = append(paths, filepath.Join(folder, needed))
	}
	return paths
}

// expand splits a list of paths that an image holds, and replaces their tokens.
func (s *Rules) expand(img *image.Image, list string) []string {
	path := img.Path
	if real, err := filepath.EvalSymlinks(path); err == nil && !img.IsLibrary() {
		path = real
	}
	var pairs []string
	for token := range slices.Chunk(append([]string{"ORIGIN", filepath.Dir(path)}, s.tokens...), 2) {
		pairs = append(pairs, "$"+token[0], token[1], "${"+token[0]+"}", token[1])
	}
	// musl drops the whole list for a token that it does not know.
	if s.isMusl && strings.Count(list, "$") != strings.Count(list, "$ORIGIN")+strings.Count(list, "${ORIGIN}") {
		return nil
	}
	return filepath.SplitList(strings.NewReplacer(pairs...).Replace(list))
}

// IsLoader reports whether the loader itself is the library of a name, as musl's is its libc.
func IsLoader(loader *image.Image, name string) bool {
	return name == loader.Soname || platform.IsMusl(loader) && strings.HasPrefix(name, "libc.")
}
