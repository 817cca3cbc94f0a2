// Package bundle writes a standalone translated program: the executable, and beside it a folder
// with its translated loader and libraries. The two need neither hoist nor its cache to run.
package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"

	"hoist/translate"
	"hoist/translate/rt/launch"
	"hoist/translate/rt/sys"
	"hoist/x86/image"
)

// A Member is one file of a bundle.
type Member struct {
	Source, Output string
	Summary        translate.Summary

	image *image.Image
	role  translate.Role
}

// Write translates program to output, along with the libraries that it needs and any extra ones
// that it will open with dlopen. No file is replaced until all of them have been written.
func Write(program, output string, extra []string, options translate.Options) ([]Member, error) {
	options.Standalone = true
	members, err := plan(program, output, extra)
	if err != nil {
		return nil, err
	}
	if err := checkOutputs(members); err != nil {
		return nil, err
	}
	folder := output + launch.BundleSuffix
	// Removing the folder succeeds only if it is left empty.
	defer syscall.Rmdir(folder)

	var staged []*renameio.PendingFile
	defer func() {
		for _, file := range staged {
			file.Cleanup()
		}
	}()
	for i := range members {
		m := &members[i]
		result, err := translate.Image(m.image, m.role, options)
		if err != nil {
			return nil, err
		}
		m.Summary, m.image = result.Summary, nil
		if m.role != translate.Program {
			if err := os.MkdirAll(folder, 0o777); err != nil {
				return nil, err
			}
		}
		file, err := renameio.NewPendingFile(m.Output, renameio.WithTempDir(filepath.Dir(m.Output)), renameio.WithPermissions(0o777))
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", m.Output, errors.Unwrap(err))
		}
		staged = append(staged, file)
		if _, err := result.WriteTo(file); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", m.Output, err)
		}
	}
	for _, file := range slices.Backward(staged) {
		if err := file.CloseAtomicallyReplace(); err != nil {
			return nil, err
		}
	}
	return members, removeLeftovers(folder, members)
}

func plan(program, output string, extra []string) ([]Member, error) {
	main, err := image.Open(program)
	if err != nil {
		return nil, err
	}
	members := []Member{{Source: program, Output: output, image: main, role: translate.Program}}
	add := func(name string, img *image.Image, role translate.Role) {
		members = append(members, Member{Source: img.Path, Output: filepath.Join(output+launch.BundleSuffix, name), image: img, role: role})
	}
	var loader *image.Image
	if main.Interp != "" {
		if loader, err = image.Open(main.Interp); err != nil {
			return nil, fmt.Errorf("%s needs its loader: %w", program, err)
		}
		add(launch.BundledLoader, loader, translate.Loader)
	}
	roots := []library{{image: main}}
	for _, path := range extra {
		img, err := image.Open(path)
		if err != nil {
			return nil, err
		}
		name := sys.NewText(make([]byte, sys.MaxPath))
		launch.AppendPluginName(&name, filepath.Base(path), int64(len(img.Raw)))
		if i := slices.IndexFunc(roots, func(l library) bool { return l.name == name.String() }); i < 0 {
			roots = append(roots, library{name.String(), img, inheritedPath(main, nil)})
		} else if !bytes.Equal(roots[i].image.Raw, img.Raw) {
			return nil, fmt.Errorf("%s and %s have the same name and size, so they cannot be told apart", roots[i].image.Path, path)
		}
	}
	libraries, err := resolve(roots, loader)
	if err != nil {
		return nil, err
	}
	for _, l := range libraries[1:] {
		add(l.name, l.image, translate.Library)
	}
	return members, nil
}

// checkOutputs refuses to replace an input, by any name, or anything that is not a file.
func checkOutputs(members []Member) error {
	for _, m := range members {
		existing, err := os.Stat(m.Output)
		if err != nil {
			continue
		}
		if !existing.Mode().IsRegular() {
			return fmt.Errorf("%s exists and is not a regular file", m.Output)
		}
		for _, other := range members {
			if source, err := os.Stat(other.Source); err == nil && os.SameFile(source, existing) {
				return fmt.Errorf("%s is the input %s; choose another output", m.Output, other.Source)
			}
		}
	}
	return nil
}

// removeLeftovers deletes translations from an earlier bundle, which may not fit this runtime.
func removeLeftovers(folder string, members []Member) error {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if slices.ContainsFunc(members, func(m Member) bool { return m.Output == path }) {
			continue
		}
		if img, err := image.Open(path); err == nil && translate.IsTranslation(img) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}
