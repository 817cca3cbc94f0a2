package run

import (
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Serve answers the requests on a listening socket for as long as a process lives. See launch.ServeCommand.
func Serve(socket, pid int) error {
	const patience = 100 // milliseconds
	for unix.Kill(pid, 0) != unix.ESRCH {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: unix.POLLIN}}, patience); ready <= 0 {
			continue
		}
		client, _, err := unix.Accept4(socket, unix.SOCK_CLOEXEC)
		if err != nil {
			return err
		}
		go answer(client)
	}
	return nil
}

// answer hangs up on what it cannot serve, and the runtime then runs the command itself.
func answer(client int) {
	defer unix.Close(client)
	peer, err := unix.GetsockoptUcred(client, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() {
		return
	}
	request, control := make([]byte, 8*unix.PathMax), make([]byte, unix.CmsgSpace(3*4))
	n, controlSize, _, _, err := unix.Recvmsg(client, request, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) != 1 {
		return
	}
	fds, _ := unix.ParseUnixRights(&messages[0])
	var streams [3]*os.File
	for i, fd := range fds[:min(len(fds), len(streams))] {
		streams[i] = os.NewFile(uintptr(fd), "stream")
	}
	cmd := exec.Command("/proc/self/exe", strings.Split(strings.TrimSuffix(string(request[:n]), "\x00"), "\x00")...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams[0], streams[1], streams[2]
	cmd.Dir, _ = os.Readlink("/proc/" + strconv.Itoa(int(peer.Pid)) + "/cwd") // modules may have relative paths
	err = cmd.Start()
	for _, stream := range streams {
		stream.Close()
	}
	if err == nil {
		cmd.Wait()
		unix.Sendto(client, []byte{byte(cmd.ProcessState.ExitCode())}, unix.MSG_NOSIGNAL, nil)
	}
}
