package attach

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/texts"
)

// The microversions at which an attach changes.
const (
	sinceMultiattach openstack.Microversion = 60
	sinceTagShown    openstack.Microversion = 70
	sinceDeleteFlag  openstack.Microversion = 79
	// SinceAsync is where Nova begins to answer an attach before it has recorded it.
	SinceAsync openstack.Microversion = 101
)

// NovaCall is the rest of a request that came through Nova's API.
type NovaCall struct {
	// Version is never [openstack.LatestMicroversion], and from [SinceAsync] on it is one that Nova has.
	Version       openstack.Microversion
	ProjectInPath string
	// Header goes on to Nova, and has no bearing on the outcome.
	Header http.Header
	// Fields are an attach's volumeAttachment, unchecked: Nova judges them.
	Fields map[string]json.RawMessage
}

func (c NovaCall) sameAs(other NovaCall) bool {
	return c.Version == other.Version && c.ProjectInPath == other.ProjectInPath &&
		string(c.body("")) == string(other.body(""))
}

// synchronous returns the request at a microversion at which Nova records an attach
// before it answers. Otherwise the next step could overtake it, and a refusal be lost.
// A field that only a later microversion can know keeps the caller's.
func (r *Request) synchronous() *Request {
	lowered := *r
	lowered.Nova.Version = min(r.Nova.Version, SinceAsync-1)
	for name := range r.Nova.Fields {
		if !slices.Contains([]string{"volumeId", "device", "tag", "delete_on_termination"}, name) {
			return r
		}
	}
	return &lowered
}

// body is the attach's, for any volume.
func (c NovaCall) body(volumeID string) []byte {
	fields := object{}
	for name, value := range c.Fields {
		fields[name] = value
	}
	fields["volumeId"] = volumeID
	body, _ := json.Marshal(object{"volumeAttachment": fields}) // The fields were read as JSON.
	return body
}

// mapping is what an attach asks for, or what Nova shows of one.
type mapping struct {
	Device              string   `json:"device"`
	Tag                 string   `json:"tag"`
	DeleteOnTermination novaBool `json:"delete_on_termination"`
}

// novaBool reads the spellings that Nova takes for a boolean.
type novaBool bool

func (t *novaBool) UnmarshalJSON(data []byte) error {
	parsed, _ := texts.Bool(strings.Trim(string(data), `"`)) // Nova has refused any other word.
	*t = novaBool(parsed)
	return nil
}

func mappingIn(body []byte) mapping {
	var document struct{ VolumeAttachment mapping }
	_ = json.Unmarshal(body, &document) // Any other shape tells nothing.
	return document.VolumeAttachment
}

// grants reports whether an existing mapping is what was asked for.
func (m mapping) grants(asked mapping) bool {
	if asked.Device == "" {
		asked.Device = m.Device
	}
	return m == asked
}

// StandIn words the success of a request as Nova would have, for one that Nova
// did not carry out itself.
func StandIn(request *Request, device string) *Reply {
	call := request.Nova
	reply := &Reply{Status: http.StatusAccepted, Header: http.Header{
		"Content-Type": {"application/json"}, "Vary": {openstack.VersionHeader, openstack.LegacyVersionHeader},
	}}
	call.Version.SetHeaders(reply.Header)
	if request.Action == Detach {
		return reply
	}
	asked := mappingIn(call.body(""))
	fields := object{
		"id": request.VolumeID, "volumeId": request.VolumeID, "serverId": request.Target.Name, "device": orNull(device),
	}
	if call.Version >= sinceTagShown {
		fields["tag"] = orNull(asked.Tag)
	}
	if call.Version >= sinceDeleteFlag {
		fields["delete_on_termination"] = asked.DeleteOnTermination
	}
	reply.Status = http.StatusOK
	reply.Body, _ = json.Marshal(object{"volumeAttachment": fields}) // Strings and booleans.
	return reply
}

// As returns a copy of a reply, in the form of the request's own microversion.
func (r *Reply) As(request *Request) *Reply {
	reply := &Reply{Status: r.Status, Header: r.Header.Clone(), Body: r.Body}
	if version := request.Nova.Version; version >= SinceAsync && request.Action == Attach {
		version.SetHeaders(reply.Header)
		if reply.Status == http.StatusOK {
			reply.Status, reply.Body = http.StatusAccepted, nil
			reply.Header.Del("Content-Type")
		}
	}
	return reply
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// refuses reports whether the reply is an error with this status and these words.
// Nova has no error codes, so its words are all that tells its errors apart.
func (r *Reply) refuses(status int, words string) bool {
	return r.Status == status && strings.Contains(openstack.FaultMessage(r.Body), words)
}

// outcome passes Nova's answer on as it is.
func (r *Reply) outcome() Outcome {
	if r.Status/100 == 2 {
		return Outcome{Reply: r, Device: mappingIn(r.Body).Device}
	}
	return Outcome{
		Reply:   r,
		Failure: failuref(r.Status, codeRefused, "Nova answered %d: %s", r.Status, openstack.FaultMessage(r.Body)),
	}
}
