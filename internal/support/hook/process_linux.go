package hook

import "syscall"

// processAttributes also end the program if Berth is killed, so that it does not
// run beside the one that Berth's successor starts.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
