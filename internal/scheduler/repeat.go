package scheduler

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
)

// fingerprint is equal for requests that ask the same of a host. Claims store
// it, so what goes into it is part of the store's format.
func fingerprint(req *Request, resources map[string]int64) string {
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
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// earlier returns the answer that an instance has had before, if that still
// stands. If it does not, its claim is dropped to make way for a new one.
func (j *job) earlier(tx *transaction, id string) (*Claim, *Error) {
	key := claimKey(id, j.req.Move)
	if j.ask.DryRun {
		if j.ask.Replace && tx.get(key) != nil {
			tx.delete(key)
		}
		return nil, nil
	}
	provisional := j.req.Hints[HintClaim]
	if j.req.Move {
		provisional = nil
	}
	c := tx.get(key)
	if c == nil && provisional != nil {
		c = j.adopt(tx, id, provisional)
	}
	if c != nil && !c.settled() {
		same := c.Fingerprint == j.fingerprint
		switch {
		case provisional != nil && j.allows(c.Host):
			return c, nil
		case provisional != nil, j.ask.Replace:
		case same && j.allows(c.Host):
			return c, nil
		case !same && !c.Move:
			return nil, errorf(Conflict, "instance %s already has a claim, for a different request", id)
		}
	}
	if reported := tx.editor.ReportedOn(id); len(reported) > 0 && !j.req.Move {
		if host := tx.editor.At(reported[0]).Name; c == nil || c.Host != host {
			c = &Claim{InstanceID: id, Host: host}
		}
		if !j.allows(c.Host) {
			return nil, errorf(Conflict, "instance %s already has a host; ask for a move", id)
		}
		return c, nil
	}
	if c != nil {
		tx.delete(key)
	}
	return nil, nil
}

// allows reports whether the request's own lists leave a host in.
func (j *job) allows(host string) bool {
	return (j.ask.Hosts == nil || slices.Contains(j.ask.Hosts, host)) && !slices.Contains(j.ask.IgnoreHosts, host)
}

// adopt gives an instance one of the claims that were made for it under
// provisional ids, if possible one on a host that the request allows.
func (j *job) adopt(tx *transaction, id string, provisional []string) *Claim {
	var found *Claim
	for _, other := range provisional {
		c := tx.get(other)
		if c == nil || c.Move || c.Accepted || c.settled() || c.ProjectID != j.req.ProjectID {
			continue
		}
		if found = c; j.allows(c.Host) {
			break
		}
	}
	if found == nil {
		return nil
	}
	return tx.accept(found, id)
}
