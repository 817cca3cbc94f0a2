// Package bundle writes a standalone translated program: the executable, and beside it a folder
// with its translated loader and libraries. The two need neither hoist nor its cache to run.
package bundle

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/memcheck"
	"hoist/translate"
	"hoist/translate/search"
	"hoist/x86/image"
)

// A Member is one file of a bundle.
type Member struct {
	Source, Output string
	Summary        translate.Summary

	image   *image.Image
	role    translate.Role
	fuzzing *translate.Fuzzing
}

// Write translates program to output, along with the libraries that it needs and any extra ones
// that it will open with dlopen. No file is replaced until all of them have been written.
// fuzzing may be nil.
func Write(program, output string, extra []string, options translate.Options, fuzzing *Fuzzing) ([]Member, error) {
	options.Standalone = true
	members, err := plan(program, output, extra)
	if err != nil {
		return nil, err
	}
	if err := checkOutputs(members); err != nil {
		return nil, err
	}
	if options.Checks.Pools == memcheck.PoolsIfFound && slices.ContainsFunc(members, func(m Member) bool { return translate.HasPools(m.image) }) {
		options.Checks.Pools = memcheck.PoolsAlways
	}
	if fuzzing != nil {
		if err := fuzzing.assign(members); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(members, func(m Member) bool { return translate.HasCodeAmongData(m.image) }) {
		options.Checks.Invalidation = memcheck.CheckAccesses
	}
	s, err := openStage(output)
	if err != nil {
		return nil, err
	}
	defer s.close()
	options.Scratch = filepath.Dir(output)
	if main := members[0].image; translate.HasPayload(main) {
		if err := s.write(filepath.Join(s.folder, launch.BundledContents), bytes.NewReader(main.Raw)); err != nil {
			return nil, err
		}
	}
	for i := range members {
		if fuzzing != nil { // the program comes last, since it describes the whole map of counters
			i = len(members) - 1 - i
			options.Fuzzing = members[i].fuzzing
			options.Fuzzing.Earlier = sumCoverage(members)
		}
		m := &members[i]
		result, err := translate.Image(m.image, m.role, options)
		if err != nil {
			return nil, err
		}
		m.Summary, m.image = result.Summary, nil
		err = s.write(m.Output, result)
		if result.Close(); err != nil {
			return nil, err
		}
	}
	if err := s.linkSource(program); err != nil {
		return nil, err
	}
	if err := s.publish(); err != nil {
		return nil, err
	}
	return members, nil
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
	rules := search.For(cmp.Or(loader, main), os.Getenv(search.PathVariable))
	roots := []library{{image: main}}
	for _, path := range extra {
		img, err := image.Open(path)
		if err != nil {
			return nil, err
		}
		name := sys.NewText(make([]byte, sys.MaxPath))
		launch.AppendPluginName(&name, filepath.Base(path), int64(len(img.Raw)))
		if i := slices.IndexFunc(roots, func(l library) bool { return l.name == name.String() }); i < 0 {
			roots = append(roots, library{name.String(), img, rules.Inherited(main, nil)})
		} else if !bytes.Equal(roots[i].image.Raw, img.Raw) {
			return nil, fmt.Errorf("%s and %s have the same name and size, so they cannot be told apart", roots[i].image.Path, path)
		}
	}
	libraries, err := resolve(rules, roots, loader)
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
	outputs := []string{filepath.Join(members[0].Output+launch.BundleSuffix, launch.BundledContents)}
	for _, m := range members {
		outputs = append(outputs, m.Output)
	}
	for _, output := range outputs {
		existing, err := os.Stat(output)
		if err != nil {
			continue
		}
		if !existing.Mode().IsRegular() {
			return fmt.Errorf("%s exists and is not a regular file", output)
		}
		for _, other := range members {
			if source, err := os.Stat(other.Source); err == nil && os.SameFile(source, existing) {
				return fmt.Errorf("%s is the input %s; choose another output", output, other.Source)
			}
		}
	}
	return nil
}
