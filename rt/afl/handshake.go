package afl

import (
	"syscall"

	"hoist/internal/sys"
)

// The pipes from and to the fuzzer. All that passes through them is 32-bit words, but for the dictionary.
const commands, replies sys.FD = 198, 199

func send(word uint32) bool {
	return sys.Call(syscall.SYS_WRITE, uintptr(replies), sys.Ptr(&word), 4) == 4
}

// receive ends the process if the fuzzer has gone.
func receive() (word uint32) {
	for {
		n := sys.Call(syscall.SYS_READ, uintptr(commands), sys.Ptr(&word), 4)
		if n == 4 {
			return word
		} else if !n.Is(syscall.EINTR) {
			sys.Exit(0)
		}
	}
}

// greet tells the fuzzer what the target offers. It returns false if none listens.
func greet() bool {
	dictionary := target.program.Text(target.about.Dictionary)
	if target.refusesDictionary {
		dictionary = ""
	}
	if target.about.NewHandshake != 0 {
		return greetNew(dictionary)
	}
	return greetOld(dictionary)
}

func sendDictionary(dictionary string) {
	send(uint32(len(dictionary)))
	replies.Write(dictionary)
}

// greetOld is the handshake that every AFL++ knows. One word holds the offers and the map's size, and the
// fuzzer says which it accepts.
func greetOld(dictionary string) bool {
	const hasOptions, hasSize, hasDictionary, hasSharedInput = 0x8000_0001, 0x4000_0000, 0x1000_0000, 0x0100_0000
	var offers uint32
	if dictionary != "" {
		offers |= hasDictionary
	}
	if target.input != 0 {
		offers |= hasSharedInput
	}
	if !send(hasOptions | hasSize | uint32(target.about.Counters-1)<<1 | offers) {
		return false
	}
	if offers == 0 {
		return true
	}
	accepted := receive()
	if accepted&hasOptions != hasOptions { // the first AFL has no options, and this is already a command
		server.hasCommand, accepted = true, 0
	}
	if accepted&hasSharedInput == 0 {
		target.input = 0
	}
	if accepted&hasDictionary != 0 {
		sendDictionary(dictionary)
	}
	return true
}

// greetNew is the handshake of AFL++ 4.20 and later. The version stands before and after the options.
func greetNew(dictionary string) bool {
	const version = 'A'<<24 | 'F'<<16 | 'L'<<8 | 1
	const hasSize, hasSharedInput, hasDictionary = 0x1, 0x2, 0x800
	if !send(version) {
		return false
	}
	if receive() != ^uint32(version) { // an older fuzzer has taken that for a greeting with no options
		server.hasCommand, target.input = true, 0
		return true
	}
	options := uint32(hasSize)
	if target.input != 0 {
		options |= hasSharedInput
	}
	if dictionary != "" {
		options |= hasDictionary
	}
	send(options)
	if send(uint32(target.about.Counters)); dictionary != "" {
		sendDictionary(dictionary)
	}
	return send(version)
}
