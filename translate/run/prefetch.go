package run

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"

	"hoist/internal/launch"
	"hoist/internal/parallel"
	"hoist/internal/sys"
	"hoist/memcheck"
	"hoist/translate"
	"hoist/translate/cache"
	"hoist/translate/search"
	"hoist/x86/image"
)

// budget bounds the total size of the files that are translated at once, and so the memory. A larger
// file is translated alone.
const budget = 24 << 20

// glibcLoader is the path that the ABI gives it. A library does not name its loader.
const glibcLoader = "/lib64/ld-linux-x86-64.so.2"

// A prefetcher translates the libraries that the loader is expected to open, side by side and in one
// process. The loader still does its own search, so a wrong guess costs only time, and a failure is
// reported if the loader asks for that file.
type prefetcher struct {
	folder  string
	options translate.Options
	chosen  string

	room    *semaphore.Weighted
	pending context.Context
	cancel  func()
	jobs    sync.WaitGroup
	seen    sync.Map // the names of libraries

	// These are set before the first job starts.
	root, loader *image.Image
	rules        *search.Rules
	role         string
}

func newPrefetcher(folder string, options translate.Options, chosen string) *prefetcher {
	p := &prefetcher{folder: folder, options: options, chosen: chosen, room: semaphore.NewWeighted(budget)}
	p.pending, p.cancel = context.WithCancel(context.Background())
	return p
}

// fill fills an entry once there is room. One more file than there are processors keeps them
// busy while a translation is in a serial step, or waits for the disk.
func (p *prefetcher) fill(entry string, file *os.File, role string, opened func(*image.Image)) error {
	weight := budget / int64(runtime.GOMAXPROCS(0)+1)
	if info, err := file.Stat(); err == nil {
		weight = min(max(weight, info.Size()), budget)
	}
	if err := p.room.Acquire(p.pending, weight); err != nil {
		return err
	}
	defer p.room.Release(weight)
	return fillEntry(entry, file, role, p.options, opened)
}

// start follows the needs of the file that was asked for.
func (p *prefetcher) start(root *image.Image, role string) {
	path := root.Interp
	if roles[role] == translate.Library && slices.Contains(root.Needed, "libc.so.6") {
		path = glibcLoader
	}
	loader, err := image.Open(path)
	if err != nil {
		return
	}
	p.root, p.loader = linksOf(root), loader
	if roles[role] == translate.Program {
		p.prefetch([]string{path}, launch.AsLoader, func(*image.Image) {})
	}
	p.rules, p.role = search.For(p.loader, p.chosen), p.libraryRole(root, role)
	p.follow(root, nil)
}

// libraryRole returns the role in which the runtime will ask for the libraries of a file.
func (p *prefetcher) libraryRole(root *image.Image, role string) string {
	switch pools := p.options.Checks.Pools; {
	case roles[role] == translate.Library:
		return role
	case p.options.NoChecks:
	case role == launch.AsPooledProgram, pools == memcheck.PoolsAlways, pools == memcheck.PoolsIfFound && translate.HasPools(root):
		return launch.AsPooledLibrary
	case role == launch.AsWatchingProgram, translate.HasCodeAmongData(root):
		return launch.AsWatchingLibrary
	}
	return launch.AsLibrary
}

// linksOf returns as much of an image as a search reads, so that the rest can be freed.
func linksOf(img *image.Image) *image.Image {
	return &image.Image{Path: img.Path, Type: img.Type, Dynamic: img.Dynamic, Interp: img.Interp, Soname: img.Soname}
}

// follow prefetches what an image needs. What a cached library needs is taken to be cached too.
func (p *prefetcher) follow(user *image.Image, received []string) {
	inherited := p.rules.Inherited(user, received)
	for _, needed := range user.Needed {
		name := filepath.Base(needed)
		if _, seen := p.seen.LoadOrStore(name, true); !seen && !search.IsLoader(p.loader, name) {
			p.prefetch(p.rules.Candidates(needed, p.root, user, inherited), p.role, func(img *image.Image) { p.follow(img, inherited) })
		}
	}
}

// prefetch starts to fill the entry of the first candidate that the loader would take.
func (p *prefetcher) prefetch(candidates []string, role string, opened func(*image.Image)) {
	p.jobs.Go(func() {
		defer parallel.Catch(func(*parallel.Panic) {})
		for _, path := range candidates {
			file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if err != nil {
				continue
			}
			defer file.Close()
			var stat syscall.Stat_t
			if fd := sys.FD(file.Fd()); launch.IsLoadable(fd) && syscall.Fstat(int(fd), &stat) == nil {
				if entry := cache.Entry(p.folder, role, &stat); !cache.IsWhole(entry) {
					_ = p.fill(entry, file, role, opened)
				}
				return
			}
		}
	})
}

// finish waits for the jobs. Those that have not begun are dropped unless they are still wanted.
func (p *prefetcher) finish(wanted bool) {
	defer p.cancel()
	if !wanted {
		p.cancel()
	}
	p.jobs.Wait()
}
