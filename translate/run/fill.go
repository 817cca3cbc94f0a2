package run

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"hoist/internal/launch"
	"hoist/memcheck"
	"hoist/translate"
	"hoist/translate/cache"
	"hoist/x86/image"
)

var roles = map[string]translate.Role{
	launch.AsProgram: translate.Program, launch.AsLibrary: translate.Library, launch.AsLoader: translate.Loader,
	launch.AsPooledProgram: translate.Program, launch.AsPooledLibrary: translate.Library,
	launch.AsWatchingProgram: translate.Program, launch.AsWatchingLibrary: translate.Library,
}

// CheckTool fails if an entry is not one of this very executable's. A library that is translated by
// a hoist installed since the run began would not fit the runtime that is in the program.
func CheckTool(entry, profile string) error {
	folder := filepath.Dir(entry)
	own, err := cache.Cache{Dir: filepath.Dir(folder)}.Folder("/proc/self/exe", profile)
	if err == nil && own != folder {
		return errors.New("hoist has been replaced since the run began")
	}
	return err
}

// Fill makes sure that a cache entry holds the translation of an open file in one of launch's roles.
// If it does not yet, the libraries that the file needs are translated meanwhile. chosen is the value
// of search.PathVariable by which they are found.
func Fill(entry string, file *os.File, role string, options translate.Options, chosen string) error {
	if cache.IsWhole(entry) {
		return nil
	}
	p := newPrefetcher(filepath.Dir(entry), options, chosen)
	err := p.fill(entry, file, role, func(img *image.Image) { p.start(img, role) })
	p.finish(err == nil)
	return err
}

// fillEntry fills one entry. It calls opened with the original, unless it finds no need to read it.
func fillEntry(entry string, file *os.File, role string, options translate.Options, opened func(*image.Image)) error {
	var result *translate.Result
	err := cache.Fill(entry, file, role, func() (io.WriterTo, error) {
		if role == launch.AsPooledProgram || role == launch.AsPooledLibrary {
			options.Checks.Pools = memcheck.PoolsAlways
		}
		if role == launch.AsWatchingProgram || role == launch.AsWatchingLibrary {
			options.Checks.Invalidation = memcheck.CheckAccesses
		}
		as, known := roles[role]
		if !known {
			return nil, errors.New("unknown role " + strconv.Quote(role))
		}
		// Through the descriptor, so that it is the very file that the entry is named after.
		img, err := image.Open("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), errors.Unwrap(err))
		}
		img.Path = file.Name()
		opened(img)
		options.Scratch = filepath.Dir(entry)
		result, err = translate.Image(img, as, options)
		return result, err
	})
	if result != nil {
		result.Close()
	}
	if err != nil && !strings.HasPrefix(err.Error(), file.Name()+": ") {
		return fmt.Errorf("%s: cannot use the cache: %w", file.Name(), err)
	}
	return err
}
