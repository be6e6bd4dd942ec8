package berthtest

import "syscall"

// dieWithParent keeps a test that panics or times out from leaving its server running.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
