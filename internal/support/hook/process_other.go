//go:build !linux

package hook

import "syscall"

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// pidSpace is empty, as there is no telling which processes see each other's ids.
func pidSpace() string { return "" }

func isZombie(int) bool { return false }
