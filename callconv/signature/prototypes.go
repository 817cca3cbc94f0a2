package signature

import (
	_ "embed"
	"strings"
)

//go:embed prototypes.txt
var prototypeTable string

// libraryPrototypes returns the signatures of well-known imports, by name.
func libraryPrototypes() map[string]Signature {
	prototypes := map[string]Signature{}
	for line := range strings.Lines(prototypeTable) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		params, results := fields[0], fields[1]
		for _, name := range fields[2:] {
			prototypes[name] = Signature{
				Params:   Params{Ints: strings.Count(params, "i"), Vectors: strings.Count(params, "f")},
				Results:  Results{Ints: strings.Count(results, "i"), Vectors: strings.Count(results, "f")},
				Variadic: strings.HasSuffix(params, "."),
			}
		}
	}
	return prototypes
}
