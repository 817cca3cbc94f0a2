package view

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strconv"

	"hoist/memcheck"
	"hoist/x86/cfg"
)

var (
	//go:embed page.html
	pageBody string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// WriteHTML writes one page that needs nothing else. Each function is an inert block of JSON,
// which the page's script lays out only when it is opened.
func (s *Subject) WriteHTML(w io.Writer) error { return s.write(w, htmlFormat{s}) }

type htmlFormat struct{ *Subject }

func (h htmlFormat) begin(out *bytes.Buffer) error {
	// The policy lets the page load nothing, and run no script but its own.
	hash := sha256.Sum256([]byte(pageScript))
	fmt.Fprintf(out, `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'">
<title>%s</title>
<style>%s</style>
%s`, base64.StdEncoding.EncodeToString(hash[:]), html.EscapeString(h.Title), pageStyle, pageBody)
	return nil
}

// pageFunction is a row of the page's table of functions.
type pageFunction struct {
	Address      string `json:"address"`
	Name         string `json:"name"`
	Level        string `json:"level"`
	Instructions int    `json:"instructions"`
	Accesses     int    `json:"accesses"`
	Remaining    int    `json:"remaining"`
	InLoops      int    `json:"inLoops"` // of the remaining checks
}

// pageLine is an instruction, or a guard if it has no address. There are very many, so the keys are short.
type pageLine struct {
	Address    string        `json:"a,omitempty"`
	Text       string        `json:"t"`
	Guard      string        `json:"g,omitempty"`
	Depth      int           `json:"d,omitempty"`
	StartsLoop bool          `json:"l,omitempty"`
	Verdicts   []pageVerdict `json:"v,omitempty"`
}

type pageVerdict struct {
	Fate  memcheck.Fate `json:"f"`
	Text  string        `json:"t"`
	Guard string        `json:"g,omitempty"`
}

func (h htmlFormat) function(out *bytes.Buffer, f *cfg.Func, plan *memcheck.Plan, own *totals) error {
	row := pageFunction{f.Entry.String(), h.Name(f.String()), plan.Level.String(), own.instructions, own.accesses, own.remaining, 0}
	var listing []pageLine
	for l := range lines(h.Program, f, plan) {
		first := len(listing)
		listing = appendPageLines(listing, f, l)
		row.InLoops += checksInLoops(listing[first:])
	}
	if err := writeData(out, "function", row); err != nil {
		return err
	}
	return writeData(out, "listing", listing)
}

func appendPageLines(listing []pageLine, f *cfg.Func, l *line) []pageLine {
	for i := range l.guards {
		g := &l.guards[i]
		guard := pageLine{Text: describeGuard(f, g), Guard: guardName(l.firstGuard + memcheck.GuardID(i)), Depth: l.depth}
		if g.From != cfg.NoBlock && l.startsLoop {
			guard.Depth--
		}
		listing = append(listing, guard)
	}
	for _, r := range l.reentries {
		listing = append(listing, pageLine{Text: describeReentry(r), Depth: l.depth})
	}
	for i := range l.bounds {
		listing = append(listing, pageLine{Text: describeBound(f, &l.bounds[i]), Depth: l.depth})
	}
	inst := pageLine{Address: l.addr.String(), Text: l.text, Depth: l.depth, StartsLoop: l.startsLoop}
	for i := range l.accesses {
		for c, v := range listedVerdictsOf(&l.accesses[i]) {
			inst.Verdicts = append(inst.Verdicts, pageVerdict{v.Fate, describeVerdict(c, v), guardName(v.Guard)})
		}
	}
	return append(listing, inst)
}

func checksInLoops(listing []pageLine) (n int) {
	for _, l := range listing {
		if l.Depth == 0 {
			continue
		}
		if l.Guard != "" {
			n++
		}
		for _, v := range l.Verdicts {
			if v.Fate == memcheck.InPlace {
				n++
			}
		}
	}
	return n
}

func guardName(id memcheck.GuardID) string {
	if id == memcheck.NoGuard {
		return ""
	}
	return "g" + strconv.Itoa(int(id))
}

func (htmlFormat) end(out *bytes.Buffer, all *totals) error {
	err := writeData(out, "totals", all.tally())
	fmt.Fprintf(out, "<script>%s</script>\n", pageScript)
	return err
}

// writeData embeds a value. The encoder escapes '<', so no name can end the element.
func writeData(out *bytes.Buffer, class string, value any) error {
	fmt.Fprintf(out, `<script type="application/json" class="%s">`, class)
	err := json.NewEncoder(out).Encode(value)
	out.WriteString("</script>")
	return err
}
