package kubernetes

import (
	"fmt"

	"github.com/berth/berth/hoststate"
)

// LocalityAnnotation sets a volume's mode: on a pod, else on its claim, else on the claim's class.
const LocalityAnnotation = "berth/data-locality"

// annotatedMode returns "" if nothing is annotated.
func (c *cluster) annotatedMode(p *Pod, claimName string, pvc *claim) (hoststate.Locality, error) {
	mode, on := p.locality, "the pod"
	if mode == "" {
		mode, on = pvc.locality, "persistentvolumeclaim "+claimName
	}
	if mode == "" {
		mode, on = orZero(c.classes.rows[pvc.class]).locality, "storageclass "+pvc.class
	}
	if mode != "" && !mode.Valid() {
		return "", fmt.Errorf("%s on %s must be strict-local, best-effort or disabled, not %.40q",
			LocalityAnnotation, on, mode)
	}
	return mode, nil
}
