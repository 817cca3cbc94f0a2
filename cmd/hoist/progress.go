package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

// terminalProgress returns a callback that keeps one line on standard error up to date during a long
// translation, and then erases it. It returns nil if standard error is not a terminal.
func terminalProgress() func(path string, done, total int) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	const delay, interval, eraseLine = 700 * time.Millisecond, 100 * time.Millisecond, "\r\x1b[K"
	var (
		lock    sync.Mutex
		timer   *time.Timer // nil between translations
		shown   bool
		percent atomic.Int32
	)
	return func(path string, done, total int) {
		percent.Store(int32(100 * done / total))
		if done > 0 && done < total {
			return
		}
		lock.Lock()
		defer lock.Unlock()
		switch {
		case done == total && timer != nil:
			timer.Stop()
			if timer = nil; shown {
				fmt.Fprint(os.Stderr, eraseLine)
			}
		case done == 0 && timer == nil:
			shown = false
			timer = time.AfterFunc(delay, func() {
				lock.Lock()
				defer lock.Unlock()
				if timer != nil {
					shown = true
					fmt.Fprintf(os.Stderr, "%shoist: translating %.50s %d%%", eraseLine, printable(filepath.Base(path)), percent.Load())
					timer.Reset(interval)
				}
			})
		}
	}
}
