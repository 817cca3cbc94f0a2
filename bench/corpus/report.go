package corpus

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"hoist/x86/cfg"
)

// A Report holds the results of a run, in the order of the corpus.
type Report struct {
	Corpus  string   `json:"corpus"`
	Results []Result `json:"results"`
}

// A Result is what became of one case or file.
type Result struct {
	Name     string    `json:"name"`
	Verdict  Verdict   `json:"verdict"`
	Detail   string    `json:"detail,omitempty"` // its first line stands alone
	Seconds  float64   `json:"seconds"`
	Coverage *Coverage `json:"coverage,omitempty"` // of a file that was translated
}

// A Verdict classifies a Result.
type Verdict string

// The verdicts. All but the first two are failures.
const (
	Passed    Verdict = "passed"
	Refused   Verdict = "refused"   // a file that hoist declines on purpose, or may not read
	Diverged  Verdict = "diverged"  // another status or output than natively
	Reported  Verdict = "reported"  // an error that the case does not expect
	Missed    Verdict = "missed"    // no report of the error that it expects
	Unchecked Verdict = "unchecked" // part of it ran untranslated
	Broken    Verdict = "broken"    // the case does not work natively
	Failed    Verdict = "failed"    // hoist gave an error, crashed or ran out of time
	Regressed Verdict = "regressed" // worse than in the baseline
)

// IsFailure reports whether the verdict fails the run.
func (v Verdict) IsFailure() bool { return v != Passed && v != Refused }

func verdict(v Verdict, format string, args ...any) Result {
	const longestDetail = 16 << 10
	detail := strings.TrimSpace(fmt.Sprintf(format, args...))
	return Result{Verdict: v, Detail: detail[:min(len(detail), longestDetail)]}
}

// Coverage says how much of one or more files was translated, and with how many checks.
type Coverage struct {
	Functions int            `json:"functions"`
	Bytes     uint64         `json:"bytes"`
	Accesses  int            `json:"accesses"`
	Checks    int            `json:"checks"`
	Gaps      map[string]Gap `json:"gaps,omitempty"` // by reason
}

// A Gap counts the code that is left unchecked for one reason.
type Gap struct {
	Places int    `json:"places"`
	Bytes  uint64 `json:"bytes"`
}

func (c *Coverage) addGap(reason string, more Gap) {
	if c.Gaps == nil {
		c.Gaps = map[string]Gap{}
	}
	reason, _, _ = strings.Cut(reason, ": ") // what follows is particular to the place
	c.Gaps[reason] = Gap{c.Gaps[reason].Places + more.Places, c.Gaps[reason].Bytes + more.Bytes}
}

// Share returns the part of the functions' bytes that is translated. Go functions do not count,
// and nor do bytes that are not known to be code.
func (c *Coverage) Share() float64 {
	total := c.Bytes
	for reason, gap := range c.Gaps {
		if reason != string(cfg.GoCode) && reason != string(cfg.NotCode) {
			total += gap.Bytes
		}
	}
	if total == 0 {
		return 1
	}
	return float64(c.Bytes) / float64(total)
}

// Total adds up the coverage of the report's files.
func (r *Report) Total() (total Coverage) {
	for _, result := range r.Results {
		if c := result.Coverage; c != nil {
			total.Functions += c.Functions
			total.Bytes += c.Bytes
			total.Accesses += c.Accesses
			total.Checks += c.Checks
			for reason, gap := range c.Gaps {
				total.addGap(reason, gap)
			}
		}
	}
	return total
}

// Failures counts the results that fail the run.
func (r *Report) Failures() (n int) {
	for _, result := range r.Results {
		if result.Verdict.IsFailure() {
			n++
		}
	}
	return n
}

// LoadReport reads what WriteJSON wrote.
func LoadReport(path string) (*Report, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	report := new(Report)
	if err := json.Unmarshal(raw, report); err != nil || report.Results == nil {
		return nil, fmt.Errorf("%s is not a result that `hoist corpus --json` saved", path)
	}
	return report, nil
}

// judge marks the results that are worse than in a baseline, and adds those that are gone.
func (r *Report) judge(baseline *Report, isGone func(name string) bool) {
	current := map[string]int{}
	for i, result := range r.Results {
		current[result.Name] = i
	}
	for _, old := range baseline.Results {
		i, found := current[old.Name]
		switch {
		case old.Verdict != Passed:
		case !found && isGone(old.Name):
			r.Results = append(r.Results, Result{Name: old.Name, Verdict: Regressed, Detail: "in the baseline, but not in the corpus"})
		case found && !r.Results[i].Verdict.IsFailure():
			if loss := r.Results[i].lossSince(old); loss != "" {
				r.Results[i].Verdict, r.Results[i].Detail = Regressed, loss
			}
		}
	}
}

func (r Result) lossSince(old Result) string {
	now, then := r.Coverage, old.Coverage
	switch {
	case r.Verdict == Refused || strings.Count(r.Detail, "not checked") > strings.Count(old.Detail, "not checked"):
		return "checked in the baseline, but now: " + r.Detail
	case now == nil || then == nil:
	case now.Bytes < then.Bytes:
		return fmt.Sprintf("%d bytes are translated, down from %d", now.Bytes, then.Bytes)
	case now.Checks > then.Checks:
		return fmt.Sprintf("%d checks are placed, up from %d", now.Checks, then.Checks)
	}
	return ""
}
