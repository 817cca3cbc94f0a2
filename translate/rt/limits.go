package rt

import (
	"syscall"

	"hoist/translate/rt/launch"
	"hoist/translate/rt/sys"
)

// The translator needs more address space than `ulimit -v` often leaves, and a hard limit cannot be
// raised again. So only the soft limit is lowered, and the hard one is kept in a setting.
var addressLimitText [24]byte

type limit struct{ soft, hard uintptr }

func exchangeLimit(resource uintptr, new, old *limit) sys.Result {
	return sys.Call(syscall.SYS_PRLIMIT64, 0, resource, sys.Ptr(new), sys.Ptr(old))
}

func keptAddressLimit() (hard uintptr, kept bool) {
	text := process.settings[launch.AddressLimit]
	hard, _ = sys.Digits(text, 16)
	return hard, text != ""
}

// changeLimit stands in for prlimit on the process's own address space.
func changeLimit(r *Regs) (sys.Result, bool) {
	newAt, oldAt := sys.Addr(r.DX), sys.Addr(r.R10)
	if int32(r.DI) != 0 || int32(r.SI) != syscall.RLIMIT_AS || standalone() || sys.Pid() != process.pid ||
		newAt != 0 && !(sys.Readable(newAt) && sys.Readable(newAt+8)) {
		return 0, false
	}
	var actual, wanted limit
	exchangeLimit(syscall.RLIMIT_AS, nil, &actual)
	believed := actual
	if hard, kept := keptAddressLimit(); kept {
		believed.hard = hard
	}
	if wanted = believed; newAt != 0 {
		wanted = *sys.At[limit](newAt)
	}
	if wanted.soft > wanted.hard {
		return sys.Failure(syscall.EINVAL), true
	}
	if wanted.hard > believed.hard && sys.Call(syscall.SYS_GETEUID) != 0 {
		return sys.Failure(syscall.EPERM), true
	}
	result := exchangeLimit(syscall.RLIMIT_AS, &limit{wanted.soft, max(wanted.hard, actual.hard)}, sys.At[limit](oldAt))
	if result.Failed() {
		return result, true
	}
	if oldAt != 0 {
		*sys.At[limit](oldAt) = believed
	}
	text := sys.NewText(addressLimitText[:])
	text.Number(wanted.hard, 16, 1)
	process.settings[launch.AddressLimit] = text.String()
	return result, true
}

// liftLimits gives the translator all that the hard limits allow.
func liftLimits() {
	const processes = 6
	for _, resource := range [...]uintptr{
		syscall.RLIMIT_CPU, syscall.RLIMIT_FSIZE, syscall.RLIMIT_DATA, syscall.RLIMIT_NOFILE, syscall.RLIMIT_AS, processes,
	} {
		var l limit
		exchangeLimit(resource, nil, &l)
		exchangeLimit(resource, &limit{l.hard, l.hard}, nil)
	}
}
