package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"hoist/bench/corpus"
)

const eraseLine = "\r\x1b[K"

// terminalProgress returns a callback that keeps one line on standard error up to date during long
// translations, and then erases it. It returns nil if standard error is not a terminal.
func terminalProgress() func(path string, done, total int) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	const delay, interval = 700 * time.Millisecond, 100 * time.Millisecond
	var (
		lock    sync.Mutex
		timer   *time.Timer // nil between translations
		shown   bool
		active  []string // the line is about the first
		percent int
	)
	show := func() {
		lock.Lock()
		defer lock.Unlock()
		if timer != nil {
			shown = true
			fmt.Fprintf(os.Stderr, "%shoist: translating %.50s %d%%", eraseLine, printable(filepath.Base(active[0])), percent)
			timer.Reset(interval)
		}
	}
	return func(path string, done, total int) {
		lock.Lock()
		defer lock.Unlock()
		i := slices.Index(active, path)
		if i == 0 {
			percent = 100 * done / total % 100
		}
		switch {
		case i < 0 && done == 0:
			if active = append(active, path); timer == nil {
				shown, timer = false, time.AfterFunc(delay, show)
			}
		case i >= 0 && done == total:
			if active = slices.Delete(active, i, i+1); len(active) == 0 {
				timer.Stop()
				if timer = nil; shown {
					fmt.Fprint(os.Stderr, eraseLine)
				}
			}
		}
	}
}

// showCorpusProgress tells of each failure at once. Otherwise it keeps one line up to date on a
// terminal, and adds one to a log for each tenth of the work.
func showCorpusProgress(done, total int, latest corpus.Result) {
	isTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	if isTerminal {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	line := fmt.Sprintf("[%d/%d] %s %s", done, total, latest.Verdict, printable(latest.Name))
	switch {
	case latest.Verdict.IsFailure():
		fmt.Fprintf(os.Stderr, "%s: %s\n", line, printable(latest.Headline()))
	case isTerminal && done < total:
		fmt.Fprintf(os.Stderr, "%.79s", line)
	case !isTerminal && 10*done/total > 10*(done-1)/total:
		fmt.Fprintln(os.Stderr, line)
	}
}
