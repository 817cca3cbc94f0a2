package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hoist/abi"
	"hoist/x86"
)

// A place is a kind of code in which a sample can fall.
type place int

const (
	translated place = iota
	passage          // a jump at an original entry, or a PLT stub
	original         // any other code of the program or its libraries
	loader           // the dynamic loader, which is never checked
	elsewhere        // the runtime, the vDSO, and hoist before it starts the program
)

type tally [elsewhere + 1]int

// share is the part of the time in the program and its libraries that is not spent in original code.
func (t tally) share() float64 {
	return 1 - float64(t[original])/float64(t[translated]+t[passage]+t[original])
}

type mapping struct {
	start, size, offset uint64
	path                string
}

var mappingEvent = regexp.MustCompile(`PERF_RECORD_MMAP2 .*\[(\w+)\((\w+)\) @ (\w+) .*\]: \S+ (.*)`)

// classify counts the samples in the output of `perf script --show-mmap-events -F ip`.
func classify(events string) (t tally, err error) {
	var mappings []mapping
	files, started := map[string][]byte{}, false
	for line := range strings.Lines(events) {
		if fields := mappingEvent.FindStringSubmatch(line); fields != nil {
			m := mapping{path: fields[4]}
			for i, field := range []*uint64{&m.start, &m.size, &m.offset} {
				*field, _ = strconv.ParseUint(fields[1+i], 0, 64)
			}
			if filepath.IsAbs(m.path) && m.path != "//anon" && files[m.path] == nil {
				if files[m.path], err = os.ReadFile(m.path); err != nil {
					return t, err
				}
			}
			mappings = slices.Insert(mappings, 0, m)
			started = started || m.header(files[m.path]) != nil
		} else if pc, err := strconv.ParseUint(strings.TrimSpace(line), 16, 64); err == nil && started {
			at := original
			if i := slices.IndexFunc(mappings, func(m mapping) bool { return pc-m.start < m.size }); i >= 0 {
				at = mappings[i].place(pc, files[mappings[i].path])
			}
			t[at]++
		}
	}
	return t, nil
}

// header returns what starts the mapping, if that is an added segment.
func (m mapping) header(file []byte) *abi.Header {
	var h abi.Header
	if _, err := binary.Decode(file[min(m.offset, uint64(len(file))):], binary.LittleEndian, &h); err != nil || h.Magic != abi.Magic {
		return nil
	}
	return &h
}

func (m mapping) place(pc uint64, file []byte) place {
	switch added := m.header(file); {
	case added != nil && pc-m.start >= uint64(added.End-added.Self) || m.path == "[vdso]":
		return elsewhere
	case strings.HasPrefix(filepath.Base(m.path), "loader-"):
		return loader
	case m.offset+pc-m.start >= uint64(len(file)):
		return original
	case added != nil:
		return translated
	}
	const longestWay = 2 // a short jump, and the long one at its island
	for range longestWay {
		in, err := x86.Decode(file[min(m.offset+pc-m.start, uint64(len(file))):], x86.Addr(pc))
		if err == nil && in.Flow == x86.IndirectJump && in.Mem.Base == x86.RIP {
			return passage
		}
		if err != nil || in.Flow != x86.Jump {
			break
		}
		if pc = uint64(in.Target()); pc-m.start >= m.size {
			return passage
		}
	}
	return original
}
