package run

import (
	"debug/elf"
	"os/signal"
	"reflect"
	"runtime"
	"syscall"

	"hoist/translate/rt/sys"
)

// restoreSignals gives the program the ignored and blocked signals that hoist was started with.
// Go's runtime overrides both before main and has no call that returns them, but it keeps them in
// two variables, which the executable's symbol table locates. In a stripped hoist, only ignored
// SIGHUP and SIGINT, which Go leaves alone, carry over.
func restoreSignals() {
	runtime.LockOSThread()
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return
	}
	defer self.Close()
	symbols, _ := self.Symbols()
	var handlers, mask, anchor elf.Symbol
	for _, symbol := range symbols {
		switch symbol.Name {
		case "runtime.fwdSig":
			handlers = symbol
		case "runtime.initSigmask":
			mask = symbol
		case "syscall.Exec":
			anchor = symbol
		}
	}
	if anchor.Value == 0 {
		return
	}
	bias := sys.Addr(reflect.ValueOf(syscall.Exec).Pointer()) - sys.Addr(anchor.Value)
	const ignored = 1
	for number, handler := range sys.Slice[uintptr](bias+sys.Addr(handlers.Value), uintptr(handlers.Size/8)) {
		if handler == ignored {
			signal.Ignore(syscall.Signal(number))
		}
	}
	if mask.Size == 8 {
		sys.SetMask(*sys.At[sys.Signals](bias + sys.Addr(mask.Value)))
	}
}
