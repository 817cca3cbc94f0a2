package corpus

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"hoist/internal/jsontext"
)

// Headline returns the first line of the result's Detail.
func (r Result) Headline() string {
	line, _, _ := strings.Cut(r.Detail, "\n")
	return line
}

// WriteTable writes a row for each result, and then the totals. Names and details pass through escape.
func (r *Report) WriteTable(w io.Writer, escape func(string) string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	counts := map[Verdict]int{}
	for _, result := range r.Results {
		counts[result.Verdict]++
		note := escape(result.Headline())
		if c := result.Coverage; c != nil && note == "" {
			note = c.String()
		}
		if note != "" {
			note = "\t" + note
		}
		fmt.Fprintf(table, "%s\t%s\t%6.1fs%s\n", result.Verdict, escape(result.Name), result.Seconds, note)
	}
	fmt.Fprintf(table, "\n%d in all", len(r.Results))
	for _, v := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(table, ", %d %s", counts[v], v)
	}
	fmt.Fprintln(table)
	if total := r.Total(); total.Functions > 0 {
		fmt.Fprintln(table, &total)
		for _, reason := range slices.Sorted(maps.Keys(total.Gaps)) {
			fmt.Fprintf(table, "  unchecked: %s (%d places, %d bytes)\n", escape(reason), total.Gaps[reason].Places, total.Gaps[reason].Bytes)
		}
	}
	return table.Flush()
}

func (c *Coverage) String() string {
	return fmt.Sprintf("%d bytes translated (%.2f%%), %d checks for %d accesses", c.Bytes, 100*c.Share(), c.Checks, c.Accesses)
}

// WriteJSON writes the whole report, in a form that can serve as a baseline.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := jsontext.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Seconds float64    `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Type    Verdict `xml:"type,attr,omitempty"`
	Message string  `xml:"message,attr"`
	Text    string  `xml:",chardata"`
}

// WriteJUnit writes the report as one JUnit test suite.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: r.Corpus, Tests: len(r.Results), Failures: r.Failures()}
	for _, result := range r.Results {
		c := junitCase{Name: result.Name, Class: "corpus", Seconds: result.Seconds}
		if result.Verdict.IsFailure() {
			c.Failure = &junitNote{result.Verdict, result.Headline(), result.Detail}
		} else if result.Verdict == Refused {
			c.Skipped = &junitNote{Message: result.Headline()}
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
