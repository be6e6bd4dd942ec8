package berthtest

import "syscall"

// DieWithParent keeps a test that panics or times out from leaving its server running.
func DieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
