package extender

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/support/jsonlist"
)

// Limits on one call. A body is large when it carries whole Node objects.
const (
	maxBodyBytes = 128 << 20
	maxNodes     = 100_000
)

func tooManyNodes() error {
	return api.Errorf(http.StatusRequestEntityTooLarge, "the body lists more than the limit of %d nodes", maxNodes)
}

// call is the body of filter and of prioritize. It lists nodes in one of two forms.
type call struct {
	Pod       *kubernetes.Pod `json:"Pod,case:ignore"`
	Nodes     *nodeList       `json:"Nodes,case:ignore"`
	NodeNames *nameList       `json:"NodeNames,case:ignore"`
}

// nodeList keeps each Node as it came, to be sent back.
type nodeList struct {
	Items nodeItems `json:"items"`
}

type (
	nameList  []string
	nodeItems []jsontext.Value
)

func (l *nameList) UnmarshalJSONFrom(decoder *jsontext.Decoder) (err error) {
	*l, err = jsonlist.Strings(decoder, maxNodes)
	return err
}

func (l *nodeItems) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return jsonlist.Each(decoder, maxNodes, func() error {
		value, err := decoder.ReadValue()
		*l = append(*l, value.Clone())
		return err
	})
}

// readCall also returns the nodes' names, which are never nil.
func readCall(r *http.Request) (*call, []string, error) {
	c := &call{}
	if err := decode(r, c); err != nil {
		return nil, nil, err
	}
	switch {
	case c.Pod == nil:
		return nil, nil, api.Invalid("Pod", "is required")
	case c.NodeNames != nil:
		if c.Nodes = nil; *c.NodeNames == nil {
			return c, []string{}, nil
		}
		return c, *c.NodeNames, nil
	case c.Nodes == nil:
		return nil, nil, api.Invalid("NodeNames", "is required, or else Nodes")
	}
	names := make([]string, len(c.Nodes.Items))
	for i, item := range c.Nodes.Items {
		var node struct {
			Metadata struct {
				Name string `json:"name"`
			} `json:"metadata"`
		}
		if json.Unmarshal(item, &node) != nil || node.Metadata.Name == "" {
			return nil, nil, api.Invalid(fmt.Sprintf("Nodes.items[%d]", i), "must be a node with a name")
		}
		names[i] = node.Metadata.Name
	}
	return c, names, nil
}

// decode ignores unknown fields, since each version of Kubernetes adds some.
func decode(r *http.Request, v any) error {
	tooLarge := api.Errorf(http.StatusRequestEntityTooLarge,
		"the body is larger than the limit of %d MiB; set nodeCacheCapable", maxBodyBytes>>20)
	if r.ContentLength > maxBodyBytes {
		return tooLarge
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 1<<20)+bytes.MinRead))
	if size, err := body.ReadFrom(io.LimitReader(r.Body, maxBodyBytes+1)); err != nil {
		return api.Errorf(http.StatusBadRequest, "the body could not be read: %v", err)
	} else if size > maxBodyBytes {
		return tooLarge
	}
	r.Body = io.NopCloser(bytes.NewReader(body.Bytes())) // The call may yet be forwarded.
	switch err := json.Unmarshal(body.Bytes(), v); {
	case errors.Is(err, jsonlist.ErrTooLong):
		return tooManyNodes()
	case err != nil:
		return api.Errorf(http.StatusBadRequest, "the body is not an extender call: %.300s", err)
	}
	return nil
}

type filterAnswer struct {
	Nodes       *nodeList
	NodeNames   *[]string
	FailedNodes map[string]string
	// FailedAndUnresolvableNodes tells the scheduler that evicting pods there would not help.
	FailedAndUnresolvableNodes map[string]string
	Error                      string
}

// keepingAll rejects no node.
func (c *call) keepingAll() filterAnswer {
	return filterAnswer{Nodes: c.Nodes, NodeNames: (*[]string)(c.NodeNames)}
}

// refusingAll gives every node the same reason.
func (c *call) refusingAll(names []string, reason string) filterAnswer {
	answer := c.keeping(names, nil)
	answer.FailedAndUnresolvableNodes = make(map[string]string, len(names))
	for _, name := range names {
		answer.FailedAndUnresolvableNodes[name] = reason
	}
	return answer
}

// keeping answers in the form of the call: in the other, every node would count as rejected.
func (c *call) keeping(names, some []string) filterAnswer {
	if c.Nodes == nil && len(some) > alwaysExplained { // Their order is not worth the time.
		return filterAnswer{NodeNames: &some}
	}
	keep := setOf(some)
	if c.Nodes == nil {
		kept := []string{}
		for _, name := range names {
			if keep[name] {
				kept = append(kept, name)
			}
		}
		return filterAnswer{NodeNames: &kept}
	}
	kept := &nodeList{}
	for i, name := range names {
		if keep[name] {
			kept.Items = append(kept.Items, c.Nodes.Items[i])
		}
	}
	return filterAnswer{Nodes: kept}
}

// writePriorities encodes by hand, as reflection would take longer than the decision.
func writePriorities(w http.ResponseWriter, nodes []string, score func(i int) int64) {
	size := 2
	for _, name := range nodes {
		size += len(name) + len(`{"Host":"","Score":10},`)
	}
	body := append(make([]byte, 0, size), '[')
	for i, name := range nodes {
		if i > 0 {
			body = append(body, ',')
		}
		body, _ = jsontext.AppendQuote(append(body, `{"Host":`...), name) // It came in as JSON.
		body = append(strconv.AppendInt(append(body, `,"Score":`...), score(i), 10), '}')
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, ']')) // A caller that has left cannot be told.
}

// preemption is the body of preempt, and with MetaVictims alone its answer.
type preemption struct {
	Pod *kubernetes.Pod `json:"Pod,omitzero,case:ignore"`
	// Victims has whole pods, and MetaVictims their uids.
	Victims map[string]struct {
		Pods             []kubernetes.Pod
		NumPDBViolations int64
	} `json:"NodeNameToVictims,omitzero,case:ignore"`
	MetaVictims map[string]metaVictims `json:"NodeNameToMetaVictims,case:ignore"`
}

type metaVictims struct {
	Pods             []metaPod
	NumPDBViolations int64
}

type metaPod struct{ UID string }

func readPreemption(r *http.Request) (*kubernetes.Pod, map[string]metaVictims, error) {
	var p preemption
	if err := decode(r, &p); err != nil {
		return nil, nil, err
	}
	if p.Pod == nil {
		return nil, nil, api.Invalid("Pod", "is required")
	}
	if len(p.Victims)+len(p.MetaVictims) > maxNodes {
		return nil, nil, tooManyNodes()
	}
	if p.MetaVictims == nil {
		p.MetaVictims = map[string]metaVictims{}
	}
	for node, victims := range p.Victims {
		meta := metaVictims{NumPDBViolations: victims.NumPDBViolations}
		for _, pod := range victims.Pods {
			meta.Pods = append(meta.Pods, metaPod{pod.UID})
		}
		p.MetaVictims[node] = meta
	}
	return p.Pod, p.MetaVictims, nil
}
