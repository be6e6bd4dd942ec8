package decide

import (
	"fmt"

	"github.com/berth/berth/hoststate"
)

const (
	maxIDLength = 128
	idRule      = "an id of 1 to 128 letters, digits or . _ : -"
	modeRule    = "strict-local, best-effort or disabled"
)

func isID(id string) bool {
	for _, c := range []byte(id) {
		alphanumeric := c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		if !alphanumeric && c != '-' && c != '_' && c != '.' && c != ':' {
			return false
		}
	}
	return id != "" && len(id) <= maxIDLength && id != "." && id != ".."
}

// CheckID returns a BadRequest that names the field, unless id has an id's form.
func CheckID(field, id string) error {
	if !isID(id) {
		return mustBe(field, idRule)
	}
	return nil
}

func mustBe(field, rule string) *Error {
	err := Errorf(BadRequest, "%s must be %s", field, rule)
	err.Field = field
	return err
}

// Validate refuses what no cloud could make sense of. Fields have the API's names.
func Validate(req *Request) *Error {
	for _, check := range []func(*Request) *Error{
		validateFlavor, validateInstances, validateVolumes, validateHints, validateFocus,
	} {
		if err := check(req); err != nil {
			return err
		}
	}
	return nil
}

func validateFlavor(req *Request) *Error {
	f := &req.Flavor
	for _, amount := range [...]struct {
		field string
		value int64
	}{
		{"vcpus", f.VCPUs}, {"memory_mb", f.MemoryMB}, {"root_gb", f.RootGB}, {"ephemeral_gb", f.EphemeralGB},
		{"swap_mb", f.SwapMB},
	} {
		if amount.value < 0 || amount.value > MaxAmount {
			return mustBe("flavor."+amount.field, fmt.Sprintf("between 0 and %d", MaxAmount))
		}
	}
	return nil
}

func validateInstances(req *Request) *Error {
	ids := req.InstanceIDs
	switch {
	case req.Count < 0 || max(req.Count, len(ids)) > MaxInstances:
		return mustBe("num_instances", fmt.Sprintf("between 1 and %d", MaxInstances))
	case len(ids) > 0 && req.Count > 0 && len(ids) != req.Count:
		return Errorf(BadRequest, "instance_ids has %d ids, but num_instances is %d", len(ids), req.Count)
	case len(ids) == 0 && req.Move:
		return Errorf(BadRequest, "a move needs instance_ids")
	}
	seen := map[string]bool{}
	for i, id := range ids {
		if !isID(id) {
			return mustBe(fmt.Sprintf("instance_ids[%d]", i), idRule)
		}
		if seen[id] {
			return Errorf(BadRequest, "instance_ids[%d] repeats %s", i, id)
		}
		seen[id] = true
	}
	return nil
}

func validateVolumes(req *Request) *Error {
	if req.Locality != "" && !req.Locality.Valid() {
		return mustBe("locality", modeRule)
	}
	if len(req.Volumes) > MaxVolumes {
		return Errorf(BadRequest, "volumes has more than %d entries", MaxVolumes)
	}
	for i, v := range req.Volumes {
		switch {
		case v.Locality != "" && !v.Locality.Valid():
			return mustBe(fmt.Sprintf("volumes[%d].locality", i), modeRule)
		case v.Existing != nil:
		case v.ID != "" && !isID(v.ID):
			return mustBe(fmt.Sprintf("volumes[%d].id", i), idRule)
		case v.ID == "" && !(v.SizeGB > 0 && v.SizeGB <= MaxAmount):
			return mustBe(fmt.Sprintf("volumes[%d].size_gb", i), fmt.Sprintf("above 0 and at most %d", MaxAmount))
		}
	}
	return nil
}

// validateHints is lenient with a move, whose hints were stored long ago and
// cannot be corrected. On a forced host none applies.
func validateHints(req *Request) *Error {
	if req.Move || req.forced() {
		return nil
	}
	if ids, given := req.Hints[hoststate.HintVolume]; given {
		if len(ids) == 0 || len(ids) > MaxVolumes {
			return mustBe(hintField(hoststate.HintVolume), fmt.Sprintf("1 to %d ids", MaxVolumes))
		}
		for _, id := range ids {
			if !isID(id) {
				return mustBe(hintField(hoststate.HintVolume), idRule)
			}
		}
	}
	if ids, given := req.Hints[hoststate.HintGroup]; given && (len(ids) != 1 || !isID(ids[0])) {
		return mustBe(hintField(hoststate.HintGroup), idRule)
	}
	if modes, given := req.Hints[hoststate.HintLocality]; given &&
		(len(modes) != 1 || !hoststate.Locality(modes[0]).Valid()) {
		return mustBe(hintField(hoststate.HintLocality), modeRule)
	}
	return nil
}

func hintField(key string) string { return "scheduler_hints." + key }
