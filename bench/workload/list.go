package workload

import (
	"fmt"
	"slices"

	"hoist/translate/rt/heap"
)

// The names of the special workloads, which have targets of their own.
const (
	ShortLoops   = "short-loops"
	Poison       = "poison"
	OneThread    = "one-thread"
	TwoThreads   = "two-threads"
	WritableCode = "writable-code"
	// ReadOnlyCode is the workload that WritableCode is another link of.
	ReadOnlyCode = "chase"
)

// All returns every workload. The split into Tuning and HeldOut was made before any was measured,
// and must not change.
func All() []Workload { return slices.Concat(Debian(), drivers(), numeric(), special()) }

// Debian returns the workloads that run Debian's own stripped programs.
func Debian() []Workload {
	return []Workload{
		{"gzip", Tuning, "compresses text", "gzip", "gzip -n -c @text", [2]int{200, 6000}, nil},
		{"xz", HeldOut, "compresses text", "xz-utils", "xz -T1 -6 -c @text", [2]int{100, 1500}, nil},
		{"zstd", Tuning, "compresses text", "zstd", "zstd -q --single-thread -12 -c @text", [2]int{200, 9000}, nil},
		{"bzip2", HeldOut, "compresses text", "bzip2", "bzip2 -c @text", [2]int{100, 6000}, nil},
		{"sqlite3", Tuning, "inserts, indexes, joins, sorts and updates", "sqlite3", "sqlite3 -batch -bail -init @shop.sql :memory: .quit", [2]int{2000, 60000}, nil},
		{"lua", Tuning, "trees, sorting, strings, closures and coroutines", "lua5.4", "lua5.4 @mixed.lua N", [2]int{1, 20}, nil},
		{"jq", HeldOut, "groups, sorts and reshapes records", "jq", "jq -c -f @summary.jq @records", [2]int{300, 10000}, nil},
		{"perl", HeldOut, "regular expressions, hashes and sorting over text", "perl", "perl @concordance.pl @text", [2]int{50, 2000}, nil},
		{"python3", Tuning, "objects, a graph search, JSON, text and big numbers", "python3", "/usr/bin/python3 -I -S @mixed.py N", [2]int{1, 20}, nil},
		{"cc1plus", HeldOut, "compiles templates at -O2", "g++", compilerProper + " -quiet -imultiarch x86_64-linux-gnu -O2 -frandom-seed=1 -DCOPIES=N @templates.cc -o -", [2]int{1, 4}, nil},
	}
}

func drivers() []Workload {
	return []Workload{
		{"stb", Tuning, "encodes and decodes PNG and JPEG", "libstb-dev", "N", [2]int{96, 1200}, &driver{"images.c", "-O2 -lm"}},
		{"rapidjson", HeldOut, "parses, edits and prints JSON", "rapidjson-dev", "@records 10", [2]int{300, 30000}, &driver{"json.cc", "-O2"}},
		{"eigen", Tuning, "dense and sparse linear algebra", "libeigen3-dev", "N", [2]int{40, 500}, &driver{"algebra.cc", "-O2 -DNDEBUG -I/usr/include/eigen3"}},
		{ReadOnlyCode, HeldOut, "follows pointers in a list, a tree and hash chains", "gcc", "N", [2]int{2000, 150000}, &driver{"chase.c", "-O2"}},
		{"containers", Tuning, "allocates: std::map, strings and shared_ptr", "g++", "N", [2]int{5000, 600000}, &driver{"containers.cc", "-O2"}},
		{"pipeline", HeldOut, "two threads pass and free each other's messages", "g++", "N", [2]int{20, 3000}, &driver{"pipeline.cc", "-O2 -pthread"}},
	}
}

func numeric() (list []Workload) {
	for _, build := range [][2]string{{"O2", "-O2"}, {"avx2", "-O3 -mavx2"}} {
		for _, kernel := range []struct {
			name, about string
			rounds      int
		}{{"matrix", "a matrix product", 40}, {"stencil", "a five-point stencil", 3000}, {"reduction", "sums and extremes", 6000}} {
			list = append(list, Workload{
				kernel.name + "-" + build[0], Numeric, kernel.about + ", " + build[1], "gcc",
				kernel.name + " N", [2]int{1, kernel.rounds}, &driver{"loops.c", build[1]},
			})
		}
	}
	return list
}

func special() []Workload {
	allocate := &driver{"allocate.c", "-O2 -pthread"}
	return []Workload{
		{ShortLoops, Special, "loops of one to four rounds", "gcc", "short N", [2]int{1, 3000}, &driver{"loops.c", "-O2"}},
		{Poison, Special, "works on data made entirely of the poison byte", "gcc", fmt.Sprint(heap.Poison, " N"), [2]int{1, 300}, &driver{"uniform.c", "-O2"}},
		{OneThread, Special, "one thread allocates and frees", "gcc", "1 N", [2]int{10000, 20000000}, allocate},
		{TwoThreads, Special, "two threads each do the same", "gcc", "2 N", [2]int{10000, 20000000}, allocate},
		{WritableCode, Special, ReadOnlyCode + ", linked with writable code", "lld", "N", [2]int{2000, 150000}, &driver{"chase.c", "-O2 -fuse-ld=lld -Wl,--omagic"}},
	}
}
