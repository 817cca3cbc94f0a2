package workload

import (
	"fmt"
	"slices"

	"hoist/abi"
)

// All returns every workload. Each was given to Tuning or HeldOut before it was measured, and
// must stay there. docs/performance.md says what each does.
func All() []Workload {
	return slices.Concat(Debian(), drivers(), numeric(), special(), heapPatterns())
}

// Debian returns the workloads that run Debian's own stripped programs.
func Debian() []Workload {
	return []Workload{
		{"gzip", Tuning, "gzip", "gzip -n -c @text", [2]int{200, 6000}, nil},
		{"xz", HeldOut, "xz-utils", "xz -T1 -6 -c @text", [2]int{100, 1000}, nil},
		{"zstd", Tuning, "zstd", "zstd -q --single-thread -12 -c @text", [2]int{200, 6000}, nil},
		{"bzip2", HeldOut, "bzip2", "bzip2 -c @text", [2]int{100, 6000}, nil},
		{"sqlite3", Tuning, "sqlite3", "sqlite3 -batch -bail -init @shop.sql :memory: .quit", [2]int{2000, 90000}, nil},
		{"lua", Tuning, "lua5.4", "lua5.4 @mixed.lua N", [2]int{1, 28}, nil},
		{"jq", HeldOut, "jq", "jq -c -f @summary.jq @records", [2]int{300, 8000}, nil},
		{"perl", HeldOut, "perl", "perl @concordance.pl @text", [2]int{50, 2000}, nil},
		{"python3", Tuning, "python3", "/usr/bin/python3 -I -S @mixed.py N", [2]int{1, 28}, nil},
		{"cc1plus", HeldOut, "g++", compilerProper + " -quiet -imultiarch x86_64-linux-gnu -O2 -frandom-seed=1 -DCOPIES=N @templates.cc -o -", [2]int{1, 4}, nil},
		{"bash", HeldOut, "bash", "bash @tally.bash @text", [2]int{10, 250}, nil},
		{"sed", HeldOut, "sed", "sed -E -f @rewrite.sed @text", [2]int{20, 6000}, nil},
		{"mawk", HeldOut, "mawk", "mawk -f @columns.awk @text", [2]int{50, 6000}, nil},
		{"tcl", HeldOut, "tcl", "tclsh @index.tcl @text", [2]int{50, 1500}, nil},
	}
}

func drivers() []Workload {
	return []Workload{
		{"stb", Tuning, "libstb-dev", "N", [2]int{96, 1400}, &driver{source: "images.c", flags: "-O2 -lm"}},
		{"rapidjson", HeldOut, "rapidjson-dev", "@records 10", [2]int{300, 30000}, &driver{source: "json.cc", flags: "-O2"}},
		{"eigen", Tuning, "libeigen3-dev", "N", [2]int{40, 620}, &driver{source: "algebra.cc", flags: "-O2 -DNDEBUG -I/usr/include/eigen3"}},
		{"chase", HeldOut, "gcc", "N", [2]int{2000, 150000}, &driver{source: "chase.c", flags: "-O2"}},
		{"containers", Tuning, "g++", "N", [2]int{5000, 700000}, &driver{source: "containers.cc", flags: "-O2"}},
		{"pipeline", HeldOut, "g++", "N", [2]int{20, 3600}, &driver{source: "pipeline.cc", flags: "-O2 -pthread"}},
	}
}

func numeric() []Workload {
	plain, vector := &driver{source: "loops.c", flags: "-O2"}, &driver{source: "loops.c", flags: "-O3 -mavx2"}
	return []Workload{
		{"matrix-O2", Numeric, "gcc", "matrix N", [2]int{1, 70}, plain},
		{"stencil-O2", Numeric, "gcc", "stencil N", [2]int{1, 5000}, plain},
		{"reduction-O2", Numeric, "gcc", "reduction N", [2]int{1, 7000}, plain},
		{"matrix-avx2", Numeric, "gcc", "matrix N", [2]int{1, 260}, vector},
		{"stencil-avx2", Numeric, "gcc", "stencil N", [2]int{1, 9000}, vector},
		{"rows-avx2", Numeric, "gcc", "rows N", [2]int{1, 9000}, vector},
		{"reduction-avx2", Numeric, "gcc", "reduction N", [2]int{1, 40000}, vector},
	}
}

func special() []Workload {
	allocate := &driver{source: "allocate.c", flags: "-O2 -pthread"}
	return []Workload{
		{"short-loops", Special, "gcc", "short N", [2]int{1, 20000}, &driver{source: "loops.c", flags: "-O2"}},
		{"poison", Special, "gcc", fmt.Sprint(abi.Poison, " N"), [2]int{1, 400}, &driver{source: "uniform.c", flags: "-O2"}},
		{"one-thread", Special, "gcc", "1 N", [2]int{10000, 24000000}, allocate},
		{"two-threads", Special, "gcc", "2 N", [2]int{10000, 24000000}, allocate},
		{"writable-code", Special, "gcc", "N", [2]int{2000, 150000}, &driver{source: "chase.c", flags: "-O2", writable: true}},
	}
}

func heapPatterns() (all []Workload) {
	patterns := &driver{source: "patterns.c", flags: "-O2 -pthread"}
	for _, p := range []struct {
		name string
		size int
	}{
		{"append", 1000000}, {"shrink", 1000000}, {"append-in-turn", 1000000}, {"phases", 100000}, {"idle-threads", 256},
		{"untouched", 20000}, {"sparse", 1000}, {"sparse-blocks", 1000}, {"aligned", 400000}, {"medium-pairs", 200000},
		{"large-pairs", 200000}, {"forks", 1000}, {"many-large", 100000}, {"statistics", 200000},
	} {
		all = append(all, Workload{p.name, Heap, "gcc", p.name + " N", [2]int{p.size / 100, p.size}, patterns})
	}
	return append(all, Workload{"python-append", Heap, "python3", "/usr/bin/python3 -I -S @append.py N", [2]int{3000, 300000}, nil})
}
