package hook

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// processAttributes also end the program itself if Berth is killed; the watchdog sees to its children.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// pidSpace is equal for processes that see each other's ids. It is empty if that cannot be told.
func pidSpace() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, err := os.Readlink("/proc/self/ns/pid")
	if errors.Join(bootErr, err) != nil {
		return ""
	}
	return strings.TrimSpace(string(boot)) + "/" + namespace
}

func isZombie(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "\nState:\tZ")
}
