package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hoist/translate"
)

// A Runner compares variants.
type Runner struct {
	Hoist string // the path of the command
	Runs  int    // timed, of each variant that is not slow
	// Progress, if not nil, is told what is about to be done, and at the end an empty string.
	Progress func(step string)
}

// A Comparison is what was measured of one subject.
type Comparison struct {
	Name   string
	Series []*Series // native first
	// OutputVaries says that two native runs printed different things, so only statuses were compared.
	OutputVaries bool
}

// A Series is the runs of one variant.
type Series struct {
	Variant Variant
	Samples []Sample
	// Fault says how a run differed from the native one. If it is set, the times mean nothing.
	Fault error
	// Placed and Executed are nil unless they were counted.
	Placed   *int
	Executed *Executed
	// Invalidation counts those checks in the program's own translation, if it has any.
	Invalidation translate.CheckCounts
}

// Of returns the series of the named variant, or nil if it did not run or did not run correctly.
func (c *Comparison) Of(variant string) *Series {
	i := slices.IndexFunc(c.Series, func(s *Series) bool { return s.Variant.Name == variant && s.Fault == nil })
	if i < 0 {
		return nil
	}
	return c.Series[i]
}

// Faults returns an error that names each variant that did not behave as native, if any did not.
func (c *Comparison) Faults() error {
	var faults []string
	for _, s := range c.Series {
		if s.Fault != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", s.Variant.Name, s.Fault))
		}
	}
	if faults == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", c.Name, strings.Join(faults, "; "))
}

// Compare measures a subject as each variant that it supports. The first must be native. Every
// round runs each variant once, so that a drift in the machine's speed touches all alike.
func (r Runner) Compare(subject Subject, variants []Variant) (*Comparison, error) {
	if r.Runs < 1 {
		return nil, errors.New("the number of runs must be at least 1")
	}
	if r.Progress == nil {
		r.Progress = func(string) {}
	}
	defer r.Progress("")
	c := &Comparison{Name: subject.Name}
	for _, v := range variants {
		if subject.Supports(v) {
			c.Series = append(c.Series, &Series{Variant: v})
		}
	}
	for _, step := range []func(Subject, *Comparison) error{r.warmUp, r.time, r.count} {
		if err := step(subject, c); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (r Runner) announce(subject Subject, v Variant, step string) {
	r.Progress(fmt.Sprintf("%s, %s: %s", subject.Name, v.Name, step))
}

// warmUp fills hoist's cache and the kernel's.
func (r Runner) warmUp(subject Subject, c *Comparison) error {
	if subject.WarmUp != nil {
		subject.Argv = subject.WarmUp
	}
	for _, s := range c.Series {
		if !s.Variant.Slow {
			r.announce(subject, s.Variant, "warming up")
			if _, err := subject.Under(s.Variant, r.Hoist).Run(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Runner) time(subject Subject, c *Comparison) error {
	for round := range r.Runs {
		for _, s := range c.Series {
			if round > 0 && s.Variant.Slow {
				continue
			}
			r.announce(subject, s.Variant, fmt.Sprintf("run %d", round+1))
			sample, err := subject.Under(s.Variant, r.Hoist).Run()
			if err != nil {
				return err
			}
			s.Samples = append(s.Samples, sample)
		}
	}
	native := c.Series[0].Samples
	if len(native) == 1 { // which cannot show that the output varies
		second, err := subject.Run()
		if err != nil {
			return err
		}
		native = []Sample{native[0], second}
	}
	c.OutputVaries = slices.ContainsFunc(native, func(s Sample) bool { return s.Output != native[0].Output })
	for _, s := range c.Series {
		for _, sample := range s.Samples {
			c.judge(s, sample)
		}
	}
	return nil
}

// judge records the first way in which a series' runs differ from the first native one.
func (c *Comparison) judge(s *Series, sample Sample) {
	switch native := c.Series[0].Samples[0]; {
	case s.Fault != nil:
	case sample.Status != native.Status:
		s.Fault = fmt.Errorf("exit status %d, but %d natively%s", sample.Status, native.Status, sample.firstErrorLine())
	case sample.Output != native.Output && !c.OutputVaries:
		s.Fault = errors.New("its output differs from the native one")
	}
}

func (r Runner) count(subject Subject, c *Comparison) (err error) {
	for _, s := range c.Series {
		v := s.Variant
		if !v.Count || v.Tool != Hoist || s.Fault != nil {
			continue
		}
		r.announce(subject, v, "counting checks")
		if v.Options != nil {
			summary, err := summaryOf(subject.Argv[0], *v.Options)
			if err != nil {
				return err
			}
			if summary != nil {
				s.Placed, s.Invalidation = &summary.Checks.Placed, summary.Invalidation
			}
		}
		v.Flags = slices.Concat(v.Flags, []string{"--count-checks"})
		sample, err := subject.Under(v, r.Hoist).Run()
		if err != nil {
			return err
		}
		c.judge(s, sample)
		s.Executed = parseExecuted(sample.Stderr)
	}
	return nil
}
