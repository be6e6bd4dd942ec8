package boot

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNovasIDsAreAnnounced(t *testing.T) {
	for provisional, r := range map[string]*rig{"claim-1": newRig("node1"), "": newRig()} {
		var named map[string]string
		r.FailInNova, r.Named = true, func(_ string, servers map[string]string) { named = servers }
		r.boot(t, 1, body(""))
		assert.Equal(t, map[string]string{"server-1": provisional}, named)
	}
}
