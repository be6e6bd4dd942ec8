package openstack

import (
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/gophercloud/gophercloud/v2"
)

// timestamp is a time in Keystone's answers. One without a zone is in UTC: that is
// how Keystone writes the expiry of a token that ends with its application credential.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil || text == "" {
		return err
	}
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		parsed, err = time.Parse(gophercloud.RFC3339NoZ, text)
	}
	t.Time = parsed
	return err
}
