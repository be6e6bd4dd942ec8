package messaging

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// maxBodyBytes bounds a message, also once it is decompressed.
	maxBodyBytes = 4 << 20
	// maxInflatedBytes is how far a larger one is decompressed, in search of where to send the refusal.
	maxInflatedBytes = 16 << 20
	// maxDeliveries drops a message that may be what keeps killing its servers. Only quorum queues count.
	maxDeliveries   = 10
	envelopeVersion = "2.0"
)

// lenient admits what Python writes, such as half of a surrogate pair.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Message is a call or a cast.
type Message struct {
	// ID is empty for a cast.
	ID string
	// Version is "1.0" if the caller gave none.
	Method, Namespace, Version string
	// Args is a JSON object.
	Args jsontext.Value
	// RequestID, GlobalRequestID and ContextTime are those of the request's context, if it has them.
	RequestID, GlobalRequestID string
	ContextTime                time.Time
	// MonitorTimeout is oslo's call_monitor_timeout: how long the caller waits for a heartbeat.
	// It is 0 if the caller does not monitor the call.
	MonitorTimeout time.Duration
	// Redelivered says that some server may have begun on it before.
	Redelivered bool

	replyQueue, uniqueID string
}

// envelope holds a message as JSON text.
type envelope struct {
	Version string `json:"oslo.version"`
	Message string `json:"oslo.message"`
}

type request struct {
	Method      string         `json:"method"`
	Namespace   string         `json:"namespace"`
	Version     string         `json:"version"`
	Args        jsontext.Value `json:"args"`
	ID          string         `json:"_msg_id"`
	ReplyQueue  string         `json:"_reply_q"`
	UniqueID    string         `json:"_unique_id"`
	Timeout     float64        `json:"_timeout"`
	RequestID   string         `json:"_context_request_id"`
	GlobalID    string         `json:"_context_global_request_id"`
	ContextTime string         `json:"_context_timestamp"`
}

// decode reads a delivery. With an error, the message holds only the reply's address, if that can be found.
func decode(d *amqp.Delivery) (*Message, error) {
	body, err := inflate(d)
	var r request
	switch count, _ := d.Headers["x-delivery-count"].(int64); {
	case len(body) > maxBodyBytes:
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxBodyBytes>>20)
	case count >= maxDeliveries:
		err = fmt.Errorf("it was delivered %d times without an answer", count)
	case err == nil:
		err = r.read(body)
	}
	if err != nil {
		return salvage(body), err
	}
	m := &Message{
		ID: r.ID, Method: r.Method, Namespace: r.Namespace, Version: cmp.Or(r.Version, "1.0"), Args: r.Args,
		RequestID: r.RequestID, GlobalRequestID: r.GlobalID, MonitorTimeout: seconds(r.Timeout),
		Redelivered: d.Redelivered, replyQueue: r.ReplyQueue, uniqueID: r.UniqueID,
	}
	if at, err := time.Parse(time.RFC3339, strings.TrimSuffix(r.ContextTime, "Z")+"Z"); err == nil {
		m.ContextTime = at
	}
	return m, nil
}

func seconds(n float64) time.Duration {
	return time.Duration(min(max(n, 0), 1e9) * float64(time.Second))
}

// read does not pass on the decoder's errors, which may quote a token.
func (r *request) read(body []byte) error {
	var e envelope
	switch err := json.Unmarshal(body, &e, lenient); {
	case err != nil:
		return errors.New("it is not an oslo.messaging envelope in JSON")
	case e.Version == envelopeVersion:
		body = []byte(e.Message)
	case e.Version != "":
		return errors.New("its envelope is not of version " + envelopeVersion)
	}
	if json.Unmarshal(body, r, lenient) != nil {
		return errors.New("it is not JSON, or a field has the wrong type")
	}
	if len(r.Args) == 0 {
		r.Args = jsontext.Value("{}")
	}
	longest := max(len(r.Method), len(r.Namespace), len(r.Version), len(r.ID), len(r.ReplyQueue), len(r.UniqueID),
		len(r.RequestID), len(r.GlobalID))
	switch {
	case r.Method == "" || r.Args.Kind() != '{':
		return errors.New("it needs a method, and an object as its arguments")
	case longest > maxName:
		return fmt.Errorf("a name or id in it is longer than %d bytes", maxName)
	case r.ID != "" && r.ReplyQueue == "":
		return errors.New("it is a call with no reply queue")
	}
	return nil
}

// inflate undoes kombu_compression.
func inflate(d *amqp.Delivery) (body []byte, err error) {
	var from io.Reader = bytes.NewReader(d.Body)
	switch method, _ := d.Headers["compression"].(string); method {
	case "":
		return d.Body, nil
	case "application/x-gzip": // Kombu's name for zlib.
		from, err = zlib.NewReader(from)
	case "application/x-bz2":
		from = bzip2.NewReader(from)
	default:
		return nil, errors.New("its compression is neither gzip nor bz2")
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(from, maxInflatedBytes))
	}
	if err != nil {
		return body, fmt.Errorf("it cannot be decompressed: %w", err)
	}
	return body, nil
}

// fieldValue matches what follows a key, inside an envelope or not.
var fieldValue = regexp.MustCompile(`^\\?": ?\\?"([\w.:-]{1,255})\\?"`)

// salvage finds the reply's address in a body that cannot be decoded. It takes the last of each
// key: oslo.messaging writes them after the arguments, where a user's text could imitate them.
func salvage(body []byte) *Message {
	find := func(key string) string {
		if at := bytes.LastIndex(body, []byte(key)); at >= 0 {
			if match := fieldValue.FindSubmatch(body[at+len(key):]); match != nil {
				return string(match[1])
			}
		}
		return ""
	}
	if id, replyQueue := find(`"_msg_id`), find(`"_reply_q`); id != "" && replyQueue != "" {
		return &Message{ID: id, replyQueue: replyQueue, uniqueID: find(`"_unique_id`)}
	}
	return &Message{}
}
