package api

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/scheduler"
)

// Limits on a schedule request, beside the scheduler's own. docs/api.md states them.
const (
	maxNameBytes  = 255
	maxValueBytes = 64 << 10
	maxHints      = 64
	maxHintValues = 1000
	maxProperties = 512
	maxLabels     = 16
	maxHostNames  = 100_000
)

// check returns the first field that is too large, or that would lose its meaning
// in a [scheduler.Request]. The scheduler checks the values.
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
		checkMap("flavor.extra_specs", f.ExtraSpecs, maxProperties, maxValueBytes),
	)
}

func (q *ScheduleRequest) checkInstances() *Error {
	if len(q.InstanceIDs) > scheduler.MaxInstances {
		return tooMany("instance_ids", len(q.InstanceIDs), scheduler.MaxInstances)
	}
	if q.NumInstances != nil && *q.NumInstances == 0 {
		return Invalid("num_instances", "must be between 1 and %d", scheduler.MaxInstances)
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
	switch {
	case key == "" || len(key) > maxNameBytes:
		return fmt.Sprintf("a hint's name must be 1 to %d bytes", maxNameBytes)
	case len(values) > maxHintValues:
		return fmt.Sprintf("has %d values; the limit is %d", len(values), maxHintValues)
	case slices.ContainsFunc(values, func(value string) bool { return len(value) > maxValueBytes }):
		return fmt.Sprintf("a value is longer than the limit of %d bytes", maxValueBytes)
	}
	return ""
}

func (q *ScheduleRequest) checkVolumes() *Error {
	if len(q.Volumes) > scheduler.MaxVolumes {
		return tooMany("volumes", len(q.Volumes), scheduler.MaxVolumes)
	}
	for i, volume := range q.Volumes {
		if err := volume.check(); err != nil {
			return err.under(item("volumes", i))
		}
	}
	return nil
}

func (v *volumeField) check() *Error {
	switch {
	case v.NewID != "" && scheduler.CheckID("new_id", v.NewID) != nil:
		return Invalid("new_id", "is not an id")
	case v.ID == "" && v.SizeGB == nil:
		return Invalid("size_gb", "is required for a new volume; give id for one that exists")
	case v.ID != "" && (v.SizeGB != nil || v.Type != "" || v.NewID != ""):
		return Invalid("id", "names a volume that exists, so it cannot go with size_gb, volume_type or new_id")
	}
	return checkName("volume_type", v.Type)
}

func checkName(field, name string) *Error {
	if len(name) > maxNameBytes {
		return Invalid(field, "is longer than the limit of %d bytes", maxNameBytes)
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
			return Invalid(field+"."+clip(key), "the limits are %d bytes for a key and %d for a value",
				maxNameBytes, longest)
		}
		return nil
	})
}

// firstByKey returns the error that sorts first, so that equal requests get equal answers.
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
