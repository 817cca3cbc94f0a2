package search

import (
	"bytes"
	"encoding/binary"
	"os"
)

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
