package api

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Limits on a schedule request, beside the scheduler's own. docs/api.md states them.
const (
	maxIDBytes    = 128
	maxNameBytes  = 255
	maxValueBytes = 64 << 10
	maxHints      = 64
	maxHintValues = 1000
	maxProperties = 512
	maxLabels     = 16
	maxHostNames  = 100_000
)

const idForm = "must be 1 to 128 letters, digits and . _ : - with a letter or digit first"

// isID is stricter than a URL path needs, so that an id is safe wherever it goes.
func isID(id string) bool {
	return id != "" && len(id) <= maxIDBytes && isAlphanumeric(rune(id[0])) &&
		!strings.ContainsFunc(id, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("._:-", r) })
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// check returns the first field that is at fault. It builds a field's name only then.
func (q *ScheduleRequest) check() *Error {
	return cmp.Or(
		q.Flavor.check(),
		checkName("image.id", q.Image.ID),
		checkName("image.name", q.Image.Name),
		checkMap("image.properties", q.Image.Properties, maxProperties, maxValueBytes),
		checkName("project_id", q.ProjectID),
		checkName("availability_zone", q.AvailabilityZone),
		q.checkInstances(),
		q.checkHints(),
		q.checkVolumes(),
		checkLocality("locality", q.Locality),
		checkHostNames("hosts", q.Hosts),
		checkHostNames("ignore_hosts", q.IgnoreHosts),
		checkMap("labels", q.Labels, maxLabels, maxNameBytes),
	)
}

func (f *flavorField) check() *Error {
	if f == nil {
		return Invalid("flavor", "is required")
	}
	if !f.sized() && f.ID == "" && f.Name == "" {
		return Invalid("flavor", "needs vcpus and memory_mb, or the id of a flavor")
	}
	return cmp.Or(
		checkName("flavor.id", f.ID),
		checkName("flavor.name", f.Name),
		checkAmount("flavor.vcpus", f.VCPUs),
		checkAmount("flavor.memory_mb", f.MemoryMB),
		checkAmount("flavor.root_gb", f.RootGB),
		checkAmount("flavor.ephemeral_gb", f.EphemeralGB),
		checkAmount("flavor.swap_mb", f.SwapMB),
		checkMap("flavor.extra_specs", f.ExtraSpecs, maxProperties, maxValueBytes),
	)
}

func (q *ScheduleRequest) checkInstances() *Error {
	count, ids := q.NumInstances, q.InstanceIDs
	switch {
	case count != nil && (*count < 1 || *count > scheduler.MaxInstances):
		return Invalid("num_instances", "must be from 1 to %d", scheduler.MaxInstances)
	case len(ids) > scheduler.MaxInstances:
		return tooMany("instance_ids", len(ids), scheduler.MaxInstances)
	case count != nil && len(ids) > 0 && len(ids) != *count:
		return Invalid("instance_ids", "has %d ids, but num_instances is %d", len(ids), *count)
	case q.Move && len(ids) == 0:
		return Invalid("instance_ids", "is required for a move")
	}
	seen := map[string]bool{}
	for i, id := range ids {
		if !isID(id) {
			return Invalid(item("instance_ids", i), idForm)
		}
		if seen[id] {
			return Invalid(item("instance_ids", i), "repeats an earlier id")
		}
		seen[id] = true
	}
	return nil
}

func (q *ScheduleRequest) checkHints() *Error {
	if len(q.Hints) > maxHints {
		return tooMany("scheduler_hints", len(q.Hints), maxHints)
	}
	return firstByKey(q.Hints, func(key string, values hint) *Error {
		if problem := hintProblem(key, values); problem != "" {
			return Invalid("scheduler_hints."+clip(key), "%s", problem)
		}
		return nil
	})
}

