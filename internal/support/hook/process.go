package hook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// NameProcess returns a name for this process that no other has, for [ProcessEnded].
func NameProcess() string { return fmt.Sprintf("%s %d %s", pidSpace(), os.Getpid(), rand.Text()) }

// ProcessEnded reports whether a process has surely ended, and so its hooks too.
// That can be told only on its own machine, and in its own container.
func ProcessEnded(name string) bool {
	words := strings.Split(name, " ")
	if len(words) != 3 || words[0] == "" || words[0] != pidSpace() {
		return false
	}
	pid, err := strconv.Atoi(words[1])
	return err == nil && pid > 0 && (errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || isZombie(pid))
}
