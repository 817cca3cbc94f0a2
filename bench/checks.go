package bench

import (
	"fmt"
	"runtime/debug"
	"strings"

	"hoist/translate"
	"hoist/translate/run"
	"hoist/x86/image"
)

// Executed counts the checks that a run made, in all its processes and libraries.
type Executed struct{ Probes, Alignments, Ranges, Exact, Invalidations uint64 }

// parseExecuted adds up the lines that `hoist run --count-checks` prints. It returns nil if there
// are none, as when the program was killed.
func parseExecuted(stderr string) (total *Executed) {
	// The program's own last line may lack its newline.
	for _, rest := range strings.Split(stderr, "hoist: executed ")[1:] {
		var e Executed
		if _, err := fmt.Sscanf(rest, "probes=%d alignments=%d ranges=%d exact=%d", &e.Probes, &e.Alignments, &e.Ranges, &e.Exact); err != nil {
			continue
		}
		line, _, _ := strings.Cut(rest, "\n")
		if _, count, found := strings.Cut(line, " invalidations="); found {
			fmt.Sscan(count, &e.Invalidations)
		}
		if total != nil {
			e = Executed{total.Probes + e.Probes, total.Alignments + e.Alignments, total.Ranges + e.Ranges, total.Exact + e.Exact, total.Invalidations + e.Invalidations}
		}
		total = &e
	}
	return total
}

// summaryOf describes a program's translation, without its libraries. It returns nil
// for a script, which has none of its own.
func summaryOf(program string, options translate.Options) (*translate.Summary, error) {
	path, err := run.LookPath(program)
	if err != nil {
		return nil, err
	}
	img, err := image.Open(path)
	if err != nil {
		return nil, nil // it has just run, so it is a program of some other kind
	}
	defer debug.FreeOSMemory() // now, rather than during a timed run
	result, err := translate.Image(img, translate.Program, options)
	if err != nil {
		return nil, err
	}
	return new(result.Summary), nil
}
