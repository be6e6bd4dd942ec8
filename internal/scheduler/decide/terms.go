package decide

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/imageprops"
	"github.com/berth/berth/weighers"
)

// Bounds on what each claim of a request stores for a later move.
const (
	maxKeptHintBytes  = 4096
	maxKeptNeedsBytes = 8192
)

// Terms is the part of a claim that is the same for all instances of a request.
type Terms struct {
	ProjectID, GroupID string
	Resources          map[string]int64
	// Volumes lists the ids of the existing volumes.
	Volumes []string
	// Expects lists the volumes for which Cinder will ask Berth.
	Expects []ExpectedVolume
	// ImageProperties is set only while ImagePropertiesWeigher is on.
	ImageProperties []string
	// Hints are those that plugins read, for a later move. They are nil if they are too large.
	Hints hoststate.Hints

	needs *Needs
}

// Needs is what a request asks of a host beside resources, hints and volumes. A claim
// on an inventory stores it, since nothing else could tell it to a later move.
type Needs struct {
	Flavor     string             `json:"flavor,omitempty"`
	ExtraSpecs map[string]string  `json:"extra_specs,omitempty"`
	Image      string             `json:"image,omitempty"`
	DiskFormat string             `json:"disk_format,omitempty"`
	Properties map[string]string  `json:"image_properties,omitempty"`
	Locality   hoststate.Locality `json:"locality,omitempty"`
	// Zone is the one that was asked for, or "". It is nil in an older claim, and in that of a move.
	Zone *string `json:"zone,omitempty"`
	// Modes has those of the volumes that named their own, by id, or else by position.
	Modes map[string]hoststate.Locality `json:"volume_locality,omitempty"`
	// TooLarge says that the rest was not kept.
	TooLarge bool `json:"too_large,omitempty"`
}

// Needs returns the same value for all of the job's instances.
func (j *Job) Needs() *Needs {
	if j.Terms.needs != nil {
		return j.Terms.needs
	}
	req := j.ask
	j.Terms.needs = &Needs{
		Flavor: req.Flavor.Name, ExtraSpecs: req.Flavor.ExtraSpecs, Locality: req.Locality,
		Image: req.Image.ID, DiskFormat: req.Image.DiskFormat, Properties: req.Image.Properties,
	}
	if !req.Move {
		j.Terms.needs.Zone = new(req.AvailabilityZone)
	}
	for at, v := range req.Volumes {
		if v.Locality == "" {
			continue
		}
		if j.Terms.needs.Modes == nil {
			j.Terms.needs.Modes = map[string]hoststate.Locality{}
		}
		j.Terms.needs.Modes[strings.ToLower(cmp.Or(v.ID, v.NewID, strconv.Itoa(at)))] = v.Locality
	}
	size := 0
	for _, pairs := range []map[string]string{req.Flavor.ExtraSpecs, req.Image.Properties} {
		for key, value := range pairs {
			size += len(key) + len(value)
		}
	}
	if size > maxKeptNeedsBytes {
		j.Terms.needs = &Needs{TooLarge: true}
	}
	return j.Terms.needs
}

func (j *Job) claimTerms() Terms {
	terms := Terms{ProjectID: j.req.ProjectID, Resources: j.req.Resources, Hints: j.keptHints(), Expects: j.expected()}
	if final := j.ask.Final; final != nil && final.Allocation != nil {
		terms.Resources = final.Allocation.Resources()
	}
	if j.req.Group != nil {
		terms.GroupID = j.req.Group.ID
	}
	for _, v := range j.req.Volumes {
		if v.Existing != nil {
			terms.Volumes = append(terms.Volumes, v.Existing.ID)
		}
	}
	if slices.ContainsFunc(j.scorers, func(sc scorer) bool { return sc.Definition.Name == weighers.ImageProperties }) {
		terms.ImageProperties = imageprops.Pairs(j.req.Image.Properties)
	}
	return terms
}

func (j *Job) keptHints() (kept hoststate.Hints) {
	size := 0
	for key, values := range j.req.Hints {
		if key == HintClaim || key == hoststate.HintGroup || key == hoststate.HintVolume || !j.chain.readsHint(key) {
			continue // The claim has the group and the volumes in fields of their own.
		}
		if size += len(key) + len(strings.Join(values, ",")); size > maxKeptHintBytes {
			j.warnf("the hints are over %d bytes, so the claim does not keep them for a later move", maxKeptHintBytes)
			return nil
		}
		if kept == nil {
			kept = hoststate.Hints{}
		}
		kept[key] = values
	}
	return kept
}

// Fingerprint is equal for requests that ask the same of a host. Claims store
// it, so what goes into it is part of the store's format.
func (j *Job) Fingerprint() string {
	req, resources := j.ask, j.req.Resources
	hints := maps.Clone(req.Hints)
	delete(hints, HintClaim)
	type volume struct {
		ID, Type, Locality string
		SizeGB             float64
	}
	asked := struct {
		Project, Zone, Locality, Image string
		Resources                      map[string]int64    `json:",omitempty"`
		Specs, Properties              map[string]string   `json:",omitempty"`
		Hints                          map[string][]string `json:",omitempty"`
		Volumes                        []volume            `json:",omitempty"`
	}{
		Project: req.ProjectID, Zone: req.AvailabilityZone, Locality: string(req.Locality), Image: req.Image.ID,
		Resources: resources, Specs: req.Flavor.ExtraSpecs, Properties: req.Image.Properties, Hints: hints,
	}
	for _, v := range req.Volumes {
		asked.Volumes = append(asked.Volumes, volume{v.ID, v.TypeName, string(v.Locality), v.SizeGB})
	}
	text, _ := json.Marshal(asked) // Only a size that is not a number could fail.
	return digest(text)
}

// BootFingerprint covers only what is sure to be equal when one boot comes twice: through
// the boot API, and then as Nova restates it to the shim. Claims store it too.
func (j *Job) BootFingerprint() string {
	text := strconv.AppendQuote(make([]byte, 0, 256), j.req.ProjectID)
	text = strconv.AppendBool(strconv.AppendQuote(text, j.Terms.GroupID), asksStrictLocal(&j.req))
	for _, class := range slices.Sorted(maps.Keys(j.flavorResources)) {
		text = strconv.AppendInt(strconv.AppendQuote(text, class), j.flavorResources[class], 10)
	}
	for _, id := range j.req.Hints[hoststate.HintVolume] {
		text = strconv.AppendQuote(text, id)
	}
	return digest(text)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
