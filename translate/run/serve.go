package run

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A Request asks for one run of the hoist command.
type Request struct {
	Pid     int
	Dir     string // modules may have relative paths
	Args    []string
	Streams [3]*os.File
}

// Serve answers the requests on a listening socket for as long as a process lives. See launch.ServeCommand.
// Each gets a process of its own, unless inPlace serves it.
func Serve(socket, pid int, inPlace func(*Request) (status int, served bool)) error {
	var answers sync.WaitGroup
	defer answers.Wait()
	defer unix.Close(socket)
	const patience = 100 // milliseconds
	for unix.Kill(pid, 0) != unix.ESRCH {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: unix.POLLIN}}, patience); ready <= 0 {
			continue
		}
		client, _, err := unix.Accept4(socket, unix.SOCK_CLOEXEC)
		if err != nil {
			return err
		}
		answers.Go(func() { answer(client, inPlace) })
	}
	return nil
}

// answer hangs up on what it cannot serve, and the runtime then runs the command itself.
func answer(client int, inPlace func(*Request) (int, bool)) {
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
	r := Request{Pid: int(peer.Pid), Args: strings.Split(strings.TrimSuffix(string(request[:n]), "\x00"), "\x00")}
	r.Dir, _ = os.Readlink("/proc/" + strconv.Itoa(r.Pid) + "/cwd")
	for i, fd := range fds[:min(len(fds), len(r.Streams))] {
		r.Streams[i] = os.NewFile(uintptr(fd), "stream")
	}
	status, served := inPlace(&r)
	if !served {
		status, served = r.execute()
	}
	if r.closeStreams(); served {
		unix.Sendto(client, []byte{byte(status)}, unix.MSG_NOSIGNAL, nil)
	}
}

func (r *Request) execute() (status int, started bool) {
	cmd := exec.Command("/proc/self/exe", r.Args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Dir, r.Streams[0], r.Streams[1], r.Streams[2]
	if cmd.Start() != nil {
		return 0, false
	}
	r.closeStreams()
	cmd.Wait()
	return cmd.ProcessState.ExitCode(), true
}

func (r *Request) closeStreams() {
	for _, stream := range r.Streams {
		stream.Close()
	}
}