func hintProblem(key string, values hint) string {
	holdsIDs := key == hoststate.HintGroup || key == hoststate.HintVolume
	switch {
	case key == "" || len(key) > maxNameBytes:
		return fmt.Sprintf("a hint's name must be 1 to %d bytes", maxNameBytes)
	case len(values) > maxHintValues:
		return fmt.Sprintf("has %d values; the limit is %d", len(values), maxHintValues)
	case holdsIDs && len(values) == 0:
		return "needs an id"
	case key == hoststate.HintGroup && len(values) > 1:
		return "takes one group"
	}
	for _, value := range values {
		if holdsIDs && !isID(value) {
			return "an id " + idForm
		}
		if len(value) > maxValueBytes {
			return fmt.Sprintf("a value is longer than the limit of %d bytes", maxValueBytes)
		}
	}
	return ""
}

func (q *ScheduleRequest) checkVolumes() *Error {
	if len(q.Volumes) > scheduler.MaxVolumes {
		return tooMany("volumes", len(q.Volumes), scheduler.MaxVolumes)
	}
	for i, volume := range q.Volumes {
		if err := volume.check(); err != nil {
			prefix := item("volumes", i) + "."
			err.Field, err.Message = prefix+err.Field, prefix+err.Message
			return err
		}
	}
	return nil
}

func (v *volumeField) check() *Error {
	switch {
	case v.ID != "" && !isID(v.ID):
		return Invalid("id", idForm)
	case v.NewID != "" && !isID(v.NewID):
		return Invalid("new_id", idForm)
	case v.SizeGB != nil && (*v.SizeGB <= 0 || *v.SizeGB > scheduler.MaxAmount):
		return Invalid("size_gb", "must be above 0 and at most %d", scheduler.MaxAmount)
	case v.ID == "" && v.SizeGB == nil:
		return Invalid("size_gb", "is required for a new volume; give id for one that exists")
	case v.ID != "" && (v.SizeGB != nil || v.Type != "" || v.NewID != ""):
		return Invalid("id", "names a volume that exists, so it cannot go with size_gb, volume_type or new_id")
	}
	return cmp.Or(checkName("volume_type", v.Type), checkLocality("locality", v.Locality))
}

func checkAmount(field string, amount *int64) *Error {
	if amount != nil && (*amount < 0 || *amount > scheduler.MaxAmount) {
		return Invalid(field, "must be from 0 to %d", scheduler.MaxAmount)
	}
	return nil
}

func checkName(field, name string) *Error {
	if len(name) > maxNameBytes {
		return Invalid(field, "is longer than the limit of %d bytes", maxNameBytes)
	}
	return nil
}

func checkLocality(field string, mode hoststate.Locality) *Error {
	if mode != "" && !mode.Valid() {
		return Invalid(field, "must be %s, %s or %s", hoststate.StrictLocal, hoststate.BestEffort, hoststate.LocalityDisabled)
	}
	return nil
}

func checkHostNames(field string, names []string) *Error {
	if len(names) > maxHostNames {
		return tooMany(field, len(names), maxHostNames)
	}
	for i, name := range names {
		if name == "" || len(name) > maxNameBytes {
			return Invalid(item(field, i), "must be a name of 1 to %d bytes", maxNameBytes)
		}
	}
	return nil
}

func checkMap(field string, entries map[string]text, most, longest int) *Error {
	if len(entries) > most {
		return tooMany(field, len(entries), most)
	}
	return firstByKey(entries, func(key string, value text) *Error {
		if len(key) > maxNameBytes || len(value) > longest {
			return Invalid(field+"."+clip(key), "the limits are %d bytes for a key and %d for a value", maxNameBytes, longest)
		}
		return nil
	})
}

// firstByKey returns the error of the least key, so that equal requests get equal answers.
func firstByKey[V any](entries map[string]V, check func(string, V) *Error) (first *Error) {
	for key, value := range entries {
		if err := check(key, value); err != nil && (first == nil || err.Message < first.Message) {
			first = err
		}
	}
	return first
}

func tooMany(field string, count, limit int) *Error {
	return Invalid(field, "has %d entries; the limit is %d", count, limit)
}

func item(field string, index int) string { return fmt.Sprintf("%s[%d]", field, index) }
