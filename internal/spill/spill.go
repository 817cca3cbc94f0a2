// Package spill keeps large arrays in a mapping of their own, and not in Go's heap. They are ordinary
// slices, but the collector does not count them, and from a scratch file the kernel may write them out.
package spill

import (
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	chunkSize = 64 << 20
	// evictionPeriod is how long a page stays resident. A later use finds it in the page cache, if there was room.
	evictionPeriod = 10 * time.Millisecond
)

// A File hands out memory until it is closed. It is safe for concurrent use. A nil File, or one whose
// disk is full, hands out Go's heap.
type File struct {
	lock   sync.Mutex
	file   *os.File // nil if it is in memory
	size   int64
	chunks [][]byte
	unused []byte
	isFull bool
	evict  *time.Timer
}

// Create makes a nameless file in a folder. It returns nil if it cannot.
func Create(folder string) *File {
	file, err := os.CreateTemp(folder, ".spill")
	if err != nil {
		return nil
	}
	os.Remove(file.Name())
	f := &File{file: file}
	f.lock.Lock()
	defer f.lock.Unlock()
	f.evict = time.AfterFunc(evictionPeriod, f.evictPages)
	return f
}

// InMemory makes a File of anonymous huge pages, which spare the faults that Go's heap would take.
func InMemory() *File { return new(File) }

func (f *File) evictPages() {
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, chunk := range f.chunks {
		unix.Madvise(chunk, unix.MADV_DONTNEED)
	}
	if f.file != nil {
		f.evict.Reset(evictionPeriod)
	}
}

// Close frees the file. No slice that came from it may be used afterwards.
func (f *File) Close() {
	if f == nil {
		return
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, chunk := range f.chunks {
		unix.Munmap(chunk)
	}
	f.file.Close()
	f.file, f.chunks, f.unused, f.isFull = nil, nil, nil, true
}

// Make returns n zero values. T must hold no pointers.
func Make[T any](f *File, n int) []T {
	var item T
	if size := n * int(unsafe.Sizeof(item)); f != nil && size > 0 {
		if space := f.take(size); space != nil {
			return unsafe.Slice((*T)(unsafe.Pointer(&space[0])), n)
		}
	}
	return make([]T, n)
}

// Clone returns a copy of items. T must hold no pointers.
func Clone[T any](f *File, items []T) []T {
	if f == nil {
		return append(items[:0:0], items...)
	}
	return append(Make[T](f, len(items))[:0], items...)
}

func (f *File) take(size int) (space []byte) {
	size = (size + 7) &^ 7
	f.lock.Lock()
	defer f.lock.Unlock()
	if size > len(f.unused) && !f.grow((size+chunkSize-1)/chunkSize*chunkSize) {
		return nil
	}
	space, f.unused = f.unused[:size], f.unused[size:]
	return space
}

func (f *File) grow(size int) bool {
	var chunk []byte
	if !f.isFull {
		chunk = f.newChunk(size)
	}
	if f.isFull = chunk == nil; !f.isFull {
		f.size, f.chunks, f.unused = f.size+int64(size), append(f.chunks, chunk), chunk
	}
	return !f.isFull
}

// newChunk reserves a file's blocks first, since a store to a mapped hole of a full disk raises SIGBUS.
func (f *File) newChunk(size int) (chunk []byte) {
	const access = unix.PROT_READ | unix.PROT_WRITE
	if f.file == nil {
		chunk, _ = unix.Mmap(-1, 0, size, access, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		unix.Madvise(chunk, unix.MADV_HUGEPAGE)
	} else if unix.Fallocate(int(f.file.Fd()), 0, f.size, int64(size)) == nil {
		chunk, _ = unix.Mmap(int(f.file.Fd()), f.size, size, access, unix.MAP_SHARED)
	}
	return chunk
}
