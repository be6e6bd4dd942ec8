package kubernetes

import (
	"testing"

	"github.com/stretchr/testify/assert"

	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func TestAVolumeIsTransientOnlyIfItGoesWithAClaimThatGoes(t *testing.T) {
	plain := k.Claim("x", "", 1)
	ownedBy := func(kind string) k.Object {
		return k.Claim("x", "", 1).Set("metadata.ownerReferences", []k.Map{{"kind": kind}})
	}
	for name, c := range map[string]struct {
		reclaim, claimUID string
		claim             k.Object
		want              bool
	}{
		"ephemeral":             {"Delete", "uid-x", ownedBy("Pod"), true},
		"its claim is gone":     {"Delete", "uid-earlier", plain, true},
		"retained":              {"Retain", "uid-x", ownedBy("Pod"), false},
		"an ordinary claim":     {"Delete", "uid-x", plain, false},
		"a stateful set's":      {"Delete", "uid-x", ownedBy("StatefulSet"), false},
		"set aside for a claim": {"Delete", "", plain, false},
	} {
		pv := k.PV("x", "x", "", k.LonghornDriver, 1).
			Set("spec.persistentVolumeReclaimPolicy", c.reclaim).Set("spec.claimRef.uid", c.claimUID)
		r := offline(t, k.LonghornVolume("x", "disabled", 1), pv, c.claim)
		assert.Equal(t, c.want, r.LonghornReplicas()[0].Transient, name)
	}
}
